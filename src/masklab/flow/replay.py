"""Runs a trace set's own ELF on the emulator again, to see what lies behind its samples."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab import _native, ciphers
from masklab.bench.emulator import EmulatedBench
from masklab.ciphers.base import Bytes, Transcript
from masklab.errors import InputError
from masklab.flow.graph import FlowGraph, export
from masklab.options import CaptureOptions
from masklab.targets import Access
from masklab.toolchain.elf import Elf
from masklab.toolchain.listing import Place
from masklab.traces import plan
from masklab.traces.base import Batch, Info, Regroup, TraceSet
from masklab.traces.live import LiveCapture
from masklab.traces.settings import required

#: The files of the code that we put around a target, to call it.
OUR_SURROUNDINGS = ("harness/", "masklab-glue.c")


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
        if info._capture.renumbered:
            raise InputError("A step changed the traces' length, so their cycles are not known.")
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
        options = plan.resolve(CaptureOptions.parse({"aligned": ()} | settings | changes | others))
        #: The fitted model, if any. The replay itself runs without its response.
        self.fitted = options.fitted
        plain = self.fitted and self.fitted.without_response()
        self.options = options.model_copy(update={"fitted": plain})
        #: Of the set's traces.
        self.samples_per_cycle = options.samples_per_cycle if info._capture.samples_per_cycle else 1
        self.bench = EmulatedBench(Elf(info.elf), self.options)
        #: The traces that the emulator gives, with one sample for each cycle.
        self.traces: TraceSet = LiveCapture(self.options, self.bench)
        self.elf = self.bench.elf
        #: The cycles of the traced region, and those from the start of a run to its end.
        self.cycles, self.cycles_to_end = self.bench.samples, self.bench.cycles_to_end
        self._info, self.samples = info, samples
        #: What analyses have found out about it, by its type.
        self.kept: dict[type, object] = {}
        crop = info._capture.crop
        #: Where the set's samples stand among those of the capture.
        self.axis = info._capture.axis
        whole = self.cycles * self.samples_per_cycle
        if info.origin == "simulated" and not (crop[1] <= whole if crop else whole == samples):
            raise InputError(
                f"The firmware gives {whole:,} samples, and the traces have "
                f"{samples:,}. Capture them again."
            )

    def cycles_of(self, samples: NDArray[np.intp]) -> NDArray[np.intp]:
        """Exact for simulated traces. A board's timing is matched at each region's bounds."""
        if self._info.origin == "simulated":
            captured = self.axis.exact(samples.astype(float)).astype(np.intp)
            return np.minimum(captured // self.samples_per_cycle, self.cycles - 1)
        modelled = self.bench.setup.regions
        bounds = {
            pair
            for name, span in self._info.regions.items()
            for pair in zip(span, modelled[name], strict=True)
        }
        if self._info._capture.crop is not None:
            # A region that the crop cuts has no bound there, so the whole trace's ends stand in.
            per_cycle = required(self._info._capture.samples_per_cycle, "samples_per_cycle")
            start, end = self.axis.position(0), self.axis.position(self.cycles * per_cycle)
            bounds = {(sample, cycle) for sample, cycle in bounds if 0 < sample < self.samples}
            bounds |= {(start, 0), (max(end, self.samples), self.bench.samples)}
        samples = samples - round((self.fitted.lag if self.fitted else 0) / self.axis.step)
        cycles = np.interp(samples, *np.transpose(sorted(bounds))) + 1e-6
        return np.minimum(cycles.astype(np.intp), self.bench.samples - 1)

    def runs(
        self, start: int, stop: int, **changes: object
    ) -> tuple[Transcript, NDArray[np.uint8]]:
        """Some runs of the capture, or of one with other options, and their groups."""
        options = self.options.model_copy(update=changes)
        keys, inputs, groups = plan.draw(options, start, stop)
        return options.cipher.transcript(keys, inputs, options.decrypt), groups

    def tested_runs(
        self, start: int, stop: int, regroup: Regroup | None
    ) -> tuple[Transcript, NDArray[Any]]:
        """Some runs of the capture, in the groups of a specific test if there is one."""
        runs, groups = self.runs(start, stop)
        texts = Batch(np.empty(0), runs.plaintext, runs.ciphertext, runs.keys)
        return runs, regroup(texts) if regroup else groups

    def inputs(self, first_index: int, runs: Transcript) -> Bytes:
        """The row of bytes that the emulator is given for each run."""
        return self.bench.entry.inputs(first_index, runs)

    def graph(
        self,
        cycles: Iterable[int] | None = None,
        follows_data: bool = True,
        with_outputs: bool = False,
    ) -> FlowGraph:
        """Of the first trace's masks on the fixed key and input. The arguments are `export`'s."""
        run, _ = self.runs(0, 1, plan="fixed-vs-fixed", fixed2=None)
        return export(self.bench, self.inputs(0, run)[0], 0, cycles, follows_data, with_outputs)

    def varied_graphs(
        self, count: int, cycles: Iterable[int] | None = None, follows_data: bool = True
    ) -> Iterator[FlowGraph]:
        """Of runs with other masks each, and every second one with a random key and input."""
        fixed, _ = self.runs(0, count, plan="fixed-vs-fixed", fixed2=None)
        drawn, _ = self.runs(0, count, plan="random", vary="both", fixed2=None)
        for index in range(count):
            run = (drawn if index % 2 else fixed).rows(slice(index, index + 1))
            yield export(self.bench, self.inputs(index, run)[0], index, cycles, follows_data)

    def graph_of(self, index: int) -> FlowGraph:
        """Of the trace with that index, on a random key and input."""
        run, _ = self.runs(index, index + 1, plan="random", vary="both", fixed2=None)
        return export(self.bench, self.inputs(index, run)[0], index)

    @property
    def aligned_at(self) -> list[int]:
        """The instructions from which runs differ, and behind which they are in step again."""
        return [address for address, _, _ in self.options.aligned or ()]

    def distinct_steps(self) -> list[str]:
        """The regions from one marker to the next that make up the traced one, without repeats."""
        return self.bench.region_map.distinct_steps(self.bench.span)

    def is_around_the_target(self, place: Place) -> bool:
        """Whether the instruction is of our harness, or of the stub that calls a user's ELF."""
        is_in_harness = self.options.resolved_target.access is Access.HARNESS
        is_ours = is_in_harness and (place.file or "").startswith(OUR_SURROUNDINGS)
        return is_ours or place.instruction is None
