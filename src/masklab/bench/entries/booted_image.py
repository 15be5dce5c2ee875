"""A user's whole SimpleSerial image is booted once, and then spoken to for each trace."""

import numpy as np

from masklab import _native
from masklab.bench.emulated_board import located_faults, native_board
from masklab.bench.entries import memory
from masklab.bench.entries.base import Entry, Window
from masklab.bench.image_commands import MOST_ANSWER_BYTES, ImageCommands
from masklab.bench.sharing import Source
from masklab.chip import CHIP, CHIPS, Chip
from masklab.ciphers.base import Bytes, Transcript
from masklab.errors import BenchError, InputError
from masklab.options import BenchOptions
from masklab.toolchain.elf import Elf

SP = 13
#: For what an answer may have beyond the example's, such as a line of text.
ANSWER_SLACK = 64
PUSH_BYTES = 64


def require_bootable(elf: Elf) -> None:
    if len(elf.flash) < 8:
        raise InputError(
            f"{elf.name} has no vector table at {CHIP.flash.base:#010x}. Build it for an "
            "STM32F4 or STM32F3, or name a function to call."
        )


class ImageEntry(Entry):
    def __init__(self, elf: Elf, options: BenchOptions) -> None:
        super().__init__(elf, options)
        require_bootable(elf)
        assert options.layout
        self._layout, self._commands = options.layout, ImageCommands(options)
        sizes = self._commands.sharing.sizes
        self._variables = {
            index: (memory.variable(elf, argument, sizes[index]), sizes[index])
            for index, argument in enumerate(self._layout.argument)
            if argument.symbol
        }
        self.output_bytes = min(len(self._rehearse()) + ANSWER_SLACK, MOST_ANSWER_BYTES)

    def _boot(self, options: BenchOptions, chip: Chip) -> _native.Board:
        board = native_board(self.elf, options, self.elf.flash, chip=chip)
        with located_faults(self.elf):
            board.run(self._layout.max_cycles)
        return board

    def _refuse_image_for_another_chip(self, given: Chip) -> None:
        for chip in CHIPS.values():
            if chip != given:
                try:
                    self._boot(self.options, chip)
                except (BenchError, InputError):
                    continue
                raise InputError(
                    f"{self.elf.name} boots on an {chip.name}, and not on an {given.name}. Set "
                    f'chip = "{chip.name}" in the target file.'
                ) from None

    def _booted(self, options: BenchOptions) -> _native.Board:
        elf, chip = self.elf, options.resolved_target.chip
        try:
            board = self._boot(options, chip)
        except (BenchError, InputError):
            self._refuse_image_for_another_chip(chip)
            raise
        # Below the stack lie the variables, or else the end of RAM.
        stack = board.registers[SP]
        ends = [s.address + s.size for s in elf.all_symbols if s.size and not s.is_code]
        ends += [start + PUSH_BYTES for start, _ in chip.ram]
        below = (end for end in ends if end <= stack and end >> 28 == stack >> 28)
        board.set_stack_floor(max(below, default=0))
        board.receive()
        return board

    def _rehearse(self) -> bytes:
        """One run, a command at a time, for the mistakes that a target file can have."""
        board, commands = self._booted(self.options), self._commands
        shared = commands.sharing.share(0, self.options.cipher.example(False))
        (frames,), has_triggered = commands.requests(shared), False
        words_at_boot = board.random_words
        for frame in frames:
            if has_triggered:
                raise InputError(
                    f"{self.elf.name} raises the trigger before its last command. Let only the "
                    "traced command do so."
                )
            board.take_port_writes()
            board.send(frame)
            with located_faults(self.elf):
                board.run(self._layout.max_cycles)
            has_triggered = any(write[1] for write in board.take_port_writes())
        commands.output(answer := board.receive())
        self.is_randomised = board.random_words > words_at_boot or any(
            argument.role == "random" or argument.shares != 1 for argument in self._layout.argument
        )
        if not has_triggered:
            raise InputError(
                f"{self.elf.name} did not raise the trigger. Drive PA12 high around the code to "
                "trace, and check the target file's commands."
            )
        return answer

    def batch(self, options: BenchOptions, window: Window) -> _native.Batch:
        return _native.Batch(
            self._booted(options),
            max_cycles=self._layout.max_cycles,
            until=None,
            input_at=list(self._variables.values()),
            output_at=[],
            window=window,
            sites=self.sites,
        )

    def inputs(self, first_index: int, runs: Transcript) -> Bytes:
        shared = self._commands.sharing.share(first_index, runs)
        variables = (shared[index] for index in self._variables)
        return np.hstack([*variables, *self._commands.request_rows(shared)])

    def sources(self) -> list[Source]:
        masks = [Source("mask")] * sum(size for _, size in self._variables.values())
        return masks + self._commands.sources(self.options.cipher.example(False))

    def decode(self, outputs: Bytes) -> Bytes:
        return self._commands.sharing.join(self._commands.outputs(outputs))
