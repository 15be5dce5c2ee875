"""Higher-order CPA's view of the traces: for each S-box word, the centred product of its shares.

Where those lie is learnt on the emulator, from the file's own ELF with keys of our choosing.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab.ciphers.base import Attackable, Bytes, Transcript
from masklab.errors import InputError
from masklab.flow.intermediate_shares import IntermediateShares
from masklab.flow.replay import Replay
from masklab.flow.shares import written_words
from masklab.intermediates.model import Model
from masklab.stats.inputs import Floats
from masklab.stats.weights import weights_of
from masklab.traces.base import Batch, TraceSet
from masklab.traces.derived import Mapped
from masklab.traces.settings import required

MAP_TRACES, MEAN_TRACES = 4096, 20_000
#: The samples combined for one share, and how strong each must be beside the strongest.
POINTS, STRONG_SHARE = 16, 0.5


class Filters(NamedTuple):
    """Linear filters, of which each best gives the weight of one share of one word."""

    #: The samples that any of them takes; and those x words x shares.
    points: NDArray[np.intp]
    matrix: Floats

    @classmethod
    def of_cycles(cls, by_cycle: Floats, replay: Replay) -> "Filters":
        """From words x shares x cycles."""
        filters = by_cycle[:, :, replay.cycles_of(np.arange(replay.samples))]
        points = np.flatnonzero(filters.any(axis=(0, 1)))
        return cls(points, np.moveaxis(filters[:, :, points], 2, 0))

    def samples_of(self, word: int) -> list[int]:
        return list(self.points[self.matrix[:, word].any(axis=1)].tolist())

    def products(self, traces: TraceSet, appended: bool = False) -> TraceSet:
        """A sample for each word, in place of the traces' own or behind them."""
        (_, words, order), matrix = self.matrix.shape, self.matrix.reshape(len(self.points), -1)
        spans = traces._spans(0, [MEAN_TRACES])
        first = np.vstack([traces.read(*span).traces[:, self.points] for span in spans]) @ matrix
        # An error in a mean adds products of fewer shares, which are noise and no bias.
        mean, scale = first.mean(axis=0), 1 / np.maximum(first.std(axis=0), 1e-12)

        def multiply(batch: Batch) -> Batch:
            shares = (batch.traces[:, self.points] @ matrix - mean) * scale
            products = shares.reshape(-1, words, order).prod(axis=2)
            return replace(
                batch, traces=np.hstack([batch.traces, products]) if appended else products
            )

        products = Mapped(traces, multiply)
        products.info = replace(traces.info, code_range=None, regions={})
        return products


def _filter(samples: NDArray[np.float32], weights: NDArray[np.float32]) -> Floats:
    """Both are centred."""
    strength = np.abs(weights @ samples) / np.maximum(np.linalg.norm(samples, axis=0), 1e-6)
    points = np.argsort(-strength)[:POINTS]
    points = points[strength[points] >= STRONG_SHARE * strength.max()]
    found = np.zeros(samples.shape[1])
    found[points] = np.linalg.lstsq(samples[:, points], weights, rcond=1e-4)[0]
    return found


def _replay(traces: TraceSet, order: int) -> Replay:
    info = traces.info
    if not info.elf:
        raise InputError(
            f"CPA of order {order} finds its points with the firmware, and {traces.name} holds "
            "none. Use masklab's own .h5 or .npz, or --order 2."
        )
    if len(info.windows) > 1:
        raise InputError(
            f"{traces.name} was captured in windows, each with other masks. Capture a region "
            "that fits one."
        )
    return Replay(
        info, traces.samples, MAP_TRACES, plan="random", vary="both", key=None, fixed2=None, seed=0
    )


def filters_of_ours(traces: TraceSet, cipher: Attackable, order: int) -> Filters:
    settings = traces.info._capture
    if traces.info.elf and order != required(settings.shares, "shares"):
        raise InputError(f"The firmware has {settings.shares} shares. Give that as --order, or 1.")
    replay, ands = (
        _replay(traces, order),
        cipher.attacked_ands(traces.info.regions, settings.decrypt),
    )
    if not ands or not len(words := written_words(replay, ands)):
        raise InputError(
            f"{traces.name} holds no output of the first keyed S-boxes. Capture --region "
            f"{cipher.attack_region}."
        )
    samples = replay.traces.read().traces.astype(np.float32)
    samples -= samples.mean(axis=0)
    filters = [[_filter(samples, share) for share in word.T] for word in weights_of(words) - 16]
    return Filters.of_cycles(np.array(filters), replay)


def filters_of_users(traces: TraceSet, model: Model, order: int) -> Filters:
    """A word is a column's intermediate, whose shares the flow graph shows."""
    layer, replay = model.layer([]), _replay(traces, order)
    if model.cipher.attack_layers > 1 or layer.bitsliced:
        raise InputError(
            f"In your own firmware, {model.cipher.name} is attacked at order 1 or 2. For more, "
            "give the target file an intermediate."
        )

    def intermediate(runs: Transcript) -> Bytes:
        keys = runs.keys[:, : model.cipher.key_bytes]
        batch = Batch(np.empty(0), runs.plaintext, runs.ciphertext, keys)
        return layer.values(model.inputs(batch), model.subkeys(batch, "The search")[0])

    if not (columns := IntermediateShares(replay, order, intermediate).shown(MAP_TRACES)):
        raise InputError(
            f"No {order} words of the traced code XOR to the intermediate. Check the order, the "
            "region and the intermediate."
        )
    rng, filters = np.random.default_rng(0), np.zeros((len(columns), order, replay.cycles))
    for of_column, shares in zip(filters, columns.values(), strict=True):
        for of_share, (weights, cycles, samples) in zip(of_column, shares, strict=True):
            noise = rng.standard_normal(samples.shape, np.float32) * np.float32(
                replay.options.noise
            )
            of_share[cycles] = _filter(
                samples - samples.mean(axis=0) + noise, weights - weights.mean()
            )
    return Filters.of_cycles(filters, replay)
