"""An emulated board that stays up for many messages."""

from masklab.bench import messages
from masklab.bench.emulated_board import EmulatedBoard
from masklab.options import BenchOptions
from masklab.toolchain.builder import build
from masklab.toolchain.elf import Elf


def boot(target, sources=None, **options):
    options = BenchOptions.parse({"target": target} | options)
    return EmulatedBoard(Elf(build(options, sources).elf.read_bytes()), options)


def run_message(board, target, key, data, decrypt, **options):
    message = messages.Message.parse(
        BenchOptions.parse({"target": target} | options), data, decrypt
    )
    output = message.run(board, key, 10**11)
    board.native.take_port_writes()
    return output
