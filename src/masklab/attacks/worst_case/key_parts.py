"""Cuts the key into parts that can be guessed one by one, by what the secret bits depend on.

A part is a few linear forms of the key, each an int with a bit for each of the key's. A stage is a
set of parts that can be guessed side by side, once the stages before it are known.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from masklab.ciphers.base import Bytes
from masklab.flow.secrets import Bit, Secrets

#: The most forms in a part.
PART_BITS = 8
#: So many bits that no secret depends on are left to the enumeration.
MOST_UNSEEN_BITS = 16
#: The part of a secret bit that the earlier stages determine, and of one that no one part does.
KNOWN, NO_PART = -1, -2

Space = tuple[int, ...]


def _members(bits: int) -> Iterator[int]:
    while bits:
        yield (lowest := bits & -bits).bit_length() - 1
        bits ^= lowest


class _Basis:
    """Independent forms by their highest bit. Each has tags, which add up as the forms do."""

    def __init__(self, forms: Iterable[int] = ()) -> None:
        self.rows: dict[int, tuple[int, int]] = {}
        for form in forms:
            self.add(form, 0)

    def reduced(self, form: int, tags: int = 0) -> tuple[int, int]:
        """What is left of the form outside this space, which is linear in it; and the tags."""
        left = 0
        while form:
            row, row_tags = self.rows.get(top := form.bit_length(), (1 << top - 1, 0))
            left ^= 0 if top in self.rows else row
            form, tags = form ^ row, tags ^ row_tags
        return left, tags

    def add(self, form: int, tags: int) -> bool:
        form, tags = self.reduced(form, tags)
        if form:
            self.rows[form.bit_length()] = form, tags
        return bool(form)


def _space(forms: Iterable[int]) -> Space | None:
    """In a form that is the same for equal spaces; None if it is too large for a part."""
    rows: list[int] = []
    for form in forms:
        for row in rows:
            form = min(form, form ^ row)
        if form:
            rows = [min(row, row ^ form) for row in rows] + [form]
            if len(rows) > PART_BITS:
                return None
    return tuple(sorted(rows))


class _Dependence:
    """The forms that a bit depends on, besides those that are known."""

    def __init__(self, secrets: Secrets, known: _Basis) -> None:
        self._known, self._too_large, self._keyed = known, 0, 0
        self.of_atoms: list[Space] = []
        for atom, operands in enumerate(secrets.atoms):
            space = self.of(*operands)
            self.of_atoms.append(space or ())
            self._too_large |= (space is None) << atom
            self._keyed |= bool(space) << atom

    def of(self, *bits: Bit) -> Space | None:
        atoms = 0
        for bit in bits:
            atoms |= bit.atoms
        if atoms & self._too_large:
            return None
        forms = [self._known.reduced(bit.key)[0] for bit in bits]
        return _space(forms + [f for a in _members(atoms & self._keyed) for f in self.of_atoms[a]])

    def gates_of(self, bit: Bit) -> Iterator[Space]:
        return (self.of_atoms[atom] for atom in _members(bit.atoms & self._keyed))


class _Partition:
    def __init__(self) -> None:
        self.parts: list[Space] = []
        self._basis = _Basis()

    def touched(self, space: Space) -> tuple[list[int], bool]:
        """The parts that hold what the space has in common with all parts; and if that is all."""
        outside, tags = _Basis(), 0
        for form in space:
            left, found = outside.reduced(*self._basis.reduced(form))
            if left:
                outside.add(left, found)
            else:
                tags |= found
        return sorted({tag // PART_BITS for tag in _members(tags)}), not outside.rows

    def place(self, space: Space, may_join_parts: bool) -> None:
        touched, is_inside = self.touched(space)
        if (is_inside and len(touched) == 1) or (len(touched) > 1 and not may_join_parts):
            return
        if joined := _space([*space, *(form for part in touched for form in self.parts[part])]):
            self.parts = [part for n, part in enumerate(self.parts) if n not in touched] + [joined]
            if touched:
                self._basis = _Basis()
            for number in range(0 if touched else len(self.parts) - 1, len(self.parts)):
                for place, form in enumerate(self.parts[number]):
                    self._basis.add(form, 1 << PART_BITS * number + place)


@dataclass(frozen=True)
class Stage:
    forms: list[Space]
    #: For each part: guesses x the bytes that each XORs into the key.
    changes: list[Bytes]
    #: For each of the secret bits: the part that it depends on, `KNOWN` or `NO_PART`.
    part_of: NDArray[np.intp]

    @property
    def bits(self) -> int:
        return sum(map(len, self.forms))

    @property
    def most_guesses(self) -> int:
        return max(map(len, self.changes))

    @property
    def is_guess(self) -> NDArray[np.bool_]:
        """Parts x `most_guesses`: whether the part has that many."""
        return np.arange(self.most_guesses) < np.array(list(map(len, self.changes)))[:, None]

    def key_with(self, known: Bytes, guesses: Iterable[int]) -> Bytes:
        """A guess beyond a part's last wraps around."""
        chosen = [
            each[int(guess) % len(each)] for each, guess in zip(self.changes, guesses, strict=False)
        ]
        return known ^ np.bitwise_xor.reduce(chosen)

    def guesses_in(self, key: Bytes) -> NDArray[np.uint8]:
        number = int.from_bytes(key.tobytes(), "little")
        values = (
            sum((form & number).bit_count() % 2 << place for place, form in enumerate(forms))
            for forms in self.forms
        )
        return np.fromiter(values, np.uint8)


