"""Words that depend on no mask, as functions of the key and the text alone.

With all masks zero, the flow graph of any share count shrinks to the plain cipher. On its bits this
finds which linear forms of the key each secret bit depends on: the key's place in the graph.
"""

from collections.abc import Iterator
from functools import cached_property, reduce
from operator import xor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab.ciphers.base import Bytes
from masklab.flow.graph import NONE, OPERATIONS, Indices
from masklab.flow.structure import CONSTANT
from masklab.flow.subject import Subject
from masklab.flow.words import BITS


class Bit(NamedTuple):
    """An XOR of key bits, of atoms and of a constant. The first two are sets, as bits of ints."""

    key: int = 0
    atoms: int = 0
    constant: int = 0

    @property
    def varying(self) -> tuple[int, int]:
        """All but the constant, and so the same for a bit and its opposite."""
        return self.key, self.atoms

    def __xor__(self, other: "Bit") -> "Bit":
        return Bit(self.key ^ other.key, self.atoms ^ other.atoms, self.constant ^ other.constant)


ZERO, ONE = Bit(), Bit(constant=1)


class Secrets:
    def __init__(self, subject: Subject, nodes: list[Indices], turns: list[Indices]) -> None:
        """Each secret is an XOR of nodes, each rotated to the right by its turn. They come in
        arrays of secrets x nodes, and are numbered through."""
        self._subject = subject
        watched = np.unique(np.concatenate([[NONE], *(words.ravel() for words in nodes)]))[1:]
        self._graph, renamed = subject.graph.unmasked(watched, subject.is_mask)
        plain = self._graph.nodes
        is_zero = (plain.operation == CONSTANT) & (plain.parameter == 0)
        renamed = np.append(np.where(is_zero[renamed], NONE, renamed), NONE)
        #: For each secret: its nodes in the plain cipher, and their turns.
        self._summands: list[list[tuple[int, int]]] = []
        for words, word_turns in zip(nodes, turns, strict=True):
            words = renamed[np.where(words == NONE, NONE, np.searchsorted(watched, words))]
            for row, row_turns in zip(words, word_turns, strict=True):
                kept = row != NONE
                pairs = zip(row[kept].tolist(), row_turns[kept].tolist(), strict=True)
                self._summands.append(list(pairs))
        #: Each is a bit of the text, with no operands, or a function of its operands that is not
        #: linear. Operands come before their atom.
        self.atoms: list[tuple[Bit, ...]] = []
        self._products: dict[tuple[Bit, ...], Bit] = {}

    def values(self, secrets: list[int], keys: Bytes, texts: Bytes) -> NDArray[np.uint32]:
        """Keys x secrets x texts."""
        rows = np.repeat(self._subject.unmasked_rows(texts)[None], len(keys), axis=0)
        rows[:, :, self._subject.input_places[0]] = keys[:, None]
        rows = rows.reshape(-1, rows.shape[2])
        nodes = sorted({node for secret in secrets for node, _ in self._summands[secret]})
        found = self._graph.values(rows, np.zeros(len(rows), np.uint64), nodes)[1]
        of_nodes = dict(zip(nodes, np.ascontiguousarray(found.T), strict=True))
        values = np.zeros((len(secrets), len(rows)), np.uint32)
        for value, secret in zip(values, secrets, strict=True):
            for node, turn in self._summands[secret]:
                word = of_nodes[node]
                value ^= word >> turn | word << BITS - turn if turn else word
        return np.ascontiguousarray(values.reshape(-1, len(keys), len(texts)).swapaxes(0, 1))

    def bit(self, secret: int, place: int) -> Bit:
        words = self._symbolic_words
        summands = (words[node][(place + turn) % BITS] for node, turn in self._summands[secret])
        return reduce(xor, summands, ZERO)

    def _atom(self, *operands: Bit) -> Bit:
        self.atoms.append(operands)
        return Bit(atoms=1 << len(self.atoms) - 1)

    def _and(self, a: Bit, b: Bit) -> Bit:
        a, b = sorted((a, b))
        if a in (ZERO, ONE, b):
            return ZERO if a == ZERO else b
        if (a, b) not in self._products:
            self._products[a, b] = self._atom(a, b)
        return self._products[a, b]

    def _sum(self, a: list[Bit], b: list[Bit]) -> Iterator[Bit]:
        carry = ZERO
        for x, y in zip(a, b, strict=True):
            yield x ^ y ^ carry
            carry ^= self._and(x ^ carry, y ^ carry)

    @cached_property
    def _symbolic_words(self) -> list[list[Bit]]:
        blank = self._subject.unmasked_rows(np.zeros((1, 1), np.uint8))[0].tolist()
        row = [[Bit(constant=byte >> place & 1) for place in range(8)] for byte in blank]
        key_places, text_places = self._subject.input_places
        for byte, at in enumerate(key_places):
            row[at] = [Bit(key=1 << 8 * byte + place) for place in range(8)]
        for at in text_places:
            row[at] = [self._atom() for _ in range(8)]
        words: list[list[Bit]] = []
        nodes = self._graph.nodes
        for operation, parameter, operands in zip(
            *(each.tolist() for each in nodes[:3]), strict=True
        ):
            given = [words[node] for node in operands if node != NONE]
            if OPERATIONS[operation] == "lookup":
                given += [words[cell] for cell in self._graph.tables[parameter].cells]
            elif OPERATIONS[operation].startswith("input"):
                given = row[parameter : parameter + (4 if OPERATIONS[operation] == "input" else 1)]
            words.append(self._computed(OPERATIONS[operation], parameter, given))
        return words

    def _computed(self, operation: str, count: int, given: list[list[Bit]]) -> list[Bit]:
        match operation, given:
            case "constant", _:
                return [Bit(constant=count >> place & 1) for place in range(BITS)]
            case "input" | "input_byte", _:
                return ([bit for byte in given for bit in byte] + [ZERO] * BITS)[:BITS]
            case "xor", [a, b]:
                return list(map(xor, a, b))
            case "and", [a, b]:
                return list(map(self._and, a, b))
            case "or", [a, b]:
                return [x ^ y ^ self._and(x, y) for x, y in zip(a, b, strict=True)]
            case "add", [a, b]:
                return list(self._sum(a, b))
            case "shift_left", [a]:
                return ([ZERO] * count + a)[:BITS]
            case "shift_right" | "shift_signed", [a]:
                return (a[count:] + [a[-1] if operation == "shift_signed" else ZERO] * BITS)[:BITS]
            case "rotate", [a]:
                return a[count:] + a[:count]
        # Of any other operation, each bit may depend on all that goes in.
        varying = tuple({bit for word in given for bit in word} - {ZERO, ONE})
        return [self._atom(*varying) if varying else ZERO for _ in range(BITS)]
