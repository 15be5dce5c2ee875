"""Single runs of a firmware on either bench: one block, or the cost of one."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from typing import Any

from pydantic import Field

from masklab.bench import messages, protocol
from masklab.bench.board import EmulatedBoard, most_cycles
from masklab.bench.hardware.board import Board
from masklab.bench.hardware.package import usb_errors
from masklab.bench.hardware.scope import Scope
from masklab.bench.survey import survey
from masklab.ciphers.aead import Aead
from masklab.options import BenchOptions
from masklab.toolchain.builder import Firmware, build
from masklab.toolchain.elf import Elf
from masklab.validation import sized_bytes


class CyclesRequest(BenchOptions):
    decrypt: bool = Field(False, description="Count a decryption.")


@dataclass(frozen=True)
class Cost:
    """Of one block with its key schedule: the region `all`."""

    #: "modelled", or "measured" by the board's cycle counter. The rest is always modelled.
    origin: str
    cycles: int
    instructions: int
    random_words: int
    #: The cipher's data and stack, and its code and constants, without the harness.
    ram_bytes: int
    code_bytes: int
    #: Modelled cycles, by region.
    regions: dict[str, int]
    #: Masked ANDs of whole words, counted by their markers.
    ands: int

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


@contextmanager
def _device(firmware: Firmware, options: BenchOptions) -> Iterator[protocol.Device]:
    if options.bench == "emulator":
        yield EmulatedBoard(Elf(firmware.elf.read_bytes()), options)
    else:
        with usb_errors(), closing(Scope(options)) as scope:
            board = Board(scope, firmware, options)
            board.start()
            yield board


def run_once(options: BenchOptions, key: object, data: object, decrypt: bool) -> bytes:
    cipher = options.cipher
    key = sized_bytes(key, cipher.key_bytes, "key")
    if isinstance(cipher, Aead):
        message = messages.Message.parse(options, sized_bytes(data, None, "data"), decrypt)
        with _device(build(options), options) as device:
            return message.run(device, key, most_cycles(message.cipher, options))
    block = sized_bytes(data, cipher.block_bytes, f"block for {cipher.name}")
    with _device(build(options), options) as device:
        return device.exchange(protocol.run_cipher(key, block, decrypt))


def cost(options: CyclesRequest) -> Cost:
    firmware, cipher = build(options), options.cipher
    elf = Elf(firmware.elf.read_bytes())
    run = survey(elf, options, options.decrypt)
    first, last = run.markers[0], run.markers[-1]
    with _device(firmware, options) as device:
        messages.example_output(device, cipher, options.decrypt)
        cycles = int.from_bytes(device.exchange(protocol.LAST_CYCLES))
    stack_bytes = first.stack - min(marker.lowest_stack for marker in run.markers[1:])
    return Cost(
        origin="modelled" if options.bench == "emulator" else "measured",
        cycles=cycles,
        instructions=last.instructions - first.instructions,
        random_words=last.random_words - first.random_words,
        ram_bytes=elf.section_size(".cipher_data") + stack_bytes,
        code_bytes=elf.section_size(".cipher_code"),
        regions={name: run.cycles(span) for name, span in run.regions.items()},
        ands=sum("and#" in elf.markers[marker.address] for marker in run.markers),
    )
