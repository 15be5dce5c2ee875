"""Learns from traces with known keys where and how each column of a layer leaks: as it is, or as
two shares, of which one is a stored mask."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab import progress
from masklab.ciphers.base import Bytes
from masklab.errors import InputError
from masklab.intermediates.model import Model
from masklab.stats.byte_templates import BYTE_BITS, ByteTemplate, of_xor
from masklab.stats.inputs import Floats, checked_traces
from masklab.stats.pearson import Correlation
from masklab.traces.base import Batch, TraceSet

SCREENED_TRACES, FEWEST_TRACES = 30_000, 100
MOST_POINTS, TRACES_PER_POINT = 48, 20
MOST_MASKS = 64
#: The chance that any point is noise.
ALPHA = 1e-3
#: No single trace counts against a value by more, so that one outlier cannot veto the key.
MOST_EVIDENCE = 14


def as_bytes(values: NDArray[Any], model: Model) -> Bytes:
    if values.dtype != np.uint8 and ((values < 0) | (values > 255) | (values % 1 != 0)).any():
        raise InputError(
            f"Templates are of a byte, and {model.name or model.cipher.name} gives other values. "
            "Let it return whole numbers from 0 to 255."
        )
    return values.astype(np.uint8)


class _Variable(NamedTuple):
    """A column's value, a mask, or the XOR of both."""

    column: int | None
    mask: int | None


class LayerTemplates:
    def __init__(self, profile: TraceSet, model: Model, index: int, columns: list[int]) -> None:
        if len(profile) < FEWEST_TRACES:
            raise InputError(
                f"{profile.name} has {len(profile)} traces. Profile on {FEWEST_TRACES} or more."
            )
        self._model, self._index, self.columns = model, index, columns
        masks = profile.read(0, 0).masks
        if (count := 0 if masks is None else masks.shape[1]) > MOST_MASKS:
            raise InputError(
                f"{profile.name} has {count} bytes of masks, and {MOST_MASKS} are tried at most. "
                "Choose some, as in --masks-at 'masks[0:16]'."
            )
        self._variables = [
            _Variable(column, mask) for column in (*columns, None) for mask in (None, *range(count))
        ]
        self._variables.remove(_Variable(None, None))
        self._templates = {
            each: ByteTemplate(points) for each, points in self._points(profile).items()
        }
        for traces, values, known in self._labelled(profile, len(profile), "templates"):
            for each, template in self._templates.items():
                template.update(traces, values[each], self._known_beside(each, known))
        for template in self._templates.values():
            template.fit()

    @staticmethod
    def _known_beside(variable: _Variable, known: Bytes) -> Bytes:
        """Under one key, the bits of an S-box's output follow those of the text a little. So a
        sample that shows only the text would vote for the profile's key."""
        is_plain = variable.mask is None and variable.column is not None
        return known[:, variable.column] if is_plain else np.zeros(len(known), np.uint8)

    def _values(self, batch: Batch) -> tuple[dict[_Variable, Bytes], Bytes]:
        subkeys, blocks = self._model.subkeys(batch, "A profile"), self._model.inputs(batch)
        layer = self._model.layer(subkeys[: self._index])
        values = layer.values(blocks, subkeys[self._index])[:, self.columns]
        by_column = dict(zip(self.columns, as_bytes(values, self._model).T, strict=True))
        found = {}
        for column, mask in self._variables:
            parts = [] if column is None else [by_column[column]]
            parts += [] if mask is None else [batch.arrays()["masks"][:, mask]]
            found[_Variable(column, mask)] = np.bitwise_xor.reduce(parts)
        return found, layer.known_inputs(blocks)

    def _labelled(
        self, profile: TraceSet, count: int, task: str
    ) -> Iterator[tuple[NDArray[Any], dict[_Variable, Bytes], Bytes]]:
        with progress.bar(task, min(count, len(profile))) as advance:
            for start, stop in profile._spans(0, [count]):
                batch = profile.read(start, stop)
                yield checked_traces(batch.traces, None, start), *self._values(batch)
                advance(stop, "")

    def _explained(self, profile: TraceSet) -> tuple[Floats, int]:
        """Variables x samples: the part of the variance that its bits explain; and the traces."""
        with_samples, among_bits = Correlation(), [Correlation() for _ in self.columns]
        plain = [self._variables.index(_Variable(column, None)) for column in self.columns]
        for traces, values, known in self._labelled(profile, SCREENED_TRACES, "points"):
            columns = np.column_stack([*values.values(), known[:, self.columns]])
            bits = np.unpackbits(columns[..., None], axis=2)
            with_samples.update(traces, bits)
            for number, (row, sums) in enumerate(zip(plain, among_bits, strict=True)):
                both = np.hstack([bits[:, len(values) + number], bits[:, row]])
                sums.update(both, both)
        rho = with_samples.result()
        explained = (rho[: len(self._variables)] ** 2).sum(axis=1)
        for number, (row, sums) in enumerate(zip(plain, among_bits, strict=True)):
            both, among = np.vstack([rho[len(self._variables) + number], rho[row]]), sums.result()
            by_both, by_known = (
                (both[:n] * (np.linalg.pinv(among[:n, :n], 1e-9) @ both[:n])).sum(axis=0)
                for n in (16, 8)
            )
            explained[row] = (by_both - by_known) / np.maximum(1 - by_known, 1e-3)
        return explained, with_samples.count

    def _points(self, profile: TraceSet) -> dict[_Variable, NDArray[np.intp]]:
        from scipy.special import chdtri

        explained, count = self._explained(profile)
        limit = chdtri(BYTE_BITS.shape[1], ALPHA / explained.size) / count
        most = min(MOST_POINTS, len(profile) // TRACES_PER_POINT)
        best = (np.argsort(-row)[: min(most, np.count_nonzero(row > limit))] for row in explained)
        shown = {
            each: np.sort(points)
            for each, points in zip(self._variables, best, strict=True)
            if len(points)
        }
        # One share alone says nothing.
        usable = [
            each
            for each in shown
            if each.column is not None
            and (each.mask is None or _Variable(None, each.mask) in shown)
        ]
        masks = [_Variable(None, each.mask) for each in usable if each.mask is not None]
        return {each: shown[each] for each in usable + masks}

    def masks_of(self, column: int) -> list[int]:
        return [
            each.mask for each in self._templates if each.column == column and each.mask is not None
        ]

    def points_of(self, column: int) -> list[int]:
        masks = [_Variable(None, mask) for mask in self.masks_of(column)]
        used = (
            t.points
            for each, t in self._templates.items()
            if each.column == column or each in masks
        )
        return sorted({int(point) for points in used for point in points})

    def log_likelihoods(self, traces: NDArray[Any], known: Bytes, column: int) -> Floats:
        """Traces x the 256 values that the column may have."""

        def of(variable: _Variable) -> Floats:
            return self._templates[variable].log_likelihoods(
                traces, self._known_beside(variable, known)
            )

        total = np.zeros((len(traces), 256))
        for each in self._templates:
            if each.column == column:
                total += (
                    of(each)
                    if each.mask is None
                    else of_xor(of(each), of(_Variable(None, each.mask)))
                )
        return np.maximum(total - total.max(axis=1, keepdims=True), -MOST_EVIDENCE)
