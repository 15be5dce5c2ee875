"""A user's own SimpleSerial image on the real board, one trace at a time."""

import secrets
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from masklab.bench import image_commands, planting
from masklab.bench.entries.booted_image import require_bootable
from masklab.bench.hardware import package, rehearsal
from masklab.bench.hardware.bench import ScopeBench
from masklab.bench.hardware.harness_board import WRONG_OUTPUT
from masklab.bench.hardware.line import SerialLine
from masklab.bench.hardware.runner import UNBATCHED, Batching, Retrying
from masklab.bench.hardware.scope import Scope
from masklab.bench.protocol import Glitch
from masklab.bench.regions import Marker, RegionMap, Span, find_symbol_regions
from masklab.ciphers.base import Transcript
from masklab.errors import BenchError, InputError, warn
from masklab.options import DEFAULT_CLOCK, BenchOptions
from masklab.toolchain.builder import Firmware
from masklab.toolchain.elf import Elf


class ImageRunner(Retrying):
    def __init__(
        self, scope: Scope, firmware: Firmware, options: BenchOptions, retries: Counter[str]
    ) -> None:
        """Flashes the board: an image cannot tell which build it is."""
        assert options.layout
        if options.rng == "off":
            raise InputError("An image's own masks cannot be turned off on a board. Drop --rng.")
        self._commands, self._cipher = image_commands.ImageCommands(options), options.cipher
        is_text = self._commands.version == "1.1"
        room = scope.serial_buffer_bytes
        if (1 + is_text) * self._commands.sharing.output_bytes + 12 > room:
            raise InputError(f"The scope takes a reply of {room} bytes at most. Send less.")
        targets = package.load().targets
        baud = image_commands.BAUD[self._commands.version] * scope.clock_hertz / DEFAULT_CLOCK
        line = SerialLine(scope, firmware)
        line.open(targets.SimpleSerial if is_text else targets.SimpleSerial2, round(baud))
        line.flash(options.resolved_target.chip)
        line.restart()
        super().__init__(line, retries)
        self._line, self._cycles = line, options.layout.max_cycles
        # Every execution gets new masks, also a repeated one.
        self._runs = secrets.randbits(40)

    def _exchange(self, frame: bytes, traces: NDArray[np.int16] | None = None) -> bytes:
        line, answer = self._line, b""
        if traces is not None:
            self.scope.arm(line.timeout(self._cycles))
        line.write(frame, self._cycles)
        if traces is not None:
            traces[:] = self.scope.read()[0]
        while not self._commands.is_whole(answer):
            if len(answer) > image_commands.MOST_ANSWER_BYTES:
                raise Glitch("no reply", "The board acknowledges nothing. Check simpleserial.")
            answer += line.read(line.wait_for_bytes(1))
        return answer

    def run(
        self,
        work: Transcript,
        span: Span,
        samples: int,
        offset: int = 0,
        batching: Batching = UNBATCHED,
        equal: planting.Flags | None = None,
    ) -> NDArray[np.int16]:
        self.scope.frame(samples, offset)
        traces, outputs = np.empty((len(work.keys), samples), np.int16), []
        shared = self._commands.sharing.share_as(self._runs, work, equal)
        self._runs += len(traces)
        for (*earlier, traced), trace in zip(self._commands.requests(shared), traces, strict=True):
            answer = b"".join(map(self._exchange, earlier)) + self._exchange(traced, trace)
            outputs.append(self._commands.output(answer))
        self.scope.require_lock()
        try:
            self._cipher.accept(work, self._commands.joined(outputs), 0)
        except BenchError as error:
            raise Glitch(WRONG_OUTPUT, str(error)) from None
        return traces


class ImageScopeBench(ScopeBench):
    #: What stopped the image in the emulator, if anything did.
    _emulator_fault: BenchError | None = None

    def _find_regions(self, elf: Elf) -> RegionMap:
        """The board measures the length. So the image may use what the emulator lacks."""
        require_bootable(elf)
        try:
            image = rehearsal.RehearsedImage(elf, self.options)
            image.require_one_pulse()
            run = find_symbol_regions(image)
            cycles = run.cycles(run.regions["all"])
        except BenchError as fault:
            self._emulator_fault, cycles = fault, 1
        markers = [Marker(0, True, at, 0, 0, 0, 0) for at in (0, cycles)]
        return RegionMap(markers, {"all": Span(0, 1)})

    @property
    def _queue_room(self) -> int:
        return 32

    @property
    def _may_batch(self) -> bool:
        return False

    def _expected(self, runs: Transcript) -> Transcript:
        return runs

    def estimate(self) -> tuple[int, float]:
        if self._emulator_fault and not self.setup.scope:
            raise BenchError(
                "A dry run takes the trace's length from the emulator, and the image fails "
                f"there. {self._emulator_fault} If it only uses what the emulator lacks, capture "
                "a few traces without --dry-run."
            )
        return super().estimate()

    def _start(self, scope: Scope) -> Retrying:
        if self._emulator_fault:
            warn(
                "The image fails in the emulator, so nothing has checked that it raises the "
                f"trigger only once. {self._emulator_fault}"
            )
        return ImageRunner(scope, self.firmware, self.options, self.retries)
