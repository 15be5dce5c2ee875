"""Where, and how strongly, the traces show an intermediate: by default the first S-boxes' input."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab import progress
from masklab.assess.results import plain
from masklab.ciphers.base import Layer
from masklab.errors import InputError
from masklab.intermediates.function import FunctionModel, NotTabledError
from masklab.intermediates.model import ColumnOptions, Model, choose
from masklab.result import Result
from masklab.stats.inputs import Floats, checked_traces
from masklab.stats.snr import SNR
from masklab.traces.base import Batch, Info, TraceSet

#: Traces for each class: below the first there is no figure, and below the second a warning.
FEWEST_FOR_EACH, ENOUGH_FOR_EACH = 1.5, 5
MOST_CLASSES = 256


@dataclass(frozen=True)
class SnrResult(Result):
    info: Info = field(repr=False)
    traces: int
    #: Columns x samples.
    snr: Floats = field(repr=False)
    #: What a sample that shows nothing has, on average.
    floor: float
    warnings: list[str] = field(default_factory=list)
    #: The column of each row of `snr`.
    columns: list[int] = field(default_factory=list)

    @property
    def sample_numbers(self) -> NDArray[np.intp]:
        """For each sample of `snr`, the file's number for it."""
        return self.info._axis.numbers(self.snr.shape[1])

    def as_dict(self) -> dict[str, Any]:
        curves = np.nan_to_num(self.snr, nan=0, posinf=np.inf)
        peaks = [
            {
                "column": column,
                "max_snr": float(row.max()),
                "sample": self.info._axis.number(row.argmax()),
            }
            for column, row in zip(self.columns, curves, strict=True)
        ]
        return {
            "origin": self.info.origin,
            "traces": self.traces,
            "steps": self.info._capture.steps,
            "floor": self.floor,
            "columns": plain(peaks),
            "warnings": self.warnings,
        }


class _Classes:
    """Gives each trace a class in each column: the S-box's input, or else what the model
    returns."""

    def __init__(self, traces: TraceSet, model: Model, columns: list[int]) -> None:
        self._model, self._columns, self._layer = model, columns, model.layer([])
        keys = traces.read(0, 0).key
        self._has_keys = keys is not None and keys.shape[1] == model.cipher.key_bytes
        if not self._has_keys and traces.info._capture.key_varies:
            raise InputError(
                f"The key varies in {traces.name} and is not stored, so no S-box's input is known. "
                "Use a file with its keys."
            )
        if not self._has_keys and isinstance(model.cipher, FunctionModel):
            self._layer = model.cipher.tabled_layer() or self._layer
        self.count = len(self._layer.gates)
        #: The values that the model has returned, by their classes.
        self._numbers: dict[float, int] = {}

    def of(self, batch: Batch) -> NDArray[np.uint8]:
        layer, blocks = self._layer, self._model.inputs(batch)
        if layer.is_tabled and not self._has_keys:  # one key only renames the classes
            return layer.known_inputs(blocks)[:, self._columns]
        subkeys = self._model.subkeys(batch, "The SNR of this model")[0]
        if type(layer) is Layer:
            return (layer.known_inputs(blocks) ^ subkeys)[:, self._columns]
        values, places = np.unique(
            layer.values(blocks, subkeys)[:, self._columns], return_inverse=True
        )
        numbers = [self._numbers.setdefault(value, len(self._numbers)) for value in values.tolist()]
        if len(self._numbers) > MOST_CLASSES:
            raise InputError(
                f"An SNR takes a model with {MOST_CLASSES} values at most. Round them."
            )
        return np.array(numbers, np.uint8)[places].reshape(len(blocks), -1)


def snr(traces: TraceSet, options: ColumnOptions) -> SnrResult:
    model = choose(traces, options)
    columns = model.chosen(options.columns)
    labelling = _Classes(traces, model, columns)
    sums, is_seen = SNR(labelling.count), np.zeros((len(columns), labelling.count), bool)
    with progress.bar("SNR", len(traces)) as advance:
        for start, stop in traces._spans(0, [len(traces)]):
            batch = traces.read(start, stop)
            try:
                labels = labelling.of(batch)
            except NotTabledError:
                raise InputError(
                    "The SNR of this model needs the key. Give it with --key."
                ) from None
            sums.update(checked_traces(batch.traces, None, start), labels)
            is_seen[np.arange(len(columns)), labels] = True
            advance(stop, "")

    classes = int(is_seen.sum(axis=1).max())
    if len(traces) < FEWEST_FOR_EACH * classes:
        raise InputError(
            f"{len(traces):,} traces are too few for an SNR: the noise shows only where an S-box "
            f"has the same input again. Take {ENOUGH_FOR_EACH * sums.classes:,} or more."
        )
    if classes < 2:
        raise InputError(f"The S-boxes' inputs never change in {traces.name}. Use --plan random.")
    floor, notes = (classes - 1) / (len(traces) - classes), model.notes + traces.warnings()
    if len(traces) < ENOUGH_FOR_EACH * classes:
        notes.append(f"The traces are few for {classes} classes: noise alone gives {floor:.2g}.")
    return SnrResult(traces.info, len(traces), sums.result(), floor, notes, columns)
