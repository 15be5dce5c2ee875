"""Chooses the model for a trace set: by the options, by its capture, or by its stored key."""

import re
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, PlainSerializer

from masklab import ciphers, user_code
from masklab.ciphers.aes import OTHER_KEY_SIZES, BytewiseAes
from masklab.ciphers.base import Attackable, Bytes, Cipher, Layer, distinct_rows
from masklab.errors import InputError, nearest
from masklab.intermediates.aes_models import INVERSE_SBOX, MODELS, ModelledAes
from masklab.intermediates.function import TEXTS, FunctionModel
from masklab.intermediates.witnesses import Witnesses
from masklab.options import BuildOptions
from masklab.traces.base import Batch, Info, TraceSet
from masklab.traces.derived import Mapped
from masklab.validation import Options

MOST_COLUMNS = 256


def _model(value: object) -> object:
    if callable(value) or ":" in str(value):
        return value if callable(value) else str(value).strip()
    if (name := str(value).strip().lower().replace("_", "-")) not in MODELS:
        raise InputError(f"{nearest(name, MODELS)} Or name your own function, as FILE.py:FUNCTION.")
    return name


def _columns(value: Any) -> list[int]:
    parts = (
        np.atleast_1d(value) if not isinstance(value, str) else re.split(r"[\s,]+", value.strip())
    )
    columns: set[int] = set()
    for part in parts:
        if not (bounds := re.fullmatch(r"(\d{1,3})(?:([-:])(\d{1,3}))?", str(part))):
            raise InputError("Give numbers from 0, as in 2,5 or 0-3.")
        first = int(bounds[1])
        columns |= {*range(first, int(bounds[3]) + (bounds[2] == "-"))} if bounds[2] else {first}
    if not columns or max(columns) >= MOST_COLUMNS:
        raise InputError(f"Give at least one, from 0 to {MOST_COLUMNS - 1}.")
    return sorted(columns)


class ModelOptions(Options):
    target: Annotated[str, BeforeValidator(str)] | None = Field(
        None, description="The cipher or a target file, for files that do not name it."
    )
    model: Annotated[
        Any,
        BeforeValidator(_model),
        PlainSerializer(user_code.name_of, when_used="json-unless-none"),
    ] = Field(None, description=f"What leaks: {', '.join(MODELS)}, or your FILE.py:FUNCTION.")


class ColumnOptions(ModelOptions):
    columns: Annotated[list[int], BeforeValidator(_columns)] | None = Field(
        None, description="Only these S-boxes, or bytes of the key, as in 2,5."
    )


@dataclass(frozen=True)
class Model:
    cipher: Attackable
    #: It starts from the ciphertext.
    decrypt: bool
    #: The arrays that make up its input blocks, with their bytes.
    sources: dict[str, int]
    #: If the user chose it.
    name: str | None = None
    #: The traces' plaintexts are its ciphertexts, and the other way round.
    swaps_texts: bool = False
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of_cipher(cls, cipher: Attackable, decrypt: bool) -> "Model":
        return cls(cipher, decrypt, {"ciphertext" if decrypt else "plaintext": cipher.block_bytes})

    def view(self, batch: Batch) -> Batch:
        if not self.swaps_texts:
            return batch
        return replace(batch, plaintext=batch.ciphertext, ciphertext=batch.plaintext)

    def witnesses(self, traces: TraceSet) -> Witnesses:
        return Witnesses(Mapped(traces, self.view) if self.swaps_texts else traces)

    def inputs(self, batch: Batch) -> Bytes:
        first, *others = (self.view(batch).arrays()[name] for name in self.sources)
        return np.hstack([first, *others]) if others else first

    def layer(self, earlier_subkeys: list[Bytes]) -> Layer:
        return self.cipher.layer(earlier_subkeys, self.decrypt)

    def subkeys(self, batch: Batch, purpose: str) -> list[Bytes]:
        """For each layer, a row for each trace, or one for all."""
        if batch.key is None or batch.key.shape[1] != self.cipher.key_bytes:
            raise InputError(
                f"{purpose} needs the key, of {self.cipher.key_bytes} bytes, and these traces have "
                "none. Give it with --key, or say where it lies with --key-at."
            )
        return self.cipher.layer_keys(distinct_rows(batch.key), self.decrypt)

    def chosen(self, columns: list[int] | None) -> list[int]:
        count = self.layer([]).columns
        if columns and columns[-1] >= count:
            raise InputError(
                f"{self.cipher.name} has the columns 0 to {count - 1}. Choose from those."
            )
        return columns or list(range(count))

    def swapped(self) -> "Model":
        note = "What is stored as the plaintexts was taken for the ciphertexts that went in."
        return replace(self, swaps_texts=True, notes=[note])


