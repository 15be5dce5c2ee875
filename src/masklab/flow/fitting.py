"""The exact model of the samples that a few words determine, for a search over those words."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab import _native, compute
from masklab.flow.graph import NONE, OPERATIONS, Indices
from masklab.flow.linear_model import LinearModel
from masklab.flow.structure import CONSTANT, Role
from masklab.flow.words import BITS, bits_of
from masklab.stats.factorisation import Energies
from masklab.stats.inputs import Floats, Singles

#: The operations that a program may have besides constants, on two words and a count of bits.
STEPS: dict[str, Callable[[Any, Any, int], Any]] = {
    "and": lambda a, b, _: a & b,
    "or": lambda a, b, _: a | b,
    "xor": lambda a, b, _: a ^ b,
    "add": lambda a, b, _: a + b,
    "shift_left": lambda a, _, count: a << count,
    "shift_right": lambda a, _, count: a >> count,
    "shift_signed": lambda a, _, count: (a.view(np.int32) >> count).view(np.uint32),
    "rotate": lambda a, _, count: a >> count | a << -count % BITS,
}
#: The variance of the weight of a random word.
WORD_VARIANCE = BITS / 4
#: The most words that are drawn from a prior, to find one that fits.
MOST_DRAWS = 8192
#: So many words are simulated to see how well they show, and each bit is drawn anew so often.
SIMULATED_WORDS, SWEEPS = 32, 12


class Terms(NamedTuple):
    """Terms of the leakage model, in the order of their samples."""

    #: The block that determines each.
    block: NDArray[np.intp]
    sample: NDArray[np.intp]
    nodes: Indices
    weight: Singles

    def chosen(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> "Terms":
        return Terms._make(column[rows] for column in self)


def owners_of(model: LinearModel, blocks: list[list[int]]) -> NDArray[np.intp]:
    """For each node, the block whose words determine it by share-wise code, or `NONE`."""
    nodes, owners = model.graph.nodes, [NONE] * len(model.structure.roles)
    for number, block in enumerate(blocks):
        for node in block:
            owners[node] = number
    is_constant = np.append(nodes.operation == CONSTANT, True).tolist()
    is_plain = np.isin(nodes.operation, [OPERATIONS.index(name) for name in STEPS])
    derived = np.flatnonzero(is_plain & (model.structure.roles[:-1] == Role.DERIVED))
    for node, (a, b) in zip(derived.tolist(), nodes.operands[derived, :2].tolist(), strict=True):
        if owners[node] == NONE and (owners[a] == owners[b] or is_constant[a] or is_constant[b]):
            owners[node] = max(owners[a], owners[b])
    return np.array(owners)


def owned_terms(model: LinearModel, blocks: list[list[int]]) -> Terms:
    """Of the samples that show more of the blocks than their words' own weights. Equal terms of a
    sample are joined."""
    owners = owners_of(model, blocks)
    terms, is_constant = model.graph.terms, np.append(model.graph.nodes.operation == CONSTANT, True)
    rows = np.flatnonzero((owners[terms.word] != NONE) | (owners[terms.other] != NONE))
    nodes = np.column_stack([terms.word[rows], terms.other[rows]])
    own, weights = owners[nodes].max(axis=1), model.subject.weights[rows]
    kept = ((owners[nodes] == own[:, None]) | is_constant[nodes]).all(axis=1) & (weights != 0)
    samples = np.searchsorted(model.cycles, terms.cycle[rows])
    is_computed = owners != NONE
    is_computed[[word for block in blocks for word in block]] = False
    kept &= np.isin(samples, samples[kept & is_computed[nodes].any(axis=1)])
    owned = Terms(own, samples, nodes, weights).chosen(kept)
    values = model.words.prints(owned.nodes), model.words.example(owned.nodes)
    _, firsts, same = np.unique(
        np.rec.fromarrays([owned.sample, *values]), return_index=True, return_inverse=True
    )
    return owned.chosen(firsts)._replace(weight=np.bincount(same, owned.weight).astype(np.float32))


class Fit:
    """Some terms as a program on free words. Their samples' other terms count as noise."""

    def __init__(self, model: LinearModel, free: list[int], terms: Terms, noise: float) -> None:
        self.free, self.terms = free, terms
        self.samples, self._rows = np.unique(terms.sample, return_inverse=True)
        nodes, needed = model.graph.nodes, set[int]()
        slots = {NONE: 0} | {node: 1 + place for place, node in enumerate(free)}
        waiting = set(terms.nodes.ravel().tolist())
        while waiting := waiting - needed - slots.keys():
            needed |= waiting
            waiting = set(nodes.operands[list(waiting), :2].ravel().tolist())
        steps = np.array(sorted(needed), np.intp)
        slots |= {node: len(slots) + place for place, node in enumerate(steps.tolist())}
        to_slots = np.vectorize(slots.__getitem__, otypes=[np.uint32])
        self._slots = to_slots(terms.nodes)
        self._steps = np.column_stack(
            [nodes.operation[steps], nodes.parameter[steps], to_slots(nodes.operands[steps, :2])]
        )
        read = {*self._slots.ravel().tolist(), *self._steps[:, 2:].ravel().tolist()}
        #: The free words that matter.
        self.used = [node for node in free if slots[node] in read]
        varying = model.words.varying(terms.nodes)
        fixed_ones = model.words.example(terms.nodes) & ~varying
        self._term_means = bits_of(fixed_ones).sum(axis=1) + bits_of(varying).sum(axis=1) / 2
        self._means = model.means[self.samples]
        others = model.term_weights[self.samples] - self._by_sample(np.abs(terms.weight))
        # Two of the other terms are often one word, which doubles the variance of each.
        self._variances = noise**2 + 2 * WORD_VARIANCE * np.maximum(others, 0)

    def _by_sample(self, of_terms: Floats | Singles) -> Floats:
        return np.bincount(self._rows, of_terms, len(self.samples)).astype(float)

    @cached_property
    def sources(self) -> NDArray[np.uint32]:
        """Terms x places: the term's bits that change with the free words' bits at that place."""
        places = np.append(0, 1 << np.arange(BITS)).astype(np.uint32)
        tries = np.random.default_rng(0).integers(0, 2**32, (len(self.free), 12, 1), np.uint32)
        slots = [np.zeros_like(tries[0] & places), *(tries & places)]
        for operation, parameter, a, b in self._steps.tolist():
            if operation == CONSTANT:
                slots.append(np.full_like(slots[0], parameter))
            else:
                slots.append(STEPS[OPERATIONS[operation]](slots[a], slots[b], parameter))
        values = np.bitwise_xor.reduce(np.array(slots)[self._slots], axis=1)
        return np.bitwise_or.reduce(values[..., 1:] ^ values[..., :1], axis=1)

    def program(self, trust: Floats | Singles | float = 1.0) -> "Program":
        """A term with a `trust` below 1 is predicted to move only by that part of what it would."""
        weights = self.terms.weight * trust
        doubt = self._by_sample(WORD_VARIANCE * (self.terms.weight**2 - weights**2))
        ends, precisions = np.cumsum(np.bincount(self._rows)), 1 / (self._variances + doubt)
        native = _native.Program(
            len(self.free),
            self._steps,
            (self._slots, weights.astype(np.float32)),
            list(zip(ends.tolist(), precisions.tolist(), strict=True)),
        )
        offsets = self._means - self._by_sample(weights * self._term_means)
        return Program(native, self.samples, offsets.astype(np.float32))


