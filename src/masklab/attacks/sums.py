"""The correlations of a layer's chosen columns with the samples, by the fastest way that it
allows."""

from abc import ABC, abstractmethod
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from masklab import progress
from masklab.ciphers.base import Bytes, Layer
from masklab.ciphers.layers import DistanceLayer
from masklab.intermediates.model import Model
from masklab.interop.engines import LascarCorrelation
from masklab.stats.correlation import ClassCorrelation, inverse, is_xor_of_bytes
from masklab.stats.distances import DistanceCorrelation
from masklab.stats.inputs import Floats, Singles, checked_traces
from masklab.stats.moments import Moments
from masklab.stats.pair_search import PairSearch, new_table, require_pairs_fit
from masklab.stats.pearson import Correlation, require_products_fit
from masklab.traces.base import TraceSet

#: A squared correlation is capped here, so that a perfect one still has a finite score.
LARGEST_SQUARE = 1 - 1e-9
#: Predictions are made for so many traces at once, where each guess needs its own.
PREDICTED_TRACES = 4096


class Peaks(NamedTuple):
    #: Columns x guesses x gates: the strongest ρ, with its sign.
    rho: Floats
    #: Likewise its sample, or with one more axis its two.
    places: NDArray[np.intp]
    #: For a bitsliced layer, gates x samples: the columns' best squares, summed.
    pooled: Floats | None = None


class LayerSums(ABC):
    def __init__(self, layer: Layer, columns: list[int], samples: int) -> None:
        self.layer, self.columns, self.samples, self.count = layer, columns, samples, 0
        #: The places at which each prediction is tried.
        self.places = samples

    @abstractmethod
    def rho(self, index: int) -> NDArray[Any]:
        """Guesses x gates x samples, for the column with this index in `columns`."""

    @abstractmethod
    def peaks(self) -> Peaks: ...

    def _shaped(self, rho: Floats, places: NDArray[np.intp]) -> Peaks:
        shape = len(self.columns), len(self.layer.gates), -1
        return Peaks(rho.reshape(shape), places.reshape(shape))


class StreamedSums(LayerSums):
    @abstractmethod
    def _add(self, traces: NDArray[Any], blocks: Bytes) -> None: ...

    def update(self, traces: NDArray[Any], blocks: Bytes) -> None:
        self._add(traces, blocks)
        self.count += len(traces)


class TabledSums(StreamedSums):
    def __init__(
        self, layer: Layer, columns: list[int], samples: int, engine: str = "masklab"
    ) -> None:
        super().__init__(layer, columns, samples)
        self._predictions = layer.predictions()
        self._sums = (
            LascarCorrelation(self._predictions, len(columns), samples)
            if engine == "lascar"
            else ClassCorrelation(len(columns), len(layer.gates), samples)
        )
        self._is_xor = not layer.bitsliced and is_xor_of_bytes(self._predictions)

    def _add(self, traces: NDArray[Any], blocks: Bytes) -> None:
        self._sums.update(traces, self.layer.known_inputs(blocks)[:, self.columns])

    def merge(self, other: Self) -> None:
        assert isinstance(self._sums, ClassCorrelation) and isinstance(
            other._sums, ClassCorrelation
        )
        self._sums.merge(other._sums)
        self.count += other.count

    def rho(self, index: int, samples: slice | NDArray[np.intp] = slice(None)) -> Floats:
        return self._sums.result(index, self._predictions, samples)

    def peaks(self) -> Peaks:
        if self._is_xor and isinstance(self._sums, ClassCorrelation):
            found = zip(*map(self._sums.xor_peaks, self._predictions[0]), strict=True)
            return Peaks(*(np.stack(each, axis=2) for each in found))
        rho = np.empty((len(self.columns), *self._predictions.shape[:2]))
        places, pooled = np.empty(rho.shape, np.intp), np.zeros((rho.shape[2], self.samples))
        for index in range(len(rho)):
            magnitudes = np.abs(signed := self.rho(index))
            places[index] = magnitudes.argmax(axis=2)
            rho[index] = np.take_along_axis(signed, places[index, ..., None], 2)[..., 0]
            if self.layer.bitsliced:
                pooled += np.minimum(magnitudes.max(axis=0) ** 2, LARGEST_SQUARE)
        return Peaks(rho, places, pooled if self.layer.bitsliced else None)


