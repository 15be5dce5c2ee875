"""The kernels of the worst-case attack against plain references, at each vector level."""

import itertools

import numpy as np
import pytest
from scipy import sparse

from masklab import _native, compute
from masklab.flow.graph import OPERATIONS
from masklab.stats import parities
from masklab.stats.enumeration import KeyList, agreements
from masklab.stats.factorisation import ONES, Energies, Particles, Parts, Products, Seen
from masklab.stats.ridge import BLOCK, Ridge, whitening
from masklab.stats.sums_of_parts import scores_from_sums


@pytest.fixture
def rng(simd_level):
    return np.random.default_rng(0)


def sparse_matrix(rng, rows, columns):
    values = rng.integers(-3, 4, (rows, columns)) * (rng.random((rows, columns)) < 0.05)
    return sparse.csr_array(values.astype(np.float32))


@pytest.mark.parametrize("cases", [1, 2, 11])
def test_both_ridge_solvers_give_the_posterior_mean(rng, cases):
    matrix, observed = sparse_matrix(rng, 90, 130), rng.normal(0, 5, (90, cases)).astype(np.float32)
    dense, ridge = matrix.toarray(), Ridge(matrix, 0.7)
    expected = np.linalg.solve(dense.T @ dense + 0.49 * np.eye(130), dense.T @ observed)
    assert np.allclose(ridge.solve(observed), expected, atol=0.1)
    assert np.allclose(ridge.filters(np.array([5, 99])) @ observed, expected[[5, 99]], atol=1e-3)


def test_much_noise_still_leaves_an_estimate(rng):
    matrix, observed = sparse_matrix(rng, 90, 130), rng.normal(0, 1e4, (90, 1)).astype(np.float32)
    assert np.allclose(Ridge(matrix, 1e4).solve(observed), matrix.T @ observed / 1e8, atol=1e-7)


def test_whitening_leaves_each_block_with_variance_1_and_little_correlation(rng):
    matrix = sparse_matrix(rng, 2 * BLOCK + 5, 60)
    factor = whitening(matrix, 1.5).toarray()
    covariance = factor @ ((matrix @ matrix.T).toarray() + 2.25 * np.eye(len(factor))) @ factor.T
    for first in range(0, len(factor), BLOCK):
        block = covariance[first : first + BLOCK, first : first + BLOCK]
        assert np.abs(block - np.eye(len(block))).max() < 0.2


@pytest.mark.parametrize("sizes", [(5,), (1, 1), (3, 2), (2, 3, 2), (4, 1, 2)])
def test_a_star_is_the_sum_over_all_values_of_its_bits(rng, sizes):
    groups = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
    seen = [(bit,) for bit in groups[0]]
    for group in groups[1:]:
        seen += [*((bit,) for bit in group), *itertools.product(groups[0], group)]
    biases, rows = rng.uniform(-0.9, 0.9, (60, 19)).astype(np.float32), rng.choice(60, len(seen))
    signs = np.array(list(itertools.product([1, -1], repeat=sum(sizes))))
    chances = np.prod(
        [
            1 + signs[:, bits].prod(1)[:, None] * biases[row]
            for bits, row in zip(seen, rows, strict=True)
        ],
        axis=0,
    )
    sums = [groups[0], *(np.append(groups[0], group) for group in groups[1:])]
    expected = [signs[:, bits].prod(1) @ chances / chances.sum(0) for bits in sums]
    found = parities.of_stars(sizes, np.array([rows, rows]), biases)
    assert np.allclose(found, expected * 2, atol=1e-4)