def captured_cipher(info: Info) -> Attackable | None:
    settings = info._capture
    is_ours = settings.target and not settings.is_users_firmware
    return ciphers.attackable(settings.target.cipher) if settings.target and is_ours else None


def _named(name: str) -> Cipher:
    if size := OTHER_KEY_SIZES.get(name.strip().lower()):
        return BytewiseAes(size)
    return BuildOptions.parse({"target": name}).resolved_target.cipher


def _cipher(traces: TraceSet, witnesses: Witnesses, name: str | None) -> Attackable:
    settings = traces.info._capture
    if name:
        cipher = ciphers.attackable(_named(name))
        is_ours = settings.target is not None and not settings.is_users_firmware
        return cipher if is_ours else cipher.for_other_firmware()
    if settings.is_users_firmware:
        raise InputError(
            f"{traces.name} is of your own firmware. Give --target: its target file, with an "
            "intermediate, or the cipher that it implements. Or give --model."
        )
    if captured := captured_cipher(traces.info):
        return captured
    able = [cipher for cipher in ciphers.registry().values() if isinstance(cipher, Attackable)]
    able += map(BytewiseAes, OTHER_KEY_SIZES.values())
    for cipher in able:
        if witnesses.tell_of(cipher):
            return cipher.for_other_firmware()
    raise InputError(
        f"{traces.name} does not name its cipher. Give --target: "
        f"{', '.join(cipher.name for cipher in able)}. Or give --model."
    )


def _aes(traces: TraceSet, witnesses: Witnesses, name: str, target: str | None) -> Model:
    keys = witnesses.batch.key
    size = keys.shape[1] if keys is not None and keys.shape[1] in OTHER_KEY_SIZES.values() else 16
    if target:
        if not isinstance(cipher := _named(target), BytewiseAes):
            raise InputError(f"The model {name} is for aes128, aes192 or aes256. Drop --target.")
        size = cipher.key_bytes
    aes = ModelledAes(size, MODELS[name])
    model = replace(Model.of_cipher(aes, MODELS[name].is_backward), name=name)
    if name != INVERSE_SBOX or "plaintext" not in traces.arrays or witnesses.tell_of(aes):
        return model
    # Other tools call whatever goes in the plaintext, in a decryption too.
    is_swapped = "ciphertext" not in traces.arrays or model.swapped().witnesses(traces).tell_of(aes)
    return model.swapped() if is_swapped else model


def _function(
    traces: TraceSet, witnesses: Witnesses, options: ModelOptions, columns: list[int]
) -> Model:
    batch = witnesses.batch
    if not (widths := [batch.arrays()[name].shape[1] for name in TEXTS if name in traces.arrays]):
        raise InputError(f"{traces.name} has no texts for a model. Say where with --plaintext-at.")
    key_bytes = None if batch.key is None else batch.key.shape[1]
    count = max(
        min(widths[0], key_bytes or MOST_COLUMNS, MOST_COLUMNS), max(columns, default=0) + 1
    )
    if count > (key_bytes or count):
        raise InputError(f"The key has {key_bytes} bytes, so there is no column {count - 1}.")
    function = FunctionModel(
        options.model, batch, count, columns or range(count), key_bytes or count
    )
    checker = _named(options.target) if options.target else BytewiseAes()
    is_aes = (
        isinstance(checker, BytewiseAes) and count == checker.key_bytes == function.key_bytes == 16
    )
    is_backward = is_aes and list(function.widths) == ["ciphertext"]
    if options.target or (is_aes and witnesses.tell_of(checker)):
        function.verify_with(checker, is_backward)
    elif is_aes and key_bytes is None:
        function.verify_with(checker, None if is_backward else False)
    return Model(function, False, function.widths, function.name)


def choose(traces: TraceSet, options: ColumnOptions) -> Model:
    witnesses = Witnesses(traces)
    if options.model is None:
        model = Model.of_cipher(
            _cipher(traces, witnesses, options.target), traces.info._capture.decrypt
        )
    elif isinstance(options.model, str) and options.model in MODELS:
        model = _aes(traces, witnesses, options.model, options.target)
    else:
        return _function(traces, witnesses, options, options.columns or [])
    ((name, size),) = model.sources.items()
    texts = model.view(witnesses.batch).arrays().get(name)
    if texts is None or texts.shape[1] != size:
        raise InputError(
            f"{traces.name} has no {name} of {size} bytes, which {model.name or model.cipher.name} "
            f"needs. Say where it lies with --{name}-at, or change --target."
        )
    return model
