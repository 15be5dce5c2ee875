"""The questions that every target answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from masklab.chip import CHIP, Chip
from masklab.ciphers.base import Bytes, Cipher
from masklab.targets.rounds import Rounds
from masklab.targets.waiver import Waiver


class Access(Enum):
    """How a bench makes the target's code run."""

    #: The code is linked into our harness, which takes our commands and makes the masks.
    HARNESS = auto()
    #: The emulator calls a function of a finished ELF.
    CALL = auto()
    #: A finished image boots, and takes SimpleSerial commands.
    SERIAL = auto()


class Prebuilt(NamedTuple):
    path: Path
    #: It is Intel HEX, and not an ELF.
    is_hex: bool


class Target(ABC):
    """Making one reads nothing and checks nothing, so even a damaged trace file has its target."""

    #: A user wrote the code, so we vouch neither for its timing nor for its masking.
    is_users_code: bool
    #: The code marks its own regions. Otherwise its functions and labels are the regions.
    has_markers: bool
    #: A model predicts every output. Otherwise only a run to the end gives the output.
    has_model: bool

    def __init__(self, name: str) -> None:
        #: The cipher's name, or the path of the target file.
        self.name = name

    @property
    @abstractmethod
    def cipher(self) -> Cipher:
        """What is known of the function that the code computes."""

    # Building

    @abstractmethod
    def build_label(self, shares: int, gadget: str) -> str:
        """A short name for a build, fit for a file's name."""

    @abstractmethod
    def require_buildable(self, shares: int, *, profiling: bool, changes_code: bool) -> None:
        """Refuse what cannot apply. `changes_code`: a gadget or compiler flags were chosen."""

    @abstractmethod
    def idle_build_options(self, has_own_gadget: bool) -> Iterator[tuple[Iterable[str], str]]:
        """The options that have no effect on this target, each time with the circumstance."""

    @property
    @abstractmethod
    def prebuilt(self) -> Prebuilt | None:
        """The file to take as it is, if there is nothing to compile."""

    @property
    @abstractmethod
    def has_known_shares(self) -> bool:
        """Whether the option `shares` tells how the code is masked."""

    # Running

    @property
    def chip(self) -> Chip:
        return CHIP

    @property
    @abstractmethod
    def access(self) -> Access: ...

    @property
    @abstractmethod
    def cycle_limit(self) -> int | None:
        """The most cycles that a run may take, if the target states that."""

    @abstractmethod
    def argument_bytes(self, shares: int) -> int:
        """The size of the buffers that a run needs beside its key and text."""

    @abstractmethod
    def of_equal_shares(self, role: str, drawn: Bytes, shares: int) -> Bytes:
        """For random keys or plaintexts: those to run instead where all shares are to be equal."""

    def require_plantable(self) -> None:
        """Raise unless equal shares are, each by itself, distributed as independent ones are."""
        return

    @property
    def is_shared_by_host(self) -> bool:
        """Otherwise our harness makes the masks."""
        return False

    @property
    def needs_python(self) -> bool:
        """Whether a user's functions make its inputs. No other process has them."""
        return False

    @property
    def has_boolean_shares(self) -> bool:
        """Whether the shares of each input XOR to its value."""
        return True

    @property
    @abstractmethod
    def has_users_reference(self) -> bool:
        """Whether a user's Python checks the outputs. It may change while the firmware does not."""

    @property
    def takes_any_bytes(self) -> bool:
        """Otherwise a key, a text or a random input is of a range, or of a user's drawing."""
        return True

    # What is no leak

    def public_bytes(self, role: str) -> list[int]:
        """Those of the key, the plaintext or the ciphertext that an attacker may know."""
        return []

    @property
    def has_public_inputs(self) -> bool:
        return bool(self.public_bytes("key") or self.public_bytes("plaintext"))

    @property
    def has_public_values(self) -> bool:
        return self.has_public_inputs or bool(self.public_bytes("ciphertext"))

    @property
    def waivers(self) -> tuple[Waiver, ...]:
        return ()

    # Regions

    @property
    @abstractmethod
    def rounds(self) -> Rounds:
        """The names of the rounds' regions. Raises `InputError` if the code marks no rounds."""

    @abstractmethod
    def ends_before_input(self, region: str) -> bool:
        """Whether the name alone shows that the region ends before the input is first used."""
