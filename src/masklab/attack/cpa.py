"""Correlation power analysis, one S-box layer after another, up to a verified key."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from masklab import ciphers, cluster, progress
from masklab.assess.checkpoints import checkpoints
from masklab.assess.engine import EngineOptions
from masklab.assess.health import Health
from masklab.attack.evidence import readings
from masklab.attack.keys import ENUMERATED_KEYS, best_key, fitting, true_subkeys
from masklab.attack.products import centred_products
from masklab.attack.results import CpaResult
from masklab.attack.success import ExperimentOptions, success_curve
from masklab.ciphers.base import Attackable, Bytes, Layer
from masklab.errors import InputError
from masklab.interop.engines import LascarCorrelation
from masklab.options import BuildOptions
from masklab.stats.correlation import ClassCorrelation, require_sums_fit
from masklab.stats.inputs import Floats
from masklab.stats.ranking import best_keys, log2_rank
from masklab.traces.base import Batch, TraceSet
from masklab.traces.views import Mapped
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


def find_cipher(traces: TraceSet, first: Batch, name: str | None) -> Attackable:
    settings = traces.info.settings
    if name:
        cipher = ciphers.attackable(BuildOptions.parse({"target": name}).bare_cipher)
        is_ours = "target" in settings and not settings.get("layout")
        return cipher if is_ours else cipher.for_other_firmware()
    if settings.get("layout"):
        raise InputError(
            f"{traces.name} is of your own firmware. Give --target: its target file, with an "
            "intermediate, or the cipher that it implements."
        )
    if "target" in settings:
        return ciphers.find_attackable(settings["target"])
    able = [cipher for cipher in ciphers.registry().values() if isinstance(cipher, Attackable)]
    for cipher in able:
        if (
            first.key is not None
            and first.key.shape[1] == cipher.key_bytes
            and len(fitting(cipher, first.key, first))
        ):
            return cipher.for_other_firmware()
    raise InputError(
        f"{traces.name} does not name its cipher. Give --target: "
        f"{', '.join(cipher.name for cipher in able)}."
    )


def input_name(traces: TraceSet, first: Batch, cipher: Attackable) -> str:
    name = "ciphertext" if traces.info.settings.get("decrypt") else "plaintext"
    if name not in traces.arrays or first.arrays()[name].shape[1] != cipher.block_bytes:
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


class Attack:
    """The stored key is used for `truth` alone, and that only for ranks."""

    def __init__(self, traces: TraceSet, options: CpaOptions) -> None:
        self._options, self.first = options, traces.read(0, 1)
        self.cipher = find_cipher(traces, self.first, options.target)
        self.decrypt = bool(traces.info.settings.get("decrypt"))
        self._input = input_name(traces, self.first, self.cipher)
        if traces.info.settings.get("vary", "plaintext") != "plaintext":
            raise InputError(f"The key varies in {traces.name}. CPA needs --vary plaintext.")
        self.traces = (
            traces if options.order == 1 else centred_products(traces, self.cipher, options.order)
        )
        self._regions = {} if traces.info.settings.get("layout") else traces.info.regions
        self.truth = true_subkeys(self.cipher, self.first, self.decrypt)
        self.ranks: dict[str, list[tuple[int, float]]] = {}
        self.health = Health(len(traces), self.traces.info.code_range)
        self.key_varies = False

    def candidates(self, earlier: list[Bytes]) -> Iterator[Bytes]:
        """Batches of whole keys, the likeliest first."""
        tables = self._attack_layer(self.cipher.layer(earlier, self.decrypt), len(earlier))
        if len(earlier) + 1 == self.cipher.attack_layers:
            for scores in tables:
                yield self.cipher.keys_from(
                    earlier, best_keys(scores, ENUMERATED_KEYS), self.decrypt
                )
        else:
            for scores in tables[:FOLLOWED_READINGS]:
                yield from self.candidates([*earlier, scores.argmax(axis=1).astype(np.uint8)])

    def _sums(
        self, layer: Layer, traces: TraceSet, stops: list[int]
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
            self.health.update(batch, stop)
            self.key_varies |= bool(np.any(batch.key != self.first.key))
            yield sums

    def _attack_layer(self, layer: Layer, index: int) -> list[Floats]:
        total, ranks = len(self.traces), []
        stops = checkpoints(total, FIRST_CHECKPOINT) if self.truth else [total]
        with progress.bar(f"CPA {layer.name}", total) as advance:
            for sums in self._sums(layer, self.traces, stops):
                if sums.count in stops:
                    tables = readings(sums, layer)
                    ranks += (
                        [(sums.count, log2_rank(tables[0], self.truth[index]))]
                        if self.truth
                        else []
                    )
                advance(sums.count, "")
        if ranks:
            self.ranks[layer.name] = ranks
        return tables

    def first_layer_scores(
        self, traces: TraceSet, stops: list[int]
    ) -> Iterator[tuple[int, Floats]]:
        layer = self.cipher.layer([], self.decrypt)
        for sums in self._sums(layer, traces, stops):
            if sums.count in stops:
                yield sums.count, readings(sums, layer)[0]

    def warnings(self, key: str, verified: bool) -> list[str]:
        cipher, notes = self.cipher, self.traces.warnings() + self.health.warnings()
        needed = [f"{name}.sbox" for name in cipher.attacked_rounds(self.decrypt)]
        if self.key_varies:
            notes.append("The stored key differs between traces. CPA needs one key throughout.")
        if not verified and self._regions and not self._regions.keys() >= set(needed):
            notes.append(f"CPA on {cipher.label} needs --region {cipher.attack_region}.")
        if len(key) < 2 * cipher.key_bytes:
            notes.append(
                f"The guess is not a key of {cipher.label}, and cannot be verified. It is the "
                f"round keys that enter {' and '.join(needed)}: "
                f"{4 * len(key)} bits, where the key has {8 * cipher.key_bytes}."
            )
        elif self.first.plaintext is None or self.first.ciphertext is None:
            notes.append("The key cannot be verified: that takes a plaintext and its ciphertext.")
        elif not cipher.can_encrypt:
            notes.append("The key cannot be verified: that takes a reference in the target file.")
        return notes


def cpa(traces: TraceSet, options: CpaOptions) -> CpaResult:
    attack = Attack(traces, options)
    truth = attack.truth[0] if attack.truth else None
    success = success_curve(
        attack.first_layer_scores, attack.traces, truth, options.experiments, FIRST_CHECKPOINT
    )
    key, verified = best_key(attack.cipher, attack.candidates([]), attack.first)
    return CpaResult(
        name=traces.name,
        info=traces.info,
        engine=options.engine,
        order=options.order,
        target=attack.cipher.name,
        traces=len(traces),
        key=key,
        verified=verified,
        ranks=attack.ranks,
        success=success,
        warnings=attack.warnings(key, verified),
    )
