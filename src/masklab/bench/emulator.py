"""The emulated bench: batches of traces from one snapshot."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from masklab import _native, compute, progress
from masklab.bench import alignment
from masklab.bench.base import Bench
from masklab.bench.entries import HarnessEntry, make_entry
from masklab.bench.entries.base import Outcome, Site
from masklab.bench.regions import (
    RegionMap,
    SymbolRegionMap,
    find_regions,
)
from masklab.bench.states import state_at
from masklab.ciphers.base import Bytes, Transcript
from masklab.errors import BenchError, InputError
from masklab.options import CaptureOptions
from masklab.toolchain.elf import Elf

USUAL_BATCH_BYTES, MAX_BATCH_BYTES, MAX_BATCH_TRACES = 32 << 20, 256 << 20, 16384
CHECK_INTERVAL = 1024
#: Where a region's length varies, a trace has room for the longest of so many trials, and more.
LENGTH_TRIALS, TRIAL_CYCLES, HEADROOM = 256, 10**8, 1.25

# Rough, for --dry-run: one core's speed, and the cost of a recorded cycle in unrecorded ones.
CYCLES_PER_SECOND, RECORDING_COST = 2e9, 4


class EmulatedBench(Bench):
    origin = "simulated"

    def __init__(self, elf: Elf, options: CaptureOptions) -> None:
        self.entry = make_entry(elf, options, options.decrypt)
        if options.aligned is not None or not options.resolved_target.is_users_code:
            super().__init__(elf, options, self._regions_with(options.aligned or (), options))
        else:
            super().__init__(elf, *self._learn_alignment(options))
        self.batch = self.snapshot(options)
        offsets = self.region_map.offsets(self.span)
        if options.has_own_code:
            offsets[-1] = self._room_for(offsets[-1])
        #: The room in a trace.
        self.cycles = offsets[-1]
        self.setup = self._setup_from(
            [options.simulated_samples_per_cycle * cycle for cycle in offsets],
            scale=1 / _native.CODES_PER_BIT,
            code_range=(-32768, 32767),
        )

    def _regions_with(
        self, aligned: Iterable[tuple[int, int | None, int]], options: CaptureOptions
    ) -> RegionMap:
        entry = self.entry
        sites = [*map(Site._make, aligned), *alignment.left_out(entry.elf, options.without)]
        entry.sites = list({site.address: site for site in sites}.values())
        return find_regions(entry, options.decrypt)

    def _learn_alignment(self, options: CaptureOptions) -> tuple[CaptureOptions, RegionMap]:
        try:
            sites = tuple(alignment.learn(self.entry.elf, options))
        except BenchError:  # its trials have inputs that the capture may never have
            sites = ()
        regions = self._regions_with(sites, options)
        if sites:
            try:
                regions.find(options.region)
            except InputError:  # what lies within a stretch of varying path has no name
                sites, regions = (), self._regions_with((), options)
        return options.model_copy(update={"aligned": sites}), regions

    def snapshot(self, options: CaptureOptions) -> _native.Batch:
        """Ready to run, and leaking as `options` say."""
        if isinstance(self.region_map, SymbolRegionMap):
            return self.entry.batch(options, self.region_map.window(self.span))
        assert isinstance(self.entry, HarnessEntry)
        return self.entry.batch(options, self.entry.whole, self.span)

    def with_sites(self, sites: Sequence[Site]) -> _native.Batch:
        """A snapshot that is aligned otherwise than the bench's traces are."""
        own, self.entry.sites = self.entry.sites, sites
        try:
            return self.snapshot(self.options)
        finally:
            self.entry.sites = own

    def _room_for(self, example_cycles: int) -> int:
        options, cipher = self.options, self.options.cipher
        count = int(np.clip(TRIAL_CYCLES // self.cycles_to_end, 4, LENGTH_TRIALS))
        rng = np.random.default_rng(0)
        keys, inputs = (
            rng.integers(0, 256, (count, size), np.uint8)
            for size in (cipher.key_bytes, cipher.block_bytes)
        )
        keys, inputs = cipher.valid(keys, inputs, 0, 0)
        for rows, fixed in (keys[: count // 2], options.key), (inputs[:1], options.fixed):
            if fixed:
                rows[:] = np.frombuffer(fixed, np.uint8)
        runs = cipher.transcript(keys, inputs, options.decrypt)
        lengths = self.entry.run(self.batch, 0, runs, to_end=False).lengths
        if (lengths == example_cycles).all():
            return example_cycles
        return int(HEADROOM * max(int(lengths.max()), example_cycles))

    @property
    def batch_traces(self) -> int:
        """Enough to fill every lane of every core, where memory allows."""
        argument_bytes = self.options.resolved_target.argument_bytes(self.options.shares)
        trace_bytes = 2 * self.samples + argument_bytes
        full = _native.LANES * compute.threads()
        usual = min(USUAL_BATCH_BYTES // trace_bytes, MAX_BATCH_TRACES) // full * full
        return max(1, min(max(usual, full), MAX_BATCH_BYTES // trace_bytes))

    def estimate(self) -> tuple[int, float]:
        cycles = self.region_map.cycles(self.region_map.regions["all"])
        return 1, (cycles + RECORDING_COST * self.samples) / CYCLES_PER_SECOND / compute.threads()

    def acquire(
        self, first_index: int, runs: Transcript, traces: NDArray[np.int16]
    ) -> Bytes | None:
        # A run that stops early has no output, so now and then a few run to their end. Without
        # a model all must, since nothing else gives their outputs.
        checked, target = len(traces), self.options.resolved_target
        if self.options.stop_early and target.has_model:
            is_due = -first_index % CHECK_INTERVAL < len(traces)
            checked = min(checked, _native.LANES) if is_due else 0
        for rows, to_end in (slice(0, checked), True), (slice(checked, None), False):
            if len(traces[rows]):
                start = first_index + rows.start
                self._check_constant_time(
                    self.entry.run(self.batch, start, runs.rows(rows), traces[rows], to_end)
                )
        if not self.options.profiling:
            return None
        marker = self.region_map.regions[target.rounds.whole(self.profiled_round + 1)].first
        masks = state_at(self, marker, first_index, runs).reshape(len(traces), -1).view(np.uint8)
        if not self.shares_fit(masks, runs):
            raise BenchError("The firmware's shares do not add up to the model's state.")
        return masks

    def _check_constant_time(self, outcome: Outcome) -> None:
        """A path or an address that depends on the data leaks in a way that samples do not show.

        In users' code that is a finding of `tvla`, and in ours a defect.
        """
        if self.options.has_own_code:
            if outcome.recorded_varying_flow is not None and self.branch is None:
                self.branch = outcome.recorded_varying_flow
                where = self.elf.describe(self.branch)
                progress.console.print(f"Warning: runs take different paths at {where}.")
            return
        varying = {"Control flow": outcome.varying_flow, "An address": outcome.varying_address}
        for what, address in varying.items():
            if address is not None:
                raise BenchError(
                    f"{what} depends on the data at {self.elf.describe(address)}. "
                    "Make that code constant-time."
                )
        if len(others := outcome.lengths[outcome.lengths != self.cycles]):
            raise BenchError(
                f"The region took {others[0]} cycles, and {self.cycles} on other data. "
                "Make the firmware constant-time."
            )
