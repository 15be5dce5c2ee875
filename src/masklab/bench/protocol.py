"""The host's side of the firmware's commands, and their SimpleSerial 2.1 framing."""

import struct
from typing import NamedTuple, Protocol

from masklab.ciphers.aead import WRONG_TAG
from masklab.ciphers.base import Cipher
from masklab.errors import BenchError

ENCRYPT, SET_KEY, DECRYPT = 1, 2, 4
RNG_FAULT, TAG_MISMATCH = 16, 19
STATUS_TEXT = {
    1: "it does not know the command",
    2: "the request had a bad CRC",
    3: "the request timed out",
    4: "the request had the wrong length",
    5: "the request had an unexpected zero byte",
    RNG_FAULT: "its random number generator failed",
    17: "it has no key",
    18: "it has too few inputs queued",
}
ACK_BYTES, MAX_DATA_BYTES = 6, 249
BAD_CRC = "bad CRC"


class Glitch(BenchError):
    """A fault that may pass. A board's bench counts it by its kind, and tries again."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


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

    def exchange(self, request: Request, cycles: int | None = None) -> bytes:
        """`cycles` is about how long the command takes, if not as long as one run."""


def run_cipher(key: bytes, block: bytes, decrypt: bool) -> Request:
    return Request(1, SET_KEY | (DECRYPT if decrypt else ENCRYPT), key + block)


def run_example(cipher: Cipher, decrypt: bool) -> Request:
    example = cipher.in_commands(cipher.example(decrypt))
    return run_cipher(example.keys.tobytes(), example.sent.tobytes(), decrypt)


def download(device: Device, command: Request, size: int) -> bytes:
    data = b""
    while len(data) < size:
        data += device.exchange(command._replace(data=len(data).to_bytes(4)))
    return data[:size]


def upload(device: Device, command: Request, data: bytes) -> None:
    for at in range(0, len(data), step := MAX_DATA_BYTES - 4):
        device.exchange(command._replace(data=at.to_bytes(4) + data[at : at + step]))


def run_for_profile(key: bytes, block: bytes) -> Request:
    return Request(ord("m"), 0, key + block)


def reveal_shares(device: Device, size: int) -> bytes:
    return download(device, Request(ord("m"), 1), size)


def choose_region(first_marker: int, last_marker: int) -> Request:
    return Request(ord("t"), data=struct.pack(">II", first_marker, last_marker))


def set_key(key: bytes) -> Request:
    return Request(1, SET_KEY, key)


def load_queue(entries: bytes, is_first: bool, with_keys: bool) -> Request:
    return Request(ord("l"), is_first | with_keys << 1, entries)


def plant(kinds: bytes) -> Request:
    return Request(ord("q"), 0, kinds)


def run_batch(count: int, fillers: int, decrypt: bool, stop_early: bool) -> Request:
    return Request(ord("b"), decrypt | stop_early << 1, struct.pack(">II", count, fillers))


SHARED_INPUTS, SHARED_OUTPUTS = Request(ord("x")), Request(ord("y"))
OUTPUT_CRC = Request(ord("o"))
RNG_PERIOD = Request(ord("g"))
LAST_CYCLES = Request(ord("c"))
IDENTITY = Request(ord("i"))


def _crc_step(crc: int) -> int:
    for _ in range(8):
        crc = (crc << 1 ^ (0x4D if crc & 0x80 else 0)) & 0xFF
    return crc


CRC_STEPS = bytes(map(_crc_step, range(256)))


def crc8(data: bytes) -> int:
    crc = 0
    for byte in data:
        crc = CRC_STEPS[crc ^ byte]
    return crc


class _Reply(NamedTuple):
    command: int
    data: bytes


def _unframe(frame: bytes) -> _Reply:
    pieces = []
    while frame and frame[0] <= len(frame):
        pieces.append(frame[1 : frame[0]])
        frame = frame[frame[0] :]
    body = b"\0".join(pieces)
    if frame or len(body) < 3 or body[1] != len(body) - 3 or crc8(body[:-1]) != body[-1]:
        raise Glitch(BAD_CRC, "A reply of the firmware is damaged: its length or CRC is wrong.")
    return _Reply(body[0], body[2:-1])


def check_status(status: int) -> None:
    if status == TAG_MISMATCH:
        raise BenchError(WRONG_TAG)
    if status:
        kind = "RNG fault" if status == RNG_FAULT else BAD_CRC if status < RNG_FAULT else "restart"
        cause = STATUS_TEXT.get(status, "an unknown cause")
        raise Glitch(kind, f"The firmware answered with error {status}: {cause}.")


def is_whole_reply(received: bytes) -> bool:
    return received.endswith(b"\0") and received[:-1].rpartition(b"\0")[2][1:2] == b"e"


def read_reply(received: bytes) -> bytes:
    """The data of whole answers: `r` frames, and `e` frames that all report success."""
    frames = [_unframe(frame) for frame in received.split(b"\0") if frame]
    if not frames or frames[-1].command != ord("e"):
        raise Glitch("no reply", "The firmware did not acknowledge the command.")
    for command, data in frames:
        if command == ord("e"):
            check_status(int.from_bytes(data))
    return b"".join(data for command, data in frames if command != ord("e"))