def depends_on_text(secrets: Secrets, bits: list[Bit]) -> NDArray[np.bool_]:
    with_text = 0
    for atom, operands in enumerate(secrets.atoms):
        with_text |= (not operands or any(bit.atoms & with_text for bit in operands)) << atom
    return np.array([bool(bit.atoms & with_text) for bit in bits], bool)


def find_stages(secrets: Secrets, bits: list[Bit], key_bytes: int) -> list[Stage]:
    """Where bits compete for a place in the parts, the earlier ones win."""
    known, found = _Basis(), list[tuple[list[Space], NDArray[np.intp]]]()
    while len(known.rows) < 8 * key_bytes:
        dependence, partition = _Dependence(secrets, known), _Partition()
        of_bits = {bit: dependence.of(bit) for bit in dict.fromkeys(bits)}
        # A gate's inputs must be guessed together. An XOR of two S-boxes' outputs is passed over.
        gates = (
            gate for bit, space in of_bits.items() if space for gate in dependence.gates_of(bit)
        )
        for space in sorted(dict.fromkeys(gates), key=len):
            partition.place(space, may_join_parts=True)
        spaces = list(dict.fromkeys(filter(None, of_bits.values())))
        for space in spaces:
            partition.place(space, may_join_parts=False)
        if not partition.parts:
            break
        part_of: dict[Space | None, int] = {None: NO_PART, (): KNOWN}
        for space in spaces:
            touched, is_inside = partition.touched(space)
            part_of[space] = touched[0] if is_inside and len(touched) == 1 else NO_PART
        found.append((partition.parts, np.array([part_of[of_bits[bit]] for bit in bits])))
        for part in partition.parts:
            for form in part:
                known.add(form, 0)
    unseen: list[Space] = [(1 << bit,) for bit in range(8 * key_bytes) if known.add(1 << bit, 0)]
    forms = [form for parts, _ in found for part in parts for form in part]
    forms += [form for (form,) in unseen]
    if found and len(unseen) <= MOST_UNSEEN_BITS:
        found[-1][0].extend(unseen)
    duals = iter(_duals(forms, key_bytes))
    return [
        Stage(parts, [_spanned([next(duals) for _ in part]) for part in parts], part_of)
        for parts, part_of in found
    ]


def _duals(forms: list[int], key_bytes: int) -> Bytes:
    """For each form of a whole basis, the key on which it alone is 1."""
    basis = _Basis()
    for number, form in enumerate(forms):
        basis.add(form, 1 << number)
    # Each bit of the key is the XOR of some forms.
    sums = [basis.reduced(1 << bit)[1].to_bytes(key_bytes, "little") for bit in range(len(forms))]
    matrix = np.frombuffer(b"".join(sums), np.uint8).reshape(len(forms), key_bytes)
    return np.packbits(np.unpackbits(matrix, 1, bitorder="little").T, 1, bitorder="little")


def _spanned(keys: list[Bytes]) -> Bytes:
    """All their XORs, with bit n of a row's number saying if it has the n-th."""
    rows = np.zeros((1, len(keys[0])), np.uint8)
    for key in keys:
        rows = np.vstack([rows, rows ^ key])
    return rows
