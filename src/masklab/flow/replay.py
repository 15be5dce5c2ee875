"""Runs a trace set's own ELF on the emulator again, to see what lies behind its samples."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab import _native, ciphers
from masklab.bench.emulated_board import located_faults
from masklab.bench.emulator import EmulatedBench
from masklab.ciphers.base import Transcript
from masklab.errors import InputError
from masklab.options import CaptureOptions
from masklab.toolchain.elf import Elf
from masklab.traces import plan
from masklab.traces.base import Batch, Info, Regroup, TraceSet
from masklab.traces.live import LiveCapture
from masklab.traces.settings import required

#: The parts of the core that leak, in the order of `Event.earlier`.
COMPONENTS = _native.COMPONENTS
#: Stands for the second register of a cycle that writes two; "register" is then the first alone.
SECOND_REGISTER = "second register"


class Event(NamedTuple):
    address: int
    register: int | None
    #: For each component, the instruction that drove it before, or 0.
    earlier: list[int]
    #: A second register that it overwrote, and the instruction that wrote that before.
    second: tuple[int, int] | None


class Replay:
    """The firmware of a trace set, ready to run with the capture's options or with `others`.

    `samples` is the length of the set's traces, and `traces` how many the replay is to have.
    `bench` is for this package alone.
    """

    def __init__(self, info: Info, samples: int, traces: int, **others: object) -> None:
        assert info.elf
        if info.origin == "simulated" and info.model_version != _native.MODEL_VERSION:
            raise InputError(
                f"Model {info.model_version} of the emulator made the traces, and this is model "
                f"{_native.MODEL_VERSION}. Capture them again."
            )
        settings = {
            name: value
            for name, value in info.settings.items()
            if name in CaptureOptions.model_fields
        }
        target = info._capture.target
        if not info._capture.is_users_firmware:
            # A trace file must never make us read a target file, which may name Python to run.
            ciphers.find(str(target and target.name))
        changes = {
            "bench": "emulator",
            "seed": info.seed or 0,
            "traces": traces,
            "stop_early": True,
            "profiling": None,
        }
        self.options = plan.resolve(CaptureOptions.parse(settings | changes | others))
        self.bench = EmulatedBench(Elf(info.elf), self.options)
        #: The traces that the emulator gives, with one sample for each cycle.
        self.traces: TraceSet = LiveCapture(self.options, self.bench)
        self.elf = self.bench.elf
        #: The cycles of the traced region, and those from the start of a run to its end.
        self.cycles, self.cycles_to_end = self.bench.samples, self.bench.cycles_to_end
        self._info, self.samples = info, samples
        crop = info._capture.crop
        #: The samples that were cut off the front of each trace.
        self.first_sample = info._capture.first_sample
        is_whole = self.bench.samples == samples
        if info.origin == "simulated" and not (crop[1] <= self.bench.samples if crop else is_whole):
            raise InputError(
                f"The firmware gives {self.bench.samples:,} samples, and the traces have "
                f"{samples:,}. Capture them again."
            )

    def cycles_of(self, samples: NDArray[np.intp]) -> NDArray[np.intp]:
        """Exact for simulated traces. A board's timing is matched at each region's bounds."""
        if self._info.origin == "simulated":
            return np.minimum(samples + self.first_sample, self.bench.samples - 1)
        modelled = self.bench.setup.regions
        bounds = {
            pair
            for name, span in self._info.regions.items()
            for pair in zip(span, modelled[name], strict=True)
        }
        if self._info._capture.crop is not None:
            # A region that the crop cuts has no bound there, so the whole trace's ends stand in.
            per_cycle = required(self._info._capture.samples_per_cycle, "samples_per_cycle")
            end = self.cycles * per_cycle - self.first_sample
            bounds = {(sample, cycle) for sample, cycle in bounds if 0 < sample < self.samples}
            bounds |= {(-self.first_sample, 0), (max(end, self.samples), self.bench.samples)}
        cycles = np.interp(samples, *np.transpose(sorted(bounds))) + 1e-6
        return np.minimum(cycles.astype(np.intp), self.bench.samples - 1)

    def runs(
        self, start: int, stop: int, **changes: object
    ) -> tuple[Transcript, NDArray[np.uint8]]:
        """Some runs of the capture, or of one with other options, and their groups."""
        options = self.options.model_copy(update=changes)
        keys, inputs, groups = plan.draw(options, start, stop)
        return options.cipher.transcript(keys, inputs, options.decrypt), groups

    def events(self, cycles: list[int]) -> dict[int, Event]:
        """Of a trace of the fixed input. Its last event stands for the cycles that it lacks."""
        bench, wanted = self.bench, sorted({0, *cycles})
        run, _ = self.runs(0, 1, plan="fixed-vs-fixed", fixed2=None)
        with located_faults(bench.elf):
            events = bench.batch.explain(bench.entry.inputs(0, run).tobytes(), wanted)
        if not events:
            raise InputError("the fixed input does not reach the region")
        return {at: Event._make(events[min(i, len(events) - 1)]) for i, at in enumerate(wanted)}

    def components(
        self, start: int, stop: int, cycles: list[int], regroup: Regroup | None, apart: bool
    ) -> tuple[dict[str, NDArray[np.int16]], NDArray[np.uint8]]:
        """Each weighed component alone and without noise, as traces x cycles; and the groups.

        `apart` tells the two registers of a cycle apart.
        """
        options, bench = self.options, self.bench
        runs, groups = self.runs(start, stop)
        if regroup:
            groups = regroup(Batch(np.empty(0), runs.plaintext, runs.ciphertext, runs.keys))
        buffer, parts = np.empty((bench.batch_traces, max(cycles) + 1), np.int16), {}

        def recorded(batch: _native.Batch) -> NDArray[np.int16]:
            samples = np.empty((len(groups), len(cycles)), np.int16)
            for first in range(0, len(groups), len(buffer)):
                rows = slice(first, first + len(buffer))
                traces = buffer[: len(groups[rows])]
                bench.entry.run(batch, start + first, runs.rows(rows), traces, to_end=False)
                samples[rows] = traces[:, cycles]
            return samples

        for name, weight in zip(_native.COMPONENTS, options.component_weights(), strict=True):
            if weight:
                alone = dict.fromkeys(_native.COMPONENTS, 0) | {name: 1}
                batch = bench.snapshot(CaptureOptions.within(options, noise=0, weights=alone))
                parts[name] = recorded(batch)
                if name == "register" and apart:
                    both, parts[name] = parts[name], recorded(batch.without_second_writes())
                    parts[SECOND_REGISTER] = both - parts[name]
        return parts, groups
