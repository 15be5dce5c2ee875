"""The names that people give to the arrays of a trace set."""

import posixpath
import re

#: As `plain_name` spells them, the likeliest first.
USUAL_NAMES = {
    "traces": ("trace", "sample", "wave"),
    "plaintext": ("plaintext", "textin", "input", "plain", "pt"),
    "ciphertext": ("ciphertext", "textout", "output", "cipher", "ct"),
    "key": ("key", "keylist"),
    "nonce": ("nonce",),
    "ad": ("ad",),
    "masks": ("mask",),
    "group": ("group", "tvlasetindex"),
    "timestamp": ("timestamp",),
}


def plain_name(name: str) -> str:
    """In lower case, without its folder, its separators and a plural s."""
    return re.sub(r"[\s_:-]", "", posixpath.basename(name).lower()).removesuffix("s")


def role_of(name: str) -> str | None:
    return next((role for role, names in USUAL_NAMES.items() if plain_name(name) in names), None)
