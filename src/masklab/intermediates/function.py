"""A user's function (texts, column, guess) in the place of a cipher's model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from masklab import user_code
from masklab.ciphers.aes import BytewiseAes
from masklab.ciphers.base import Attackable, Bytes, Cipher, Layer
from masklab.ciphers.layers import TabledLayer
from masklab.errors import InputError
from masklab.traces.base import Batch

GUESSES = 256
#: What a function may read of each trace.
TEXTS = ("plaintext", "ciphertext", "nonce", "ad", "masks")


class Texts:
    """`plaintext`, `ciphertext` and so on, each traces x bytes."""

    def __init__(self, blocks: Bytes, widths: dict[str, int]) -> None:
        """`blocks` has the texts side by side. Each is read-only, since all calls share it."""
        parts = np.hsplit(blocks, np.cumsum(list(widths.values()))[:-1])
        self._arrays = dict(zip(widths, (part.view() for part in parts), strict=True))
        for array in self._arrays.values():
            array.flags.writeable = False
        self._count, self._read = len(blocks), set[str]()

    def __len__(self) -> int:
        return self._count

    def __getattr__(self, name: str) -> Bytes:
        if name.startswith("_") or name not in self._arrays:
            raise AttributeError(f"these traces have no {name}")
        self._read.add(name)
        return self._arrays[name]


class NotTabledError(Exception):
    """A function that seemed to depend on one byte alone depends on more."""


@dataclass(frozen=True)
class _TabledFunction(TabledLayer):
    def leakage(self, values: NDArray[Any]) -> NDArray[Any]:
        return values


@dataclass(frozen=True, kw_only=True)
class _FunctionLayer(Layer):
    is_tabled: ClassVar[bool] = False
    #: From blocks to a function of column and guess.
    predictor: Callable[[Bytes], Callable[[int, int], NDArray[Any]]]
    #: The function may know no other columns.
    chosen: Sequence[int]

    def leakage(self, values: NDArray[Any]) -> NDArray[Any]:
        return values

    def values(self, blocks: Bytes, subkeys: Bytes) -> NDArray[Any]:
        found, predict = np.zeros((len(blocks), self.columns)), self.predictor(blocks)
        for column in self.chosen:
            for guess in np.unique(guesses := subkeys[:, column]):
                np.copyto(found[:, column], predict(column, int(guess)), where=guesses == guess)
        return found

    def values_by_guess(self, blocks: Bytes, column: int) -> NDArray[Any]:
        predict = self.predictor(blocks)
        return np.array([predict(column, guess) for guess in range(GUESSES)]).T


class FunctionModel(Attackable):
    why_unverifiable = "that takes its cipher, as --target"

    def __init__(
        self,
        function: str | user_code.Function,
        example: Batch,
        columns: int,
        chosen: Sequence[int],
        key_bytes: int,
    ) -> None:
        self.name, self._function = user_code.name_of(function), user_code.load(function)
        arrays = example.arrays()
        self.widths = {name: arrays[name].shape[1] for name in TEXTS if name in arrays}
        self.key_bytes, self.block_bytes = key_bytes, next(iter(self.widths.values()))
        self._columns, self._chosen, self.can_encrypt = columns, chosen, False
        self._checker: Cipher | None = None
        #: Whether the guesses are AES's last round key; None if only a verified key can tell.
        self._is_backward: bool | None = False
        self._example = np.hstack([arrays[name] for name in self.widths])
        # Only what it reads must be there, as in the traces that a profile is used on.
        texts = Texts(self._example, self.widths)
        for column in chosen:
            for guess in 0, GUESSES - 1:
                self._predict(texts, column, guess)
        if not texts._read:
            raise InputError(f"{self.name} reads no text, so it predicts nothing. Mend it.")
        self.widths = {name: size for name, size in self.widths.items() if name in texts._read}
        self._example = np.hstack([arrays[name] for name in self.widths])

    def verify_with(self, cipher: Cipher, is_backward: bool | None) -> None:
        self._checker, self._is_backward, self.can_encrypt = cipher, is_backward, cipher.can_encrypt

    def _predict(self, texts: Texts, column: int, guess: int) -> NDArray[Any]:
        found = np.asarray(self._function(texts, column, guess))
        is_sound = found.shape == (len(texts),) and found.dtype.kind in "biuf"
        if not is_sound or (found.dtype.kind == "f" and not np.isfinite(found).all()):
            raise InputError(
                f"{self.name} gave {found.dtype} shaped {found.shape} for {len(texts)} traces. Let "
                "it return one finite number for each."
            )
        return found

    def _predictor(self, blocks: Bytes) -> Callable[[int, int], NDArray[Any]]:
        texts = Texts(blocks, self.widths)
        return lambda column, guess: self._predict(texts, column, guess)

    def encrypt(self, keys: Bytes, blocks: Bytes) -> Bytes:
        assert self._checker
        return self._checker.encrypt(keys, blocks)

    def decrypt(self, keys: Bytes, blocks: Bytes) -> Bytes:
        assert self._checker
        return self._checker.decrypt(keys, blocks)

    def attacked_rounds(self, decrypt: bool) -> list[str]:
        return ["key"]

    def layer(self, earlier_subkeys: Sequence[Bytes], decrypt: bool) -> Layer:
        def known_inputs(blocks: Bytes) -> Bytes:
            return blocks.take(np.arange(self._columns), axis=1, mode="wrap")

        gates = np.zeros((GUESSES, 1))
        return _FunctionLayer(
            "key",
            known_inputs,
            gates,
            self._columns,
            False,
            predictor=self._predictor,
            chosen=self._chosen,
        )

    def tabled_layer(self) -> Layer | None:
        """If the chosen columns are one function of one byte each. Such a layer is far faster to
        attack.

        Trials on random texts suggest that. The layer goes on checking it against the traces' own
        texts, and raises `NotTabledError` if it does not hold.
        """
        rng, columns = np.random.default_rng(0), self._chosen
        trial = rng.integers(0, 256, (2 * GUESSES, self._example.shape[1]), np.uint8)
        # Each byte takes all its values twice, beside other values of the others.
        for half in np.split(trial, 2):
            half[:] = rng.permuted(
                np.arange(GUESSES, dtype=np.uint8)[:, None].repeat(trial.shape[1], 1), axis=0
            )
        orders = np.argsort(trial, axis=0, kind="stable").T
        predict, places, table = self._predictor(trial), np.zeros(self._columns, np.intp), None
        try:
            for column in columns:
                values = predict(column, 1)[orders]
                if not (fits := (values[:, ::2] == values[:, 1::2]).all(axis=1)).any():
                    return None
                places[column] = fits.argmax()
                found = np.array([predict(column, guess) for guess in range(GUESSES)])
                found = found[:, orders[places[column]]]
                table = found[:, ::2] if table is None else table
                if (found != table.repeat(2, axis=1)).any():
                    return None
        except InputError:  # it may take only real texts
            return None
        assert table is not None
        outputs = table.T

        def known_inputs(blocks: Bytes) -> Bytes:
            known, predict = blocks[:, places], self._predictor(blocks)
            for column, guess in zip(columns, rng.integers(0, GUESSES, len(columns)), strict=True):
                if (predict(column, int(guess)) != outputs[known[:, column], guess]).any():
                    raise NotTabledError
            return known

        gates = outputs[..., None].astype(float)
        return _TabledFunction("key", known_inputs, gates, self._columns, False, outputs)

    def layer_keys(self, keys: Bytes, decrypt: bool) -> list[Bytes]:
        if self._is_backward:
            return BytewiseAes().layer_keys(keys, decrypt=True)
        return [keys[:, : self._columns]]

    def guesses_for(self, key: Bytes, scores: NDArray[Any]) -> Bytes:
        """The guesses that led to a verified key, given as `subkeys` has it."""
        if self._is_backward is not None:
            return key
        both = key, BytewiseAes().subkeys(key, decrypt=True)[0]
        return max(both, key=lambda guesses: scores[np.arange(len(key)), guesses].sum())

    def keys_from(self, earlier_subkeys: Sequence[Bytes], last: Bytes, decrypt: bool) -> Bytes:
        if self._is_backward is False:
            return last
        backward = BytewiseAes().keys_from([], last, decrypt=True)
        return backward if self._is_backward else np.vstack([last, backward])
