"""Splits the values of one argument into its shares, and joins them again."""

import math

import numpy as np
from numpy.typing import NDArray

from masklab.ciphers.base import Bytes
from masklab.targets.own import values
from masklab.targets.own.argument import Argument


class BooleanShares:
    """Its methods take and give a row for each run, with one whole share after another."""

    def __init__(self, argument: Argument, count: int) -> None:
        self.argument, self.count = argument, count
        #: What `split` takes as `random`.
        self.random_bytes = count * argument.bytes

    def split(self, plain: Bytes, random: Bytes, equal: NDArray[np.bool_] | None) -> Bytes:
        """In the runs that `equal` marks, the shares are as equal as the values allow."""
        shares, width = random.copy(), self.argument.bytes
        if equal is not None:
            common = plain if self.count % 2 else shares[:, :width]
            shares[equal] = np.tile(common[equal], self.count)
        shares[:, :width] = plain ^ self.join(shares[:, width:])
        return shares

    def join(self, shares: Bytes) -> Bytes:
        width = self.argument.bytes
        return np.bitwise_xor.reduce(
            shares.reshape(len(shares), shares.shape[1] // width, width), 1
        )

    def of_equal(self, drawn: Bytes) -> Bytes:
        """The values of shares that all equal these."""
        return self.join(np.tile(drawn, self.count))


class ArithmeticShares(BooleanShares):
    def __init__(self, argument: Argument, count: int) -> None:
        super().__init__(argument, count)
        assert argument.modulus
        self._modulus = argument.modulus
        self.random_bytes = values.WIDE * count * argument.bytes // argument.element_size

    def _sum(self, shares: values.Elements) -> values.Elements:
        return values.modulo(shares.sum(axis=1, dtype=np.uint64), self._modulus)

    def split(self, plain: Bytes, random: Bytes, equal: NDArray[np.bool_] | None) -> Bytes:
        modulus, numbers = self._modulus, values.elements(self.argument, plain)
        shares = values.uniform(random, modulus).reshape(len(plain), self.count, -1)
        if equal is not None:
            # Of the numbers whose multiple the value is, it takes any.
            divisor = math.gcd(self.count, modulus)
            step = modulus // divisor
            inverse = np.uint64(pow(self.count // divisor, -1, step))
            least = values.modulo(numbers // np.uint64(divisor) * inverse, step)
            common = least + shares[:, 0] - values.modulo(shares[:, 0], step)
            shares[equal] = common[equal, None]
        rest = np.uint64(modulus % 2**64) - self._sum(shares[:, 1:])
        shares[:, 0] = values.modulo(numbers + rest, modulus)
        return values.as_bytes(self.argument, shares.reshape(len(plain), -1))

    def join(self, shares: Bytes) -> Bytes:
        numbers, modulus = values.elements(self.argument, shares), self._modulus
        if self.argument.signed and modulus.bit_count() > 1:
            signed = np.ascontiguousarray(shares).view(f"<i{self.argument.element_size}")
            numbers = (signed.astype(np.int64) % modulus).astype(np.uint64)
        each = values.modulo(numbers, modulus).reshape(len(shares), self.count, -1)
        return values.as_bytes(self.argument, self._sum(each))


class UsersShares(BooleanShares):
    def __init__(self, argument: Argument, count: int) -> None:
        super().__init__(argument, count)
        if argument.share:
            self.random_bytes = values.SEED_BYTES

    def split(self, plain: Bytes, random: Bytes, equal: NDArray[np.bool_] | None) -> Bytes:
        if not self.argument.share:
            return BooleanShares(self.argument, self.count).split(plain, random, equal)
        calls = zip(map(bytes, plain), values.generators(random), strict=True)
        return values.answers(self.argument, "share", self.count * self.argument.bytes, calls)

    def join(self, shares: Bytes) -> Bytes:
        return values.answers(self.argument, "join", self.argument.bytes, zip(map(bytes, shares)))

    def try_out(self, plain: Bytes, random: Bytes) -> None:
        shares = self.split(plain, random, None)
        if not np.array_equal(shares, self.split(plain, random, None)):
            raise self.argument.refusal(
                "gets other shares from the same generator, so no trace could be repeated. Let "
                "share draw from its second argument alone"
            )
        if self.argument.join and not np.array_equal(self.join(shares), plain):
            raise self.argument.refusal(
                "does not get its value back from share and join. Mend one of them"
            )


def shares_of(argument: Argument, option: int) -> BooleanShares:
    """`option` is the share count that was asked for."""
    is_users = argument.share or argument.join
    kind = UsersShares if is_users else ArithmeticShares if argument.modulus else BooleanShares
    return kind(argument, argument.share_count(option))


def stored_order(argument: Argument, option: int) -> NDArray[np.intp]:
    """For each byte as the firmware has it: its place when one whole share follows another."""
    places = np.arange(argument.size(option))
    if not argument.interleaved:
        return places
    shape = argument.share_count(option), -1, argument.element_size
    return places.reshape(shape).swapaxes(0, 1).ravel()
