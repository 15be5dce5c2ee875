"""Where shares meet, one leaking word tells of two shares, so fewer words reach the secret.

A cover is a set of single shares and pairs of shares that holds each share once. The product of its
biases is a bias of the secret, and those of all covers add up. There are too many covers to list,
so they are summed as the paths through a graph, whose states are the shares covered so far.

Singles and pairs are called pieces. Arrays have a row for each share, and then one for each pair.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab.stats.inputs import Floats, Singles

# These two bound the attack's work. `Covers.log_total_of_all` makes up for what they leave out.
#: Of the states that have covered equally many shares, the strongest so many are followed.
MOST_STATES = 16
#: Covers whose squared biases add up to less would take more traces than any attack reads.
FAINTEST = 1e-30
#: Messages are passed until the logarithm of the sum moves by less than this, or so many times.
SETTLED, MOST_ROUNDS = 1e-4, 500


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
    """Those that have a pair and more than two pieces. The others are sums of another kind."""

    shares: int
    #: Pairs x 2 shares.
    pairs: NDArray[np.intp]
    #: Each comes after all that lead to its state `before`.
    steps: tuple[Step, ...]
    #: Whether the steps reach all covers, and not only the strongest.
    is_complete: bool

    def total(self, factors: NDArray[Any]) -> NDArray[Any]:
        """Sum the products of the covers that the steps reach."""
        sums = {START: np.ones_like(factors[0])}
        for before, piece, after in self.steps:
            sums[after] = sums.get(after, 0) + sums[before] * factors[piece]
        return sums.get(State((1 << self.shares) - 1, True), np.zeros_like(factors[0]))

    def bias(self, biases: Singles) -> Singles:
        """What the covers add to the bias that the single shares give the secret."""
        singles, of_pairs = np.split(biases, [self.shares])
        # A pair tells only what its two shares leave in doubt.
        doubts = 1 - singles[self.pairs].prod(axis=1) ** 2
        # The sum holds for faint biases, and may pass 1 for strong ones.
        return np.tanh(self.total(np.concatenate([singles, of_pairs * doubts])))

    def log_total_of_all(self, squares: Floats) -> Floats:
        """The logarithm of about that sum over all covers, for factors that are not negative.

        The steps miss most of it where nearly all pairs meet, and message passing misses some
        where the pairs form short, separate cycles. So the larger counts.
        """
        with np.errstate(divide="ignore"):
            of_steps = np.log(self.total(squares))
            if self.is_complete:
                return of_steps
            of_all = _log_total_by_messages(self.pairs, *np.split(squares, [self.shares]))
            part_of_singles = np.exp(np.log(squares[: self.shares]).sum(axis=0) - of_all)
            return np.maximum(of_steps, of_all + np.log1p(-part_of_singles.clip(max=1)))


def _log_total_by_messages(pairs: NDArray[np.intp], singles: Floats, of_pairs: Floats) -> Floats:
    """With the cover that has no pair. This is Bethe's approximation for the matchings of a graph,
    which is exact if the pairs form no cycle."""
    from scipy.sparse import csr_array

    # Each pair has a row from its first share to its second, and one back.
    senders, rows = pairs.T.ravel(), np.arange(pairs.size)
    opposite, factors = np.roll(rows, len(pairs)), np.vstack([of_pairs, of_pairs])
    by_share = csr_array((np.ones(pairs.size), (senders, rows)), (len(singles), pairs.size))
    # A single that is far fainter than its pairs would be lost in the subtraction below.
    scales = np.sqrt(by_share @ factors)
    singles = np.maximum(singles, 1e-6 * scales + 1e-100)
    # A message is the ratio of the sums on its sender's side, without that share and with it.
    messages, logs = 1 / (singles + scales)[senders], np.zeros(singles.shape[1])
    for _ in range(MOST_ROUNDS):
        received = factors * messages[opposite]
        of_shares = singles + by_share @ received
        counted_twice = np.log1p(received * messages).sum(axis=0) / 2
        before, logs = logs, np.log(of_shares).sum(axis=0) - counted_twice
        if np.abs(logs - before).max() < SETTLED:
            break
        # Whole steps would swing between two values.
        messages = np.sqrt(messages / np.maximum(of_shares[senders] - received, singles[senders]))
    return logs


def _lowest(shares: int) -> int:
    return shares & -shares


def find_covers(shares: int, pairs: NDArray[np.intp], strengths: Floats) -> Covers:
    """`strengths` has about the mean square of each piece's bias."""
    pieces = [1 << share for share in range(shares)]
    pieces += [1 << one | 1 << other for one, other in pairs.tolist()]
    starting_at = defaultdict(list)
    for number, (members, strength) in enumerate(zip(pieces, strengths.tolist(), strict=True)):
        starting_at[_lowest(members)].append((number, members, strength))
    #: For each count of covered shares: its states' strengths, and the steps that lead to them.
    levels = [defaultdict[State, float](float) for _ in range(shares + 1)]
    arrivals, steps, is_complete = defaultdict[State, list[Step]](list), list[Step](), True
    levels[0][START] = 1
    for level in levels[:-1]:
        strongest = sorted(level, key=level.__getitem__, reverse=True)[:MOST_STATES]
        followed = [state for state in strongest if level[state] >= FAINTEST]
        is_complete &= len(followed) == len(level)
        for state in followed:
            steps += arrivals[state]
            # Going on from the lowest share that is left reaches each cover in one way only.
            for number, members, strength in starting_at[_lowest(~state.covered)]:
                is_pair = number >= shares
                is_second_of_two = shares == 4 and state.has_pair and is_pair
                if not (members & state.covered or is_second_of_two):
                    after = State(state.covered | members, state.has_pair or is_pair)
                    levels[after.covered.bit_count()][after] += level[state] * strength
                    arrivals[after].append(Step(state, number, after))
    last_steps = arrivals[State((1 << shares) - 1, True)]
    return Covers(shares, pairs, (*steps, *last_steps) if last_steps else (), is_complete)
