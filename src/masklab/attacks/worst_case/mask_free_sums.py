"""Finds sets of leaking bits whose masks cancel, and so whose biases tell of a secret bit.

They are of four kinds: the shares of a sharing; stars of words that are multiplied with each
other; any one or two bits at all; and, where more shares than that meet, the covers of a sharing.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab.attacks.worst_case.covers import Covers, find_covers
from masklab.flow.graph import NONE, Indices
from masklab.flow.linear_model import LinearModel
from masklab.flow.structure import Groups, Role, find_groups
from masklab.flow.words import BITS, Catalogue, are_repeated, bits_of
from masklab.stats import parities
from masklab.stats.inputs import Integers, Singles

#: A star's work doubles with each word of its centre. Larger groups count as plain sharings.
LARGEST_CENTRE = 10
#: Of the bits that have the same masks, so many are paired: those that leak first.
MOST_ALIKE = 200
#: With fewer shares, a cover that has a pair is of two bits at most, and such are found anyway.
LEAST_COVERED_SHARES = 4


class Family(NamedTuple):
    """Stars of one shape, as `masklab.stats.parities` takes them. A plain XOR is a star that has
    only its centre."""

    sizes: tuple[int, ...]
    #: Stars x bits x rows: 1 + an index into the biases, negated for their opposite; 0 for none.
    inputs: Indices
    #: Stars x groups x nodes: the word that each result is the bias of, and each node's rotation.
    nodes: Indices
    turns: Indices
    #: Whether its inputs are the biases of `Blocks`, and not of the model's classes.
    is_of_blocks: bool = False
    #: Of plain XORs: the stars that they are the centres of, if those are too large to compute.
    whole_stars: "Family | None" = None
    #: If given, the result is the sum of these. The rows of `inputs` are their pieces: first each
    #: share, and then each pair.
    covers: Covers | None = None

    @property
    def is_plain(self) -> bool:
        """Whether each result is the product of all its inputs."""
        return len(self.sizes) == 1 and not self.covers

    def results(self, stars: Integers, biases: Singles) -> Singles:
        """The biases of some stars' results. `stars` has a row in `biases` for each input."""
        if self.covers:
            return self.covers.bias(biases[stars.T])
        return parities.of_stars(self.sizes, stars, biases)

    @property
    def weights(self) -> NDArray[np.float32]:
        """The XOR of two groups comes out of the stars of both."""
        return np.where(np.arange(len(self.sizes)), 0.5, 1).astype(np.float32)


def padded(words: list[Indices]) -> Indices:
    """Each flattened into one word."""
    rows = np.full((len(words), max((word.size for word in words), default=1)), NONE, np.int32)
    for row, word in zip(rows, words, strict=True):
        row[: word.size] = word.ravel()
    return rows


def xored(first: Indices, second: Indices) -> Indices:
    """... x words x words x nodes: each word of the first with each of the second."""
    return np.concatenate(np.broadcast_arrays(first[..., None, :], second[..., None, :, :]), -1)


def leaking_groups(model: LinearModel) -> Groups:
    """Of the products within the traces."""
    structure = model.structure
    factors = structure.factors[model.catalogue.find(structure.factors[..., 0])[0] != NONE]
    gadgets = np.where(structure.roles == Role.SUM, structure.forms, 0)
    return find_groups(model.words, factors, gadgets[factors])


def _stars(groups: Groups, inputs_of: Callable[[Indices], Indices]) -> Iterator[Family]:
    by_shape = defaultdict(list)
    for centre, partners in enumerate(groups.partners()):
        star = [groups.members[group] for group in (centre, *partners)]
        by_shape[tuple(map(len, star))].append(star)
    for sizes, stars in by_shape.items():
        centres, *others = (np.array(members) for members in zip(*stars, strict=True))
        parts = [inputs_of(centres)]
        for other in others:
            parts += [inputs_of(other), inputs_of(xored(centres, other))]
        inputs = np.hstack([part.reshape(len(stars), -1, BITS) for part in parts]).swapaxes(1, 2)
        sums = [np.vstack([star[0], other]) for star in stars for other in (star[0][:0], *star[1:])]
        nodes = padded(sums).reshape(len(stars), len(sizes), -1)
        whole = Family(sizes, inputs, nodes, np.zeros_like(nodes))
        if sizes[0] <= LARGEST_CENTRE:
            yield whole
        else:
            alone = inputs[..., : sizes[0]], nodes[:, :1], whole.turns[:, :1]
            yield Family(sizes[:1], *alone, whole_stars=whole)


