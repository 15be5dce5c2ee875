"""A trace as a constant plus a sparse matrix times bits that are uncorrelated, taken as ±1.

The weight of a word is 16 less half the sum of its bits. A product of two words is not uncorrelated
with them, so it is spelt out: for ±1 bits, a AND b is (1 + a + b - ab) / 2. That is how the XOR of
two shares, which no instruction computes, comes to leak.
"""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab import _native, compute
from masklab.flow.graph import NONE, OPERATIONS, Indices
from masklab.flow.structure import XOR, Role, Structure
from masklab.flow.subject import Subject
from masklab.flow.words import BITS, Catalogue, Words, are_repeated, bits_of, signatures

if TYPE_CHECKING:
    from scipy.sparse import csr_array

OR = OPERATIONS.index("or")
#: About the most memory that an attack has been seen to take.
BYTES_PER_TERM, BYTES_PER_NODE = 600, 600
#: Up to so many words, all bits that are equal are found, wherever they stand. Beyond, only those
#: of share-wise code, since the words of a gadget are not shifted, and those of the first so many
#: other words whose masks cancel, alone or with another word's.
FEW_WORDS, MOST_CANCELLING = 20_000, 1000
#: For AND and for OR: the factors of 1, a, b and ab.
EXPANSIONS = np.array([[0.5, 0.5, 0.5, -0.5], [-0.5, 0.5, 0.5, 0.5]], np.float32)


