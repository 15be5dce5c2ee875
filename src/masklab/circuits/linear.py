"""Linear algebra over GF(2), on integers as vectors of bits."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import xor


def set_bits(mask: int) -> list[int]:
    return [bit for bit in range(mask.bit_length()) if mask >> bit & 1]


def combine(vectors: Sequence[int], mask: int) -> int:
    """The XOR of the vectors that the mask's bits select."""
    return reduce(xor, (vector for bit, vector in enumerate(vectors) if mask >> bit & 1), 0)


class Span:
    """All XORs of the vectors added so far. Masks number them as added, dependent ones too."""

    def __init__(self, vectors: Iterable[int] = ()) -> None:
        self._rows: dict[int, tuple[int, int]] = {}
        self._added = 0
        for vector in vectors:
            self.add(vector)

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, vector: int) -> bool:
        return not self._reduce(vector)[0]

    @property
    def pivots(self) -> list[int]:
        """Bit positions that suffice to tell any two members apart."""
        return [length - 1 for length in self._rows]

    def add(self, vector: int) -> bool:
        """Add a vector, and tell whether the span grew."""
        rest, mask = self._reduce(vector)
        if rest:
            self._rows[rest.bit_length()] = rest, mask | 1 << self._added
        self._added += 1
        return bool(rest)

    def express(self, vector: int) -> int:
        """A mask of added vectors whose XOR is this member."""
        rest, mask = self._reduce(vector)
        if rest:
            raise ValueError("The vector is outside the span.")
        return mask

    def _reduce(self, vector: int) -> tuple[int, int]:
        mask = 0
        while row := self._rows.get(vector.bit_length()):
            vector ^= row[0]
            mask ^= row[1]
        return vector, mask


def independent(vectors: Iterable[int], known: Iterable[int]) -> list[int]:
    """Those vectors that are no XOR of the known ones and of earlier ones."""
    span = Span(known)
    return [vector for vector in vectors if span.add(vector)]


def orthogonal(checks: list[int], vectors: Iterable[int]) -> list[int]:
    """A basis of the XORs of parity checks that all these vectors pass."""
    for vector in vectors:
        passed: list[int] = []
        pivot = 0
        for check in checks:
            if not (check & vector).bit_count() & 1:
                passed.append(check)
            elif pivot:
                passed.append(check ^ pivot)
            else:
                pivot = check
        checks = passed
    return checks
