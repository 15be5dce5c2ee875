"""The fewest ANDs for a small S-box, by asking a SAT solver about ever larger circuits."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import count

from pysat.solvers import Cadical153

from masklab.circuits.assemble import Problem, Product
from masklab.circuits.linear import combine, independent, set_bits

MAX_INPUTS = 4
# Counted in conflicts rather than seconds, so that a busy machine finds the same circuit.
_CONFLICTS_EACH = 60_000
_CONFLICTS_IN_ALL = 240_000


def improve(problem: Problem, groups: int, ands: int) -> tuple[list[Product] | None, bool]:
    """Look for fewer groups, or as many with fewer ANDs.

    Returns the best products found, if any, and whether all that is better still was ruled out.
    """
    targets = independent(problem.outputs, problem.affine)
    is_proven, conflicts = True, _CONFLICTS_IN_ALL
    for layout in _layouts(problem, len(targets)):
        if (len(layout), sum(layout)) >= (groups, ands):
            break
        if conflicts <= 0:
            return None, False
        formula = _Formula(problem, targets, layout)
        with Cadical153(bootstrap_with=formula.clauses) as solver:
            solver.conf_budget(min(conflicts, _CONFLICTS_EACH))
            answer = solver.solve_limited()
            if answer:
                return formula.products(set(solver.get_model())), is_proven
            is_proven &= answer is not None
            # Even a quick answer is charged for, as the layouts can be very many.
            conflicts -= max(solver.accum_stats()["conflicts"], 500)
    return None, is_proven


def _layouts(problem: Problem, least: int) -> Iterator[tuple[int, ...]]:
    """Sizes of successive groups, cheapest first. Each independent output takes an AND."""
    most = (1 << problem.inputs) - problem.inputs - 1

    def splits(ands: int, groups: int) -> Iterator[tuple[int, ...]]:
        if ands == groups == 0:
            yield ()
        elif groups <= ands <= groups * problem.parallel:
            for size in range(problem.parallel, 0, -1):
                yield from ((size, *rest) for rest in splits(ands - size, groups - 1))

    for groups in range(most + 1):
        for ands in range(least, most + 1):
            yield from splits(ands, groups)


class _Formula:
    """Holds if ANDs in groups of these sizes give the targets, with any XORs between them.

    Constants only add linear terms to a product. So every wire is taken to be 0 at input 0.
    """

    def __init__(self, problem: Problem, targets: Sequence[int], layout: Sequence[int]) -> None:
        self._inputs = problem.affine[1:]
        self._variables = count(1)
        self.clauses: list[list[int]] = []
        self._operands: list[tuple[list[int], list[int]]] = []
        # For each input but 0, the value of each product so far.
        self._values: dict[int, list[int]] = {x: [] for x in range(1, 1 << problem.inputs)}
        for size in layout:
            usable = problem.inputs + len(self._operands)
            for _ in range(size):
                self._add_product(self._fresh(usable), self._fresh(usable))
        for target in targets:
            chosen = self._fresh(problem.inputs + len(self._operands))
            for x in self._values:
                value = self._sum(chosen, x)
                self.clauses.append([value if (target >> x ^ target) & 1 else -value])
        if sum(layout) == len(targets):
            self._confine([*self._inputs, *targets])

    def products(self, model: set[int]) -> list[Product]:
        functions, products = list(self._inputs), []
        for operands in self._operands:
            left, right = (
                combine(functions, sum((chosen in model) << k for k, chosen in enumerate(operand)))
                for operand in operands
            )
            products.append((left, right))
            functions.append(left & right)
        return products

    def _add_product(self, left: list[int], right: list[int]) -> None:
        self._operands.append((left, right))
        for x, values in self._values.items():
            values.append(self._and(self._sum(left, x), self._sum(right, x)))
        # Any two of a, b and a ^ b are as good as a and b. Admit the one pair in echelon form.
        self.clauses.append(right)
        for k in range(len(left)):
            self.clauses += [[-right[k], *left[k + 1 :]], [-right[k], -left[k], *right[k + 1 :]]]

    def _confine(self, functions: Sequence[int]) -> None:
        """With no AND to spare, each product is an XOR of inputs and targets: saying so helps."""
        for index in range(len(self._operands)):
            chosen = self._fresh(len(functions))
            for x, values in self._values.items():
                terms = [c for c, f in zip(chosen, functions, strict=True) if (f >> x ^ f) & 1]
                self.clauses.append([-reduce(self._xor, terms, values[index])])

    def _sum(self, chosen: Sequence[int], x: int) -> int:
        """The value at input x of the XOR of the chosen input bits and products."""
        products = zip(chosen[len(self._inputs) :], self._values[x], strict=False)
        terms = [chosen[bit] for bit in set_bits(x)] + [self._and(*pair) for pair in products]
        return reduce(self._xor, terms)

    def _fresh(self, size: int) -> list[int]:
        return [next(self._variables) for _ in range(size)]

    def _and(self, a: int, b: int) -> int:
        c = next(self._variables)
        self.clauses += [[a, -c], [b, -c], [-a, -b, c]]
        return c

    def _xor(self, a: int, b: int) -> int:
        c = next(self._variables)
        self.clauses += [[a, b, -c], [a, -b, c], [-a, b, c], [-a, -b, -c]]
        return c
