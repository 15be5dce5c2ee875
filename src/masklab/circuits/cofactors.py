"""Splitting on one input bit after another, which suits sparse tables and comparisons."""

from masklab.circuits.assemble import Problem, Product
from masklab.circuits.linear import Span


def by_cofactors(problem: Problem) -> list[Product]:
    """Write f as f0 ^ x & (f0 ^ f1), where f0 and f1 are f with the bit x set to 0 and to 1."""
    known = Span(problem.affine)
    products: list[Product] = []

    def compute(function: int, bit: int) -> None:
        if function in known:
            return
        x, distance = problem.affine[1 + bit], 1 << bit
        low, high = function & ~x, function & x
        at_zero = low | low << distance
        difference = at_zero ^ (high | high >> distance)
        compute(at_zero, bit + 1)
        compute(difference, bit + 1)
        if known.add(x & difference):
            products.append((x, difference))

    for output in problem.outputs:
        compute(output, 0)
    return products
