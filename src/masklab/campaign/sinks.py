"""Where a capture's batches go: into a trace file, or into a t-test whose sums are stored."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from masklab.assess import sums_file
from masklab.assess.test_suite import TvlaOptions
from masklab.assess.tvla import Assessment
from masklab.campaign.resuming import Earlier
from masklab.files import atomic
from masklab.traces import writer
from masklab.traces.formats import hdf5
from masklab.traces.live import LiveCapture
from masklab.traces.stored import StoredTraces

#: Sums are saved each second, or less often where that would take over a tenth of the time.
SAVE_SECONDS, WORK_PER_SAVE = 1, 10


class Sink(ABC):
    """`open` reads what is there, and `start` makes room for more."""

    def __init__(self, live: LiveCapture, path: Path, assessed: TvlaOptions | None) -> None:
        self.live, self.path = live, path
        #: The traces taken in, and those of them that are on the disk.
        self.count = self.saved = 0
        self.assessment: Assessment | None = None
        if assessed:
            self.assessment = Assessment(
                path.name,
                live.info,
                live.samples,
                len(live),
                assessed,
                live.info.origin != "simulated",
            )

    @abstractmethod
    def file_bytes(self) -> int: ...

    @abstractmethod
    def open(self, earlier: Earlier | None) -> None: ...

    def start(self) -> None:
        return

    @abstractmethod
    def steps(self) -> Iterator[None]:
        """Takes in the traces that it lacks, and pauses after each piece."""

    def flush(self) -> None:
        return

    def close(self) -> None:
        return


class TraceSink(Sink):
    _appender: writer.Appender | None = None
    _planned = 0

    def file_bytes(self) -> int:
        return writer.file_bytes(self.live.info, self.live.read(0, 0), len(self.live))

    def open(self, earlier: Earlier | None) -> None:
        if earlier:
            self.count = self.saved = earlier.count
            self._planned = earlier.info._capture.planned_traces
            if self.assessment:
                with StoredTraces(self.path) as traces:
                    self.assessment.feed(traces)

    def start(self) -> None:
        live, info = self.live, replace(self.live.info, resumable=True)
        if not self._planned:
            with atomic(self.path) as scratch:
                writer.create(scratch, info, live.read(0, 0), len(live))
        elif self._planned < len(live):
            # The arrays are contiguous, so a file grows by being copied.
            with atomic(self.path, replace=True) as scratch, StoredTraces(self.path) as traces:
                hdf5.write(scratch, traces, info, room=len(live))
        self._appender = writer.Appender(self.path)

    def steps(self) -> Iterator[None]:
        assert self._appender
        live, assessment = self.live, self.assessment
        for span in live._spans(self.count, assessment.checkpoints if assessment else [len(live)]):
            batch = live.read(*span)
            self._appender.append(batch, live.bench.retries, live.info.branch)
            self.count = self.saved = self._appender.count
            if assessment:
                assessment.update(batch)
                assessment.note_branch(live.info.branch)
            yield

    def close(self) -> None:
        if self._appender:
            self._appender.close()


class StatisticsSink(Sink):
    assessment: Assessment
    _due = 0.0

    def file_bytes(self) -> int:
        return sums_file.file_bytes(self.assessment)

    def open(self, earlier: Earlier | None) -> None:
        if earlier:
            self.assessment = sums_file.load(self.path, self.assessment.options, len(self.live))
            self.assessment.info = self.live.info
            self.count = self.saved = self.assessment.count

    def steps(self) -> Iterator[None]:
        for _ in self.assessment.steps(self.live):
            self.count = self.assessment.count
            if time.monotonic() >= self._due:
                self.flush()
            yield

    def flush(self) -> None:
        if self.saved < self.count:
            started = time.monotonic()
            sums_file.save(self.assessment, self.path)
            self.saved = self.count
            self._due = time.monotonic() + max(
                SAVE_SECONDS, WORK_PER_SAVE * (time.monotonic() - started)
            )
