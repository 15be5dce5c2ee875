"""Tells the words of a flow graph apart by their values in many runs, whatever computed them.

A word is an XOR of nodes, given along an array's last axis and padded with `NONE`. Its fingerprint
is a hash of its values that ignores any constant XORed in. That hash is linear: the fingerprint of
an XOR is the XOR of the fingerprints.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab.flow.graph import NONE, Indices
from masklab.flow.subject import RUNS, Subject
from masklab.stats.inputs import Integers

BITS = 32
Prints = NDArray[np.uint64]
#: A table with 2 to this many slots rules out most words that are not in a catalogue.
SLOT_BITS = 24


def xor_of(table: NDArray[Any], words: Integers) -> NDArray[Any]:
    """`table` has an entry for each node, and last a zero for `NONE`."""
    if words.shape[-1] > 4:
        return np.bitwise_xor.reduce(table[words], axis=-1)
    total = table[words[..., 0]]  # a reduction over so short an axis is many times slower
    for place in range(1, words.shape[-1]):
        total ^= table[words[..., place]]
    return total


def bits_of(values: NDArray[np.uint32]) -> NDArray[np.uint8]:
    """With one more axis, from the lowest bit."""
    as_bytes = np.ascontiguousarray(values, "<u4")[..., None].view(np.uint8)
    return np.unpackbits(as_bytes, axis=-1, bitorder="little")


def words_of(bits: NDArray[Any]) -> NDArray[np.uint32]:
    return np.packbits(np.ascontiguousarray(bits), axis=-1, bitorder="little").view("<u4")[..., 0]


def signatures(changes: NDArray[np.uint32]) -> Prints:
    """From runs x words to words x bits, with a bit for each run."""
    halves = changes.reshape(2, BITS, -1).copy()
    for step in 16, 8, 4, 2, 1:  # each swaps one bit of the run's number with one of the bit's
        pairs: NDArray[Any] = halves.reshape(BITS // step, 2, step, halves.shape[2])
        moved = (pairs[:, 0] >> step ^ pairs[:, 1]) & np.uint32(0xFFFFFFFF // ((1 << step) + 1))
        pairs[:, 1] ^= moved
        pairs[:, 0] ^= moved << step
    return np.ascontiguousarray(halves.transpose(2, 1, 0)).view("<u8")[..., 0]


def are_repeated(prints: Prints) -> NDArray[np.bool_]:
    """For each, whether another is the same."""
    _, kinds, counts = np.unique(prints, return_inverse=True, return_counts=True)
    return counts[kinds] > 1


def _hashed(changes: NDArray[np.uint32]) -> Prints:
    """Each run's bits are dealt out over 64 places and rotated. Two runs never put one bit on one
    place, so words in which a single bit varies are told apart as surely as any."""
    prints = np.zeros(changes.shape[1], np.uint64)
    lower = np.tile(np.random.default_rng(0).integers(0, 2**32, BITS, np.uint32), 2)
    for run, change in enumerate(changes):
        dealt = (change & ~lower[run]).astype(np.uint64) << np.uint64(BITS) | change & lower[run]
        prints ^= dealt << np.uint64(run) | dealt >> np.uint64(1) >> np.uint64(RUNS - 1 - run)
    return prints


class Words:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        nodes = np.append(np.arange(len(subject.graph.nodes.operation)), NONE)
        self._changes = subject.values(False, nodes)
        by_masks = subject.values(True, nodes)
        by_masks ^= self._changes
        self._mask_prints = _hashed(by_masks)
        self._example = self._changes[0].copy()
        self._changes ^= self._example
        self._prints = _hashed(self._changes)
        #: For each node, the bits that are not the same in all runs.
        self.varying_bits: NDArray[np.uint32] = np.bitwise_or.reduce(self._changes)

    def prints(self, words: Indices) -> Prints:
        return xor_of(self._prints, words)

    def mask_prints(self, words: Indices) -> Prints:
        """Fingerprints of how the words depend on the masks: 0 for those that do not."""
        return xor_of(self._mask_prints, words)

    def example(self, words: Indices) -> NDArray[np.uint32]:
        """Their values in one run."""
        return xor_of(self._example, words)

    def changes(self, words: Indices) -> NDArray[np.uint32]:
        """Runs x words: how each differs from its example."""
        return np.array([xor_of(run, words) for run in self._changes])

    def varying(self, words: Indices) -> NDArray[np.uint32]:
        varying = np.zeros(words.shape[:-1], np.uint32)
        for run in self._changes:
            varying |= xor_of(run, words)
        return varying

    def mask_signatures(self, words: Indices) -> Prints:
        """Words x bits: the runs in which other masks change that bit."""
        nodes, places = np.unique(words, return_inverse=True)
        by_masks = (
            self._subject.values(True, nodes) ^ self._changes[:, nodes] ^ self._example[nodes]
        )
        return signatures(np.array([xor_of(run, places.reshape(words.shape)) for run in by_masks]))


def _slots(prints: Prints) -> Prints:
    """The multiplication, by 2⁶⁴ over the golden ratio, mixes all bits into the highest."""
    return prints * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - SLOT_BITS)


class Catalogue:
    """Finds words among some that are listed, up to a constant."""

    def __init__(self, words: Words, listed: Indices) -> None:
        self._words, self._examples = words, words.example(listed)
        self._prints, self._first = np.unique(words.prints(listed), return_index=True)

    def find(self, words: Indices) -> tuple[NDArray[np.intp], NDArray[np.uint32]]:
        """The first place of each in the list, or `NONE`, and the constant by which it differs."""
        prints, examples = self._words.prints(words), self._words.example(words)
        if not len(self._prints):
            return np.full(prints.shape, NONE), examples
        nearest = np.minimum(np.searchsorted(self._prints, prints), len(self._prints) - 1)
        places = np.where(self._prints[nearest] == prints, self._first[nearest], NONE)
        return places, examples ^ self._examples[places]

    @cached_property
    def _is_slot_taken(self) -> NDArray[np.bool_]:
        is_taken = np.zeros(1 << SLOT_BITS, bool)
        is_taken[_slots(self._prints)] = True
        return is_taken

    def listed_pairs(self, words: Indices) -> NDArray[np.intp]:
        """Pairs x 2 places among `words`, the lower first: those whose XOR is listed."""
        prints = self._words.prints(words)
        pairs = np.argwhere(np.triu(self._is_slot_taken[_slots(prints[:, None] ^ prints)], 1))
        return pairs[self.find(words[pairs].reshape(-1, 2 * words.shape[1]))[0] != NONE]
