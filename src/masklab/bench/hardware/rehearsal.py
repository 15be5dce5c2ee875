"""Faults that would spoil a board's figures unseen, and that the emulator can find beforehand."""

from itertools import pairwise

from masklab.bench import messages, protocol
from masklab.bench.emulated_board import EmulatedBoard, located_faults
from masklab.bench.entries.booted_image import ImageEntry
from masklab.bench.regions import Marker, Span
from masklab.errors import InputError
from masklab.options import BenchOptions
from masklab.toolchain.elf import Elf

#: Silicon may run the code between two reads of the RNG this much faster than the model.
RNG_MARGIN_CYCLES = 2


def require_rng_to_keep_up(elf: Elf, options: BenchOptions, decrypt: bool, period: int) -> None:
    """For a build that does not wait for the RNG, given the board's cycles for a word."""
    slow = {"rng": "polling", "rng_period": period + RNG_MARGIN_CYCLES}
    emulated = EmulatedBoard(elf, options.model_copy(update=slow))
    messages.example_output(emulated, options.cipher, decrypt)
    if not period or emulated.native.early_random_words:
        raise InputError(
            f"The board's RNG takes {period or 'over 128'} cycles for a word, and with --rng "
            "fast this firmware may read it sooner, which gives no mask. Use --rng polling, or "
            "try a lower --clock."
        )


class RehearsedImage(ImageEntry):
    def require_one_pulse(self) -> None:
        """A scope adds up all the pulses of a run, and that sum would be taken for one length."""
        board, commands = self._booted(self.options), self._commands
        (frames,) = commands.requests(commands.sharing.share(0, self.options.cipher.example(False)))
        board.take_port_writes()
        for frame in frames:
            board.send(frame)
            with located_faults(self.elf):
                board.run(self._layout.max_cycles)
        levels = [False, *(Marker._make(write).trigger for write in board.take_port_writes())]
        pulses = sum(is_high and not was_high for was_high, is_high in pairwise(levels))
        if pulses > 1:
            raise InputError(
                f"{self.elf.name} raises the trigger {pulses} times in a run, and a scope cannot "
                "time the pulses apart. Raise PA12 once, around all the code to trace."
            )
        if levels[-1]:
            raise InputError(
                f"{self.elf.name} leaves the trigger high, so a scope cannot time it. Drive PA12 "
                "low after the code to trace."
            )


def require_trigger_left_alone(elf: Elf, options: BenchOptions, decrypt: bool, span: Span) -> None:
    """In our harness the markers drive the trigger, so a user's code must not move it too."""
    emulated = EmulatedBoard(elf, options)
    emulated.exchange(protocol.choose_region(*span))
    messages.example_output(emulated, options.cipher, decrypt)
    for before, write in pairwise(map(Marker._make, emulated.native.take_port_writes())):
        if write.trigger != before.trigger and write.address not in elf.markers:
            raise InputError(
                f"The code moves the trigger at {elf.describe(write.address)}, so a scope would "
                "time the wrong stretch. Leave PA12 alone: masklab raises it around the region."
            )
