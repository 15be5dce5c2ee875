"""One capture to a file, which survives a crash and can be resumed."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import Field

from masklab import progress
from masklab.assess.coverage import with_coverage
from masklab.assess.replayed import replayed
from masklab.assess.results import TvlaResult
from masklab.assess.test_suite import TvlaOptions
from masklab.campaign import resuming
from masklab.campaign.sinks import Sink, StatisticsSink, TraceSink
from masklab.errors import InputError
from masklab.files import exclusive, refuse_existing
from masklab.options import CaptureOptions
from masklab.result import Result
from masklab.traces.formats import hdf5
from masklab.traces.live import LiveCapture


class CaptureRequest(TvlaOptions, CaptureOptions):
    resume: bool = Field(False, description="Go on with the file, or start it if it is not there.")
    dry_run: bool = Field(False, description="Only tell the windows, hours and bytes.")
    watch: bool = Field(False, description="Run TVLA meanwhile, and show the running t.")
    stop_at_leak: bool = Field(False, description="Run TVLA meanwhile, and stop at a leak.")
    keep_traces: bool = Field(True, description="Store the traces, or else only TVLA's sums.")

    def _idle_options(self) -> Iterator[tuple[Iterable[str], str]]:
        yield from super()._idle_options()
        if not self.dry_run:
            yield ["scope"], "except in a dry run"

    @property
    def assessed(self) -> TvlaOptions | None:
        """The test to run meanwhile."""
        options = TvlaOptions.within(self)
        is_asked = self.watch or self.stop_at_leak or bool(options.model_fields_set)
        return options if is_asked or not self.keep_traces else None


@dataclass(frozen=True)
class CaptureResult(Result):
    path: Path | None
    origin: str
    seed: int | None
    #: In the file; or, after a dry run, planned.
    traces: int
    samples: int
    #: The executions that make up one trace.
    windows: int
    #: For all planned traces. The hours are an estimate.
    bytes: int
    hours: float
    retries: dict[str, int]
    #: The test that ran meanwhile, if one did.
    tvla: TvlaResult | None

    def as_dict(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return values | {
            "path": self.path and str(self.path),
            "tvla": self.tvla and self.tvla.as_dict(),
        }


def capture(path: Path | None, request: CaptureRequest, judge: bool = True) -> CaptureResult:
    """Without `judge`, the test that ran meanwhile is left without its hazards and coverage."""
    if request.assessed and request.plan == "random" and not request.specific:
        raise InputError(
            "The random plan has no groups to test meanwhile. Keep the traces for CPA, "
            "or use --plan fixed-vs-random."
        )
    options = CaptureOptions.within(request)
    if request.dry_run:
        with LiveCapture(options) as live:
            return _result(None, live, _sink(live, Path(), request), len(live))
    if path is None:
        raise InputError("Name the file to write, as in -o traces.h5.")
    if path.suffix.lower() not in hdf5.SUFFIXES[:2]:
        raise InputError(
            f"A capture is an HDF5 file: name it {path.stem}.h5, and `convert` it later."
        )
    with exclusive(path):
        earlier = resuming.read(path) if request.resume and path.exists() else None
        if earlier is None:
            refuse_existing(path, "Go on with it by --resume, or choose another name.")
        with LiveCapture(earlier.with_its_draws(options) if earlier else options) as live:
            if earlier:
                earlier.require_same(live, request.keep_traces, request.assessed)
                earlier.require_right_outputs(live.options)
                live.follow(earlier.info, earlier.samples)
            else:
                live.connect()
            with closing(_sink(live, path, request)) as sink:
                sink.open(earlier)
                _fill(live, sink, request.stop_at_leak)
            result = _result(path, live, sink, sink.saved)
    if judge and result.tvla:
        return replace(result, tvla=with_coverage(replayed(result.tvla)))
    return result


def _sink(live: LiveCapture, path: Path, request: CaptureRequest) -> Sink:
    return (TraceSink if request.keep_traces else StatisticsSink)(live, path, request.assessed)


def _fill(live: LiveCapture, sink: Sink, stop_at_leak: bool) -> None:
    # Whether a leak counts is then known only afterwards.
    target = live.options.resolved_target
    stop_at_leak &= not (target.has_public_values or target.waivers)

    def is_done() -> bool:
        has_leaked = sink.assessment is not None and sink.assessment.has_leaked()
        return sink.count >= len(live) or (stop_at_leak and has_leaked)

    if is_done():
        return
    live.connect()
    sink.start()
    with progress.bar(sink.path.stem, len(live), sink.saved) as advance:
        for _ in sink.steps():
            if is_done():
                sink.flush()
            # Only what is on the disk is reported.
            advance(sink.saved, sink.assessment.status() if sink.assessment else "")
            if is_done():
                return


def _result(path: Path | None, live: LiveCapture, sink: Sink, traces: int) -> CaptureResult:
    is_testable = path and sink.assessment and min(sink.assessment.counts) > 0
    windows, seconds = live.bench.estimate()
    return CaptureResult(
        path=path,
        origin=live.info.origin,
        seed=live.info.seed,
        traces=traces,
        samples=live.samples,
        windows=windows,
        bytes=sink.file_bytes(),
        hours=len(live) * seconds / 3600,
        retries=dict(live.bench.retries),
        tvla=sink.assessment.result() if sink.assessment and is_testable else None,
    )
