"""The firmware's commands, over the emulated serial line."""

import pytest

from masklab import BenchError
from masklab.bench import protocol
from masklab.bench.emulated_board import EmulatedBoard
from masklab.bench.protocol import Request
from masklab.options import GADGETS, BenchOptions
from masklab.toolchain.builder import build
from masklab.toolchain.elf import Elf
from support import block_vectors

KEY, PLAINTEXT, CIPHERTEXT = block_vectors("pyjamask128")[0]
ENCRYPT = protocol.run_cipher(KEY, PLAINTEXT, decrypt=False)


def boot(**options):
    options = BenchOptions.parse({"target": "pyjamask128"} | options)
    return EmulatedBoard(Elf(build(options).elf.read_bytes()), options)


def answer(board, frame):
    board.native.send(frame)
    board.run()
    return board.native.receive().hex().upper()


def test_frames_are_those_of_the_chipwhisperer_package():
    assert protocol.crc8(b"123456789") == 0xC3
    assert Request(ord("v")).frame().hex() == "027601027900"
    assert (
        Request(1, 2, bytes(range(16))).frame().hex().upper()
        == "04010210110102030405060708090A0B0C0D0E0FFC00"
    )
    board = boot()
    assert answer(board, bytes.fromhex("0000027601027900")) == "057201034E00" + "03650102EB00"
    assert answer(board, bytes.fromhex("027601027800")) == "056501027100"


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        (Request(ord("?")), "does not know"),
        (Request(1, 2, b"abc"), "wrong length"),
        (Request(1, 1, PLAINTEXT), "no key"),
    ],
)
def test_a_bad_request_gets_an_error_and_the_next_one_works(request_, cause):
    board = boot()
    with pytest.raises(BenchError, match=cause):
        board.exchange(request_)
    assert board.exchange(ENCRYPT) == CIPHERTEXT


def test_an_overlong_frame_does_no_harm():
    board = boot()
    assert answer(board, b"\x55" * 1000 + b"\0").startswith("05650104")
    assert board.exchange(ENCRYPT) == CIPHERTEXT


def test_key_shares_are_refreshed_in_each_call():
    board, seen = boot(shares=3), set()
    board.exchange(Request(1, protocol.SET_KEY, KEY))
    for _ in range(4):
        assert board.exchange(Request(1, protocol.ENCRYPT, PLAINTEXT)) == CIPHERTEXT
        shares = board.native.read_ram(board.elf.symbols["cipher_key"], 48)
        seen |= {shares[start : start + 4] for start in range(0, 48, 4)}
    assert len(seen) == 4 * 12


@pytest.mark.parametrize("gadget", GADGETS)
@pytest.mark.parametrize("rng", ["polling", "fast"])
@pytest.mark.parametrize("fault", ["seed", "clock", "silent", "stuck"])
def test_an_rng_fault_gives_an_error_and_no_result(fault, rng, gadget):
    for after_words in (0, 5, 16, 40, 73):
        board = boot(rng=rng, gadget=gadget)
        board.native.break_rng(fault, after_words)
        assert answer(board, ENCRYPT.frame()).startswith("05650110")
        assert not board.native.take_port_writes()[-1][1], "the trigger stays high"
        board.native.break_rng(None)
        assert board.exchange(ENCRYPT) == CIPHERTEXT


def test_markers_run_alike_whichever_region_is_chosen():
    timings = set()
    for first, last in (0, 1), (3, 9), (0, 1000):
        board = boot()
        board.exchange(protocol.choose_region(first, last))
        board.exchange(ENCRYPT)
        writes = [
            write for write in board.native.take_port_writes() if write[0] in board.elf.markers
        ]
        assert [index for index, write in enumerate(writes) if write[1]] == list(
            range(first, min(last, len(writes)))
        )
        timings.add(tuple((write[2] - writes[0][2], write[3] - writes[0][3]) for write in writes))
    assert len(timings) == 1
