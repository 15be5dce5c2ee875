"""A board that runs our harness."""

from contextlib import suppress

from masklab.bench import messages, protocol
from masklab.bench.entries import make_entry
from masklab.bench.hardware import package, rehearsal
from masklab.bench.hardware.line import SerialLine
from masklab.bench.hardware.scope import Scope
from masklab.bench.protocol import Glitch, Request
from masklab.bench.regions import find_marked_regions
from masklab.chip import CHIP
from masklab.ciphers.base import Transcript
from masklab.errors import BenchError
from masklab.options import BenchOptions
from masklab.toolchain.builder import Firmware
from masklab.toolchain.elf import Elf

BAUD = 230_400
WRONG_OUTPUT = "wrong ciphertext"
#: Acknowledgements are left in the scope's buffer, of 128 bytes at least, up to this many bytes.
UNREAD_BYTES = 96
#: Generous: a word takes some 30 cycles, and a byte of an argument as many.
CYCLES_PER_PLANTED_BYTE = 40


class Board(SerialLine):
    def __init__(self, scope: Scope, firmware: Firmware, options: BenchOptions) -> None:
        super().__init__(scope, firmware)
        self._options, self._elf = options, Elf(firmware.elf.read_bytes())
        run = max(
            (
                find_marked_regions(self._elf, options, decrypt)
                for decrypt in options.cipher.directions
            ),
            key=lambda run: run.cycles(run.regions["all"]),
        )
        #: The cycles of one block and the harness's work on it; modelled until `start` has run.
        self.run_cycles = run.cycles(run.regions["all"]) + self._harness_cycles
        self._unread = 0

    @property
    def _harness_cycles(self) -> int:
        # A user's set-up function runs outside the markers.
        setup = self._options.resolved_target.cycle_limit or 0
        if self._options.plants_shares:
            setup += CYCLES_PER_PLANTED_BYTE * self._elf.section_size(".cipher_data")
        return (1000 + 200 * self._options.shares) * self._options.cipher.calls + setup

    def start(self) -> None:
        self.scope.set_up()
        self.load_firmware()
        self.require_scope_clock()
        self.check_known_answer()

    def load_firmware(self) -> None:
        """Flashing takes many seconds and wears the flash, so the same build is left alone."""
        # The firmware's divider is a whole number, so its baud rate is only near the standard.
        baud = round(self.scope.clock_hertz / int(self._options.clock / BAUD + 0.5))
        self.open(package.load().targets.SimpleSerial2, baud)
        with suppress(Glitch):
            if self._identity() == self._firmware.identity:
                return
        self.flash(CHIP)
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

    def expected(self, runs: Transcript) -> Transcript:
        """A user's code has no model, so the emulator says what the board must return."""
        if self._options.resolved_target.has_model:
            return runs
        return make_entry(self._elf, self._options).completed(runs)

    def check_known_answer(self) -> None:
        cipher = self._options.cipher
        expected = cipher.in_commands(self.expected(cipher.example(False))).returned.tobytes()
        if messages.example_output(self, cipher, False) != expected:
            raise Glitch(
                WRONG_OUTPUT, "The board fails a known answer. Check its supply, or lower --clock."
            )
        self.run_cycles = int.from_bytes(self.exchange(protocol.LAST_CYCLES)) + self._harness_cycles

    def rng_period(self) -> int:
        """The cycles that the generator takes for a word at most; 0 if it is too slow to tell."""
        return int.from_bytes(self.exchange(protocol.RNG_PERIOD, cycles=2_000_000))

    def require_rng_to_keep_up(self, decrypt: bool) -> None:
        if self._options.rng == "fast":
            rehearsal.require_rng_to_keep_up(self._elf, self._options, decrypt, self.rng_period())

    def post(self, request: Request, cycles: int) -> None:
        """Send a command that has no data to return. `settle` must come before the next."""
        self._target.send_cmd(request.command, request.subcommand, request.data)
        self._unread += protocol.ACK_BYTES
        self._expect_answer(len(request.data) + 12, cycles)

    def settle(self) -> None:
        """Wait until the firmware listens again: its UART holds one byte only."""
        self.wait_for_bytes(self._unread)
        if self._unread >= UNREAD_BYTES:
            self.check_posted()

    def check_posted(self) -> None:
        if self._unread:
            count, self._unread = self.wait_for_bytes(self._unread), 0
            protocol.read_reply(self.read(count))

    def exchange(self, request: Request, cycles: int | None = None) -> bytes:
        self.check_posted()
        self.post(request, 2 * self.run_cycles if cycles is None else cycles)
        self._unread, received = 0, b""
        while not protocol.is_whole_reply(received):
            if len(received) > 2 * protocol.MAX_DATA_BYTES:
                raise Glitch(protocol.BAD_CRC, "The board sends what is not SimpleSerial 2.1.")
            received += self.read(self.wait_for_bytes(1))
        return protocol.read_reply(received)
