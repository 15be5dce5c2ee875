"""lascar's engines behind the interfaces of our accumulators, kept clear of their known faults.

They are fed directly: lascar's `Session.run` would carry on after an engine had failed.
"""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab import compute
from masklab.errors import InputError
from masklab.interop import load_lascar
from masklab.stats.inputs import Floats, checked_traces

CPA_BATCH = 1000


def _started(engines: list[Any], samples: int) -> list[Any]:
    """With the mean and variance engines that a session adds."""
    lascar = load_lascar()
    example = lascar.TraceBatchContainer(np.zeros((1, samples)), np.zeros((1, 1)))
    session = lascar.Session(example, engines=engines, progressbar=False)
    for engine in session.engines.values():
        engine.initialize(session)
    return list(session.engines.values())


def _group(value: NDArray[np.uint8]) -> int:
    return value[0]


class LascarTTest:
    def __init__(self, order: int, samples: int) -> None:
        self._engines = [load_lascar().TTestEngine(f"t{k}", _group, k) for k in range(1, order + 1)]
        for engine in self._engines:
            # Compiled, each would take seconds to start and could not be copied.
            engine.jit, engine._partition_function = False, _group
        _started(self._engines, samples)
        self.counts = (0, 0)
        self._range = np.stack([np.full((2, samples), np.inf), np.full((2, samples), -np.inf)])
        self._pivot: Floats | None = None
        # Above order 1 a batch of one group spoils the sums, so each waits with a mixed one.
        self._waiting: list[tuple[Floats, NDArray[np.bool_]]] = []

    def update(self, traces: NDArray[Any], groups: NDArray[np.bool_]) -> None:
        if not len(traces):
            return
        # Its first order sums raw squares, which an offset would drown.
        self._pivot = traces[0].astype(np.float64) if self._pivot is None else self._pivot
        centred = traces - self._pivot
        for group in (0, 1):
            rows = centred[groups == group]
            self._range[0, group] = np.minimum(
                self._range[0, group], rows.min(axis=0, initial=np.inf)
            )
            self._range[1, group] = np.maximum(
                self._range[1, group], rows.max(axis=0, initial=-np.inf)
            )
        if min(self.counts) and groups.any() and not groups.all():
            self._feed(self._engines)
            self._waiting.clear()
        self._waiting.append((centred, groups))
        self.counts = self.counts[0] + int(np.sum(~groups)), self.counts[1] + int(np.sum(groups))
        held = sum(part.nbytes for part, _ in self._waiting)
        compute.require_memory(
            4 * held, "lascar, on a long run of one group,", "Drop --engine lascar."
        )

    def _feed(self, engines: list[Any]) -> None:
        traces, groups = map(np.concatenate, zip(*self._waiting, strict=True))
        batch = load_lascar().TraceBatchContainer(traces, groups.astype(np.uint8)[:, None])
        for engine in engines:
            engine.update(batch)

    def result(self) -> Floats:
        engines = copy.deepcopy(self._engines)
        with np.errstate(all="ignore"):
            self._feed(engines)
            t = np.stack([engine.finalize() for engine in engines])
            # It gives 0 for whatever is undefined, even a sample that tells the groups apart.
            t[t == 0] = np.nan
            low, high = self._range
            is_constant = (low == high).all(axis=0)
            t[:, is_constant] = np.nan
            t[0, is_constant] = ((low[0] - low[1]) * np.inf)[is_constant]
        return t


class LascarCorrelation:
    """One CPA engine, whose guesses run over all columns, subkeys and gates."""

    def __init__(self, predictions: Floats, columns: int, samples: int) -> None:
        """`predictions` are guesses x gates x classes."""
        if (predictions < 0).any() or (predictions % 1).any():
            raise InputError("lascar takes only predictions of 0, 1, 2 and so on. Drop --engine.")
        self._shape = (columns, *predictions.shape[:2], samples)
        compute.require_memory(
            40 * int(np.prod(self._shape)), "lascar's CPA", "Choose a shorter region."
        )
        table = predictions.reshape(-1, predictions.shape[2]).astype(np.int64)

        def select(labels: NDArray[np.uint8], guess: int) -> int:
            return table[guess % len(table), labels[guess // len(table)]]

        engine = load_lascar().CpaEngine("cpa", select, range(columns * len(table)))
        self._engines = _started([engine], samples)
        self.count, self.samples = 0, samples
        self._pivot: Floats | None = None
        self._rho: Floats | None = None

    def update(self, traces: NDArray[Any], labels: NDArray[np.uint8]) -> None:
        traces = checked_traces(traces, self.samples, self.count)
        self._pivot = traces[0].astype(np.float64) if self._pivot is None else self._pivot
        for start in range(0, len(traces), CPA_BATCH):
            rows = slice(start, start + CPA_BATCH)
            batch = load_lascar().TraceBatchContainer(
                traces[rows] - self._pivot, np.ascontiguousarray(labels[rows])
            )
            for engine in self._engines:
                engine.update(batch)
        self.count, self._rho = self.count + len(traces), None

    def result(
        self, labelling: int, hypotheses: Floats, samples: slice | NDArray[np.intp] = slice(None)
    ) -> Floats:
        if self._rho is None:
            with np.errstate(all="ignore"):
                rho = self._engines[-1].finalize().reshape(self._shape)
            self._rho = np.where(np.abs(rho) <= 1 + 1e-9, rho, 0)  # a constant model gives infinity
        return self._rho[labelling][..., samples]