def planted_products(rng, size):
    """Three groups in a chain, and some products of three and four."""
    words = np.arange(3 * size).reshape(3, size)
    factors = [(a, b, ONES, ONES) for n in (0, 1) for a, b in itertools.product(*words[n : n + 2])]
    factors += [(a, b, b + 1, ONES) for a, b in itertools.product(words[0], words[1, :-1:2])]
    factors += [(a, a + size, c, c + 1) for a, c in itertools.product(words[0, :9], words[2, :6])]
    products = Products(np.array([*factors, (0, 1, ONES, ONES)]), 3, size)
    bits = rng.choice(np.float32([-1, 1]), (3, size, 32))
    values = products.of(bits, products.factors).sum(1) + rng.normal(0, 1, len(products.factors))
    return products, Seen(values.astype(np.float32), np.ones(len(values), np.float32)), bits


def test_a_cold_step_of_the_particles_follows_the_gradient(rng):
    products, seen, _ = planted_products(rng, 21)
    masks, sums = rng.choice(np.float32([-1, 0, 1]), (5, 32)), np.float32([3, -2, 0, 1, 4])
    parts = Parts(np.array([0, 7, 30, 31, 62]), masks, Seen(sums, np.ones(5, np.float32)))
    particles = Particles(products, seen, parts, rng)
    start = particles.state[0, :96].reshape(3, -1, 32)[:, :21].copy()
    particles.move(1, pull=0, temperature=0)
    speeds = particles.state[1, :96].reshape(3, -1, 32)[:, :21].reshape(-1, 32)
    errors, forces = seen.values - products.of(start, products.factors).sum(1), np.zeros((64, 32))
    for place in range(4):
        others = products.of(start, np.delete(products.factors, place, axis=1))
        np.add.at(forces, products.factors[:, place], errors[:, None] * others)
    forces[parts.words] += (sums - (masks * start.reshape(-1, 32)[parts.words]).sum(1))[
        :, None
    ] * masks
    is_inside = np.abs(particles.state[0, :96].reshape(3, -1, 32)[:, :21].reshape(-1, 32)) < 0.7
    ratios = (speeds / forces[:-1])[is_inside & (np.abs(forces[:-1]) > 1)]
    assert len(ratios) > 1000 and ratios.min() > 0 and np.ptp(ratios) < 0.01 * ratios.mean()


def test_refitting_mends_wrong_bits(rng):
    products, seen, bits = planted_products(rng, 48)
    odds = 3 * bits * rng.choice(np.float32([1, -1]), bits.shape, p=[0.97, 0.03])
    assert products.misfit(seen, np.sign(odds)) > 3
    for _ in range(3):
        products.refit(seen, odds, 8, rng)
    assert (np.sign(odds) == bits).all() and products.misfit(seen, bits) == pytest.approx(
        1, abs=0.1
    )


def test_annealing_finds_the_best_word_and_its_margins(rng):
    couplings, fields = (
        np.zeros((1, 32, 32), np.float32),
        rng.normal(0, 2, (1, 32)).astype(np.float32),
    )
    couplings[0, :10, :10] = (half := rng.normal(0, 2, (10, 10))) + half.T
    energies, odds = (
        Energies.of(couplings, fields)._replace(hottest=10),
        np.ones((1, 32), np.float32),
    )
    energies.anneal(odds, 200, rng)
    words = np.array(list(itertools.product([1, -1], repeat=10)))
    energy = ((words @ couplings[0, :10, :10]) * words).sum(1) / 2 - words @ fields[0, :10]
    margins = np.array([energy[bit < 0].min() - energy[bit > 0].min() for bit in words.T])
    assert (np.sign(odds[0, :10]) == words[energy.argmin()]).all()
    assert (np.abs(odds[0, :10]) > np.abs(margins) - 1e-3).all()
    assert np.allclose(odds[0, 10:], 2 * fields[0, 10:], atol=1e-2)


@pytest.mark.parametrize("traces", [1, 16, 37])
def test_agreements(rng, traces):
    words, odds = rng.integers(0, 2**32, (3, traces), np.uint32), rng.normal(size=(9, traces))
    targets = np.column_stack([rng.choice(3, 9), [0, 31, *rng.choice(32, 7)]])
    expected = (odds * (1 - 2 * (words[targets[:, 0]] >> targets[:, 1:] & 1))).sum(1)
    assert np.allclose(agreements(words, targets, odds.astype(np.float32)), expected, atol=1e-4)


