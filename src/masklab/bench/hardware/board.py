"""The board behind a scope: flashing it, and its serial line."""

import io
import time
from contextlib import redirect_stdout, suppress

from masklab import progress
from masklab.bench import messages, protocol
from masklab.bench.hardware import package
from masklab.bench.hardware.scope import Scope
from masklab.bench.protocol import Glitch, Request
from masklab.bench.survey import survey
from masklab.errors import BenchError
from masklab.options import BenchOptions
from masklab.toolchain.builder import Firmware
from masklab.toolchain.elf import Elf

BAUD = 230_400
WRONG_OUTPUT = "wrong ciphertext"
#: Acknowledgements are left in the scope's buffer, of 128 bytes at least, up to this many bytes.
UNREAD_BYTES = 96
#: A timeout is this allowance for USB and the host, plus so many times the expected wait.
SLACK_SECONDS, SLOWDOWN = 0.5, 4
POLL_SECONDS = 0.001


class Board:
    def __init__(self, scope: Scope, firmware: Firmware, options: BenchOptions) -> None:
        self.scope, self._firmware, self._options = scope, firmware, options
        run = survey(Elf(firmware.elf.read_bytes()), options, decrypt=True)
        #: Of one block with the harness's work on it; modelled until `start` has measured it.
        self.run_cycles = run.cycles(run.regions["all"]) + self._harness_cycles
        self._unread = 0

    @property
    def _harness_cycles(self) -> int:
        return (1000 + 200 * self._options.shares) * self._options.cipher.calls

    def start(self) -> None:
        self.scope.set_up()
        self.load_firmware()
        self.require_scope_clock()
        self.check_known_answer()

    def load_firmware(self) -> None:
        """Flashing takes many seconds and wears the flash, so the same build is left alone."""
        cw = package.load()
        self._target = cw.target(self.scope.device, cw.targets.SimpleSerial2)
        # The firmware's divider is a whole number, so its baud rate is only near the standard.
        self._target.baud = round(self.scope.clock_hertz / int(self._options.clock / BAUD + 0.5))
        with suppress(Glitch):
            if self._identity() == self._firmware.identity:
                return
        self._flash()
        try:
            identity = self._identity()
        except Glitch as glitch:
            raise BenchError(
                f"The board was flashed, but its firmware does not answer. {glitch} Set J3 to "
                "HS2/OUT, so that the board has the scope's clock."
            ) from None
        if identity != self._firmware.identity:
            raise BenchError(
                f"The board runs {identity!r} after being flashed with {self._firmware.identity}. "
                "Check that its flash is not write-protected."
            )

    def _flash(self) -> None:
        cw = package.load()
        progress.console.print(f"Flashing {self._firmware.hex.name}")
        for baud in (115_200, 38_400):
            try:
                with redirect_stdout(io.StringIO()):
                    programmer = cw.programmers.STM32FProgrammer
                    cw.program_target(
                        self.scope.device, programmer, str(self._firmware.hex), baud=baud
                    )
                self._target.baud = self._target.baud  # the programmer had set its own
                return
            except Exception as error:  # the programmer's errors share no type
                cause = str(error).splitlines()[0] if str(error) else type(error).__name__
        raise BenchError(
            f"Cannot flash the board: {cause}. Check the 20-pin cable and the board's power. "
            "A rev-02 target needs a wire from H1 to PDIC; bridging the shunt at J16 may help."
        )

    def restart(self) -> None:
        self.scope.reset_target()
        self._target.reset_comms()
        self._target.flush()
        self._unread = 0

    def _identity(self) -> str:
        self.restart()
        return self.exchange(protocol.IDENTITY, cycles=0)[1:].decode(errors="replace")

    def require_scope_clock(self) -> None:
        if not self.exchange(protocol.IDENTITY, cycles=0)[0]:
            raise BenchError(
                "The board runs on its own clock, so samples would not follow its cycles. "
                "Set J3 on the CW308 to HS2/OUT."
            )

    def check_known_answer(self) -> None:
        cipher = self._options.cipher
        if messages.example_output(self, cipher, False) != cipher.example(False).returned.tobytes():
            raise Glitch(
                WRONG_OUTPUT, "The board fails a known answer. Check its supply, or lower --clock."
            )
        self.run_cycles = int.from_bytes(self.exchange(protocol.LAST_CYCLES)) + self._harness_cycles

    def rng_period(self) -> int:
        """The cycles that the generator takes for a word at most; 0 if it is too slow to tell."""
        return int.from_bytes(self.exchange(protocol.RNG_PERIOD, cycles=2_000_000))

    def timeout(self, cycles: int) -> float:
        return SLACK_SECONDS + SLOWDOWN * cycles / self.scope.clock_hertz

    def post(self, request: Request, cycles: int) -> None:
        """Send a command that has no data to return. `settle` must come before the next."""
        self._target.send_cmd(request.command, request.subcommand, request.data)
        self._unread += protocol.ACK_BYTES
        on_the_wire = 10 * min(len(request.data) + 12, 70) / BAUD
        self._expected = time.monotonic() + on_the_wire
        self._deadline = time.monotonic() + self.timeout(cycles)

    def _wait_for_bytes(self, count: int) -> int:
        time.sleep(max(self._expected - time.monotonic(), 0))
        while True:
            is_late = time.monotonic() > self._deadline
            if (waiting := int(self._target.in_waiting())) >= count:
                return waiting
            if is_late:
                raise Glitch("no reply", "The board does not answer. Check TIO1 and TIO2.")
            time.sleep(POLL_SECONDS)

    def settle(self) -> None:
        """Wait until the firmware listens again: its UART holds one byte only."""
        self._wait_for_bytes(self._unread)
        if self._unread >= UNREAD_BYTES:
            self.check_posted()

    def check_posted(self) -> None:
        if self._unread:
            count, self._unread = self._wait_for_bytes(self._unread), 0
            protocol.read_reply(self._read(count))

    def _read(self, count: int) -> bytes:
        # Raw, because the package's own parser returns data in spite of a bad CRC.
        return bytes(self._target.read(count).encode("latin-1"))

    def exchange(self, request: Request, cycles: int | None = None) -> bytes:
        self.check_posted()
        self.post(request, 2 * self.run_cycles if cycles is None else cycles)
        self._unread, received = 0, b""
        while not protocol.is_whole_reply(received):
            if len(received) > 2 * protocol.MAX_DATA_BYTES:
                raise Glitch(protocol.BAD_CRC, "The board sends what is not SimpleSerial 2.1.")
            received += self._read(self._wait_for_bytes(1))
        return protocol.read_reply(received)
