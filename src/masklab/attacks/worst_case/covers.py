"""Where shares meet, one leaking word tells of two shares, so fewer words reach the secret.

A cover is a set of single shares and pairs of shares that holds each share once. The product of its
biases is a bias of the secret, and those of all covers add up. There are too many covers to list,
so they are summed as the paths through a graph, whose states are the shares covered so far.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

#: Of the states that have covered equally many shares, the strongest so many are followed.
MOST_STATES = 16
#: Covers whose squared biases add up to less would take more traces than any report shows.
FAINTEST = 1e-30


class Piece(NamedTuple):
    #: A bit for each of its one or two shares.
    shares: int
    #: About the mean square of its bias.
    strength: float


class State(NamedTuple):
    #: A bit for each share.
    covered: int
    has_pair: bool


class Step(NamedTuple):
    before: State
    piece: int
    after: State


START = State(0, False)


class Covers(NamedTuple):
    #: Each comes after all that lead to its state `before`, and the last ends a cover.
    steps: tuple[Step, ...]

    def total(self, factors: NDArray[Any]) -> NDArray[Any]:
        """Sum the products of all covers. The first axis of `factors` has one for each piece."""
        sums = {START: np.ones_like(factors[0])}
        for before, piece, after in self.steps:
            sums[after] = sums.get(after, 0) + sums[before] * factors[piece]
        return sums[self.steps[-1].after]


def _lowest(shares: int) -> int:
    return shares & -shares


def find_covers(shares: int, pieces: Sequence[Piece]) -> Covers | None:
    """The strongest of the covers that have a pair, or None if they are too faint to matter."""
    starting_at = defaultdict(list)
    for number, piece in enumerate(pieces):
        starting_at[_lowest(piece.shares)].append(number)
    #: For each count of covered shares: its states' strengths, and the steps that lead to them.
    strengths = [defaultdict[State, float](float) for _ in range(shares + 1)]
    arrivals, steps = defaultdict[State, list[Step]](list), list[Step]()
    strengths[0][START] = 1
    for of_states in strengths[:-1]:
        for state in sorted(of_states, key=of_states.__getitem__, reverse=True)[:MOST_STATES]:
            if of_states[state] < FAINTEST:
                break
            steps += arrivals[state]
            # Going on from the lowest share that is left reaches each cover in one way only.
            for number in starting_at[_lowest(~state.covered)]:
                piece = pieces[number]
                if not piece.shares & state.covered:
                    has_pair = state.has_pair or piece.shares.bit_count() == 2
                    after = State(state.covered | piece.shares, has_pair)
                    strengths[after.covered.bit_count()][after] += of_states[state] * piece.strength
                    arrivals[after].append(Step(state, number, after))
    last_steps = arrivals[State((1 << shares) - 1, True)]
    return Covers((*steps, *last_steps)) if last_steps else None
