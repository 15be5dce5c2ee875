"""Correlation power analysis, one S-box layer after another, up to a verified key."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Annotated

import numpy as np
from pydantic import Field

from masklab import cluster, progress
from masklab.assess.checkpoints import FEW_STEPS, SOME_STEPS, STEPS, checkpoints
from masklab.assess.engine import EngineOptions
from masklab.attacks import ties
from masklab.attacks.columns import LayerRun
from masklab.attacks.evidence import readings
from masklab.attacks.inspection import Inspection
from masklab.attacks.products import Filters, filters_of_ours, filters_of_users
from masklab.attacks.results import Column, CpaResult, LayerCurves
from masklab.attacks.success import ExperimentOptions, success_curve
from masklab.attacks.sums import LayerSums, PairSums, Peaks, TabledSums, streamed_sums
from masklab.ciphers.aes import BytewiseAes
from masklab.ciphers.base import Attackable, Bytes, Layer
from masklab.errors import InputError
from masklab.intermediates.aes_models import INVERSE_SBOX
from masklab.intermediates.function import FunctionModel, NotTabledError
from masklab.intermediates.model import ColumnOptions, Model, choose
from masklab.intermediates.witnesses import ENUMERATED_KEYS
from masklab.stats.correlation import require_sums_fit
from masklab.stats.inputs import Floats
from masklab.stats.ranking import best_keys, log2_rank
from masklab.traces.base import TraceSet
from masklab.traces.cleaning.crop import cropped
from masklab.validation import NUMBER

FIRST_CHECKPOINT = 10
#: Readings of an earlier layer that are followed up, at a pass over the traces each.
FOLLOWED_READINGS = 3


class CpaOptions(ColumnOptions, ExperimentOptions, EngineOptions):
    order: Annotated[int, NUMBER] = Field(
        1,
        ge=1,
        le=8,
        description="1, or the firmware's number of shares: up to 8 in ours, and 4 in yours. "
        "Without the firmware, 2 searches all pairs of samples.",
    )


def require_fit(cipher: Attackable, samples: int) -> None:
    layer = cipher.layer([], decrypt=False)
    require_sums_fit(layer.columns, len(layer.gates), samples)


def _sum_part(
    layer: Layer, columns: list[int], model: Model, traces: TraceSet, start: int, stop: int
) -> TabledSums:
    sums = TabledSums(layer, columns, traces.samples)
    for span in traces._spans(start, [stop]):
        batch = traces.read(*span)
        sums.update(batch.traces, model.inputs(batch))
    return sums


def _final_rank(curve: list[tuple[int, float]]) -> float:
    """The log₂ of the rank with all traces; infinite for an empty curve."""
    if not curve:
        return np.inf
    _, rank = curve[-1]
    return rank


def _filters(traces: TraceSet, model: Model, order: int) -> tuple[Filters | None, list[str]]:
    """None at order 1, and where all pairs are to be searched; and a note on why they are."""
    if order == 1 or (order == 2 and (model.name or not traces.info.elf)):
        return None, []
    if model.name:
        raise InputError("A model is for order 1 or 2. Drop --model, or lower --order.")
    if not traces.info._capture.is_users_firmware:
        return filters_of_ours(traces, model.cipher, order), []
    try:
        return filters_of_users(traces, model, order), []
    except InputError as error:
        if order > 2:
            raise
        return None, [f"All pairs of samples were searched, since the code gave no points. {error}"]


class Attack:
    """The stored key is used for `truth` alone, and that only for ranks."""

    def __init__(
        self, traces: TraceSet, model: Model, options: CpaOptions, may_table: bool
    ) -> None:
        capture = traces.info._capture
        if capture.key_varies:
            raise InputError(f"The key varies in {traces.name}. CPA needs --vary plaintext.")
        self._options, self._model, self.cipher = options, model, model.cipher
        self.witnesses, self.shown = model.witnesses(traces), model.chosen(options.columns)
        self._first_layer = model.layer([])
        if may_table and isinstance(self.cipher, FunctionModel):
            self._first_layer = self.cipher.tabled_layer() or self._first_layer
        self.is_partial = len(self.shown) < self._first_layer.columns
        # The columns of a word find together where it leaks, so none of those is left out.
        self._columns = model.chosen(None) if self._first_layer.bitsliced else self.shown
        self._indices = list(map(self._columns.index, self.shown))
        filters, self._notes = _filters(traces, model, options.order)
        self._multiplies_shares = filters is not None
        self._searches_pairs = options.order == 2 and not self._multiplies_shares
        if options.engine == "lascar" and (self._searches_pairs or not self._first_layer.is_tabled):
            raise InputError("lascar is not used for this model or order. Drop --engine.")
        self.traces = filters.products(traces) if filters else traces
        #: The regions that the cipher's model can ask for by name. A user's code has none.
        self._regions = {} if capture.is_users_firmware or model.name else traces.info.regions
        self.truth = self.witnesses.true_subkeys(self.cipher, model.decrypt)
        self.ranks: dict[str, list[tuple[int, float]]] = {}
        self._inspection = Inspection(self.traces, self.witnesses, screens=options.order == 1)
        self._runs: list[LayerRun] = []

    def candidates(self, earlier: list[Bytes]) -> Iterator[Bytes]:
        """Batches of whole keys, the likeliest first."""
        for scores in self.attack_layer(earlier):
            if len(earlier) + 1 == self.cipher.attack_layers:
                best = best_keys(scores, ENUMERATED_KEYS)
                yield self.cipher.keys_from(earlier, best, self._model.decrypt)
            else:
                yield from self.candidates([*earlier, scores.argmax(axis=1).astype(np.uint8)])

    def _readings(self, sums: LayerSums, peaks: Peaks, index: int) -> list[Floats]:
        """Those that the attack follows up. Only a ciphertext can choose among several."""
        tables = readings(sums, peaks)
        tables = tables if sums.layer.bitsliced else ties.with_signs(tables, peaks.rho)
        if not self.can_verify:
            return tables[:1]
        return tables if index + 1 == self.cipher.attack_layers else tables[:FOLLOWED_READINGS]

    @cached_property
    def can_verify(self) -> bool:
        cipher, decrypt = self.cipher, self._model.decrypt
        if self.is_partial or self.witnesses.why_not_verifiable(cipher):
            return False
        subkeys = cipher.subkeys(np.zeros(cipher.key_bytes, np.uint8), decrypt)
        return (
            cipher.keys_from(subkeys[:-1], subkeys[-1][None], decrypt).shape[1] == cipher.key_bytes
        )

    def _within(self, traces: TraceSet, layer: Layer) -> TraceSet:
        """Other rounds would only cost time and add false peaks."""
        start, stop = (self._regions and traces.info.regions).get(layer.name, (0, traces.samples))
        return traces if stop - start in (0, traces.samples) else cropped(traces, start, stop)

    def _sums(
        self, layer: Layer, traces: TraceSet, stops: list[int], inspects: bool = False
    ) -> Iterator[LayerSums]:
        """After each piece of the traces."""
        if self._searches_pairs:
            yield PairSums(layer, self._columns, traces, self._model)
            return
        if cluster.takes(traces) and layer.is_tabled:
            total = TabledSums(layer, self._columns, traces.samples)
            work = partial(_sum_part, layer, self._columns, self._model)
            for _, part in cluster.spread(work, traces, 0, stops):
                total.merge(part)
                yield total
            return
        sums = streamed_sums(layer, self._columns, traces.samples, self._options.engine)
        for start, stop in traces._spans(0, stops):
            batch = traces.read(start, stop)
            sums.update(batch.traces, self._model.inputs(batch))
            if inspects:
                self._inspection.update(batch, start)
            yield sums

    def attack_layer(self, earlier: list[Bytes]) -> list[Floats]:
        layer, index = self._model.layer(earlier) if earlier else self._first_layer, len(earlier)
        traces, ranks, history = self._within(self.traces, layer), [], []
        # Each checkpoint costs as much as some thousand traces. Ranks are worth the most of them.
        steps = FEW_STEPS if not layer.is_tabled else STEPS if self.truth else SOME_STEPS
        stops = checkpoints(len(traces), FIRST_CHECKPOINT, steps)
        with progress.bar(f"CPA {layer.name}", len(traces)) as advance:
            for sums in self._sums(layer, traces, stops, inspects=not earlier):
                if sums.count in stops:
                    peaks = sums.peaks()
                    history.append((sums.count, np.abs(peaks.rho).max(axis=2)))
                    if self.truth or sums.count == len(traces):
                        tables = self._readings(sums, peaks, index)
                    if self.truth:
                        scores = self._graded(tables, index)[self._indices]
                        ranks.append((sums.count, log2_rank(scores, self.truth[index][self.shown])))
                advance(sums.count, "")
        # A later layer is attacked again for each reading of the one before, and the best counts.
        if _final_rank(ranks) < _final_rank(self.ranks.get(layer.name, [])):
            self.ranks[layer.name] = ranks
        axis = None if self._multiplies_shares else traces.info._axis
        self._runs.append(LayerRun(earlier, sums, peaks, tables, axis, history))
        return tables

    def _nearest(self, tables: list[Floats], subkeys: Bytes) -> Floats:
        def distance(scores: Floats) -> float:
            as_good = scores >= scores[np.arange(len(scores)), subkeys[self._columns]][:, None]
            return float(np.log(as_good.sum(axis=1)).sum())

        return min(tables, key=distance) if tables[1:] else tables[0]

    def _graded(self, tables: list[Floats], index: int) -> Floats:
        """The reading in which the stored key does best, if the attack would know it by its
        ciphertexts; or else the likeliest."""
        return self._nearest(tables, self.truth[index]) if self._stored_key_fits else tables[0]

    @cached_property
    def _stored_key_fits(self) -> bool:
        return bool(self.truth) and self.witnesses.tell_of(self.cipher)

    def first_layer_scores(
        self, traces: TraceSet, stops: list[int]
    ) -> Iterator[tuple[int, Floats]]:
        for sums in self._sums(self._first_layer, self._within(traces, self._first_layer), stops):
            if sums.count in stops:
                yield (
                    sums.count,
                    self._graded(self._readings(sums, sums.peaks(), 0), 0)[self._indices],
                )

    def columns(self, verified_key: str | None) -> tuple[list[Column], dict[str, LayerCurves]]:
        """Of the runs that led to the verified key, or else of each layer's first."""
        found: list[Bytes] = []
        if verified_key:
            found = self.cipher.subkeys(
                np.frombuffer(bytes.fromhex(verified_key), np.uint8), self._model.decrypt
            )
            if isinstance(self.cipher, FunctionModel):
                found = [self.cipher.guesses_for(found[0], self._runs[0].tables[0])]
        columns, curves = [], {}
        for index in sorted({len(run.earlier) for run in self._runs}):
            runs = [run for run in self._runs if len(run.earlier) == index]
            run = runs[-1] if found else runs[0]
            scores = (
                self._nearest(run.tables, found[index])
                if found
                else self._graded(run.tables, index)
            )
            known, truth = (each[index] if each else None for each in (found, self.truth))
            of_layer, curves[run.sums.layer.name] = run.report(self.shown, scores, known, truth)
            columns += of_layer
        return columns, curves

    def warnings(self, key: str | None, fitting_keys: int, columns: list[Column]) -> list[str]:
        cipher, notes = self.cipher, self._model.notes + self._notes + self._inspection.warnings()
        needed, verified = cipher.attacked_sboxes(self._model.decrypt), fitting_keys > 0
        if key and not verified and self._regions and not self._regions.keys() >= set(needed):
            notes.append(f"CPA on {cipher.label} needs --region {cipher.attack_region}.")
        if key and len(key) < 2 * cipher.key_bytes:
            notes.append(
                f"The guess is not a key of {cipher.label}, and cannot be verified. It is the "
                f"round keys that enter {' and '.join(needed)}: "
                f"{4 * len(key)} bits, where the key has {8 * cipher.key_bytes}."
            )
        elif key:
            notes += self.witnesses.warnings(cipher, fitting_keys)
        are_known = all(column.guess is not None for column in columns)
        if verified or (are_known and self.is_partial):
            return notes
        if are_known and self.can_verify and not self.truth and cipher.name == BytewiseAes().name:
            notes.append(
                "Each column shows, and yet the key does not fit. If it is longer than 128 bits, "
                "give --target aes192 or aes256."
            )
        return (
            notes + ties.notes(self._runs[0].tables[0], self._columns) + self._inspection.faults()
        )