class DistanceSums(StreamedSums):
    layer: DistanceLayer

    def __init__(self, layer: DistanceLayer, columns: list[int], samples: int) -> None:
        super().__init__(layer, columns, samples)
        assert layer.outputs is not None
        self._sums = DistanceCorrelation(layer.outputs, len(columns), samples)

    def _add(self, traces: NDArray[Any], blocks: Bytes) -> None:
        firsts, seconds = self.layer.known_inputs(blocks), self.layer.partners(blocks)
        self._sums.update(traces, firsts[:, self.columns], seconds[:, self.columns])

    def rho(self, index: int) -> Floats:
        return self._sums.result(index)[:, None]

    def peaks(self) -> Peaks:
        return self._shaped(*self._sums.peaks())


class DenseSums(StreamedSums):
    def __init__(self, layer: Layer, columns: list[int], samples: int) -> None:
        require_products_fit(len(columns) * len(layer.gates), samples)
        super().__init__(layer, columns, samples)
        self._sums = Correlation()

    def _add(self, traces: NDArray[Any], blocks: Bytes) -> None:
        for start in range(0, len(traces), PREDICTED_TRACES):
            rows = slice(start, start + PREDICTED_TRACES)
            values = [self.layer.values_by_guess(blocks[rows], column) for column in self.columns]
            self._sums.update(traces[rows], self.layer.leakage(np.hstack(values)))

    def rho(self, index: int) -> Floats:
        guesses = len(self.layer.gates)
        return self._sums._rows(slice(index * guesses, (index + 1) * guesses))[:, None]

    def peaks(self) -> Peaks:
        return self._shaped(*self._sums._peaks())


def streamed_sums(layer: Layer, columns: list[int], samples: int, engine: str) -> StreamedSums:
    if layer.is_tabled:
        return TabledSums(layer, columns, samples, engine)
    if isinstance(layer, DistanceLayer):
        return DistanceSums(layer, columns, samples)
    return DenseSums(layer, columns, samples)


class PairSums(LayerSums):
    """Of the centred products of all pairs of samples. It needs all traces at once."""

    def __init__(self, layer: Layer, columns: list[int], traces: TraceSet, model: Model) -> None:
        require_pairs_fit(traces.samples)
        super().__init__(layer, columns, traces.samples)
        self.count, self.places = len(traces), traces.samples * (traces.samples + 1) // 2
        with ExitStack() as resources, progress.bar("pairs of samples", len(columns)) as advance:
            values, blocks = self._standardised(traces, model, resources)
            search, self._found = PairSearch(values, resources), []
            known = layer.known_inputs(blocks)
            for column in columns:
                if layer.is_tabled:
                    table = layer.predictions().reshape(-1, len(layer.gates))
                    self._found.append(search.by_class(known[:, column], table))
                else:
                    self._found.append(search.by_trace(partial(self._predicted, blocks, column)))
                advance(len(self._found), "")

    def _predicted(self, blocks: Bytes, column: int, rows: slice) -> NDArray[Any]:
        return self.layer.leakage(self.layer.values_by_guess(blocks[rows], column))

    @staticmethod
    def _standardised(
        traces: TraceSet, model: Model, resources: ExitStack
    ) -> tuple[Singles, Bytes]:
        """One pass, since a board would not give the same traces twice."""
        values = new_table((len(traces), traces.samples), np.float32, resources)
        blocks = new_table((len(traces), sum(model.sources.values())), np.uint8, resources)
        moments, spans = Moments(2, traces.samples), list(traces._spans(0, [len(traces)]))
        for start, stop in spans:
            batch = traces.read(start, stop)
            moments.update(samples := checked_traces(batch.traces, None, start))
            if not start:
                pivot, unit = moments.mean.copy(), float(np.abs(samples).max()) or 1.0
            values[start:stop], blocks[start:stop] = (samples - pivot) / unit, model.inputs(batch)
        mean, scales = (moments.mean - pivot) / unit, unit * inverse(np.sqrt(moments.central(2)), 0)
        for start, stop in spans:
            values[start:stop] = (values[start:stop] - mean) * scales
        return values, blocks

    def rho(self, index: int) -> Singles:
        """Without signs, and for each sample with its best partner."""
        return self._found[index].by_sample.reshape(len(self.layer.gates), -1, self.samples)

    def peaks(self) -> Peaks:
        rho = np.reshape(
            [found.rho for found in self._found], (len(self.columns), len(self.layer.gates), -1)
        )
        return Peaks(rho, np.reshape([found.pairs for found in self._found], (*rho.shape, 2)))
