"""The two-group test: from batches of traces to verdicts."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab import cluster, progress
from masklab.assess import verdicts
from masklab.assess.battery import TvlaOptions
from masklab.assess.checkpoints import checkpoints
from masklab.assess.groups import by_intermediate, with_groups
from masklab.assess.health import Health
from masklab.assess.results import TvlaResult
from masklab.interop.engines import LascarTTest
from masklab.stats.inputs import Floats, checked_groups, checked_traces, require_both_groups
from masklab.stats.threshold import threshold
from masklab.traces.base import Batch, Info, TraceSet

FIRST_CHECKPOINT = 100
Sums = dict[str, Any]


class Part(NamedTuple):
    """What a worker sends back of its traces."""

    halves: tuple[Sums, Sums]
    health: Health


class Assessment:
    """A test in progress. Even and odd traces are summed apart, for the two-halves check."""

    engine = "masklab"

    def __init__(
        self, name: str, info: Info, samples: int, total: int, options: TvlaOptions
    ) -> None:
        options.require_fit(samples, info)
        self.name, self.info, self.samples, self.options = name, info, samples, options
        self.checkpoints = checkpoints(total, FIRST_CHECKPOINT)
        self.count = 0
        self.halves = self._new_sums(), self._new_sums()
        self.health = Health(total, info.code_range)
        #: A row for each checkpoint passed: both groups' counts, and each test's largest |t|.
        self.history = np.empty((0, 2 + len(options.tests)))
        self._regroup = by_intermediate(options.specific, info) if options.specific else None

    def _new_sums(self) -> Sums:
        return self.options.new_sums(self.samples)

    def update(self, batch: Batch) -> None:
        traces = checked_traces(batch.traces, self.samples, self.count)
        labels = self._regroup(batch) if self._regroup else batch.arrays()["group"]
        self._add(traces, checked_groups(labels, len(traces), self.count))
        self.health.update(batch, self.count + len(traces))
        self._reach(self.count + len(traces))

    def _add(self, traces: NDArray[Any], groups: NDArray[np.bool_]) -> None:
        for parity, half in enumerate(self.halves):
            rows = slice((parity - self.count) % 2, None, 2)
            for sums in half.values():
                sums.update(traces[rows], groups[rows])

    def _reach(self, count: int) -> None:
        self.count = count
        if count in self.checkpoints and min(self.counts) >= verdicts.FEWEST_TRACES:
            peaks = [verdicts.peak(curve)[0] for curve in self._curves(self._whole())]
            self.history = np.vstack([self.history, (*self.counts, *peaks)])

    def steps(self, traces: TraceSet) -> Iterator[None]:
        """Takes in the traces that it lacks, here or on the cluster; pauses after each piece."""
        if not cluster.takes(traces):
            for span in traces._spans(self.count, self.checkpoints):
                self.update(traces.read(*span))
                yield
            return
        for stop, part in cluster.spread(
            partial(_sum_part, self.options), traces, self.count, self.checkpoints
        ):
            for own, theirs in zip(self.halves, part.halves, strict=True):
                _merge(own, theirs)
            self.health.merge(part.health)
            self._reach(stop)
            yield

    def feed(self, traces: TraceSet) -> None:
        with progress.bar(f"TVLA {self.name}", len(traces)) as advance:
            for _ in self.steps(traces):
                advance(self.count, self.status())

    @property
    def counts(self) -> tuple[int, int]:
        even, odd = (half["univariate"].counts for half in self.halves)
        return even[0] + odd[0], even[1] + odd[1]

    def threshold(self, counts: tuple[int, int], looks: int = 1) -> float:
        comparisons = sum(test.comparisons(self.samples) for test in self.options.tests)
        return threshold(self.options.alpha / looks, comparisons, counts)

    def has_leaked(self) -> bool:
        """At the last checkpoint, by a threshold that allows for looking at each of them."""
        if not len(self.history) or self.history[-1, :2].sum() != self.count:
            return False
        return bool(self.history[-1, 2:].max() > self.threshold(self.counts, len(self.checkpoints)))

    def status(self) -> str:
        if not len(self.history):
            return ""
        fixed, random, *peaks = self.history[-1]
        return f"|t| {max(peaks):.1f} against {self.threshold((fixed, random)):.1f}"

    def _whole(self) -> Sums:
        whole = self._new_sums()
        for half in self.halves:
            _merge(whole, half)
        return whole

    def _curves(self, sums: Sums) -> list[Floats]:
        results = {name: accumulator.result() for name, accumulator in sums.items()}
        return [test.curve(results[test.sums]) for test in self.options.tests]

    def result(self) -> TvlaResult:
        require_both_groups(counts := self.counts)
        can_halve = all(min(half["univariate"].counts) > 0 for half in self.halves)
        halves = [self._curves(half) for half in self.halves] if can_halve else []
        whole, limit = self._whole(), self.threshold(counts)
        curves = self._curves(whole)
        tests = [
            verdicts.judge(
                test,
                curve,
                [half[index] for half in halves],
                limit,
                counts,
                self._tails(whole, test.kind, test.order),
            )
            for index, (test, curve) in enumerate(zip(self.options.tests, curves, strict=True))
        ]
        history = [(n0 + n1, self.threshold((n0, n1)), *peaks) for n0, n1, *peaks in self.history]
        return TvlaResult(
            name=self.name,
            info=self.info,
            engine=self.engine,
            options=self.options,
            counts=counts,
            tests=tests,
            _leaks=verdicts.findings(self.options, tests, curves, self.info),
            warnings=self.health.warnings() + verdicts.setup_warnings(self.info, self.options),
            caveat=verdicts.caveat(self.info),
            curves=curves,
            history=np.reshape(history, (-1, 2 + len(tests))),
            drift=self.health.drift,
        )

    def _tails(self, whole: Sums, kind: str, order: int) -> float:
        return whole[kind]._tail_weight(order) if kind == "univariate" else 1.0


def _merge(own: Sums, theirs: Sums) -> None:
    for name, sums in own.items():
        sums.merge(theirs[name])


def _sum_part(options: TvlaOptions, traces: TraceSet, start: int, stop: int) -> Part:
    part = Assessment(traces.name, traces.info, traces.samples, len(traces), options)
    part.count, part.checkpoints = start, []
    for span in traces._spans(start, [stop]):
        part.update(traces.read(*span))
    return Part(part.halves, part.health)


class LascarAssessment(Assessment):
    """lascar's sums do not merge, so the whole is summed beside the halves."""

    engine = "lascar"

    @cached_property
    def _all(self) -> Sums:
        return self._new_sums()

    def _new_sums(self) -> Sums:
        return super()._new_sums() | {"univariate": LascarTTest(self.options.order, self.samples)}

    def _add(self, traces: NDArray[Any], groups: NDArray[np.bool_]) -> None:
        super()._add(traces, groups)
        for sums in self._all.values():
            sums.update(traces, groups)

    def _whole(self) -> Sums:
        return self._all

    def _tails(self, whole: Sums, kind: str, order: int) -> float:
        return 1.0


def tvla(traces: TraceSet, options: TvlaOptions, engine: str) -> TvlaResult:
    traces, notes = (traces, []) if options.specific else with_groups(traces)
    if engine == "lascar" and len(options.tests) > options.order:
        notes.append("lascar ran the tests of single samples by order; the others are masklab's.")
    kind = LascarAssessment if engine == "lascar" else Assessment
    assessment = kind(traces.name, traces.info, traces.samples, len(traces), options)
    assessment.feed(traces)
    result = assessment.result()
    return replace(result, warnings=notes + traces.warnings() + result.warnings)
