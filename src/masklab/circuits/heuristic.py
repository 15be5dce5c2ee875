"""Goudarzi and Rivain's decomposition: f = g1 h1 + ... + gt ht + h0, all from the span of a basis.

Once the g are drawn, the h follow from a linear system. Unlike the paper, the basis starts from
random products rather than monomials, the g are sparse, and any XOR of outputs may be the next f.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations
from math import isqrt
from random import Random

from masklab.circuits.assemble import Problem, Product
from masklab.circuits.factors import LANES, find_factor
from masklab.circuits.linear import Span, combine, independent, orthogonal

# A batch of trials shares all factors but the last.
_BATCH_WORDS = 32
# The functions in a drawn XOR, and the draws to choose from. More terms cost XORs, fewer cost rank.
_FACTOR_TERMS = 3
_GROWTH_TERMS = 6
_DRAWS = 8


class _Basis:
    """Independent functions that are already paid for: the affine ones, then products."""

    def __init__(self, problem: Problem, rng: Random) -> None:
        self.problem = problem
        self.rng = rng
        self.functions = problem.affine
        self.products: list[Product] = []
        self.span = Span(self.functions)

    def add(self, left: int, right: int) -> None:
        if self.span.add(left & right):
            self.functions.append(left & right)
            self.products.append((left, right))

    def usable(self, ahead: int = 0) -> list[int]:
        """What may feed the AND that many places after the next: nothing from its own group."""
        position = len(self.products) + ahead
        finished = position - position % self.problem.parallel
        return self.functions[: 1 + self.problem.inputs + finished]

    def draw(self, functions: Sequence[int], terms: int) -> int:
        """A sparse XOR, with one of the latest functions in it, so that the degree rises."""
        mask = 1 << self.rng.randrange(len(functions) * 2 // 3, len(functions))
        for _ in range(terms - 1):
            mask |= 1 << self.rng.randrange(len(functions))
        return combine(functions, mask)

    def grow(self, size: int) -> None:
        """Add random products, preferring those whose own products reach furthest."""
        checks = orthogonal(self.problem.points, self.squared())
        while len(self.functions) < size:
            usable = self.usable()
            if all(a & b in self.span for a, b in combinations(usable, 2)):
                usable = self.functions
            drawn = [
                (self.draw(usable, _GROWTH_TERMS), self.draw(usable, _GROWTH_TERMS))
                for _ in range(_DRAWS)
            ]
            if new := {a & b: (a, b) for a, b in drawn if a & b not in self.span}:
                product, checks = _widest(new, self.functions, checks, len(self.functions))
                self.add(*new[product])

    def squared(self) -> list[int]:
        """Functions that span all products of two members."""
        return self.functions + [a & b for a, b in combinations(self.functions[1:], 2)]

    def missing(self) -> list[int]:
        return independent(self.problem.outputs, self.functions)


def generic(problem: Problem, rng: Random) -> list[Product]:
    """One basis and one set of g, of full rank: they would serve for any table of this size."""
    points = 1 << problem.inputs
    outputs = problem.nonlinear_outputs
    if not outputs:
        return []
    shapes = sorted(
        (size + terms * len(outputs), size, terms)
        for size in range(problem.inputs + 1, min(points, 256) + 1)
        for terms in range(min(size, 32))
        if _rank_bound(size, [size] * terms) >= points
    )
    for _, size, terms in shapes:
        for _ in range(4096 // points + 12):
            basis = _Basis(problem, rng)
            basis.grow(size)
            spaces = [basis.functions] * terms
            checks = orthogonal(problem.points, basis.functions)
            factors, checks = _draw_factors(basis, spaces, checks)
            if not checks:
                return basis.products + [
                    product
                    for output in outputs
                    for product in _solve(basis.functions, factors, spaces, [output])
                ]
    raise AssertionError("A large enough basis always has full rank.")


def updating(problem: Problem, rng: Random, extra: int, trials: int) -> list[Product]:
    """Each output's products join the basis. With trials to spend, the rank may fall short.

    The basis grows at random only when no output is within reach: to the size that makes the first
    output cheapest, plus `extra`.
    """
    basis = _Basis(problem, rng)
    start = isqrt(8 * 2**problem.inputs // 3) + extra
    while targets := basis.missing():
        if products := _next_output(basis, targets, trials):
            for product in products:
                basis.add(*product)
        else:
            basis.grow(max(start, len(basis.functions) + 1))
    return basis.products


def _next_output(basis: _Basis, targets: list[int], trials: int) -> list[Product] | None:
    """Few products that give an XOR of the targets, or None if no number of them would."""
    functions = basis.functions
    reach = Span()
    for product in reversed(basis.squared()):
        if len(reach) < 1 << basis.problem.inputs:
            reach.add(product)
    rank = len(reach)
    reachable = sum(not reach.add(target) for target in targets)
    if not reachable:
        return None
    checks = orthogonal([1 << point for point in reach.pivots], functions)

    for terms in range(1, len(functions)):
        spaces = [basis.usable(ahead) for ahead in range(terms)]
        # One trial in 2 ** drop is expected to succeed.
        drop = rank - reachable - _rank_bound(len(functions), [len(space) for space in spaces])
        if drop < trials.bit_length():
            budget = min(trials, 64 << max(drop, 2))
        elif terms == 1 and trials > LANES and len(functions) <= 32:
            # A box that was designed as a small circuit beats those odds, above all if each
            # output so far took a single AND.
            solved = len(basis.problem.nonlinear_outputs) - len(targets)
            budget = (128 if 0 < solved == len(basis.products) else 8) * _BATCH_WORDS * LANES
        else:
            continue
        words = min(_BATCH_WORDS, -(-budget // LANES))
        for _ in range(-(-budget // (words * LANES))):
            factors, left_over = _draw_factors(basis, spaces[:-1], checks)
            last = find_factor(spaces[-1], targets, left_over, words, basis.rng)
            if last is not None:
                return _solve(functions, [*factors, last], spaces, targets)
    return None


def _rank_bound(size: int, spaces: Sequence[int]) -> int:
    """The rank of a system at best. Each g wastes its products with 1, itself and earlier g."""
    return size + sum(max(space - 2 - earlier, 0) for earlier, space in enumerate(spaces))


def _draw_factors(
    basis: _Basis, spaces: Sequence[list[int]], checks: list[int]
) -> tuple[list[int], list[int]]:
    """A g of high rank from each space, and the checks that all their products pass."""
    factors: list[int] = []
    for space in spaces:
        drawn = (basis.draw(space, _FACTOR_TERMS) for _ in range(_DRAWS))
        factor, checks = _widest(drawn, space, checks, len(space) - 2 - len(factors))
        factors.append(factor)
    return factors, checks


def _widest(
    factors: Iterable[int], space: Sequence[int], checks: list[int], enough: int
) -> tuple[int, list[int]]:
    """The factor whose products with the space add most rank, and the checks that they pass."""
    tried = []
    for factor in factors:
        passed = orthogonal(checks, (factor & other for other in space))
        tried.append((factor, passed))
        if len(passed) <= max(len(checks) - enough, 0):
            break
    return min(tried, key=lambda pair: len(pair[1]))


def _solve(
    functions: list[int], factors: list[int], spaces: Sequence[list[int]], targets: list[int]
) -> list[Product]:
    """Each g with its h, such that the products' sum is an XOR of targets and the basis."""
    pairs = list(zip(factors, spaces, strict=True))
    system = Span([*functions, *(factor & other for factor, space in pairs for other in space)])
    mask = system.express(next(target for target in targets if not system.add(target)))
    mask >>= len(functions)
    products = []
    for factor, space in pairs:
        products.append((factor, combine(space, mask)))
        mask >>= len(space)
    return products
