"""What a file says of the capture that began it, and whether another may go on with it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from masklab.assess import sums_file
from masklab.assess.test_suite import TvlaOptions
from masklab.errors import BenchError, InputError
from masklab.options import CaptureOptions
from masklab.targets.own.cipher import CHECKED_RUNS
from masklab.traces import plan
from masklab.traces.base import Info
from masklab.traces.live import LiveCapture
from masklab.traces.stored import StoredTraces

ALL_CHECKED = 4096


@dataclass(frozen=True)
class Earlier:
    path: Path
    info: Info
    count: int
    samples: int
    #: The test whose sums the file holds; None if it holds traces.
    summed_for: TvlaOptions | None

    def with_its_draws(self, options: CaptureOptions) -> CaptureOptions:
        """The seed, key and fixed input that are not given are the file's."""
        stored = self.info._capture
        drawn: dict[str, object] = {"seed": self.info.seed}
        # If the target is another, `require_same` names that difference.
        if stored.target and stored.target.name == options.target:
            drawn |= {"key": stored.key, "fixed": stored.fixed}
        if "aligned" not in self.info.settings:  # it may be older than alignment
            drawn["aligned"] = ()
        wanted = {
            name: v for name, v in drawn.items() if v != "" and getattr(options, name) is None
        }
        try:
            return CaptureOptions.within(options, **wanted)
        except InputError:
            raise self._refusal("the size of its key or input has changed since", "Start") from None

    def require_same(
        self, live: LiveCapture, keep_traces: bool, assessed: TvlaOptions | None
    ) -> None:
        def facts(info: Info) -> dict[str, Any]:
            return {"seed": info.seed} | {
                name: v for name, v in info.settings.items() if name != "traces"
            }

        # An option newer than the file had its default then.
        defaults = CaptureOptions.model_construct().model_dump(mode="json")
        before = defaults | facts(self.info) | {"keep_traces": self.summed_for is None}
        now = facts(live.info) | {"keep_traces": keep_traces}
        if self.summed_for and assessed:
            before |= self.summed_for.model_dump()
            now |= assessed.model_dump(exclude_unset=True)
        for name in now:
            if before.get(name) != now[name]:
                raise self._refusal(
                    f"it has {name} {before.get(name)}, not {now[name]}",
                    f"Restore {name}, or start",
                )
        if len(live) < (planned := self.info._capture.planned_traces):
            raise self._refusal(
                f"it was planned for {planned:,} traces", "Ask for as many or more, or start"
            )
        if self.info.elf != live.info.elf:
            raise self._refusal("the firmware or the compiler has changed since", "Start")
        if self.info.model_version != live.info.model_version:
            raise self._refusal("another version of the emulator began it", "Start")

    def require_right_outputs(self, options: CaptureOptions) -> None:
        """By the target file's reference, which may have come or changed since the capture."""
        if not options.resolved_target.has_users_reference:
            return
        cipher = options.cipher
        try:
            if self.summed_for is None:
                with StoredTraces(self.path) as traces:
                    for start, stop in self._checked_rows():
                        outputs = traces.read(start, stop).ciphertext
                        runs = cipher.transcript(*plan.draw(options, start, stop)[:2], False)
                        cipher.accept(runs, runs.ciphertext if outputs is None else outputs, start)
            else:  # the outputs were not kept, but the emulator gives them again
                emulated = options.model_copy(update={"bench": "emulator"})
                with LiveCapture(emulated) as live:
                    for span in self._checked_rows():
                        live.read(*span)
        except BenchError as error:
            raise BenchError(f"{self.path} does not agree with the reference. {error}") from None

    def _checked_rows(self) -> Iterator[tuple[int, int]]:
        """About as many as a fresh capture checks: all of the first few thousand, and then some."""
        start = 0
        while start < self.count:
            yield start, min(start + CHECKED_RUNS, self.count)
            start += CHECKED_RUNS if start < ALL_CHECKED else ALL_CHECKED

    def _refusal(self, cause: str, remedy: str) -> InputError:
        return InputError(
            f"Cannot resume {self.path}: {cause}. Nothing was written. {remedy} a new file."
        )


def read(path: Path) -> Earlier:
    if sums_file.holds_statistics(path):
        assessment = sums_file.load(path, TvlaOptions.parse({}))
        return Earlier(
            path, assessment.info, assessment.count, assessment.samples, assessment.options
        )
    with StoredTraces(path) as traces:
        earlier = Earlier(path, traces.info, len(traces), traces.samples, None)
        if traces.info.seed is None or not traces.info.resumable:
            raise earlier._refusal("`capture` did not write it", "Start")
        return earlier
