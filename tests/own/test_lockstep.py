"""Runs that are parsed side by side, and framed in bulk, give what each gives alone."""

import numpy as np
import pytest

import masklab
from masklab.bench import bulk_framing, protocol
from masklab.bench.image_commands import ImageCommands
from masklab.options import BenchOptions
from support import own
from support.own import target

WORDS = [{"role": role, "bytes": 4} for role in ("plaintext", "ciphertext")]


@pytest.mark.parametrize("flags", ["-DWAYS=64", "-DWAYS=5", "-DWAYS=256 -DJUMPS"])
@pytest.mark.parametrize("leakage", ["transition", "strict"])
def test_runs_that_turn_off_give_the_same_traces_and_answers(flags, leakage):
    elf = own.image("wayward.elf", *flags.split(), source="wayward.c")
    name = target(elf=elf, simpleserial="1.1", argument=WORDS)
    with masklab.stream(name, traces=220, seed=1, leakage=leakage) as live:
        together, alone = live.read(), [live.read(i, i + 1) for i in range(220)]
    assert len(np.unique(together.ciphertext, axis=0)) > 100
    for field in "traces", "ciphertext":
        rows = np.vstack([getattr(one, field) for one in alone])
        assert np.array_equal(getattr(together, field), rows)


def test_a_stack_that_overflows_for_a_few_inputs_is_reported():
    elf = own.image("deep.elf", "-DWAYS=1", "-DDEEP", source="wayward.c")
    name = target(elf=elf, simpleserial="1.1", argument=WORDS)
    with masklab.stream(name, traces=500, seed=1, plan="random") as live:
        live.read(0, 1)
        with pytest.raises(masklab.BenchError, match="stack overflow"):
            live.read()


@pytest.mark.parametrize("size", [0, 1, 16, protocol.MAX_DATA_BYTES])
@pytest.mark.parametrize("values", [2, 256])
def test_frames_in_bulk_are_the_plain_ones(size, values):
    data = np.random.default_rng(size).integers(0, values, (300, size), np.uint8)
    frames = bulk_framing.framed(bytes([7, 0]), data)
    assert list(map(bytes, frames)) == [protocol.Request(7, 0, bytes(row)).frame() for row in data]

    replies, done = bulk_framing.framed(b"r", data), b"\x03e\x01\x02\xeb\0"
    assert [protocol.read_reply(bytes(row) + done) for row in replies] == list(map(bytes, data))
    assert np.array_equal(bulk_framing.reply_data(replies), data)


def outcome(read):
    try:
        return bytes(read())
    except protocol.Glitch as glitch:
        return str(glitch)


@pytest.mark.parametrize("version", ["1.1", "2.1"])
def test_an_answer_with_any_byte_damaged_reads_as_it_does_alone(version, image):
    name = target(elf=image, simpleserial=version, argument=WORDS)
    commands = ImageCommands(BenchOptions.parse({"target": name}))
    data = np.array([[1, 2, 3, 4], [0xAB, 0, 0, 9]], np.uint8)
    if version == "1.1":
        said = [f"z00\nr{bytes(row).hex().upper()}\nz00\n".encode() for row in data]
    else:
        said = [bytes(row) + b"\x03e\x01\x02\xeb\0" for row in bulk_framing.framed(b"r", data)]
    answers = np.array([list(answer) for answer in said], np.uint8)
    assert np.array_equal(commands.outputs(answers), data)

    outcomes = set()
    for place in range(answers.shape[1]):
        for flip in 1, 2, 0x20, 0x80:
            damaged = answers.copy()
            damaged[1, place] ^= flip
            alone = outcome(lambda damaged=damaged: commands.output(bytes(damaged[1])))
            assert outcome(lambda damaged=damaged: commands.outputs(damaged)[1]) == alone
            outcomes.add(type(alone))
    assert str in outcomes