class Entries(NamedTuple):
    """Each adds to a sample its weight times the sum of the ±1 bits of a word XOR a mask."""

    sample: NDArray[np.uint32]
    #: Rows of 4 nodes at first, and in the end the numbers of listed words.
    word: NDArray[Any]
    mask: NDArray[np.uint32]
    weight: NDArray[np.float32]

    def chosen(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> "Entries":
        return Entries._make(column[rows] for column in self)


class LinearModel:
    def __init__(self, subject: Subject) -> None:
        from scipy.sparse import csr_array

        self.subject, self.graph = subject, subject.graph
        compute.require_memory(
            BYTES_PER_TERM * len(self.graph.terms.word)
            + BYTES_PER_NODE * len(self.graph.nodes.address),
            f"The attack on {subject.samples:,} samples",
            "Capture a shorter region: the first rounds are enough.",
        )
        self.words = Words(subject)
        self.structure = Structure(self.graph, self.words)
        weights = subject.weights
        #: The graph's cycles that depend on the data. Each is one sample of the model.
        self.cycles, samples = np.unique(self.graph.terms.cycle[weights != 0], return_inverse=True)
        self.public = subject.public
        entries = self._spelt_out(self._of_terms(samples.astype(np.uint32), weights))
        #: Words x 4 nodes, and the entries with their words' numbers in that list.
        self.listed, self.detailed, self.entries = self._number_words(entries)
        self.catalogue = Catalogue(self.words, self.listed)
        #: For each bit of the first `detailed` words.
        self.signatures = signatures(self.words.changes(self.listed[: self.detailed]))
        row_ends, classes, values, offsets, sizes, class_of_bits, self._negated = (
            _native.design_matrix(
                (self.entries.sample, self.entries.word, self.entries.mask, self.entries.weight),
                self.words.example(self.listed),
                self.words.varying(self.listed),
                self.signatures,
                len(self.cycles),
            )
        )
        self._class_of_bits = class_of_bits.reshape(-1, BITS)
        #: The bits of each class. They enter all samples alike, so only their sum can be seen.
        self.sizes = sizes.astype(np.float32)
        #: Samples x classes: the factor of that sum.
        self.matrix: csr_array = csr_array(
            (values, classes.view(np.int32), np.append(0, row_ends).astype(np.int32)),
            shape=(len(self.cycles), len(sizes)),
        )
        of_terms = np.bincount(samples, weights[weights != 0] * BITS / 2, len(self.cycles))
        #: For each sample, the sum of its terms' weights, whatever their signs.
        self.term_weights = np.bincount(samples, np.abs(weights[weights != 0]), len(self.cycles))
        self.means = (self.public[self.cycles] + of_terms + offsets).astype(np.float32)

    def _of_terms(self, samples: NDArray[np.uint32], weights: NDArray[np.float32]) -> Entries:
        """With 4 nodes for a word, of which the first and third are used."""
        terms, kept = self.graph.terms, weights != 0
        words = np.full((len(samples), 4), NONE, np.int32)
        words[:, 0], words[:, 2] = terms.word[kept], terms.other[kept]
        # A register that a product is XORed into changes by that product.
        nodes = np.arange(len(self.graph.nodes.operation), dtype=np.int32)
        equal, masks = Catalogue(self.words, nodes[:, None]).find(words[:, ::2])
        is_node = equal != NONE
        words[:, 0], words[is_node, 2] = np.where(is_node, equal, words[:, 0]), NONE
        return Entries(samples, words, masks * is_node, weights[kept] / -2)

    def _spelt_out(self, entries: Entries) -> Entries:
        structure, nodes = self.structure, self.graph.nodes
        hides = (
            (structure.forms == NONE) & (structure.roles != Role.UNSHARED) & ~structure.is_product
        )
        is_bare = ~(hides[entries.word[:, 0]] | hides[entries.word[:, 2]])
        parts, entries = self._hidden(entries.chosen(~is_bare), hides), entries.chosen(is_bare)
        for slot in 0, 2:
            is_product = structure.is_product[entries.word[:, slot]]
            products = entries.chosen(is_product)
            factors = nodes.operands[products.word[:, slot], :2]
            is_or = nodes.operation[products.word[:, slot]] == OR
            pieces = [entries.chosen(~is_product)]
            for piece, has_factors in enumerate(([0, 0], [1, 0], [0, 1], [1, 1])):
                words = products.word.copy()
                words[:, slot : slot + 2] = np.where(has_factors, factors, NONE)
                weights = products.weight * EXPANSIONS[is_or.astype(np.intp), piece]
                pieces.append(products._replace(word=words, weight=weights))
            entries = _joined(pieces)
        entries = _joined([*parts, entries])
        return entries.chosen(np.argsort(entries.sample, kind="stable"))

    def _hidden(self, entries: Entries, hides: NDArray[np.bool_]) -> list[Entries]:
        """A product XORed into a random word shows nothing of its factors, but leaves most bits of
        that word as they were. So the sum is half that word, and a rest that is all its own."""
        nodes, is_product, parts = self.graph.nodes, self.structure.is_product, []
        is_sum = np.append(nodes.operation == XOR, False) & hides
        while len(entries.sample):
            first, second = entries.word[:, 0], entries.word[:, 2]
            is_node = (second == NONE) & is_sum[first]
            pairs = np.where(is_node[:, None], nodes.operands[first, :2], entries.word[:, ::2])
            pairs = np.where(is_product[pairs[:, :1]], pairs[:, ::-1], pairs)
            splits = hides[pairs[:, 0]] & is_product[pairs[:, 1]]
            rest = np.where(splits, np.float32(0.75**0.5), np.float32(1))
            parts.append(entries._replace(weight=entries.weight * rest))
            entries, (random, product) = entries.chosen(splits), pairs[splits].T
            entries.word[:, 0], entries.word[:, 2] = random, NONE
            entries.weight[:] *= EXPANSIONS[(nodes.operation[product] == OR).astype(np.intp), 0]
        return parts

    def _is_detailed(self, words: Indices, places: NDArray[np.intp]) -> NDArray[np.bool_]:
        """`places` says when each word first leaks."""
        is_detailed = self.structure.is_of_one_share(words) | (len(words) <= FEW_WORDS)
        masks = self.words.mask_prints(words)
        cancelling = np.flatnonzero(((masks == 0) | are_repeated(masks)) & ~is_detailed)
        is_detailed[cancelling[np.argsort(places[cancelling])[:MOST_CANCELLING]]] = True
        return is_detailed

    def _number_words(self, entries: Entries) -> tuple[Indices, int, Entries]:
        words = entries.word.astype(np.int32, copy=False)
        _, firsts, numbers = np.unique(
            self.words.prints(words), return_index=True, return_inverse=True
        )
        is_detailed = self._is_detailed(words[firsts], firsts)
        order = np.lexsort((firsts, ~is_detailed))
        listed, places = words[firsts[order]], np.argsort(order).astype(np.uint32)[numbers]
        masks = entries.mask ^ self.words.example(words) ^ self.words.example(listed)[places]
        return listed, int(is_detailed.sum()), entries._replace(word=places, mask=masks)

    def classes(self, words: Indices) -> Indices:
        """With bits on the last axis: 1 + the bit's class, negated if the bit enters it negated.
        A bit that never varies or never leaks has 0."""
        places, masks = self.catalogue.find(words)
        classes = (self._class_of_bits[places] + 1) * (places != NONE)[..., None]
        return np.where(bits_of(masks ^ self._negated[places]), -classes, classes)

    def sums(self, words: Indices) -> "csr_array":
        """Words x classes: from the mean of each class's bits to the sum of each word's bits."""
        from scipy.sparse import csr_array

        classes = self.classes(words).ravel()
        starts = np.arange(0, len(classes) + 1, BITS)
        sums = csr_array(
            (np.sign(classes).astype(np.float32), np.maximum(np.abs(classes) - 1, 0), starts),
            shape=(len(words), len(self.sizes)),
        )
        sums.sum_duplicates()
        return sums

    @cached_property
    def first_addresses(self) -> NDArray[np.uint32]:
        """For each listed word, the instruction that is the first to leak it."""
        samples = np.zeros(len(self.listed), np.intp)
        samples[self.entries.word[::-1]] = self.entries.sample[::-1]
        return self.graph.cycles.address[self.cycles[samples]]

    @cached_property
    def strengths(self) -> NDArray[np.float32]:
        """For each class, the sum of its squared factors."""
        return self.matrix.power(2).sum(axis=0)

    @cached_property
    def variances(self) -> NDArray[np.float32]:
        """Of each sample, without noise."""
        return self.matrix.power(2) @ self.sizes

    @cached_property
    def clarities(self) -> NDArray[np.float32]:
        """For each class, roughly the mean squared bias of a bit without noise. It takes each
        sample alone, so it is too high where samples repeat."""
        return (self.matrix.power(2).T @ (1 / (self.variances + 1e-9))).clip(max=1)


def _joined(parts: list[Entries]) -> Entries:
    return Entries._make(map(np.concatenate, zip(*parts, strict=True)))
