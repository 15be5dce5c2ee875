"""What a file says of the capture that began it, and whether another may go on with it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from masklab.assess import stored
from masklab.assess.battery import TvlaOptions
from masklab.errors import InputError
from masklab.options import CaptureOptions
from masklab.traces.base import Info
from masklab.traces.live import LiveCapture
from masklab.traces.stored import StoredTraces


@dataclass(frozen=True)
class Earlier:
    path: Path
    info: Info
    count: int
    samples: int
    #: The test whose sums the file holds; None if it holds traces.
    summed_for: TvlaOptions | None

    def with_seed(self, options: CaptureOptions) -> CaptureOptions:
        return (
            options
            if options.seed is not None
            else CaptureOptions.within(options, seed=self.info.seed)
        )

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
        if len(live) < self.info.settings["traces"]:
            planned = self.info.settings["traces"]
            raise self._refusal(
                f"it was planned for {planned:,} traces", "Ask for as many or more, or start"
            )
        if self.info.elf != live.info.elf:
            raise self._refusal("the firmware or the compiler has changed since", "Start")
        if self.info.model_version != live.info.model_version:
            raise self._refusal("another version of the emulator began it", "Start")

    def _refusal(self, cause: str, remedy: str) -> InputError:
        return InputError(
            f"Cannot resume {self.path}: {cause}. Nothing was written. {remedy} a new file."
        )


def read(path: Path) -> Earlier:
    if stored.holds_statistics(path):
        assessment = stored.load(path, TvlaOptions.parse({}))
        return Earlier(
            path, assessment.info, assessment.count, assessment.samples, assessment.options
        )
    with StoredTraces(path) as traces:
        earlier = Earlier(path, traces.info, len(traces), traces.samples, None)
        if traces.info.seed is None or not traces.info.resumable:
            raise earlier._refusal("`capture` did not write it", "Start")
        return earlier
