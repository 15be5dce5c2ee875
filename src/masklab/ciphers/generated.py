"""The S-box layers that are committed with the firmware, so that it builds with plain make."""

from masklab import ciphers


def committed_layers() -> dict[str, str]:
    """By path in firmware/. Any module here that defines `layers()` adds its own."""
    makers = (getattr(module, "layers", dict) for module in ciphers._modules())
    return {path: text for make in makers for path, text in make().items()}
