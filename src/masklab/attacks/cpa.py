"""Correlation power analysis, one S-box layer after another, up to a verified key."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Annotated

import numpy as np
from pydantic import Field

from masklab import ciphers, cluster, progress
from masklab.assess.checkpoints import checkpoints
from masklab.assess.engine import EngineOptions
from masklab.assess.health import Health
from masklab.assess.screening.repeats import Repeats
from masklab.assess.screening.screen import Screen, can_be_screened
from masklab.assess.screening.sketch import fingerprints
from masklab.attacks import ties
from masklab.attacks.evidence import readings
from masklab.attacks.keys import ENUMERATED_KEYS, Witnesses
from masklab.attacks.products import centred_products
from masklab.attacks.results import CpaResult
from masklab.attacks.success import ExperimentOptions, success_curve
from masklab.ciphers.base import Attackable, Bytes, Layer
from masklab.errors import InputError
from masklab.interop.engines import LascarCorrelation
from masklab.options import BuildOptions
from masklab.stats.correlation import ClassCorrelation, require_sums_fit
from masklab.stats.inputs import Floats, checked_traces
from masklab.stats.ranking import best_keys, log2_rank
from masklab.traces.base import Batch, TraceSet
from masklab.traces.derived import Mapped
from masklab.validation import NUMBER

FIRST_CHECKPOINT = 10
#: Readings of an earlier layer that are followed up, at a pass over the traces each.
FOLLOWED_READINGS = 3


class CpaOptions(ExperimentOptions, EngineOptions):
    order: Annotated[int, NUMBER] = Field(
        1, ge=1, le=8, description="1, or the number of shares, 8 at most."
    )
    target: str | None = Field(None, description="The cipher, or a target file.")


def require_fit(cipher: Attackable, samples: int) -> None:
    layer = cipher.layer([], decrypt=False)
    require_sums_fit(layer.columns, len(layer.gates), samples)


def find_cipher(traces: TraceSet, witnesses: Witnesses, name: str | None) -> Attackable:
    settings = traces.info._capture
    if name:
        cipher = ciphers.attackable(BuildOptions.parse({"target": name}).resolved_target.cipher)
        is_ours = settings.target is not None and not settings.is_users_firmware
        return cipher if is_ours else cipher.for_other_firmware()
    if settings.is_users_firmware:
        raise InputError(
            f"{traces.name} is of your own firmware. Give --target: its target file, with an "
            "intermediate, or the cipher that it implements."
        )
    if settings.target:
        return ciphers.attackable(settings.target.cipher)
    able = [cipher for cipher in ciphers.registry().values() if isinstance(cipher, Attackable)]
    for cipher in able:
        if witnesses.tell_of(cipher):
            return cipher.for_other_firmware()
    raise InputError(
        f"{traces.name} does not name its cipher. Give --target: "
        f"{', '.join(cipher.name for cipher in able)}."
    )


def input_name(traces: TraceSet, witnesses: Witnesses, cipher: Attackable) -> str:
    name = "ciphertext" if traces.info._capture.decrypt else "plaintext"
    if name not in traces.arrays or witnesses.batch.arrays()[name].shape[1] != cipher.block_bytes:
        raise InputError(
            f"{traces.name} has no {name} of {cipher.block_bytes} bytes, which {cipher.name} "
            f"needs. Say where it lies with --{name}-at, or change --target."
        )
    return name


def _within(traces: TraceSet, region: str) -> TraceSet:
    """Other rounds would only cost time and add false peaks."""
    start, stop = traces.info.regions.get(region, (0, traces.samples))
    if stop - start == traces.samples:
        return traces
    return Mapped(traces, lambda batch: replace(batch, traces=batch.traces[:, start:stop]))


def _sum_part(
    layer: Layer, source: str, traces: TraceSet, start: int, stop: int
) -> ClassCorrelation:
    sums = ClassCorrelation(layer.columns, len(layer.gates), traces.samples)
    for span in traces._spans(start, [stop]):
        batch = traces.read(*span)
        sums.update(batch.traces, layer.known_inputs(batch.arrays()[source]))
    return sums


def _final_rank(curve: list[tuple[int, float]]) -> float:
    """The log₂ of the rank with all traces; infinite for an empty curve."""
    if not curve:
        return np.inf
    _, rank = curve[-1]
    return rank


class Attack:
    """The stored key is used for `truth` alone, and that only for ranks."""

    def __init__(self, traces: TraceSet, options: CpaOptions) -> None:
        self._options, self.witnesses = options, Witnesses(traces)
        self.cipher = find_cipher(traces, self.witnesses, options.target)
        self.decrypt = traces.info._capture.decrypt
        self._input = input_name(traces, self.witnesses, self.cipher)
        if traces.info._capture.key_varies:
            raise InputError(f"The key varies in {traces.name}. CPA needs --vary plaintext.")
        self.traces = (
            traces if options.order == 1 else centred_products(traces, self.cipher, options.order)
        )
        #: The regions that the cipher's model can ask for by name. A user's code has none.
        self._regions = {} if traces.info._capture.is_users_firmware else traces.info.regions
        self.truth = self.witnesses.true_subkeys(self.cipher, self.decrypt)
        self.ranks: dict[str, list[tuple[int, float]]] = {}
        self.health = Health(len(traces), self.traces.info.code_range)
        #: The traces whose stored key is not the usual one, as far as they were seen.
        self._other_keys = 0
        self._repeats = Repeats(len(traces), may_lack_noise=True)
        self._screen: Screen | None = None
        self._tie_notes: list[str] = []

    def candidates(self, earlier: list[Bytes]) -> Iterator[Bytes]:
        """Batches of whole keys, the likeliest first."""
        tables = self._attack_layer(self.cipher.layer(earlier, self.decrypt), len(earlier))
        for scores in tables:
            if len(earlier) + 1 == self.cipher.attack_layers:
                best = best_keys(scores, ENUMERATED_KEYS)
                yield self.cipher.keys_from(earlier, best, self.decrypt)
            else:
                yield from self.candidates([*earlier, scores.argmax(axis=1).astype(np.uint8)])

    def _readings(
        self, sums: ClassCorrelation | LascarCorrelation, layer: Layer, index: int
    ) -> list[Floats]:
        """Those that the attack follows up. Only a ciphertext can choose among several."""
        tables = ties.with_signs(readings(sums, layer), sums, layer)
        if not self.can_verify:
            return tables[:1]
        return tables if index + 1 == self.cipher.attack_layers else tables[:FOLLOWED_READINGS]

    @cached_property
    def can_verify(self) -> bool:
        cipher = self.cipher
        subkeys = cipher.subkeys(cipher.example(False).keys[:, : cipher.key_bytes], self.decrypt)
        keys = cipher.keys_from(subkeys[:-1], subkeys[-1][None], self.decrypt)
        return keys.shape[1] == cipher.key_bytes and not self.witnesses.why_not_verifiable(cipher)

    def _sums(
        self, layer: Layer, traces: TraceSet, stops: list[int], is_first_pass: bool = False
    ) -> Iterator[ClassCorrelation | LascarCorrelation]:
        """After each piece of the traces."""
        traces = _within(traces, layer.name)
        ours = ClassCorrelation(layer.columns, len(layer.gates), traces.samples)
        if cluster.takes(traces):
            for _, part in cluster.spread(partial(_sum_part, layer, self._input), traces, 0, stops):
                ours.merge(part)
                yield ours
            return
        sums = (
            LascarCorrelation(layer, traces.samples) if self._options.engine == "lascar" else ours
        )
        for start, stop in traces._spans(0, stops):
            batch = traces.read(start, stop)
            sums.update(batch.traces, layer.known_inputs(batch.arrays()[self._input]))
            if is_first_pass:
                self._inspect(batch, start)
            yield sums

    def _inspect(self, batch: Batch, start: int) -> None:
        """Faults of the bench are a likely cause where an attack fails."""
        traces, count = self.traces, len(batch.traces)
        self.health.update(batch, start + count)
        usual = self.witnesses.key
        if batch.key is not None and usual is not None:
            self._other_keys += np.count_nonzero(fingerprints(batch.key) != fingerprints(usual))
        if self._options.order == 1 and not traces._travels and can_be_screened(traces.info):
            samples = batch.traces.shape[1]
            self._screen = self._screen or Screen(
                traces.info, samples, 0, len(traces), self._repeats
            )
            rows = checked_traces(batch.traces, None, start)
            self._screen.update(rows, np.zeros(count, bool), start, batch.traces.dtype)

    def _attack_layer(self, layer: Layer, index: int) -> list[Floats]:
        total, ranks = len(self.traces), []
        stops = checkpoints(total, FIRST_CHECKPOINT) if self.truth else [total]
        with progress.bar(f"CPA {layer.name}", total) as advance:
            for sums in self._sums(layer, self.traces, stops, is_first_pass=index == 0):
                if sums.count in stops:
                    tables = self._readings(sums, layer, index)
                    if self.truth:
                        truth = self.truth[index]
                        ranks.append((sums.count, log2_rank(self._graded(tables, truth), truth)))
                advance(sums.count, "")
        # A later layer is attacked again for each reading of the one before, and the best counts.
        if _final_rank(ranks) < _final_rank(self.ranks.get(layer.name, [])):
            self.ranks[layer.name] = ranks
        self._tie_notes = self._tie_notes or ties.notes(tables[0])
        return tables

    def _graded(self, tables: list[Floats], truth: Bytes) -> Floats:
        """The reading in which the stored key does best, if the attack would know it by its
        ciphertexts; or else the likeliest."""

        def distance(scores: Floats) -> float:
            as_good = scores >= scores[np.arange(len(truth)), truth][:, None]
            return float(np.log(as_good.sum(axis=1)).sum())

        return min(tables, key=distance) if tables[1:] and self._stored_key_fits else tables[0]

    @cached_property
    def _stored_key_fits(self) -> bool:
        return self.witnesses.tell_of(self.cipher)

    def first_layer_scores(
        self, traces: TraceSet, stops: list[int]
    ) -> Iterator[tuple[int, Floats]]:
        layer = self.cipher.layer([], self.decrypt)
        for sums in self._sums(layer, traces, stops):
            if sums.count in stops:
                yield sums.count, self._graded(self._readings(sums, layer, 0), self.truth[0])

    def warnings(self, key: str, fitting_keys: int) -> list[str]:
        cipher, notes = self.cipher, self.traces.warnings() + self.health.warnings()
        needed = cipher.attacked_sboxes(self.decrypt)
        verified = fitting_keys > 0
        if self.witnesses.batch.key is not None and self.witnesses.key is None:
            notes.append("The stored key differs between traces. CPA needs one key throughout.")
        elif self._other_keys:
            notes.append(
                f"The stored key differs in {self._other_keys:,} of the traces. Ranks are of the "
                "key that the others have."
            )
        if not verified and self._regions and not self._regions.keys() >= set(needed):
            notes.append(f"CPA on {cipher.label} needs --region {cipher.attack_region}.")
        if len(key) < 2 * cipher.key_bytes:
            notes.append(
                f"The guess is not a key of {cipher.label}, and cannot be verified. It is the "
                f"round keys that enter {' and '.join(needed)}: "
                f"{4 * len(key)} bits, where the key has {8 * cipher.key_bytes}."
            )
        else:
            notes += self.witnesses.warnings(cipher, fitting_keys)
        if not verified:
            notes += self._tie_notes
        if not verified and self._screen:
            doubts = self._screen.result(self.traces._numbers).doubts
            notes += [doubt.reason for doubt in doubts + self._repeats.doubts(self.traces._numbers)]
        return notes


def cpa(traces: TraceSet, options: CpaOptions) -> CpaResult:
    attack = Attack(traces, options)
    truth = attack.truth[0] if attack.truth else None
    success = success_curve(
        attack.first_layer_scores, attack.traces, truth, options.experiments, FIRST_CHECKPOINT
    )
    key, fitting_keys = attack.witnesses.best_key(attack.cipher, attack.candidates([]))
    return CpaResult(
        name=traces.name,
        info=traces.info,
        engine=options.engine,
        order=options.order,
        target=attack.cipher.name,
        traces=len(traces),
        key=key,
        verified=fitting_keys > 0,
        ranks=attack.ranks,
        success=success,
        warnings=attack.warnings(key, fitting_keys),
        _is_verifiable=attack.can_verify,
    )
