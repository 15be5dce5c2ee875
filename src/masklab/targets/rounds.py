"""What our block ciphers call their rounds, and the parts of a round. All count from 1."""

import re
from typing import NamedTuple

from masklab.errors import InputError

WORD_BITS = 32


class Intermediate(NamedTuple):
    """The output of one masked AND."""

    round: int
    gate: int
    #: Counted from 0. None stands for the whole word.
    bit: int | None


class Rounds:
    def whole(self, number: int) -> str:
        return f"round{number}"

    def sbox_layer(self, number: int) -> str:
        return f"round{number}.sbox"

    def linear_layer(self, number: int) -> str:
        return f"round{number}.linear"

    def intermediate(self, name: str, rounds: int, gates: int) -> Intermediate:
        """Read a name such as round1.and2.bit5, in a cipher with `gates` ANDs in each round."""
        if parts := re.fullmatch(r"round(\d+)\.and(\d+)(?:\.bit(\d+))?", name.strip().lower()):
            found = Intermediate(int(parts[1]), int(parts[2]), int(parts[3]) if parts[3] else None)
            if (
                0 < found.round <= rounds
                and 0 < found.gate <= gates
                and (found.bit or 0) < WORD_BITS
            ):
                return found
        raise InputError(
            f"There is no intermediate '{name}'. Write round1.and1 to round{rounds}.and{gates}, "
            "and for a single bit add .bit0 to .bit31."
        )
