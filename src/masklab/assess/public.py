"""Sets apart the leaks that public inputs and the public output make by themselves.

A sample may show a public value beside a share, or mixed with one. Its terms are then tested
without noise, on as many runs as the capture has: each run against one with the same public values
and other secrets. So a public value hides no leak.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab.assess import verdicts
from masklab.assess.code import Code
from masklab.assess.results import CONTROL_FLOW, PUBLIC, TvlaResult
from masklab.assess.setting_apart import over_threshold, set_apart
from masklab.ciphers.base import Transcript
from masklab.flow import response
from masklab.flow.graph import FlowGraph
from masklab.flow.replay import Replay
from masklab.flow.secrecy import Secrecy
from masklab.flow.terms import term_adder
from masklab.stats.chi2 import Chi2Test
from masklab.stats.ttest import TTest

Cycles = NDArray[np.intp]
#: The nodes of all runs that the test of the other terms may evaluate, and its weights at a time.
MOST_EVALUATED, CHUNK_BYTES = 10**11, 1 << 25
#: At least this part of the runs must take the path of the graph that they are evaluated on.
ON_THE_PATH = 0.9
MIXED = (
    "Some samples that leak show public values and shares at once, and the two could not be told "
    "apart. Keep the public arguments fixed, as with --vary key."
)


def with_public_apart(result: TvlaResult, replay: Replay) -> TvlaResult:
    over = over_threshold(result)
    if not (replay.options.resolved_target.has_public_values and any(map(len, over))):
        return result
    if result._is_blurred and result.info.origin != "simulated":  # its samples' cycles are unknown
        return replace(result, warnings=[*result.warnings, MIXED])
    tests, code = result.options.tests, Code.of(replay)
    of_tests = [
        replay.cycles_of(test.samples(curve, samples))
        for test, curve, samples in zip(tests, result.curves, over, strict=True)
    ]
    # A board's sample, a filter's and a fitted model's show the cycles around their own too.
    reach = 0 if result.info._has_exact_cycles and not replay.fitted else response.REACH + 1
    cycles = np.unique(np.concatenate([each.ravel() for each in of_tests]))
    terms = _Terms(
        replay, code, np.unique((cycles[:, None] + np.arange(-reach, reach + 1)).clip(0))
    )

    def near(marked: Cycles, asked: Cycles) -> NDArray[np.bool_]:
        return np.searchsorted(marked, asked - reach) < np.searchsorted(
            marked, asked + reach, "right"
        )

    # Where the path differs, a cycle leaks by what runs there, whatever words it handles.
    by_path = any(hazard.component == CONTROL_FLOW for hazard in result._hazards or ())
    is_public_path = not by_path and any(each.kind == PUBLIC for each in result.set_apart)
    chosen, is_undecided = [], False
    for number, (test, samples, at) in enumerate(zip(tests, over, of_tests, strict=True)):
        is_certain = code.is_certain[code.within(at)].all(axis=1)
        has_public, has_secret = (
            near(each, at).any(axis=1) for each in (terms.public, terms.secret)
        )
        is_public = np.where(is_certain & has_public, True, is_public_path) & ~has_secret
        is_mixed = has_public & has_secret
        can_test = not (reach or test.joins_samples or replay.options.plants_shares)
        if (is_testable := is_mixed & is_certain).any() and can_test:
            t = terms.t_by_secrets(result, test.order, at[is_testable, 0])
            if t is not None:
                is_public[is_testable] = t <= result.tests[number].threshold
                is_mixed &= ~is_testable
        is_undecided |= bool(is_mixed.any())
        chosen.append(samples[is_public])
    result = set_apart(result, code, chosen, PUBLIC, "It depends on public values alone.")
    return replace(result, warnings=[*result.warnings, MIXED]) if is_undecided else result


class _Terms:
    """Those of some cycles."""

    def __init__(self, replay: Replay, code: Code, cycles: Cycles) -> None:
        self._replay = replay
        has_output = replay.options.resolved_target.public_bytes("ciphertext")
        self._graph = replay.graph(cycles, with_outputs=bool(has_output))
        self._is_other, self.public, self.secret = self._sorted(self._graph)
        if not code.is_certain[code.within(cycles)].all():
            for graph in replay.varied_graphs(code.compared_runs, cycles):
                secret = self._sorted(graph)[2]
                self.secret = np.union1d(self.secret, secret[~code.is_certain[code.within(secret)]])

    def _sorted(self, graph: FlowGraph) -> tuple[NDArray[np.bool_], Cycles, Cycles]:
        """The terms that are not public; the cycles with a public one, and with a secret one."""
        secrecy, numbers = Secrecy(self._replay, graph), graph.cycles.number.astype(np.intp)
        is_weighed = self._replay.options.weighed_components()[graph.terms.component]
        is_other = secrecy.of_terms(~secrecy.is_known)
        is_secret = secrecy.of_terms(secrecy.has_secret & ~secrecy.is_known)
        is_public = secrecy.of_terms(secrecy.has_public | secrecy.has_secret & secrecy.is_known)
        public, secret = (
            np.unique(numbers[graph.terms.cycle[is_weighed & each]])
            for each in (is_public, is_secret)
        )
        return is_weighed & is_other, public, secret

    def t_by_secrets(self, result: TvlaResult, order: int, cycles: Cycles) -> NDArray[Any] | None:
        """For each cycle: the larger of the two groups' |t|. None if that cannot be found."""
        replay, graph, count = self._replay, self._graph, sum(result.counts)
        if count * (len(graph.nodes.operation) + len(graph.terms.word)) > MOST_EVALUATED:
            return None
        adder = term_adder(graph, replay, self._is_other)
        adder = adder[np.searchsorted(graph.cycles.number, cycles)]
        tests, held = [TTest(order) if order else Chi2Test() for _ in result.counts], 0
        step = int(np.clip(CHUNK_BYTES // len(graph.terms.word), 64, replay.traces._batch_traces))
        for start in range(0, count, step):
            runs, groups = replay.tested_runs(start, min(start + step, count), result._regroup)
            others = self._with_other_secrets(runs, count + start)
            for side, (first, each) in enumerate([(start, runs), (count + start, others)]):
                indices = range(first, first + len(groups))
                holds, weights, _ = graph.evaluate(replay.inputs(first, each), indices, (), True)
                samples = np.ascontiguousarray((adder @ weights.T).T)
                for group, test in enumerate(tests):
                    if (rows := holds & (groups == group)).any():
                        test.update(samples[rows], np.full(rows.sum(), side, np.uint8))
                held += int(holds.sum())
        if held < ON_THE_PATH * 2 * count:
            return None
        return np.maximum(*(verdicts.strength_of(np.atleast_2d(t.result())[-1]) for t in tests))

    def _with_other_secrets(self, runs: Transcript, start: int) -> Transcript:
        options = self._replay.options
        keys, texts = options.cipher.drawn(options.seed or 0, start, len(runs.keys))
        for role, drawn, own in ("key", keys, runs.keys), ("plaintext", texts, runs.plaintext):
            public = options.resolved_target.public_bytes(role)
            drawn[:, public] = own[:, public]
        return options.cipher.transcript(keys, texts, False)
