"""Where the arguments of a user's functions lie, and the words that the functions are called with.

All that is no variable of the user's lies in one arena. It starts with a frame for each function:
the words of its arguments, of which the first four go to registers, by Arm's calling convention.
"""

from typing import NamedTuple

from masklab.errors import InputError
from masklab.targets.own.argument import INPUTS
from masklab.targets.own.layout import Layout

FRAME_BYTES, RETURN_REGISTER_BYTES = 256, 8
#: The last word of a frame stays zero.
MOST_WORDS = FRAME_BYTES // 4 - 1


class Part(NamedTuple):
    """Some bytes of an argument: in a variable, or else in the arena."""

    symbol: str | None
    offset: int
    size: int


class Frame(NamedTuple):
    function: str
    offset: int
    #: Each is a number, the address of a part, or None where an input is written.
    words: list[int | Part | None]


class Placement:
    def __init__(self, layout: Layout, shares: int) -> None:
        self._layout, self._shares, arguments = layout, shares, layout.argument
        #: For each argument, its bytes in order.
        self.parts: list[list[Part]] = []
        self.arena_bytes = 2 * FRAME_BYTES
        for argument in arguments:
            size = argument.size(shares)
            self.parts.append(
                [Part(argument.symbol, 0 if argument.symbol else self.arena_bytes, size)]
            )
            self.arena_bytes += (
                size + 15 & ~7
            )  # with a gap, since the bus shows a byte's neighbours
        for parts, argument in zip(self.parts, arguments, strict=True):
            if argument.field_of:
                (struct,) = self.parts[layout.index_of(argument.field_of)]
                parts[0] = Part(struct.symbol, struct.offset + argument.offset, parts[0].size)

        calls = layout.calls()
        #: Where r0 and r1 are to be stored after the traced call.
        self.returned: Part | None = None
        for index in (i for i, argument in enumerate(arguments) if argument.passed == "return"):
            if self.parts[index][0].size <= RETURN_REGISTER_BYTES:
                self.returned = self.parts[index][0]
            else:  # a larger value is written to an address that the caller passes first
                calls[-1] = calls[-1][0], [index, *calls[-1][1]]
        self.frames = [self._frame(*call, n * FRAME_BYTES) for n, call in enumerate(calls)]

    def _frame(self, function: str, indices: list[int], offset: int) -> Frame:
        words: list[int | Part | None] = []
        for index in indices:
            argument = self._layout.argument[index]
            if argument.value is not None:
                words.append(argument.value % 2**32)
            elif argument.passed != "value":
                words.append(self.parts[index][0])
            else:
                self.parts[index] = []
                for _ in range(argument.share_count(self._shares)):
                    if argument.bytes == 8 and len(words) % 2:
                        words.append(0)
                    self.parts[index].append(Part(None, offset + 4 * len(words), argument.bytes))
                    words += [None] * -(-argument.bytes // 4)
        if len(words) > MOST_WORDS:
            raise InputError(
                f"The arguments of '{function}' take {len(words)} words, and {MOST_WORDS} "
                "is the limit. Pass the large ones by pointer."
            )
        return Frame(function, offset, words)

    @property
    def inputs(self) -> list[Part]:
        arguments = zip(self._layout.argument, self.parts, strict=True)
        return [part for argument, parts in arguments if argument.role in INPUTS for part in parts]

    @property
    def outputs(self) -> list[Part]:
        return [part for index in self._layout.outputs for part in self.parts[index]]

    def presets(self) -> list[tuple[Part, bytes]]:
        """What each run starts with where it has no input: constants, and zeros."""
        presets, arguments = [], self._layout.argument
        for argument, (part, *_) in zip(arguments, self.parts, strict=True):
            if argument.role in INPUTS or not part.size:
                continue
            data = bytes.fromhex(argument.hex) if argument.hex else bytes(part.size)
            fields = sorted(
                (each.offset, each.offset + each.size(self._shares))
                for each in arguments
                if each.field_of == argument.label
            )
            start = 0
            for stop, next_start in [*fields, (part.size, 0)]:
                if start < stop:
                    gap = Part(part.symbol, part.offset + start, stop - start)
                    presets.append((gap, data[start:stop]))
                start = next_start
        return presets