def _sharings(model: LinearModel, centres: list[Indices]) -> Iterator[Family]:
    """Those that are not among the centres."""
    sharings = model.structure.sharings
    taken = np.array([model.words.prints(words).sum() for words in centres], np.uint64)
    sharings = sharings[~np.isin(model.words.prints(sharings).sum(axis=1), taken)]
    if len(sharings):
        nodes = sharings.reshape(len(sharings), 1, -1)
        inputs = model.classes(sharings).swapaxes(1, 2)
        yield Family((sharings.shape[1],), inputs, nodes, np.zeros_like(nodes))


def _covered_sharings(model: LinearModel) -> Iterator[Family]:
    shares = model.structure.shares
    if shares < LEAST_COVERED_SHARES:
        return
    for sharing in model.structure.sharings:
        if not len(pairs := model.catalogue.listed_pairs(sharing)):
            continue
        meetings = sharing[pairs].reshape(len(pairs), -1)
        inputs = np.vstack([model.classes(sharing), model.classes(meetings)])
        if (columns := inputs[shares:].any(axis=0)).any():
            strengths = np.append(0, model.clarities)[np.abs(inputs[:, columns])].mean(axis=1)
            covers, nodes = find_covers(shares, pairs, strengths), sharing.reshape(1, 1, -1)
            yield Family((len(inputs),), inputs.T[None], nodes, np.zeros_like(nodes), covers=covers)


def _singles_and_pairs(model: LinearModel) -> Iterator[Family]:
    words = model.listed[: model.detailed]
    signatures, bits = np.unique(model.signatures, return_index=True)
    bits = bits[signatures != 0]
    masks = model.words.mask_signatures(words).ravel()[bits]
    is_repeated = are_repeated(masks)
    alike = defaultdict(list)
    for mask, bit in zip(masks[is_repeated].tolist(), bits[is_repeated].tolist(), strict=True):
        alike[mask].append(bit)
    alike.pop(0, None)
    pairs = [pair for some in alike.values() for pair in combinations(sorted(some)[:MOST_ALIKE], 2)]
    for sets in bits[masks == 0][:, None], np.array(pairs, np.intp).reshape(-1, 2):
        if not len(sets):
            continue
        numbers, places = np.divmod(sets, BITS)
        # Sets of the same words at the same distances are bits of one XOR of rotated words.
        shapes = np.hstack([numbers, (places - places[:, :1]) % BITS])
        shapes, rows = np.unique(shapes, axis=0, return_inverse=True)
        inputs = np.zeros((len(shapes), BITS, sets.shape[1]), np.int32)
        classes = model.classes(words[numbers])
        inputs[rows.ravel(), places[:, 0]] = np.take_along_axis(classes, places[..., None], 2)[
            ..., 0
        ]
        numbers, turns = np.hsplit(shapes, 2)
        nodes = words[numbers].reshape(len(shapes), 1, -1)
        turns = np.repeat(turns, words.shape[1], axis=1)[:, None].astype(np.int32)
        yield Family((sets.shape[1],), inputs, nodes, turns)


class Blocks:
    """The XORs of groups that are only part of a sharing, as where a gadget refreshes its operands
    block by block. They are shares of their own, and have biases and stars of their own."""

    def __init__(self, model: LinearModel, stars: list[Family]) -> None:
        sums = [
            word for family in stars for word in family.nodes.reshape(-1, family.nodes.shape[2])
        ]
        self._catalogue = Catalogue(model.words, padded(sums))
        self.count = BITS * len(sums)

    def inputs_of(self, words: Indices) -> Indices:
        places, masks = self._catalogue.find(words)
        rows = (1 + BITS * places[..., None] + np.arange(BITS)) * (places != NONE)[..., None]
        return np.where(bits_of(masks), -rows, rows).astype(np.int32)


def find_families(model: LinearModel) -> tuple[list[Family], Blocks | None]:
    families = list(_singles_and_pairs(model))
    if model.structure.shares <= 2:
        return families, None
    groups = leaking_groups(model)
    stars = list(_stars(groups, model.classes))
    families += [*stars, *_sharings(model, groups.members), *_covered_sharings(model)]
    sums = padded(groups.members)[np.array(groups.pairs, np.intp).reshape(-1, 2)]
    sums = sums[(model.words.mask_prints(sums) != 0).all(axis=1)]
    if not len(sums):
        return families, None
    blocks = Blocks(model, stars)
    of_blocks = _stars(
        find_groups(model.words, sums, np.zeros(sums.shape[:2], int)), blocks.inputs_of
    )
    return families + [family._replace(is_of_blocks=True) for family in of_blocks], blocks
