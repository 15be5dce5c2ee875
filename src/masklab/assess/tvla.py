"""The fixed-against-random test: from batches of traces to verdicts."""

from collections import Counter
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from masklab import progress
from masklab.assess import verdicts
from masklab.assess.checkpoints import checkpoints
from masklab.assess.health import Health
from masklab.assess.results import TvlaResult
from masklab.errors import InputError
from masklab.interop.engines import LascarTTest
from masklab.stats.bivariate import BivariateTTest, require_pairs_fit
from masklab.stats.inputs import Floats, checked_groups, checked_traces, require_both_groups
from masklab.stats.threshold import threshold
from masklab.stats.ttest import MAX_ORDER, TTest, require_moments_fit
from masklab.traces.base import Batch, Info, TraceSet
from masklab.traces.views import Mapped
from masklab.validation import NUMBER, Options

FIRST_CHECKPOINT = 100


class NoGroupsError(InputError):
    pass


class TvlaOptions(Options):
    order: Annotated[int, NUMBER] = Field(
        1, ge=1, le=MAX_ORDER, description="Test each order from 1 to this one, 8 at most."
    )
    bivariate: bool = Field(False, description="Also test the product of every pair of samples.")
    alpha: Annotated[float, NUMBER] = Field(
        1e-5, gt=0, lt=1, description="The chance of a false alarm, over all samples and orders."
    )

    def require_fit(self, samples: int, info: Info) -> None:
        require_moments_fit(self.order, samples)
        if self.bivariate and len(info.windows) > 1:
            raise InputError(
                f"The traces were captured in {len(info.windows)} windows, each another execution "
                "with other masks, so a bivariate test would miss every pair that spans two. "
                "Capture a region that fits one window."
            )
        if self.bivariate:
            require_pairs_fit(samples)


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
        self.halves = self._new_tests(), self._new_tests()
        self.health = Health(total, info.code_range)
        #: A row for each checkpoint passed: both groups' counts, and each test's largest |t|.
        self.history = np.empty((0, 2 + options.order + options.bivariate))

    def _new_tests(self) -> list[Any]:
        return [TTest(self.options.order), *([BivariateTTest()] * self.options.bivariate)]

    def update(self, batch: Batch) -> None:
        assert batch.group is not None
        traces = checked_traces(batch.traces, self.samples, self.count)
        groups = checked_groups(batch.group, len(traces), self.count)
        self._add(traces, groups)
        self.count += len(traces)
        self.health.update(batch, self.count)
        if self.count in self.checkpoints and min(self.counts) >= verdicts.FEWEST_TRACES:
            peaks = [verdicts.peak(curve)[0] for curve in self._whole()]
            self.history = np.vstack([self.history, (*self.counts, *peaks)])

    def _add(self, traces: NDArray[Any], groups: NDArray[np.bool_]) -> None:
        for parity, tests in enumerate(self.halves):
            rows = slice((parity - self.count) % 2, None, 2)
            for test in tests:
                test.update(traces[rows], groups[rows])

    @property
    def counts(self) -> tuple[int, int]:
        even, odd = (tests[0].counts for tests in self.halves)
        return even[0] + odd[0], even[1] + odd[1]

    def threshold(self, counts: tuple[int, int], looks: int = 1) -> float:
        pairs = self.samples * (self.samples - 1) // 2 * self.options.bivariate
        tests = self.samples * self.options.order + pairs
        return threshold(self.options.alpha / looks, tests, counts)

    def has_leaked(self) -> bool:
        """At the last checkpoint, by a threshold that allows for looking at each of them."""
        if not len(self.history) or self.history[-1, :2].sum() != self.count:
            return False
        return bool(self.history[-1, 2:].max() > self.threshold(self.counts, len(self.checkpoints)))

    def status(self) -> str:
        if not len(self.history):
            return ""
        fixed, random, *peaks = self.history[-1]
        limit = self.threshold((fixed, random))
        return f"|t| {max(peaks):.1f} against {limit:.1f}"

    def feed(self, traces: TraceSet) -> None:
        with progress.bar(f"TVLA {self.name}", len(traces)) as advance:
            for span in traces._spans(self.count, self.checkpoints):
                self.update(traces.read(*span))
                advance(self.count, self.status())

    def _whole(self) -> list[Floats]:
        merged = self._new_tests()
        for tests in self.halves:
            for whole, half in zip(merged, tests, strict=True):
                whole.merge(half)
        return _curves(merged)

    def result(self) -> TvlaResult:
        require_both_groups(self.counts)
        can_halve = all(min(tests[0].counts) > 0 for tests in self.halves)
        halves = [_curves(tests) for tests in self.halves] if can_halve else []
        return self.judge(self._whole(), halves, self.counts)

    def judge(
        self, curves: list[Floats], halves: list[list[Floats]], counts: tuple[int, int]
    ) -> TvlaResult:
        limit, order = self.threshold(counts), self.options.order
        tests = [
            verdicts.judge(
                min(index + 1, order), curve, [half[index] for half in halves], limit, counts
            )
            for index, curve in enumerate(curves)
        ]
        history = [(n0 + n1, self.threshold((n0, n1)), *peaks) for n0, n1, *peaks in self.history]
        return TvlaResult(
            name=self.name,
            info=self.info,
            engine=self.engine,
            counts=counts,
            alpha=self.options.alpha,
            tests=tests,
            findings=verdicts.findings(tests, curves, self.info),
            warnings=self.health.warnings() + verdicts.setup_warnings(self.info),
            caveat=verdicts.caveat(self.info),
            t=np.stack(curves[:order]),
            bivariate_t=curves[order] if self.options.bivariate else None,
            history=np.reshape(history, (-1, 2 + len(tests))),
            drift=self.health.drift,
        )


