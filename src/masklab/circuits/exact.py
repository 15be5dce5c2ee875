"""The fewest ANDs for a small S-box, by asking a SAT solver about ever larger circuits."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations, count

from masklab.circuits.assemble import Problem, Product
from masklab.circuits.linear import combine, set_bits

MAX_INPUTS = 4
# Counted in conflicts rather than seconds, so that a busy machine finds the same circuit.
_CONFLICTS_EACH = 60_000
_CONFLICTS_IN_ALL = 240_000


def improve(problem: Problem, groups: int, ands: int) -> tuple[list[Product] | None, bool]:
    """Look for fewer groups, or as many with fewer ANDs.

    Returns the best products found, if any, and whether all that is better still was ruled out.
    """
    from pysat.solvers import Cadical153  # slow to import

    targets = problem.nonlinear_outputs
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
    """Sizes of successive groups, cheapest first."""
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

    A step computes a & b ^ c from the inputs and earlier steps. Some steps equal an XOR of targets,
    and those together span all targets; the rest are spare. Any circuit can be put so, and the
    solver then works on known functions. Constants only add linear terms, so all is 0 at input 0.
    """

    def __init__(self, problem: Problem, targets: Sequence[int], layout: Sequence[int]) -> None:
        self._inputs = problem.affine[1:]
        self._variables = count(1)
        self.clauses: list[list[int]] = []
        self._steps: list[tuple[list[int], list[int], list[int]]] = []
        # For each input but 0, the value of each step so far.
        self._values: dict[int, list[int]] = {x: [] for x in range(1, 1 << problem.inputs)}
        spares, mixes = self._fresh(sum(layout)), []
        for size in layout:
            usable = problem.inputs + len(self._steps)
            for _ in range(size):
                mixes.append(self._add_step(usable, targets, spares[len(self._steps)]))
        too_many = combinations(spares, len(spares) - len(targets) + 1)
        self.clauses += [[-spare for spare in chosen] for chosen in too_many]
        self.clauses.append([-spares[-1]])
        self._require_full_rank(mixes)

    def products(self, model: set[int]) -> list[Product]:
        functions, products = list(self._inputs), []
        for step in self._steps:
            a, b, c = (
                combine(functions, sum((chosen in model) << k for k, chosen in enumerate(operand)))
                for operand in step
            )
            products.append((a, b))
            functions.append(a & b ^ c)
        return products

    def _add_step(self, usable: int, targets: Sequence[int], spare: int) -> list[int]:
        """Add a step, and return the variables that say which XOR of targets it equals."""
        a, b = self._fresh(usable), self._fresh(usable)
        c, mix = self._fresh(len(self._inputs) + len(self._steps)), self._fresh(len(targets))
        self._steps.append((a, b, c))
        self.clauses += [[-spare, -chosen] for chosen in c + mix]
        for x, values in self._values.items():
            value = self._xor(self._and(self._sum(a, x), self._sum(b, x)), self._sum(c, x))
            values.append(value)
            terms = [chosen for chosen, f in zip(mix, targets, strict=True) if (f >> x ^ f) & 1]
            self.clauses.append([spare, -reduce(self._xor, terms, value)])
        # Any two of a, b and a ^ b are as good as a and b. Admit the one pair in echelon form.
        self.clauses.append(b)
        for k in range(usable):
            self.clauses += [[-b[k], *a[k + 1 :]], [-b[k], -a[k], *b[k + 1 :]]]
        return mix

    def _require_full_rank(self, rows: Sequence[Sequence[int]]) -> None:
        """No XOR of columns may vanish."""
        sums: list[Sequence[int]] = []
        for column in zip(*rows, strict=True):
            sums += [column, *(list(map(self._xor, column, earlier)) for earlier in sums)]
        self.clauses += map(list, sums)

    def _sum(self, chosen: Sequence[int], x: int) -> int:
        """The value at input x of the XOR of the chosen input bits and steps."""
        steps = zip(chosen[len(self._inputs) :], self._values[x], strict=False)
        terms = [chosen[bit] for bit in set_bits(x)] + [self._and(*pair) for pair in steps]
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
