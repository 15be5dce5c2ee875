"""The host's side of the firmware's commands, and their SimpleSerial 2.1 framing."""

import struct
from typing import NamedTuple, Protocol

from masklab.errors import BenchError

ENCRYPT, SET_KEY, DECRYPT = 1, 2, 4
RNG_FAULT = 16
STATUS_TEXT = {
    1: "it does not know the command",
    2: "the request had a bad CRC",
    3: "the request timed out",
    4: "the request had the wrong length",
    5: "the request had an unexpected zero byte",
    RNG_FAULT: "its random number generator failed",
    17: "it has no key",
}


class Request(NamedTuple):
    command: int
    subcommand: int = 0
    data: bytes = b""

    def frame(self) -> bytes:
        body = bytes([self.command, self.subcommand, len(self.data)]) + self.data
        pieces = (body + bytes([crc8(body)])).split(b"\0")
        return b"".join(bytes([len(piece) + 1]) + piece for piece in pieces) + b"\0"


class Device(Protocol):
    """A board, real or emulated, that runs our firmware."""

    def exchange(self, request: Request) -> bytes: ...


def run_cipher(key: bytes, block: bytes, decrypt: bool) -> Request:
    return Request(1, SET_KEY | (DECRYPT if decrypt else ENCRYPT), key + block)


def choose_region(first_marker: int, last_marker: int) -> Request:
    return Request(ord("t"), data=struct.pack(">II", first_marker, last_marker))


LAST_CYCLES = Request(ord("c"))
IDENTITY = Request(ord("i"))


def crc8(data: bytes) -> int:
    crc = 0
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc << 1 ^ (0x4D if crc & 0x80 else 0)) & 0xFF
    return crc


def _unframe(frame: bytes) -> tuple[int, bytes]:
    pieces = []
    while frame and frame[0] <= len(frame):
        pieces.append(frame[1 : frame[0]])
        frame = frame[frame[0] :]
    body = b"\0".join(pieces)
    if frame or len(body) < 3 or body[1] != len(body) - 3 or crc8(body[:-1]) != body[-1]:
        raise BenchError("A reply of the firmware is damaged: its length or CRC is wrong.")
    return body[0], body[2:-1]


def check_status(status: int) -> None:
    if status:
        cause = STATUS_TEXT.get(status, "an unknown cause")
        raise BenchError(f"The firmware answered with error {status}: {cause}.")


def read_reply(received: bytes) -> bytes:
    """The data of a whole answer: any `r` frames, and then an `e` frame that reports success."""
    frames = [_unframe(frame) for frame in received.split(b"\0") if frame]
    if not frames or frames[-1][0] != ord("e") or len(frames[-1][1]) != 1:
        raise BenchError("The firmware did not acknowledge the command.")
    check_status(frames[-1][1][0])
    return b"".join(data for _, data in frames[:-1])
