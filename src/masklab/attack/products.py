"""Higher-order CPA's view of the traces: for each S-box word, the centred product of its shares.

Where those lie is learnt on the emulator, from the file's own ELF with keys of our choosing.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from masklab.assess.replay import Replay
from masklab.bench.states import state_at
from masklab.ciphers.base import Attackable
from masklab.errors import InputError
from masklab.stats.inputs import Floats
from masklab.traces import plan
from masklab.traces.base import Batch, TraceSet
from masklab.traces.views import Mapped

MAP_TRACES, MEAN_TRACES = 4096, 20_000
#: The samples combined for one share, and how strong each must be beside the strongest.
POINTS, STRONG_SHARE = 16, 0.5


def weights_of(words: NDArray[np.uint32]) -> NDArray[np.float32]:
    bits = np.unpackbits(np.ascontiguousarray(words)[..., None].view(np.uint8), axis=-1)
    return bits.sum(axis=-1, dtype=np.float32)


def _written_words(replay: Replay, ands: list[str]) -> NDArray[np.uint32]:
    """Words x traces x shares: the rows of the state that change in each of these regions.

    An AND that works in place changes one. A generated layer writes all, behind its last AND.
    """
    bench, options, words = replay.bench, replay.options, []
    runs = options.cipher.transcript(*plan.draw(options, 0, MAP_TRACES)[:2], options.decrypt)
    for name in ands:
        before, after = (state_at(bench, marker, 0, runs) for marker in bench.survey.regions[name])
        words.append(after[:, (before != after).any(axis=(0, 2))])
    return np.hstack(words).swapaxes(0, 1)


def _share_filters(replay: Replay, words: NDArray[np.uint32]) -> Floats:
    """Words x shares x cycles: the linear filter that best gives the weight of each share."""
    traces = replay.live.read().traces.astype(np.float32)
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
    info = traces.info
    if info.settings.get("layout"):
        raise InputError("Higher-order CPA is for masklab's own ciphers. Use tvla --bivariate.")
    if not info.elf:
        raise InputError(
            f"CPA of order {order} finds its points with the firmware, and {traces.name} holds "
            "none. Use masklab's own .h5 or .npz."
        )
    if order != info.settings["shares"]:
        raise InputError(
            f"The firmware has {info.settings['shares']} shares. Give that as --order, or 1."
        )
    if len(info.windows) > 1:
        raise InputError(
            f"{traces.name} was captured in windows, each with other masks. Capture a region "
            "that fits one."
        )
    decrypt = bool(info.settings.get("decrypt"))
    rounds = tuple(f"{name}.and" for name in cipher.attacked_rounds(decrypt))
    ands = [name for name in info.regions if name.startswith(rounds)]
    replay = Replay(
        info, traces.samples, MAP_TRACES, plan="random", vary="both", key=None, fixed2=None, seed=0
    )
    if not ands or not len(words := _written_words(replay, ands)):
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
