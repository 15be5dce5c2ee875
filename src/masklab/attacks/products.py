"""Higher-order CPA's view of the traces: for each S-box word, the centred product of its shares.

Where those lie is learnt on the emulator, from the file's own ELF with keys of our choosing.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from masklab.ciphers.base import Attackable
from masklab.errors import InputError
from masklab.flow.replay import Replay
from masklab.flow.shares import written_words
from masklab.stats.inputs import Floats
from masklab.stats.weights import weights_of
from masklab.traces.base import Batch, TraceSet
from masklab.traces.derived import Mapped
from masklab.traces.settings import required

MAP_TRACES, MEAN_TRACES = 4096, 20_000
#: The samples combined for one share, and how strong each must be beside the strongest.
POINTS, STRONG_SHARE = 16, 0.5


def _share_filters(replay: Replay, words: NDArray[np.uint32]) -> Floats:
    """Words x shares x cycles: the linear filter that best gives the weight of each share."""
    traces = replay.traces.read().traces.astype(np.float32)
    traces -= traces.mean(axis=0)
    spread = np.maximum(np.linalg.norm(traces, axis=0), 1e-6)
    filters = np.zeros((len(words), words.shape[2], traces.shape[1]))
    for word, weights in zip(filters, weights_of(words) - 16, strict=True):
        for share, weight in zip(word, weights.T, strict=True):
            strength = np.abs(weight @ traces) / spread
            points = np.argsort(-strength)[:POINTS]
            points = points[strength[points] >= STRONG_SHARE * strength.max()]
            share[points] = np.linalg.lstsq(traces[:, points], weight, rcond=1e-4)[0]
    return filters


def centred_products(traces: TraceSet, cipher: Attackable, order: int) -> TraceSet:
    info, settings = traces.info, traces.info._capture
    if settings.is_users_firmware:
        raise InputError("Higher-order CPA is for masklab's own ciphers. Use tvla --bivariate.")
    if not info.elf:
        raise InputError(
            f"CPA of order {order} finds its points with the firmware, and {traces.name} holds "
            "none. Use masklab's own .h5 or .npz, or --order 2."
        )
    if order != required(settings.shares, "shares"):
        raise InputError(f"The firmware has {settings.shares} shares. Give that as --order, or 1.")
    if len(info.windows) > 1:
        raise InputError(
            f"{traces.name} was captured in windows, each with other masks. Capture a region "
            "that fits one."
        )
    ands = cipher.attacked_ands(info.regions, settings.decrypt)
    replay = Replay(
        info, traces.samples, MAP_TRACES, plan="random", vary="both", key=None, fixed2=None, seed=0
    )
    if not ands or not len(words := written_words(replay, ands)):
        raise InputError(
            f"{traces.name} holds no output of the first keyed S-boxes. Capture --region "
            f"{cipher.attack_region}."
        )
    filters = _share_filters(replay, words)[:, :, replay.cycles_of(np.arange(traces.samples))]
    points = np.flatnonzero(filters.any(axis=(0, 1)))
    matrix = filters[:, :, points].reshape(-1, len(points)).T

    spans = traces._spans(0, [MEAN_TRACES])
    first = np.vstack([traces.read(*span).traces[:, points] for span in spans]) @ matrix
    # An error in a mean adds products of fewer shares, which are noise and no bias.
    mean, scale = first.mean(axis=0), 1 / np.maximum(first.std(axis=0), 1e-12)

    def multiply(batch: Batch) -> Batch:
        shares = (batch.traces[:, points] @ matrix - mean) * scale
        return replace(batch, traces=shares.reshape(-1, len(words), order).prod(axis=2))

    products = Mapped(traces, multiply)
    products.info = replace(info, code_range=None, regions={})
    return products
