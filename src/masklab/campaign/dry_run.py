"""What a campaign would take, without capturing anything."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from masklab.campaign import steps
from masklab.campaign.capture import capture
from masklab.campaign.config import Config
from masklab.campaign.walk import Routes


class Need(NamedTuple):
    traces: int
    hours: float
    bytes: int


@dataclass(frozen=True)
class DryRun:
    #: Of each run with its controls. A control that ends at its first leak counts in full.
    runs: dict[str, Need]

    @property
    def hours(self) -> float:
        return sum(need.hours for need in self.runs.values())

    @property
    def bytes(self) -> int:
        return sum(need.bytes for need in self.runs.values())

    def as_dict(self) -> dict[str, Any]:
        runs = [{"name": name, **need._asdict()} for name, need in self.runs.items()]
        return {"hours": self.hours, "bytes": self.bytes, "runs": runs}


def dry_run(config: Config) -> DryRun:
    runs: dict[str, Need] = {}
    for step in steps.plan(config, 0, Routes()):
        steps.rehearse(step)
        is_stored = (
            step.role != steps.CPA or step.request.keep_traces or step.options.bench != "emulator"
        )
        planned = step.request.model_copy(
            update={
                "dry_run": True,
                "keep_traces": step.request.keep_traces or step.role == steps.CPA,
            }
        )
        one, so_far = capture(None, planned), runs.get(step.run, Need(0, 0, 0))
        runs[step.run] = Need(
            so_far.traces + one.traces,
            so_far.hours + one.hours,
            so_far.bytes + one.bytes * is_stored,
        )
    return DryRun(runs)
