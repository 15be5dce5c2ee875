"""What is said to a user's SimpleSerial image for one run, and what its answer means."""

import re

import numpy as np

from masklab.bench import protocol
from masklab.bench.protocol import Glitch, Request
from masklab.bench.sharing import Sharing
from masklab.ciphers.base import Bytes
from masklab.errors import InputError
from masklab.options import BenchOptions
from masklab.targets.own.layout import Command

BAUD = {"1.1": 38_400, "2.1": 230_400}
MOST_ANSWER_BYTES = 4096
#: As the chipwhisperer package sends these letters in version 2.1.
_SUBCOMMANDS: dict[Command, tuple[int, int]] = {"p": (1, 1), "k": (1, 2)}
_CHECK = "Check simpleserial, and the arguments' bytes and commands, in the target file."


class ImageCommands:
    def __init__(self, options: BenchOptions) -> None:
        layout = options.layout
        assert layout and layout.simpleserial
        self.version, self.sharing = layout.simpleserial, Sharing(layout, options)
        #: The arguments of each command. The plaintext's comes last, and is the traced one.
        self._commands: dict[Command, list[int]] = {}
        for index in self.sharing.inputs:
            if not (argument := layout.argument[index]).symbol:
                command = argument.command or ("k" if argument.role == "key" else "p")
                self._commands.setdefault(command, []).append(index)
        for command, indices in list(self._commands.items()):
            if set(indices) & set(layout.with_role("plaintext")):
                self._commands[command] = self._commands.pop(command)
        sizes = [sum(self.sharing.sizes[i] for i in each) for each in self._commands.values()]
        if max(*sizes, self.sharing.output_bytes) > protocol.MAX_DATA_BYTES:
            raise InputError(f"A command or reply has {protocol.MAX_DATA_BYTES} bytes at most.")

    def _frame(self, command: Command, data: bytes) -> bytes:
        if self.version == "1.1":
            return f"{command}{data.hex().upper()}\n".encode()
        if isinstance(command, str):
            command = _SUBCOMMANDS.get(command, (ord(command), 0))
        return Request(*command, data).frame()

    def requests(self, shared: dict[int, Bytes]) -> list[list[bytes]]:
        """For each run, its commands."""
        frames = (
            [self._frame(command, row.tobytes()) for row in np.hstack([shared[i] for i in indices])]
            for command, indices in self._commands.items()
        )
        return list(map(list, zip(*frames, strict=True)))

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

    def joined(self, outputs: list[bytes]) -> Bytes:
        rows = np.frombuffer(b"".join(outputs), np.uint8)
        return self.sharing.join(rows.reshape(len(outputs), self.sharing.output_bytes))
