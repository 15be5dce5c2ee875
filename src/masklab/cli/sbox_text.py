"""An S-box's circuit and evaluation as plain text, for people."""

from masklab.campaign.sbox import SboxResult
from masklab.cli import text
from masklab.reporting.table import aligned


def sbox(result: SboxResult) -> str:
    """The counts come last, where they stay in sight after a long listing."""
    counts = aligned(
        [
            ("bits", f"{result.inputs} in, {len(result.outputs)} out"),
            ("ANDs", result.ands),
            ("groups of ANDs", len(result.groups)),
            ("XORs", result.xors),
            ("proven minimal", "yes" if result.minimal else "no"),
            ("checked", f"on all {1 << result.inputs:,} inputs"),
        ]
    )
    if result.cost is None or result.tvla is None:
        return f"{result.listing()}\n\n{counts}"
    settings = result.tvla.info.settings
    heading = "16 S-boxes: shares {shares}, gadget {gadget}, rng {rng}".format(**settings)
    heading += f", seed {result.tvla.info.seed}"
    return "\n\n".join([counts, heading, text.cost(result.cost), text.tvla(result.tvla)])
