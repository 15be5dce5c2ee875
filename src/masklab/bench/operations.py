"""Single runs of a firmware on either bench: one block, or the cost of one."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from typing import Any

from pydantic import Field

from masklab.bench import messages, protocol
from masklab.bench.emulated_board import EmulatedBoard, most_cycles
from masklab.bench.entries import make_entry, memory
from masklab.bench.hardware.harness_board import Board
from masklab.bench.hardware.host_shares import HostShares
from masklab.bench.hardware.image_bench import ImageRunner
from masklab.bench.hardware.package import usb_errors
from masklab.bench.hardware.rehearsal import RehearsedImage
from masklab.bench.hardware.scope import Scope
from masklab.bench.regions import Span, find_regions
from masklab.ciphers.aead import Aead, as_row
from masklab.ciphers.base import Transcript
from masklab.options import BenchOptions
from masklab.result import Result
from masklab.targets import Access
from masklab.targets.markers import starts_an_and
from masklab.toolchain.builder import Firmware, build
from masklab.toolchain.elf import Elf
from masklab.validation import sized_bytes


class CyclesRequest(BenchOptions):
    decrypt: bool = Field(False, description="Count a decryption.")


@dataclass(frozen=True)
class Cost(Result):
    """The cost of one block with its key schedule: the region `all`."""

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
def _real_board(firmware: Firmware, options: BenchOptions) -> Iterator[Board]:
    with usb_errors(), closing(Scope(options)) as scope:
        board = Board(scope, firmware, options)
        board.start()
        yield board


@contextmanager
def _device(firmware: Firmware, options: BenchOptions) -> Iterator[protocol.Device]:
    if options.bench == "emulator":
        yield EmulatedBoard(Elf(firmware.elf.read_bytes()), options)
    else:
        with _real_board(firmware, options) as board:
            yield board


def run_once(options: BenchOptions, key: object, data: object, decrypt: bool) -> bytes:
    cipher = options.cipher
    cipher.example(decrypt)  # one that cannot decrypt says so
    key = sized_bytes(key, cipher.key_bytes, "key")
    if isinstance(cipher, Aead):
        message = messages.Message.parse(options, sized_bytes(data, None, "data"), decrypt)
        with _device(build(options), options) as device:
            return message.run(device, key, most_cycles(message.cipher, options))
    block = sized_bytes(data, cipher.block_bytes, f"block for {cipher.name}")
    cipher.require_valid(key, block)
    if not options.resolved_target.has_model:
        return _run_without_model(options, cipher.transcript(as_row(key), as_row(block), decrypt))
    with _device(build(options), options) as device:
        return device.exchange(protocol.run_cipher(key, block, decrypt))


def _is_image(options: BenchOptions) -> bool:
    return options.resolved_target.access is Access.SERIAL


def _run_image_on_board(firmware: Firmware, options: BenchOptions, run: Transcript) -> int:
    """Returns the cycles under the trigger."""
    with usb_errors(), closing(Scope(options)) as scope:
        scope.set_up(samples_per_cycle=1)
        runner = ImageRunner(scope, firmware, options, Counter())
        runner.retried(lambda: runner.run(run, Span(0, 1), samples=1))
        return scope.trigger_samples()


def _run_without_model(options: BenchOptions, run: Transcript) -> bytes:
    firmware = build(options)
    if options.bench == "emulator":
        make_entry(Elf(firmware.elf.read_bytes()), options).completed(run)
    elif _is_image(options):
        _run_image_on_board(firmware, options, run)
    elif options.resolved_target.is_shared_by_host:
        with _device(firmware, options) as device:
            (shares := HostShares(device, options)).write(run)
            messages.example_output(device, options.cipher, False)
            options.cipher.accept(run, shares.output(), 0)
    else:
        with _device(firmware, options) as device:
            output = device.exchange(
                protocol.run_cipher(run.keys.tobytes(), run.sent.tobytes(), False)
            )
        options.cipher.accept(run, as_row(output), 0)
    return run.ciphertext.tobytes()


def _measured_cycles(firmware: Firmware, options: CyclesRequest) -> int:
    if _is_image(options):
        RehearsedImage(Elf(firmware.elf.read_bytes()), options).require_one_pulse()
        return _run_image_on_board(firmware, options, options.cipher.example(False))
    with _real_board(firmware, options) as board:
        board.require_rng_to_keep_up(options.decrypt)
        messages.example_output(board, options.cipher, options.decrypt)
        return int.from_bytes(board.exchange(protocol.LAST_CYCLES))


def _sizes(elf: Elf, options: BenchOptions) -> tuple[int, int]:
    """The bytes of data and of code, without our harness. A user's ELF is counted whole."""
    target = options.resolved_target
    if target.access is not Access.HARNESS:
        return memory.footprint(elf)
    data = elf.section_size(".cipher_data")
    if target.is_users_code or options.has_own_gadget:
        data += elf.section_size(".data")
    return data, elf.section_size(".cipher_code")


def cost(options: CyclesRequest) -> Cost:
    options.cipher.example(options.decrypt)
    firmware = build(options)
    elf = Elf(firmware.elf.read_bytes())
    run = find_regions(make_entry(elf, options, options.decrypt), options.decrypt)
    first, last = run.markers[0], run.markers[-1]
    is_modelled = options.bench == "emulator"
    data_bytes, code_bytes = _sizes(elf, options)
    stack_bytes = first.stack - min(marker.lowest_stack for marker in run.markers[1:])
    return Cost(
        origin="modelled" if is_modelled else "measured",
        cycles=last.cycles - first.cycles if is_modelled else _measured_cycles(firmware, options),
        instructions=last.instructions - first.instructions,
        random_words=last.random_words - first.random_words,
        ram_bytes=data_bytes + stack_bytes,
        code_bytes=code_bytes,
        regions=run.region_cycles(),
        ands=sum(starts_an_and(elf.markers.get(marker.address, "")) for marker in run.markers),
    )
