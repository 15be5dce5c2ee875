"""The host's side of the plan equal-vs-independent. firmware/harness/planting.h has the other."""

from enum import IntFlag

import numpy as np
from numpy.typing import NDArray

from masklab.ciphers.base import Bytes
from masklab.errors import InputError
from masklab.options import BenchOptions, CaptureOptions
from masklab.seeds import Stream, random_rows
from masklab.toolchain.elf import Elf

Flags = NDArray[np.bool_]


class Kind(IntFlag):
    AT_MARKER = 1
    ARGUMENTS = 2
    EQUAL = 4
    ZERO_VALUE = 8


def are_equal(options: BenchOptions, first_index: int, count: int) -> Flags | None:
    """For each of some traces, whether its shares are equal. None under any other plan."""
    if not (isinstance(options, CaptureOptions) and options.plants_shares):
        return None
    return random_rows(options.seed or 0, Stream.EQUAL_SHARES, first_index, count, 1)[:, 0] < 128


def replaces_state(options: BenchOptions) -> bool:
    """Our ciphers get new values at a marker. A user's arguments keep theirs."""
    return options.plants_shares and options.resolved_target.has_markers


def kinds(options: BenchOptions, equal: Flags) -> Bytes:
    """What our harness is told of each run."""
    independent, extra = Kind.ARGUMENTS, Kind.EQUAL
    if replaces_state(options):
        independent = Kind.AT_MARKER
        if options.shares % 2 == 0:
            extra |= Kind.ZERO_VALUE
    return np.where(equal, independent | extra, independent).astype(np.uint8)


def shared_words(elf: Elf, shares: int) -> range:
    """The address of each word that is planted at a marker."""
    words = range(elf.symbols["shares_start"], elf.symbols["shares_end"], 4 * shares)
    for variable in elf.all_symbols:
        is_inside = variable.size and words.start <= variable.address < words.stop
        if is_inside and (variable.address not in words or variable.size % words.step):
            raise InputError(
                f"The variable '{variable.name}' is not made of shared words, so no shares can be "
                "planted. Mark it PUBLIC_VARIABLE, or drop the compiler flag that pads it."
            )
    return words