class LascarAssessment(Assessment):
    """lascar's sums do not merge, so the whole is summed beside the halves."""

    engine = "lascar"

    @cached_property
    def _all(self) -> list[Any]:
        return self._new_tests()

    def _new_tests(self) -> list[Any]:
        return [LascarTTest(self.options.order, self.samples), *super()._new_tests()[1:]]

    def _add(self, traces: NDArray[Any], groups: NDArray[np.bool_]) -> None:
        super()._add(traces, groups)
        for test in self._all:
            test.update(traces, groups)

    def _whole(self) -> list[Floats]:
        return _curves(self._all)


def _curves(tests: list[Any]) -> list[Floats]:
    """One for each order, then the matrix of pairs with all but its upper triangle NaN."""
    curves = list(tests[0].result())
    for test in tests[1:]:
        pairs = test.result()
        pairs[np.tri(len(pairs), dtype=bool)] = np.nan
        curves.append(pairs)
    return curves


def with_groups(traces: TraceSet) -> tuple[TraceSet, list[str]]:
    """Other tools store no group labels. A plaintext that keeps recurring marks the fixed group."""
    if "group" in traces.arrays:
        return traces, []
    if "plaintext" in traces.arrays and traces.info.settings.get("plan") != "random":
        plaintexts: Counter[bytes] = Counter()
        for span in traces._spans(0, [min(len(traces), 1000)]):
            plaintexts.update(row.tobytes() for row in _plaintext(traces.read(*span)))
        fixed, repeats = plaintexts.most_common(1)[0]
        if repeats > max(plaintexts.total() // 5, 2):

            def label(batch: Batch) -> Batch:
                differs = (_plaintext(batch) != np.frombuffer(fixed, np.uint8)).any(axis=1)
                return replace(batch, group=differs.astype(np.uint8))

            note = (
                f"The file has no group labels: plaintext {fixed.hex()} was taken as the fixed one."
            )
            return Mapped(traces, label), [note]
    raise NoGroupsError(
        f"{traces.name} has no fixed and random groups. Capture with --plan fixed-vs-random, "
        "or say where the labels lie with --group-at."
    )


def _plaintext(batch: Batch) -> NDArray[np.uint8]:
    assert batch.plaintext is not None
    return batch.plaintext


def tvla(traces: TraceSet, options: TvlaOptions, engine: str) -> TvlaResult:
    traces, notes = with_groups(traces)
    if engine == "lascar" and options.bivariate:
        notes.append("lascar has no bivariate test, so that one is masklab's.")
    kind = LascarAssessment if engine == "lascar" else Assessment
    assessment = kind(traces.name, traces.info, traces.samples, len(traces), options)
    assessment.feed(traces)
    result = assessment.result()
    return replace(result, warnings=notes + traces.warnings() + result.warnings)
