"""Choose a search for an S-box, keep its best circuit, and check that on every input."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from random import Random
from typing import Literal

from masklab.circuits import exact, heuristic
from masklab.circuits.assemble import Problem, Product, assemble, cost, polished
from masklab.circuits.circuit import Circuit
from masklab.circuits.cofactors import by_cofactors
from masklab.circuits.tables import functions_of, input_bits

Method = Literal["best", "generic", "basis-update", "rank-drop"]

# By input bits: whole attempts, and the trials for each output and number of products.
# Work is counted rather than timed, so that a table gives the same circuit on any machine.
_EFFORT = {
    3: (8, 1 << 8),
    4: (16, 1 << 9),
    5: (12, 1 << 14),
    6: (5, 1 << 18),
    7: (2, 1 << 16),
    8: (2, 1 << 16),
    9: (1, 1 << 15),
    10: (1, 1 << 12),
}
_QUICK_TRIALS = 1 << 8
_POLISHED_ANDS = 12
_POLISHED_ATTEMPTS = 4


def decompose(table: Sequence[int], parallel: int = 1, method: Method = "best") -> Circuit:
    """A circuit for a table from `parse_table`, with few groups of up to `parallel` ANDs."""
    return _decompose(tuple(table), parallel, method)


@lru_cache(maxsize=32)
def _decompose(table: tuple[int, ...], parallel: int, method: Method) -> Circuit:
    outputs = functions_of(table, max(1, max(table).bit_length()))
    problem = Problem(input_bits(table), tuple(outputs), parallel)
    circuit = _search(problem, method)
    if circuit.table() != table:
        raise AssertionError("The circuit differs from its table. This is a defect of masklab.")
    return circuit


def _search(problem: Problem, method: Method) -> Circuit:
    found = _candidates(problem, method)
    # Assembling takes long for many products, so skip those that are far behind.
    limit = 2 * min(map(len, found))
    assembled = [(assemble(problem, each), each) for each in found if len(each) <= limit]
    ranked = sorted(assembled, key=lambda pair: cost(pair[0]))
    best, _ = ranked[0]
    finalists = [products for _, products in ranked[:_POLISHED_ATTEMPTS]]

    least = len(problem.nonlinear_outputs)
    is_minimal = cost(best)[:2] == (-(-least // problem.parallel), least)
    if method == "best" and problem.inputs <= exact.MAX_INPUTS and not is_minimal:
        better, is_minimal = exact.improve(problem, len(best.groups), best.ands)
        finalists = [better] if better else finalists
    if best.ands <= _POLISHED_ANDS:
        best = min((polished(problem, products) for products in finalists), key=cost)
    return replace(best, minimal=is_minimal)


def _candidates(problem: Problem, method: Method) -> list[list[Product]]:
    rng = Random(0)
    if method == "generic":
        return [heuristic.generic(problem, rng)]
    attempts, trials = _EFFORT[problem.inputs]
    trials = 1 if method == "basis-update" else trials
    found = [heuristic.updating(problem, rng, k % 3, trials) for k in range(attempts)]
    if method == "best":
        found.append(by_cofactors(problem))
        if problem.parallel > 1:
            # A box that is a short chain of ANDs shows that only to a search in single steps.
            found.append(heuristic.updating(replace(problem, parallel=1), rng, 0, _QUICK_TRIALS))
    return found