@pytest.mark.parametrize("spread", [0, 0.3, 5, 1e4])
@pytest.mark.parametrize("most", [1, 300, 10**6])
def test_keys_are_listed_once_each_from_the_best_down(spread, most):
    rng, sizes = np.random.default_rng(0), (16, 2, 16, 8)
    scores = [rng.normal(0, 1, size) * spread for size in sizes]
    changes = [
        np.arange(size, dtype=np.uint8)[:, None] * np.eye(4, dtype=np.uint8)[part]
        for part, size in enumerate(sizes)
    ]
    listing = KeyList(scores, changes, np.full(4, 128, np.uint8), most)
    keys = np.vstack(list(listing.batches())) ^ 128
    totals = np.sort(sum(np.meshgrid(*scores, sparse=True)).ravel())[::-1]
    listed = sum(part[guesses] for part, guesses in zip(scores, keys.T, strict=True))
    assert len(np.unique(keys, axis=0)) == len(keys) == min(most, len(totals))
    assert (
        listed[0] == pytest.approx(totals[0])
        and listed.min() >= totals[len(keys) - 1] - 0.1 * spread
    )
    chances = np.exp(totals - totals[0])
    assert listing.chance == pytest.approx(chances[:most].sum() / chances.sum(), abs=0.06)


def test_sums_of_parts_need_fewer_sums_than_a_correlation():
    rng = np.random.default_rng(0)
    terms, key = rng.choice(np.float32([-1, 1]), (110, 24, 16)), rng.choice(16, 24)
    sums = terms[:, np.arange(24), key].sum(1).astype(float)
    assert (scores_from_sums(terms, sums, np.ones(110), np.zeros((24, 16))).argmax(1) == key).all()
    assert (np.einsum("s,spg->pg", sums, terms).argmax(1) == key).mean() < 0.9


def test_sampled_biases_are_those_of_the_exact_posterior(rng):
    masks, deviation, word = [0b0111, 0b1101, 0b0010, 0b1010], 0.8, 0xABCD0006
    constant, both = OPERATIONS.index("constant"), OPERATIONS.index("and")
    steps = [[constant, mask, 0, 0] for mask in masks] + [[both, 0, 1, 2 + n] for n in range(4)]
    terms = np.array([[6 + n, 0] for n in range(4)], np.uint32), np.ones(4, np.float32)
    samples = [(1 + n, deviation**-2) for n in range(4)]
    program = _native.Program(1, np.array(steps, np.uint32), terms, samples)
    noise = rng.standard_normal(4, np.float32)
    weights = np.array([[(value & mask).bit_count() for mask in masks] for value in range(16)])
    errors = (weights - weights[word % 16]) / deviation - noise
    chances = np.exp(-(errors**2).sum(axis=1) / 2)
    exact = chances @ (1 - 2 * (np.arange(16)[:, None] >> np.arange(4) & 1)) / chances.sum()
    found = program.posterior_biases(word, noise, 900, compute.native())
    assert found == pytest.approx([*exact, *[0] * 28], abs=0.03) and abs(exact).max() > 0.3


def test_one_sum_that_hardly_shows_does_not_decide_the_signs_of_the_columns():
    rng = np.random.default_rng(0)
    bits = rng.choice(np.float32([-1, 1]), (2, 64, 32))
    factors = np.column_stack([np.arange(128), np.full((128, 3), -1)])
    values, precisions = bits.reshape(-1, 32).sum(axis=1), np.ones(128, np.float32)
    values[5], precisions[5] = 3000, 3e-8
    negated = bits * rng.choice(np.float32([-1, 1]), 32)
    assert (Products(factors, 2, 64).with_signs(Seen(values, precisions), negated) == bits).all()
