"""A user's firmware in the place of a cipher's model. What it knows, their Python tells it."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from masklab import user_code
from masklab.ciphers.base import Attackable, Bytes, Layer, Transcript, require_outputs, weights
from masklab.ciphers.layers import TabledLayer
from masklab.errors import InputError
from masklab.seeds import Stream, random_rows
from masklab.targets.own import values
from masklab.targets.own.layout import Layout
from masklab.targets.own.target_file import TargetFile

#: The reference checks this many runs of each batch, since Python is far slower than the emulator.
CHECKED_RUNS = 256
#: An index that no trace has.
NO_TRACE = 1 << 40


def _in_words(rows: Bytes, least_bytes: int) -> Bytes:
    size = -(-max(least_bytes, 1) // 4) * 4
    return np.pad(rows, ((0, 0), (0, size - rows.shape[1])))


class OwnCipher(Attackable):
    attack_region = whole_attacked_rounds = "all"
    directions = (False,)

    def __init__(self, name: str, layout: Layout) -> None:
        self.name, self.layout = name, layout
        self.key_bytes, self.block_bytes = layout.bytes_of("key"), layout.bytes_of("plaintext")
        self.usual_vary = "plaintext" if self.block_bytes else "key"
        self.can_encrypt = bool(getattr(layout, "reference", None))

    @property
    def label(self) -> str:
        return "own-" + re.sub("[^A-Za-z0-9]+", "-", Path(self.name).stem)[:40]

    def _users(self, key: str) -> Callable[..., Any] | None:
        name = getattr(self.layout, key, None)
        return (
            user_code.load(name, self.layout.path)
            if isinstance(self.layout, TargetFile) and name
            else None
        )

    @cached_property
    def _reference(self) -> Callable[..., Any] | None:
        return self._users("reference")

    def encrypt(self, keys: Bytes, blocks: Bytes) -> Bytes:
        assert self._reference
        count, size = max(len(keys), len(blocks)), self.layout.output_bytes
        outputs = np.empty((count, size), np.uint8)
        for row, output in enumerate(outputs):
            key, block = keys[row % len(keys), : self.key_bytes], blocks[row % len(blocks)]
            answer = self._reference(key.tobytes(), block.tobytes())
            if not isinstance(answer, bytes | bytearray) or len(answer) != size:
                raise InputError(f"The reference gave {answer!r:.60}. Let it return {size} bytes.")
            output[:] = np.frombuffer(answer, np.uint8)
        return outputs

    def decrypt(self, keys: Bytes, blocks: Bytes) -> Bytes:
        raise InputError(
            f"{self.name} runs one way only. Give decryption a target file of its own, and use "
            "that as if it encrypted."
        )

    def transcript(self, keys: Bytes, inputs: Bytes, decrypt: bool) -> Transcript:
        """In whole words, as our harness takes them. `accept` fills in the outputs."""
        if decrypt:
            self.decrypt(keys, inputs)
        sent = _in_words(inputs, max(self.block_bytes, size := self.layout.output_bytes))
        returned = np.zeros_like(sent)
        return Transcript(
            _in_words(keys, self.key_bytes), sent, returned, inputs, returned[:, :size]
        )

    def valid(self, keys: Bytes, blocks: Bytes, seed: int, start: int) -> tuple[Bytes, Bytes]:
        parts = [(each, values.random_bytes_for(each.argument)) for each in self.layout.secrets]
        if not (total := sum(size for _, size in parts)):
            return keys, blocks
        random = random_rows(seed, Stream.DECLARED_VALUES, start, len(keys), total)
        rows = {"key": keys.copy(), "plaintext": blocks.copy()}
        for (argument, place), size in parts:
            own, random = np.hsplit(random, [size])
            if size:
                rows[argument.role][:, place] = values.drawn(argument, own)
        return rows["key"], rows["plaintext"]

    def valid_fixed(self, key: Bytes, block: Bytes, seed: int) -> tuple[Bytes, Bytes]:
        given = {"key": key[None], "plaintext": block[None]}
        rows = dict(zip(given, self.valid(key[None], block[None], seed, NO_TRACE), strict=True))
        for argument, place in self.layout.secrets:
            if argument.bound and not argument.draw:
                rows[argument.role][:, place] = values.light(
                    argument, given[argument.role][:, place]
                )
        return rows["key"][0], rows["plaintext"][0]

    def require_valid(self, key: bytes | None, block: bytes | None) -> None:
        for argument, place in self.layout.secrets:
            if given := key if argument.role == "key" else block:
                values.require_in_range(argument, np.frombuffer(given[place], np.uint8))

    def in_commands(self, runs: Transcript) -> Transcript:
        if self.layout.is_shared_by_harness:
            return runs
        return Transcript._make(np.zeros((5, len(runs.keys), 4), np.uint8))

    def example(self, decrypt: bool) -> Transcript:
        plain = super().example(decrypt)
        keys, blocks = self.valid(plain.keys[:, : self.key_bytes], plain.plaintext, 0, 0)
        return self.transcript(keys, blocks, decrypt)

    def accept(self, runs: Transcript, outputs: Bytes, first_index: int) -> None:
        runs.ciphertext[:] = outputs[:, : self.layout.output_bytes]
        if self.can_encrypt:
            some = runs.rows(slice(CHECKED_RUNS))
            require_outputs(some.ciphertext, self.encrypt(some.keys, some.plaintext), first_index)

    def layer(self, earlier_subkeys: Sequence[Bytes], decrypt: bool) -> Layer:
        return self._layer

    @cached_property
    def _layer(self) -> Layer:
        intermediate, columns = self._users("intermediate"), self.key_bytes
        if not intermediate or not 0 < columns <= self.block_bytes:
            raise InputError(
                f'To attack {self.name}, give it intermediate = "model.py:function", and a '
                "plaintext byte for each key byte."
            )
        answers = [intermediate(known, guess) for known in range(256) for guess in range(256)]
        try:
            values = np.array(answers).astype(np.uint64, casting="unsafe").reshape(256, 256, -1, 1)
        except (TypeError, ValueError, OverflowError):
            raise InputError("Let the intermediate return a number, or always as many.") from None
        gates, outputs = weights(values[..., 0]), values[:, :, 0, 0]
        return TabledLayer(
            "key", lambda blocks: blocks[:, :columns], gates, columns, False, outputs
        )

    def layer_keys(self, keys: Bytes, decrypt: bool) -> list[Bytes]:
        return [keys]

    def keys_from(self, earlier_subkeys: Sequence[Bytes], last: Bytes, decrypt: bool) -> Bytes:
        return last
