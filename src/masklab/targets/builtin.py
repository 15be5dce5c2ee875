"""One of masklab's own ciphers as a target."""

import re
from collections.abc import Iterable, Iterator

from masklab import ciphers
from masklab.ciphers.base import Bytes, Cipher
from masklab.targets.base import Access, Prebuilt, Target
from masklab.targets.rounds import Rounds

#: The regions that end before the input is first used.
BEFORE_INPUT = r"(keyschedule|mask|nonce|ad\d+|adsum|smn|keystream\d*)(\..*)?"


class BuiltInTarget(Target):
    is_users_code = False
    has_markers = True
    has_model = True

    @property
    def cipher(self) -> Cipher:
        return ciphers.find(self.name)

    def build_label(self, shares: int, gadget: str) -> str:
        return f"{self.cipher.label}-{shares}-{gadget}"

    def require_buildable(self, shares: int, *, profiling: bool, changes_code: bool) -> None:
        return

    def idle_build_options(self, has_own_gadget: bool) -> Iterator[tuple[Iterable[str], str]]:
        return iter(())

    @property
    def prebuilt(self) -> Prebuilt | None:
        return None

    @property
    def has_known_shares(self) -> bool:
        return True

    @property
    def access(self) -> Access:
        return Access.HARNESS

    @property
    def cycle_limit(self) -> int | None:
        return None

    def argument_bytes(self, shares: int) -> int:
        return 0

    def of_equal_shares(self, role: str, drawn: Bytes, shares: int) -> Bytes:
        return drawn

    @property
    def has_users_reference(self) -> bool:
        return False

    @property
    def rounds(self) -> Rounds:
        return Rounds()

    def ends_before_input(self, region: str) -> bool:
        return re.fullmatch(BEFORE_INPUT, region) is not None
