import functools
import itertools

import numpy as np
import pytest

from masklab.attacks.worst_case import covers

CYCLE = [(0, 1), (1, 2), (2, 3), (0, 3)]


def found(shares, pairs):
    return covers.find_covers(shares, np.array(pairs), np.full(shares + len(pairs), 0.1))


def by_recursion(shares, pairs, factors):
    """The covers that have a pair: the lowest share is alone, or with one of its partners."""

    @functools.cache
    def total(left):
        if not left:
            return 1
        return factors[min(left)] * total(left - {min(left)}) + sum(
            factor * total(left - set(pair))
            for pair, factor in zip(pairs, factors[shares:], strict=True)
            if pair[0] == min(left) and pair[1] in left
        )

    return total(frozenset(range(shares))) - factors[:shares].prod(axis=0)


def squares(shares, pairs, single):
    sizes = np.append(np.full(shares, single), np.full(len(pairs), 0.01))[:, None]
    return sizes * np.random.default_rng(1).uniform(0.3, 1, (len(sizes), 3))


@pytest.mark.parametrize("shares", [4, 7])
def test_the_sum_is_that_of_listing_the_covers(shares):
    pairs = list(itertools.combinations(range(shares), 2))[1:12]
    members = [(share,) for share in range(shares)] + pairs
    factors = np.random.default_rng(1).uniform(-1, 1, (len(members), 3))
    listed = sum(
        factors[list(chosen)].prod(axis=0)
        for count in range(3, shares)
        for chosen in itertools.combinations(range(len(members)), count)
        if sorted(share for n in chosen for share in members[n]) == list(range(shares))
    )
    assert found(shares, pairs).is_complete
    assert found(shares, pairs).total(factors) == pytest.approx(listed)


@pytest.mark.parametrize("single", [0.1, 0.7, 1])
def test_faint_pairs_add_what_they_do_to_the_exact_bias(single):
    """Shares that are certain leave them nothing to add."""
    singles, of_pairs = single * np.array([1, -1, 1, 1, -1]), 1e-4 * np.array([1, 2, -3, 4])
    shares = np.array(list(itertools.product((1, -1), repeat=5)))
    chances = (1 + shares * singles).prod(1) * (1 + shares[:, CYCLE].prod(2) * of_pairs).prod(1)
    added = np.average(shares.prod(1), weights=chances) - singles.prod()
    bias = found(5, CYCLE).bias(np.append(singles, of_pairs)[:, None])
    assert bias == pytest.approx(added, rel=0.05, abs=1e-12)


@pytest.mark.parametrize("single", [0, 1e-9, 0.01, 0.5])
@pytest.mark.parametrize(
    ("pairs", "tolerance"),
    [
        ([(share, share + 1) for share in range(15)], 0.02),
        (list(itertools.combinations(range(16), 2)), 0.6),
    ],
    ids=["a path", "all pairs"],
)
def test_messages_give_the_covers_that_no_step_reaches(pairs, tolerance, single, monkeypatch):
    monkeypatch.setattr(covers, "FAINTEST", 2)
    chosen, factors = found(16, pairs), squares(16, pairs, single)
    assert not chosen.total(factors).any()
    exact = np.log(by_recursion(16, pairs, factors))
    assert chosen.log_total_of_all(factors) == pytest.approx(exact, abs=tolerance)


def test_steps_give_the_separate_cycles_that_messages_undercount():
    pairs = [(first + one, first + other) for first in range(0, 32, 4) for one, other in CYCLE]
    chosen, factors = found(32, pairs)._replace(is_complete=False), squares(32, pairs, 1e-4)
    exact = np.log(by_recursion(32, pairs, factors))
    assert chosen.log_total_of_all(factors) == pytest.approx(exact)
    assert (chosen._replace(steps=()).log_total_of_all(factors) < exact - 2).all()


def test_a_share_that_never_leaks_leaves_no_cover():
    factors = squares(6, CYCLE, 0.1)
    factors[5] = 0
    assert (found(6, CYCLE)._replace(is_complete=False).log_total_of_all(factors) < -200).all()
