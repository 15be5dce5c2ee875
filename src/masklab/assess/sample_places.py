"""The cycle and the instruction behind each sample of a test."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab.assess.code import Code
from masklab.assess.results import TvlaResult
from masklab.errors import BenchError, InputError
from masklab.flow.replay import Replay
from masklab.toolchain.listing import Place


class SamplePlaces(NamedTuple):
    cycles: NDArray[np.intp]
    #: For each sample, an index into `places`.
    indices: NDArray[np.intp]
    places: list[Place]


def sample_places(result: TvlaResult) -> SamplePlaces | None:
    """None unless the firmware can be run again."""
    if not result.info.elf:
        return None
    try:
        code = Code(replay := Replay(result.info, result.t.shape[1], 1))
    except (InputError, BenchError, KeyError):
        return None
    cycles = replay.cycles_of(np.arange(replay.samples))
    addresses, indices = np.unique(code.addresses[code.within(cycles)], return_inverse=True)
    return SamplePlaces(cycles, indices, list(map(code.place, addresses.tolist())))
