"""The two-group test: from batches of traces to verdicts."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab import cluster, progress
from masklab.assess import blindness, verdicts
from masklab.assess.checkpoints import checkpoints
from masklab.assess.checks import Checks
from masklab.assess.groups import by_intermediate, with_groups
from masklab.assess.health import Health
from masklab.assess.results import LEAK, Capture, TvlaResult
from masklab.assess.screening.fixed_group import FixedGroup
from masklab.assess.screening.screen import Screening
from masklab.assess.several_files import FILES_PART, SeveralFiles
from masklab.assess.sums import Sums
from masklab.assess.test_suite import TvlaOptions
from masklab.assess.verdicts import Evidence
from masklab.errors import InputError
from masklab.interop.engines import LascarTTest
from masklab.stats.inputs import Floats, checked_groups, checked_traces, require_both_groups
from masklab.stats.threshold import threshold
from masklab.traces.base import Batch, FileRows, Info, Regroup, TraceSet

FIRST_CHECKPOINT = 100
#: A t that was once this unlikely, and is no longer, was no chance.
FADED_ALPHA = 1e-7


class Part(NamedTuple):
    """What a worker sends back of its traces."""

    sums: Sums
    health: Health
    fixed_group: FixedGroup
    branch: int | None


class Assessment:
    """A test in progress."""

    engine = "masklab"

    def __init__(
        self,
        name: str,
        info: Info,
        samples: int,
        total: int,
        options: TvlaOptions,
        has_bench: bool = True,
        regroup: Regroup | None = None,
    ) -> None:
        """`has_bench` is false for traces that come straight from the emulator. `regroup` serves a
        specific test whose model the capture does not name."""
        options.require_fit(samples, info)
        self.name, self.info, self.samples, self.options = name, info, samples, options
        self.checkpoints = checkpoints(total, FIRST_CHECKPOINT)
        self.count = 0
        #: The sums of the file that is being read. Those of earlier files are in `_several`.
        self.sums = Sums(options, samples)
        self._several: SeveralFiles | None = None
        self.health = Health(total, info.code_range)
        self.checks = Checks(info, samples, total, has_bench)
        #: A row for each checkpoint passed: both groups' counts, and each test's largest |t|.
        self.history = np.empty((0, 2 + len(options.tests)))
        self._regroup = regroup
        if options.specific and not regroup:
            self._regroup = by_intermediate(options.specific, info)
        self._has_fixed_group = not (options.specific or info._capture.is_control)

    def update(self, batch: Batch) -> None:
        number = self.checks.number_of(self.count)
        traces = checked_traces(batch.traces, self.samples, number)
        labels = self._regroup(batch) if self._regroup else batch.arrays()["group"]
        groups = checked_groups(labels, len(traces), number)
        self._add(traces, groups)
        self.checks.update(batch, traces, groups, self.count, self.sums)
        if self._has_fixed_group:
            self.checks.fixed_group.update(batch, groups, self.count)
        self.health.update(batch, self.count + len(traces))
        self._reach(self.count + len(traces))

    def note_branch(self, address: int | None) -> None:
        if self.info.branch is None and address is not None:
            self.info = replace(self.info, branch=address)

    def _add(self, traces: NDArray[Any], groups: NDArray[np.bool_]) -> None:
        self.sums.update(traces, groups, self.count)

    def _reach(self, count: int) -> None:
        self.count = count
        if count in self.checkpoints and min(self.counts) >= verdicts.FEWEST_TRACES:
            earlier = [self._several.pooled] if self._several else []
            curves = self._pooled_curves(self.sums.curves(self.sums.whole(*earlier)))
            peaks = [verdicts.peak(curve)[0] for curve in curves]
            self.history = np.vstack([self.history, (*self.counts, *peaks)])

    def _pooled_curves(self, ours: list[Floats]) -> list[Floats]:
        return ours

    def steps(self, traces: TraceSet) -> Iterator[None]:
        """Takes in the traces that it lacks, here or on the cluster; pauses after each piece."""
        self.checks.traces, files = traces, traces._files()
        if not files[1:]:
            yield from self._steps_to(len(traces), traces)
            return
        self._several = several = SeveralFiles(self.options, self.samples, len(files))
        for file in files:
            self.checks.start_file(file.start, file.stop)
            try:
                yield from self._steps_to(file.stop, traces)
            except InputError as error:
                raise InputError(f"{file.source.name}: {error}") from None
            several.add(file.source.name, self.sums, self._experiment(file))
            self.checks.end_file(file.source.name, self.sums)
            self.sums = Sums(self.options, self.samples)

    def _experiment(self, file: FileRows) -> object:
        info = file.source.info
        return self.checks.fixed_group.usual_input, info._capture.fixed2, info.elf

    def _steps_to(self, stop: int, traces: TraceSet) -> Iterator[None]:
        stops = [*(count for count in self.checkpoints if count < stop), stop]
        if not cluster.takes(traces):
            for span in traces._spans(self.count, stops):
                self.update(traces.read(*span))
                self.note_branch(traces._seen_branch())
                yield
            return
        for end, part in cluster.spread(
            partial(_sum_part, self.options, self._regroup), traces, self.count, stops
        ):
            self.sums.merge(part.sums)
            self.health.merge(part.health)
            self.checks.fixed_group.merge(part.fixed_group)
            self.note_branch(part.branch)
            self._reach(end)
            yield

    def feed(self, traces: TraceSet) -> None:
        with progress.bar(f"TVLA {self.name}", len(traces)) as advance:
            for _ in self.steps(traces):
                advance(self.count, self.status())

    @property
    def counts(self) -> tuple[int, int]:
        own, earlier = self.sums.counts, self._several.pooled.counts if self._several else (0, 0)
        return own[0] + earlier[0], own[1] + earlier[1]

    @cached_property
    def _comparisons(self) -> int:
        return sum(test.comparisons(self.samples) for test in self.options.tests)

    def threshold(self, counts: tuple[int, int], looks: int = 1) -> float:
        alpha = self.options.alpha * (1 - FILES_PART if self._several else 1)
        return threshold(alpha / looks, self._comparisons, counts)

    def has_leaked(self) -> bool:
        """At the last checkpoint, by a threshold that allows for looking at each of them."""
        if not len(self.history) or self.history[-1, :2].sum() != self.count:
            return False
        limit = self.threshold(self.counts, len(self.checkpoints))
        if self.history[-1, 2:].max() <= limit:
            return False
        screening, found = self._screening(), self.sums.evidence(with_halves=False)
        return any(verdicts.judge(each, limit, screening)[0].verdict == LEAK for each in found)

    def status(self) -> str:
        if not len(self.history):
            return ""
        fixed, random, *peaks = self.history[-1]
        return f"|t| {max(peaks):.1f} against {self.threshold((fixed, random)):.1f}"

    def _screening(self) -> Screening:
        screening = self.checks.result(self.sums)
        # Heavy clipping sets off other checks too, and is their cause.
        screening.doubts[:0] = self.health.doubts()
        screening.doubts += self._several.doubts() if self._several else []
        return screening

    def _evidence(self) -> list[Evidence]:
        found = (self._several.pooled if self._several else self.sums).evidence()
        curves = self._pooled_curves([evidence.curve for evidence in found])
        found = [replace(each, curve=curve) for each, curve in zip(found, curves, strict=True)]
        if self._several:
            return self._several.combined(found)
        for index, evidence in enumerate(found):
            evidence.hints += self._faded(index, verdicts.traces_needed(evidence.test.order or 2))
        return found

    def _faded(self, test: int, fewest: int) -> list[str]:
        """A true leak grows with the traces. If it shrank, the later ones are unlike."""
        for fixed, random, peak in self.history[::-1, [0, 1, 2 + test]]:
            limit = threshold(FADED_ALPHA, self._comparisons, (fixed, random))
            if min(fixed, random) >= fewest and peak > limit:
                count = int(fixed + random)
                return [
                    f"The first {count:,} traces leak, with |t| {peak:.1f}, and the later ones "
                    f"hide that. Find what changed, or test the first with --exclude {count}:"
                ]
        return []

    def result(self) -> TvlaResult:
        require_both_groups(counts := self.counts)
        found, screening, limit = self._evidence(), self._screening(), self.threshold(counts)
        tests, leaking = zip(
            *(verdicts.judge(each, limit, screening) for each in found), strict=True
        )
        curves = [evidence.curve for evidence in found]
        history = [(n0 + n1, self.threshold((n0, n1)), *peaks) for n0, n1, *peaks in self.history]
        if self._several and history:
            history[-1] = (sum(counts), limit, *(test.max_t for test in tests))
        notes = [doubt.reason for doubt in screening.doubts + screening.turns]
        notes += self.health.warnings() + (self._several.warnings() if self._several else [])
        result = TvlaResult(
            name=self.name,
            info=self.info,
            engine=self.engine,
            options=self.options,
            counts=counts,
            tests=list(tests),
            _leaks=verdicts.findings(self.options.tests, curves, list(leaking), self.info),
            warnings=list(dict.fromkeys(notes)),
            caveat=verdicts.caveat(self.info),
            curves=curves,
            history=np.reshape(history, (-1, 2 + len(tests))),
            drift=self.health.drift,
            _leaking=list(leaking),
            _reservations=[
                verdicts.reservation(each, test, screening)
                for each, test in zip(found, tests, strict=True)
            ],
            _captures=[Capture(self.info, self.count)],
            _regroup=self._regroup,
        )
        return blindness.by_settings(result)


def _sum_part(
    options: TvlaOptions, regroup: Regroup | None, traces: TraceSet, start: int, stop: int
) -> Part:
    part = Assessment(
        traces.name, traces.info, traces.samples, len(traces), options, False, regroup
    )
    part.count, part.checkpoints = start, []
    for span in traces._spans(start, [stop]):
        part.update(traces.read(*span))
    return Part(part.sums, part.health, part.checks.fixed_group, traces._seen_branch())


class LascarAssessment(Assessment):
    """lascar gives the t of single samples. Its sums do not merge, so ours serve the checks."""

    engine = "lascar"

    @cached_property
    def _lascar(self) -> LascarTTest:
        return LascarTTest(self.options.order, self.samples)

    def _add(self, traces: NDArray[Any], groups: NDArray[np.bool_]) -> None:
        super()._add(traces, groups)
        self._lascar.update(traces, groups)

    def _pooled_curves(self, ours: list[Floats]) -> list[Floats]:
        return [*self._lascar.result(), *ours[self.options.order :]]


def _clipping_before_filters(traces: TraceSet) -> Health:
    """A filter smooths clipped samples over, and they still hide what they hid."""
    stored = traces._as_stored()
    health = Health(len(stored), stored.info.code_range)
    if stored is not traces and traces.info._capture.filtered:
        health.update(stored._spread(min(256, stored._batch_traces)), 0)
    return health


def tvla(
    traces: TraceSet,
    options: TvlaOptions,
    engine: str,
    marked_by: str | None = None,
    regroup: Regroup | None = None,
) -> TvlaResult:
    traces, notes = (traces, []) if options.specific else with_groups(traces, marked_by)
    if engine == "lascar" and len(options.tests) > options.order:
        notes.append("lascar ran the tests of single samples by order; the others are masklab's.")
    kind = LascarAssessment if engine == "lascar" else Assessment
    assessment = kind(
        traces.name, traces.info, traces.samples, len(traces), options, not traces._travels, regroup
    )
    assessment.feed(traces)
    result, clipping = assessment.result(), _clipping_before_filters(traces)
    for reason in traces._doubts() + [doubt.reason for doubt in clipping.doubts()]:
        result = result._doubted_unless_leak(reason)
    notes += traces.warnings() + clipping.warnings() + result.warnings
    return replace(
        result,
        warnings=list(dict.fromkeys(notes)),
        _captures=[Capture(file.source.info, len(file.source)) for file in traces._files()],
    )