def _cpa(traces: TraceSet, model: Model, options: CpaOptions, may_table: bool = True) -> CpaResult:
    attack = Attack(traces, model, options, may_table)
    truth = attack.truth[0][attack.shown] if attack.truth else None
    success = success_curve(
        attack.first_layer_scores, attack.traces, truth, options.experiments, FIRST_CHECKPOINT
    )
    key, fitting_keys = None, 0
    if attack.is_partial:
        attack.attack_layer([])
    else:
        key, fitting_keys = attack.witnesses.best_key(attack.cipher, attack.candidates([]))
    columns, curves = attack.columns(key if fitting_keys else None)
    return CpaResult(
        name=traces.name,
        info=traces.info,
        engine=options.engine,
        order=options.order,
        target=attack.cipher.name,
        model=model.name,
        traces=len(traces),
        key=key,
        verified=fitting_keys > 0,
        ranks=attack.ranks,
        success=success,
        columns=columns,
        warnings=attack.warnings(key, fitting_keys, columns),
        _is_verifiable=attack.can_verify,
        _curves=curves,
    )


def cpa(traces: TraceSet, options: CpaOptions) -> CpaResult:
    model = choose(traces, options)
    try:
        result = _cpa(traces, model, options)
    except NotTabledError:
        result = _cpa(traces, model, options, may_table=False)
    # Without a key, only an attack tells which of the two texts went into a decryption.
    is_open = model.name == INVERSE_SBOX and not (
        model.swaps_texts or result.verified or result.ranks
    )
    if is_open and "plaintext" in traces.arrays:
        other = _cpa(traces, model.swapped(), options)
        return max(result, other, key=lambda each: sum(c.guess is not None for c in each.columns))
    return result
