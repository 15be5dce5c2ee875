"""The bench of a real board."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from masklab import progress
from masklab.bench import planting, protocol
from masklab.bench.base import Bench
from masklab.bench.emulator import EmulatedBench
from masklab.bench.hardware import calibration, rehearsal, signal_check
from masklab.bench.hardware.harness_board import BAUD, WRONG_OUTPUT, Board
from masklab.bench.hardware.host_shares import HostSharesRunner
from masklab.bench.hardware.models import MODELS, Model
from masklab.bench.hardware.package import usb_errors
from masklab.bench.hardware.runner import Batching, Retrying, Runner
from masklab.bench.hardware.scope import Scope, plugged_in
from masklab.bench.regions import RegionMap, find_marked_regions
from masklab.ciphers.base import Bytes, Transcript
from masklab.errors import BenchError, InputError
from masklab.options import CaptureOptions
from masklab.toolchain.builder import Firmware
from masklab.toolchain.elf import Elf

#: A queue is what one fault costs, so it holds a second or two of work.
QUEUE_CAPTURES, QUEUE_TRACES, QUEUE_CYCLES = 32, 1000, 15_000_000
# Rough, for --dry-run: NewAE's demos reach some 30 captures a second.
CAPTURE_SECONDS, USB_SAMPLES_PER_SECOND = 0.025, 2e6


def _window_starts(samples: int, model: Model) -> tuple[int, ...]:
    return tuple(range(0, samples, model.buffer))


class ScopeBench(Bench):
    origin = "measured"

    def __init__(self, firmware: Firmware, options: CaptureOptions) -> None:
        self.firmware, self.options = firmware, options
        if not options.resolved_target.has_markers and options.region.strip().lower() != "all":
            raise InputError(
                "On a board only the trigger marks a region of your code. Use --region all, or "
                "trace a smaller function."
            )
        elf = Elf(firmware.elf.read_bytes())
        super().__init__(elf, options, self._find_regions(elf))
        offsets = [
            options.samples_per_cycle * cycle for cycle in self.region_map.offsets(self.span)
        ]
        self.setup = self._setup_from(offsets)
        self._scope: Scope | None = None
        self._batching = Batching()
        example = options.cipher.example(options.decrypt)
        self._entry_bytes = example.sent.size
        if options.vary != "plaintext":
            self._entry_bytes += example.keys.size
        self._run_cycles = self.region_map.cycles(self.region_map.regions["all"])

    def _find_regions(self, elf: Elf) -> RegionMap:
        options = self.options
        regions = find_marked_regions(elf, options, options.decrypt)
        if options.has_own_code:
            span = regions.find(options.region)
            rehearsal.require_trigger_left_alone(elf, options, options.decrypt, span)
        return regions

    @property
    def _queue_room(self) -> int:
        if self.options.resolved_target.is_shared_by_host:
            return QUEUE_CAPTURES  # they go to the board one at a time
        entry_bytes = self._entry_bytes * self.options.shares
        # One command holds the kinds of all planted runs of a queue.
        most = protocol.MAX_DATA_BYTES if self.options.plants_shares else QUEUE_TRACES
        return min(self.elf.symbol("queue").size // entry_bytes, most)

    @property
    def _may_batch(self) -> bool:
        return not (self.options.profiling or self.options.resolved_target.is_shared_by_host)

    def _expected(self, runs: Transcript) -> Transcript:
        return self._board.expected(runs)

    @cached_property
    def _emulator(self) -> EmulatedBench:
        return EmulatedBench(self.elf, self.options.model_copy(update={"aligned": ()}))

    def _start(self, scope: Scope) -> Retrying:
        self._board = board = Board(scope, self.firmware, self.options)
        board.load_firmware()
        kind = HostSharesRunner if self.options.resolved_target.is_shared_by_host else Runner
        runner = kind(board, self.options, self.retries)
        runner.retried(board.require_scope_clock)
        runner.retried(board.check_known_answer)
        runner.retried(partial(board.require_rng_to_keep_up, self.options.decrypt))
        return runner

    def _windows(self) -> list[tuple[int, int]]:
        starts = self.setup.windows
        return [
            (start, end - start)
            for start, end in zip(starts, (*starts[1:], self.samples), strict=True)
        ]

    def _trial_work(self) -> Transcript:
        options, cipher, rng = self.options, self.options.cipher, np.random.default_rng(0)
        keys = np.tile(np.frombuffer(options.key or b"", np.uint8), (self._queue_room, 1))
        inputs = rng.integers(0, 256, (len(keys), cipher.block_bytes), np.uint8)
        _, inputs = cipher.valid(keys, inputs, 0, 0)
        inputs[0] = np.frombuffer(options.fixed or b"", np.uint8)  # its peaks may be the highest
        return self._expected(cipher.transcript(keys, inputs, options.decrypt))

    def connect(self) -> None:
        options = self.options
        with usb_errors():
            self._scope = scope = Scope(options)
            self._require_same_scope(scope)
            scope.set_up(options.samples_per_cycle)
            self._runner = runner = self._start(scope)
            work = self._trial_work()
            if self.setup.scope:
                scope.gain_db = self.setup.scope["gain_db"]
            else:
                self._measure_setup(scope, work)
            signal_check.require_signal(runner, work, self.span, options.samples_per_cycle)
            if options.profiling and len(self.setup.windows) > 1:
                raise InputError(
                    "A profile must be one execution, and this region overfills the scope. "
                    "Choose a shorter one."
                )
            if (
                self._may_batch
                and len(self.setup.windows) == 1
                and self.setup.scope.get("segments") != 1
            ):
                self._batching = calibration.batching(
                    runner, work, self.span, self.samples, options.samples_per_cycle
                )
        # A segment may lie a sample or two off a plain capture, so a file holds only one kind.
        if (
            self.setup.scope.setdefault("segments", self._batching.segments)
            != self._batching.segments
        ):
            raise BenchError(
                "The scope no longer captures in segments, as it did. Plug it in again."
            )

    def _require_same_scope(self, scope: Scope) -> None:
        earlier = self.setup.scope.get("serial_number")
        if earlier not in (None, str(scope.device.sn)):
            raise InputError(
                f"The capture began on scope {earlier}, and this is {scope.device.sn}. Nothing was "
                "written. Use that scope, or start a new file."
            )

    def _measure_setup(self, scope: Scope, work: Transcript) -> None:
        offsets, spread = calibration.lengths(
            self._runner, work, self.span, self.region_map.offsets(self.span)
        )
        codes = 2**scope.model.bits
        windows = _window_starts(offsets[-1], scope.model)
        self.setup = self._setup_from(
            offsets, scale=1 / codes, code_range=(0, codes - 1), windows=windows
        )
        calibration.set_gain(self._runner, work, self.span, self._windows())
        self.setup = replace(self.setup, scope=scope.settings() | {"length_spread": spread})

    @property
    def batch_traces(self) -> int:
        segments, windows = self._batching.segments, len(self.setup.windows)
        captures = min(
            QUEUE_CAPTURES,
            self._queue_room // segments,
            QUEUE_CYCLES // (segments * self._run_cycles),
        )
        return segments * max(captures // windows, 1)

    def estimate(self) -> tuple[int, float]:
        model = self._planned_model()
        windows = len(_window_starts(self.samples, model))
        stride = model.segment_samples(self.samples, model.buffer)
        segments = min(max(model.buffer // stride, 1), self._queue_room if self._may_batch else 1)
        cycles = self._run_cycles
        if self.options.stop_early:
            cycles = (self.cycles_to_end * (segments - 1) + cycles) // segments
        run = (
            cycles / self.options.clock + 10 * self._entry_bytes / BAUD + CAPTURE_SECONDS / segments
        )
        # After an offset, a Lite or Pro is read whole.
        read = windows * model.buffer if windows > 1 and not model.is_husky else stride
        return windows, windows * run + read / USB_SAMPLES_PER_SECOND

    def _planned_model(self) -> Model:
        options = self.options
        name = self.setup.scope.get("model") or options.scope
        try:
            model = MODELS[name] if name else plugged_in(options)
        except BenchError:
            progress.console.print(
                "No scope was found, so this is for a Lite. Name yours with --scope."
            )
            return MODELS["lite"]
        model.require_rates(options.clock, options.samples_per_cycle)
        return model

    def acquire(
        self, first_index: int, runs: Transcript, traces: NDArray[np.int16]
    ) -> Bytes | None:
        runner, runs = self._runner, self._expected(runs)
        if planting.replaces_state(self.options):
            # No model knows what planted runs return, so the emulator fills that in.
            self._emulator.entry.run(self._emulator.batch, first_index, runs)
        if self.options.profiling:
            attempts = (
                partial(self._profile, runs.rows(slice(row, row + 1)), traces[row])
                for row in range(len(traces))
            )
            with usb_errors():
                return np.vstack([runner.retried(attempt) for attempt in attempts])
        with usb_errors():
            for first in range(0, len(traces), self.batch_traces):
                rows = slice(first, first + self.batch_traces)
                equal = planting.are_equal(self.options, first_index + first, len(traces[rows]))
                for start, size in self._windows():
                    attempt = partial(
                        runner.run, runs.rows(rows), self.span, size, start, self._batching, equal
                    )
                    traces[rows, start : start + size] = runner.retried(attempt)
        return None

    def _profile(self, run: Transcript, trace: NDArray[np.int16]) -> Bytes:
        assert isinstance(self._runner, Runner)
        trace[:], masks = self._runner.profile(run, self.span, self.samples)
        if not self.shares_fit(masks, run):
            raise protocol.Glitch(
                WRONG_OUTPUT, "The board's shares do not add up. Check its supply."
            )
        return masks

    def close(self) -> None:
        if self._scope:
            self._scope.close()
            self._scope = None
