"""What each component of the leakage model leaks by itself in given runs, without noise."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from masklab import _native
from masklab.ciphers.base import Transcript
from masklab.flow.replay import Replay
from masklab.options import CaptureOptions


def of_each(
    replay: Replay, runs: Transcript, names: Sequence[str], cycles: int
) -> NDArray[np.uint8]:
    """Components x runs x the region's first cycles, in bits."""
    bench = replay.bench
    bits = np.empty((len(names), len(runs.keys), cycles), np.uint8)
    codes = np.empty(bits.shape[1:], np.int16)
    for name, of_component in zip(names, bits, strict=True):
        alone = {"leakage": "value", "weights": {"value": 0} | {name: 1}, "noise": 0}
        batch = bench.snapshot(CaptureOptions.within(replay.options, **alone))
        bench.entry.run(batch, 0, runs, codes, to_end=False)
        of_component[:] = np.minimum(codes // _native.CODES_PER_BIT, 255)
    return bits


def with_outputs(replay: Replay, runs: Transcript) -> Transcript:
    """As the firmware gives them."""
    return replay.bench.entry.completed(runs)
