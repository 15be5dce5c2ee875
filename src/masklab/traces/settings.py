"""The settings that a trace set records of its capture, as named and typed fields."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self, TypeVar

from masklab.options import EQUAL_SHARES, GADGETS
from masklab.targets import Target, stored_target
from masklab.traces.axis import Axis

Value = TypeVar("Value")


@dataclass(frozen=True)
class CaptureSettings:
    """A setting that the file lacks is None or false. Another tool's file lacks them all.

    The types are those that masklab writes. Reading checks none, so that a damaged setting stops
    only the work that needs it; a replay checks them all before it runs anything.
    """

    target: Target | None = None
    shares: int | None = None
    gadget: str | None = None
    cflags: str | None = None
    profiling: str | None = None
    #: How many traces were planned. The file may hold fewer.
    traces: int | None = None
    plan: str | None = None
    region: str | None = None
    #: The functions that were left out of the region.
    without: list[str] | None = None
    vary: str | None = None
    decrypt: bool = False
    #: The key, the fixed inputs and the nonce are in hex.
    key: str | None = None
    fixed: str | None = None
    fixed2: str | None = None
    nonce: str | None = None
    #: Only the emulator has noise and weights, and without a fitted model it has no samples
    #: per cycle.
    noise: float | None = None
    weights: dict[str, float] | None = None
    samples_per_cycle: int | None = None
    fitted: dict[str, Any] | None = None
    #: The round after which a profile's masks were revealed.
    profiled_round: int | None = None
    #: The first of the capture's samples that was kept, and the one past the last.
    crop: list[int] | None = None
    #: The samples by which the traces were aligned, in the same form.
    align_window: list[int] | None = None
    #: The steps that cleaned the traces.
    clean: list[str] | None = None
    #: From one sample to the next, in the capture's samples, if a step resampled them.
    sample_step: float | None = None
    #: A step changed the samples' values; and one left no way to tell which cycle each is of.
    filtered: bool | None = None
    renumbered: bool | None = None

    @classmethod
    def read(cls, stored: Mapping[str, Any]) -> Self:
        values = {item.name: stored.get(item.name) for item in fields(cls)}
        derived = {"target": stored_target(stored), "decrypt": bool(values["decrypt"])}
        arguments: dict[str, Any] = values | derived
        return cls(**arguments)

    @property
    def is_users_firmware(self) -> bool:
        return self.target is not None and self.target.is_users_code

    @property
    def has_own_code(self) -> bool:
        """Code that we cannot vouch for, which includes ours under other compiler flags."""
        has_own_gadget = self.gadget is not None and self.gadget not in GADGETS
        return self.is_users_firmware or has_own_gadget or bool(self.cflags)

    @property
    def key_varies(self) -> bool:
        return self.vary not in (None, "plaintext")

    @property
    def is_control(self) -> bool:
        """Whether both groups were given the same input on purpose, to check the bench."""
        return self.plan == "fixed-vs-fixed" and self.fixed2 is None

    @property
    def plants_shares(self) -> bool:
        return self.plan == EQUAL_SHARES

    @property
    def first_sample(self) -> int:
        """How many samples were cut off the front of each trace."""
        return int(self.crop[0]) if self.crop else 0

    @property
    def axis(self) -> Axis:
        """Where the samples stand among those of the capture."""
        return Axis(self.first_sample, self.sample_step or 1)

    @property
    def steps(self) -> list[str]:
        return list(self.clean or ())

    @property
    def planned_traces(self) -> int:
        return required(self.traces, "traces")


def required(value: Value | None, name: str) -> Value:
    """A setting that masklab always writes to this kind of file."""
    if value is None:
        raise KeyError(name)
    return value