class Program(NamedTuple):
    native: _native.Program
    samples: NDArray[np.intp]
    #: What the samples are expected to hold besides the program's terms.
    offsets: Singles

    def decode(self, traces: Singles, odds: Singles) -> Singles:
        """For one free word: from rough log-odds that each bit is 0 to those of the exact model."""
        odds = np.array(odds, np.float32, order="C")
        observed = np.ascontiguousarray(traces[:, self.samples] - self.offsets)
        self.native.decode(observed, odds, compute.native())
        return odds

    def squared_bias(self) -> float:
        """For one free word: the mean square of the bias that a perfect search gives its bits."""
        rng = np.random.default_rng(0)
        words = rng.integers(0, 2**BITS, SIMULATED_WORDS).tolist()
        noises = rng.standard_normal((SIMULATED_WORDS, len(self.samples)), np.float32)
        biases = [
            self.native.posterior_biases(word, noise, SWEEPS, compute.native())
            for word, noise in zip(words, noises, strict=True)
        ]
        return float(np.square(biases).mean())

    def decode_with_prior(
        self, trace: Singles, prior: Energies, odds: Singles, seed: int
    ) -> list[float]:
        """The same for one trace, where other samples give the word an energy."""
        observed = trace[self.samples] - self.offsets
        energy, annealing = (
            (prior.couplings[0], prior.fields[0].tolist()),
            (MOST_DRAWS, prior.hottest, seed),
        )
        return self.native.decode_with_prior(
            observed, energy, odds.tolist(), annealing, compute.native()
        )

    def order_columns(
        self,
        trace: Singles,
        words: NDArray[np.uint32],
        costs: Singles,
        order: list[int],
        annealing: tuple[int, list[float], int],
    ) -> tuple[list[int], float]:
        """Anneals the order of the free words' columns. `costs` is places x columns, and
        `annealing` a stride, temperatures and a seed. Also gives the mean squared error, which is
        about 1 for the right order."""
        given = trace[self.samples] - self.offsets, words.tolist(), np.ascontiguousarray(costs)
        order, energy = self.native.order_columns(given, order, annealing, compute.native())
        return order, 2 * energy / len(self.samples)


def programs_of_words(model: LinearModel, words: list[int], noise: float) -> dict[int, Program]:
    """For each word from which anything is computed, by its place in the list."""
    if not words:
        return {}
    terms = owned_terms(model, [[word] for word in words])
    return {
        block: Fit(model, [words[block]], terms.chosen(terms.block == block), noise).program()
        for block in np.unique(terms.block).tolist()
    }
