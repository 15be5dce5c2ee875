"""Correlation power analysis, one S-box layer after another, up to a whole verified key."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

from masklab import ciphers, progress
from masklab.assess.checkpoints import checkpoints
from masklab.assess.engine import EngineOptions
from masklab.assess.evidence import readings
from masklab.assess.health import Health
from masklab.assess.results import CpaResult
from masklab.ciphers.base import Attackable, Bytes, Layer
from masklab.errors import InputError
from masklab.interop.engines import LascarCorrelation
from masklab.stats.correlation import ClassCorrelation, require_sums_fit
from masklab.stats.inputs import Floats
from masklab.stats.ranking import best_keys, log2_rank
from masklab.traces.base import Batch, TraceSet
from masklab.validation import NUMBER

FIRST_CHECKPOINT = 10
#: Guesses tried against the stored ciphertext, for each reading of the last layer.
ENUMERATED_KEYS = 1024
#: Readings of an earlier layer that are followed up, at a pass over the traces each.
FOLLOWED_READINGS = 2


class CpaOptions(EngineOptions):
    order: Annotated[int, NUMBER] = Field(1, ge=1, le=1, description="The attack's order: 1.")
    target: str | None = Field(None, description="The cipher, for files that do not name it.")


def require_fit(cipher: Attackable, samples: int) -> None:
    layer = cipher.layer([], decrypt=False)
    require_sums_fit(layer.columns, len(layer.gates), samples)


def _find_cipher(traces: TraceSet, first: Batch, name: str | None) -> Attackable:
    if name := name or traces.info.settings.get("target"):
        return ciphers.find_attackable(name)
    if first.key is not None and first.plaintext is not None:
        for cipher in ciphers.registry().values():
            if not isinstance(cipher, Attackable):
                continue
            sizes = first.key.shape[1], first.plaintext.shape[1]
            if (
                sizes == (cipher.key_bytes, cipher.block_bytes)
                and _fits(cipher, first.key, first).any()
            ):
                return cipher
    raise InputError(
        f"{traces.name} does not name its cipher. Give --target: {', '.join(ciphers.registry())}."
    )


def _fits(
    cipher: Attackable, keys: Bytes, first: Batch
) -> np.ndarray[tuple[int], np.dtype[np.bool_]]:
    """Which keys encrypt the first stored plaintext to its ciphertext."""
    if (
        first.plaintext is None
        or first.ciphertext is None
        or first.plaintext.shape != first.ciphertext.shape
    ):
        return np.zeros(len(keys), bool)
    return (cipher.encrypt(keys, first.plaintext) == first.ciphertext).all(axis=1)


class Attack:
    """Only `_rank` sees the stored key."""

    def __init__(self, traces: TraceSet, options: CpaOptions) -> None:
        self.traces, self._options = traces, options
        self.first = traces.read(0, 1)
        self.cipher = _find_cipher(traces, self.first, options.target)
        self.decrypt = bool(traces.info.settings.get("decrypt"))
        self._input = "ciphertext" if self.decrypt else "plaintext"
        inputs = getattr(self.first, self._input)
        if inputs is None or inputs.shape[1] != self.cipher.block_bytes:
            raise InputError(
                f"{traces.name} has no {self._input} of {self.cipher.block_bytes} bytes, which "
                f"{self.cipher.name} needs. Say where it lies with --{self._input}-at, "
                "or change --target."
            )
        if traces.info.settings.get("vary", "plaintext") != "plaintext":
            raise InputError(f"The key varies in {traces.name}. CPA needs --vary plaintext.")
        self.ranks: dict[str, list[tuple[int, float]]] = {}
        self.health = Health(len(traces), traces.info.code_range)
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

    def _attack_layer(self, layer: Layer, index: int) -> list[Floats]:
        traces = self.traces
        sums = (
            LascarCorrelation(layer, traces.samples)
            if self._options.engine == "lascar"
            else ClassCorrelation(layer.columns, len(layer.gates), traces.samples)
        )
        key = self.first.key
        has_key = key is not None and key.shape[1] == self.cipher.key_bytes
        stops = checkpoints(len(traces), FIRST_CHECKPOINT) if has_key else [len(traces)]
        self.ranks.pop(layer.name, None)
        with progress.bar(f"CPA {layer.name}", len(traces)) as advance:
            for start, stop in traces._spans(0, stops):
                batch = traces.read(start, stop)
                sums.update(batch.traces, layer.known_inputs(getattr(batch, self._input)))
                self.health.update(batch, stop)
                self.key_varies |= has_key and bool(np.any(batch.key != key))
                if stop in stops:
                    tables = readings(sums, layer)
                    if has_key:
                        self.ranks.setdefault(layer.name, []).append(
                            (stop, self._rank(tables[0], index))
                        )
                advance(stop, "")
        return tables

    def _rank(self, scores: Floats, index: int) -> float:
        assert self.first.key is not None
        return log2_rank(scores, self.cipher.subkeys(self.first.key, self.decrypt)[index])

    def warnings(self, verified: bool) -> list[str]:
        notes = self.traces.warnings() + self.health.warnings()
        regions = self.traces.info.regions
        needed = [f"round{index + 1}.sbox" for index in range(self.cipher.attack_layers)]
        if self.key_varies:
            notes.append("The stored key differs between traces. CPA needs one key throughout.")
        if self.first.plaintext is None or self.first.ciphertext is None:
            notes.append("The key cannot be verified: that takes a plaintext and its ciphertext.")
        elif not verified and regions and not regions.keys() >= set(needed):
            notes.append(
                f"The whole key of {self.cipher.name} needs --region {self.cipher.attack_region}."
            )
        return notes


def cpa(traces: TraceSet, options: CpaOptions) -> CpaResult:
    attack = Attack(traces, options)
    best, verified = None, False
    for keys in attack.candidates([]):
        fitting = keys[_fits(attack.cipher, keys, attack.first)]
        verified = len(fitting) > 0
        best = fitting[0] if verified else keys[0] if best is None else best
        if verified or attack.first.ciphertext is None:
            break
    assert best is not None
    return CpaResult(
        name=traces.name,
        info=traces.info,
        engine=options.engine,
        target=attack.cipher.name,
        traces=len(traces),
        key=best.tobytes().hex(),
        verified=verified,
        ranks=attack.ranks,
        warnings=attack.warnings(verified),
    )
