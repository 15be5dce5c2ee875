"""The board behind a scope, whatever it runs: flashing it, and its serial line."""

import time

from masklab.bench.hardware import flashing, package
from masklab.bench.hardware.scope import Scope
from masklab.bench.protocol import Glitch
from masklab.chip import Chip
from masklab.toolchain.builder import Firmware

#: A timeout is this allowance for USB and the host, plus so many times the expected wait.
SLACK_SECONDS, SLOWDOWN = 0.5, 4
POLL_SECONDS = 0.001


class SerialLine:
    def __init__(self, scope: Scope, firmware: Firmware) -> None:
        self.scope, self._firmware = scope, firmware

    def open(self, kind: type, baud: int) -> None:
        self._target = package.load().target(self.scope.device, kind)
        self._target.baud = self._baud = baud

    def flash(self, chip: Chip) -> None:
        flashing.flash(self.scope, self._firmware.hex, chip)
        self._target.baud = self._baud

    def restart(self) -> None:
        self.scope.reset_target()
        self._target.flush()

    def timeout(self, cycles: int) -> float:
        return SLACK_SECONDS + SLOWDOWN * cycles / self.scope.clock_hertz

    def _expect_answer(self, sent_bytes: int, cycles: int) -> None:
        self._expected = time.monotonic() + 10 * min(sent_bytes, 70) / self._baud
        self._deadline = time.monotonic() + self.timeout(cycles)

    def write(self, frame: bytes, cycles: int) -> None:
        self._target.write(list(frame))
        self._expect_answer(len(frame), cycles)

    def wait_for_bytes(self, count: int) -> int:
        time.sleep(max(self._expected - time.monotonic(), 0))
        while True:
            is_late = time.monotonic() > self._deadline
            if (waiting := int(self._target.in_waiting())) >= count:
                return waiting
            if is_late:
                raise Glitch("no reply", "The board does not answer. Check TIO1 and TIO2.")
            time.sleep(POLL_SECONDS)

    def read(self, count: int) -> bytes:
        # Raw, because the package's own parser returns data in spite of a bad CRC.
        return bytes(self._target.read(count).encode("latin-1"))
