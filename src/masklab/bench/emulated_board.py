"""One emulated board, with faults reported by address and source line."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from masklab import _native
from masklab.bench import messages, protocol
from masklab.chip import CHIP, Chip
from masklab.ciphers.base import Cipher
from masklab.errors import BenchError
from masklab.options import BenchOptions, CaptureOptions
from masklab.toolchain.elf import Elf

#: The stack lies lowest in RAM. This leaves room for the push that overflows it.
STACK_FLOOR = CHIP.ram[0].base + 0x80
#: For booting, and for sharing and joining around a user's function.
HARNESS_CYCLES = 2_000_000


@contextmanager
def located_faults(elf: Elf) -> Iterator[None]:
    try:
        yield
    except _native.Fault as fault:
        message, address = fault.args
        raise BenchError(f"The firmware stopped at {elf.describe(address)}: {message}.") from None


def native_board(
    elf: Elf,
    options: BenchOptions,
    flash: bytes | None,
    code: list[tuple[int, bytes]] | None = None,
    ram: Sequence[tuple[int, int]] | None = None,
    chip: Chip | None = None,
) -> _native.Board:
    """Just out of reset, and leaking as `options` say. The chip is the target's by default."""
    weights, noise, seed, response = [], 0.0, 0, None
    if isinstance(options, CaptureOptions):
        table, noise, seed = options.weight_table(), options.noise, options.seed or 0
        weights = [(row, delay, table[row, delay]) for row, delay in np.argwhere(table).tolist()]
        response = options.fitted.response() if options.fitted else None
    period = 0 if options.rng == "fast" else options.rng_period
    try:
        board = _native.Board(
            flash,
            weights=weights,
            response=response,
            noise=noise,
            seed=seed,
            rng_period=period,
            code=code,
            ram=ram,
            chip=(chip or options.resolved_target.chip).name,
        )
    except ValueError as error:
        raise elf.refusal(f"does not fit the emulator: {error}") from None
    if options.rng == "off":
        board.break_rng("zero")
    return board


def most_cycles(cipher: Cipher, options: BenchOptions) -> int:
    """Several times what a run takes; more is an endless loop."""
    return 20_000_000 + cipher.calls * (
        200_000 + 100 * options.shares**2 * (options.rng_period + 130)
    )


class EmulatedBoard:
    """Booted, and waiting for a command."""

    def __init__(self, elf: Elf, options: BenchOptions) -> None:
        self.elf, self.native = elf, native_board(elf, options, elf.flash)
        if limit := options.resolved_target.cycle_limit:
            self.max_cycles = limit + HARNESS_CYCLES
        else:
            self.max_cycles = most_cycles(options.cipher, options)
        self.native.set_stack_floor(STACK_FLOOR)
        self.run()
        messages.prepare(self, options.cipher)

    def run(self, until: int | None = None) -> None:
        with located_faults(self.elf):
            self.native.run(self.max_cycles, until)

    def exchange(self, request: protocol.Request, cycles: int | None = None) -> bytes:
        self.native.send(request.frame())
        with located_faults(self.elf):
            self.native.run(max(self.max_cycles, cycles or 0))
        return protocol.read_reply(self.native.receive())
