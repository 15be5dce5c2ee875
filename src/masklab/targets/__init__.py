"""What is evaluated: one of our ciphers or a user's firmware, behind one protocol.

Code outside this package asks a `Target` what it needs to know. It neither reads a target file's
layout nor spells the regions of our ciphers.
"""

from masklab.targets.base import Access, Target
from masklab.targets.choice import DESCRIPTION_KEY, TargetChoice, stored_target, with_waivers_of
from masklab.targets.own.argument import MAX_SHARES
from masklab.targets.own.target_file import is_named_by as is_path

__all__ = [
    "DESCRIPTION_KEY",
    "MAX_SHARES",
    "Access",
    "Target",
    "TargetChoice",
    "is_path",
    "stored_target",
    "with_waivers_of",
]
