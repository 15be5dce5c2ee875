"""What is said to a user's SimpleSerial image for one run, and what its answer means."""

import re

import numpy as np

from masklab.bench import bulk_framing, protocol
from masklab.bench.protocol import Glitch
from masklab.bench.sharing import Sharing, Source
from masklab.ciphers.base import Bytes, Transcript
from masklab.errors import InputError
from masklab.options import BenchOptions
from masklab.targets.own.argument import Command

BAUD = {"1.1": 38_400, "2.1": 230_400}
MOST_ANSWER_BYTES = 4096
#: As the chipwhisperer package sends these letters in version 2.1.
_SUBCOMMANDS: dict[Command, tuple[int, int]] = {"p": (1, 1), "k": (1, 2)}
_DIGITS = np.frombuffer(b"0123456789ABCDEF", np.uint8)
_CHECK = "Check simpleserial, and the arguments' bytes and commands, in the target file."


def _lines(letter: str, data: Bytes) -> Bytes:
    """As version 1.1 has them."""
    lines = np.full((len(data), 2 * data.shape[1] + 2), ord("\n"), np.uint8)
    lines[:, 0] = ord(letter)
    lines[:, 1:-1:2], lines[:, 2:-1:2] = _DIGITS[data >> 4], _DIGITS[data & 15]
    return lines


def _line_data(lines: Bytes) -> Bytes:
    """Unchecked: a line is sound if `_lines` gives it back."""
    digits = np.searchsorted(_DIGITS, lines[:, 1:-1])
    return (digits[:, ::2] << 4 | digits[:, 1::2]).astype(np.uint8)


class ImageCommands:
    def __init__(self, options: BenchOptions) -> None:
        layout = options.layout
        assert layout and layout.simpleserial
        self.version, self.sharing = layout.simpleserial, Sharing(layout, options)
        #: The arguments of each command. The plaintext's comes last, and is the traced one.
        self._commands: dict[Command, list[int]] = {}
        self._constants = {
            index: np.frombuffer(bytes.fromhex(argument.hex), np.uint8)
            for index, argument in enumerate(layout.argument)
            if argument.hex
        }
        for index in sorted([*self.sharing.inputs, *self._constants]):
            if not (argument := layout.argument[index]).symbol:
                command = argument.command or ("k" if argument.role == "key" else "p")
                self._commands.setdefault(command, []).append(index)
        for command, indices in list(self._commands.items()):
            if set(indices) & set(layout.with_role("plaintext")):
                self._commands[command] = self._commands.pop(command)
        sizes = [sum(self.sharing.sizes[i] for i in each) for each in self._commands.values()]
        if max(*sizes, self.sharing.output_bytes) > protocol.MAX_DATA_BYTES:
            raise InputError(f"A command or reply has {protocol.MAX_DATA_BYTES} bytes at most.")

    def _frames(self, command: Command, data: Bytes) -> Bytes:
        if self.version == "1.1":
            return _lines(str(command), data)
        if isinstance(command, str):
            command = _SUBCOMMANDS.get(command, (ord(command), 0))
        return bulk_framing.framed(bytes(command), data)

    def request_rows(self, shared: dict[int, Bytes]) -> list[Bytes]:
        """For each command, a row for each run."""
        count = len(next(iter(shared.values())))
        shared = shared | {i: np.tile(row, (count, 1)) for i, row in self._constants.items()}
        return [
            self._frames(command, np.hstack([shared[index] for index in indices]))
            for command, indices in self._commands.items()
        ]

    def sources(self, example: Transcript) -> list[Source]:
        """For each byte of the commands. As text, the arguments of one cannot be told apart."""
        sources, rows = [], self.request_rows(self.sharing.share(0, example))
        for indices, row in zip(self._commands.values(), rows, strict=True):
            kinds = {self.sharing.sources(index)[0].kind for index in indices}
            sources += [Source(kinds.pop() if len(kinds) == 1 else "secret")] * row.shape[1]
        return sources

    def requests(self, shared: dict[int, Bytes]) -> list[list[bytes]]:
        """For each run, its commands."""
        return [list(map(bytes, run)) for run in zip(*self.request_rows(shared), strict=True)]

    def is_whole(self, answer: bytes) -> bool:
        """Whether the last command has been acknowledged."""
        if self.version == "1.1":
            return re.search(rb"z[0-9A-Fa-f]{2}\r?\n$", answer) is not None
        return protocol.is_whole_reply(answer)

    def _data(self, answer: bytes) -> bytes:
        if self.version == "2.1":
            return protocol.read_reply(answer)
        for status in re.findall(rb"z([0-9A-Fa-f]{2})\r?\n", answer):
            if int(status, 16):
                raise Glitch("error reply", f"The firmware answered with error {int(status, 16)}.")
        return bytes.fromhex(b"".join(re.findall(rb"r((?:[0-9A-Fa-f]{2})*)\r?\n", answer)).decode())

    def output(self, answer: bytes) -> bytes:
        """Still shared, from the answers to one run."""
        try:
            data = self._data(answer)
        except Glitch as glitch:
            raise Glitch(glitch.kind, f"{glitch} {_CHECK}") from None
        if len(data) < (size := self.sharing.output_bytes) or (size and len(data) > size):
            raise Glitch("no reply", f"The firmware gave {len(data)} bytes, not {size}. {_CHECK}")
        return data[:size]

    def outputs(self, answers: Bytes) -> Bytes:
        """The same for a row of answers from each run.

        Rows that differ from the first in nothing but a sound reply's data are read at once.
        """
        first, size = answers[0].tobytes(), self.sharing.output_bytes
        self.output(first)
        data = np.frombuffer(self._data(first), np.uint8)[None]
        outputs, expected = data.repeat(len(answers), 0), answers[:1].repeat(len(answers), 0)
        if 0 < data.size <= protocol.MAX_DATA_BYTES:
            reply = self._replies(data).tobytes()
            if (start := first.find(reply)) >= 0:
                place = slice(start, start + len(reply))
                read = _line_data if self.version == "1.1" else bulk_framing.reply_data
                outputs = read(answers[:, place])
                expected[:, place] = self._replies(outputs)
        for row in np.flatnonzero((answers != expected).any(axis=1)):
            outputs[row, :size] = list(self.output(answers[row].tobytes()))
        return outputs[:, :size]

    def _replies(self, data: Bytes) -> Bytes:
        return _lines("r", data) if self.version == "1.1" else bulk_framing.framed(b"r", data)

    def joined(self, outputs: list[bytes]) -> Bytes:
        rows = np.frombuffer(b"".join(outputs), np.uint8)
        return self.sharing.join(rows.reshape(len(outputs), self.sharing.output_bytes))
