import numpy as np
import pytest

import masklab
from masklab import ciphers
from masklab.bench import messages, protocol
from masklab.bench.emulator import EmulatedBench
from masklab.ciphers.aead import as_row
from masklab.ciphers.pi_cipher import PiCipher
from masklab.files import packaged
from masklab.options import CaptureOptions
from masklab.toolchain.builder import build
from masklab.toolchain.elf import Elf
from masklab.traces import plan
from masklab.traces.live import LiveCapture
from support import json_command, patched_sources
from support.aead import boot
from support.pi_cipher import TARGETS, check_firmware, check_model, constant_tables, vectors

SMALLEST = TARGETS[0]


@pytest.mark.parametrize("target", TARGETS)
def test_the_model_gives_the_short_answers(target):
    check_model(target, [vector for vector in vectors(target) if len(vector[2]) < 100])


@pytest.mark.parametrize("word_bits", [16, 32, 64])
def test_the_firmware_has_the_constants_of_the_model(word_bits):
    table = (packaged("firmware") / "pi_masked" / "constants.h").read_text()
    assert f"== {word_bits}\n{constant_tables(word_bits)}" in table


@pytest.mark.parametrize(
    ("target", "gadget", "shares", "sample"),
    [
        ("pi16-cipher096", "hardened", 2, [10, 12, 18]),
        ("pi16-cipher128", "tiled", 32, [12]),
        ("pi32-cipher128", "v1", 1, [6, 9]),
        ("pi32-cipher256", "v2", 3, [13]),
        ("pi64-cipher128", "hardened", 2, [4]),
        ("pi64-cipher256", "tiled", 1, [22]),
    ],
)
def test_the_firmware_gives_a_sample_of_the_answers(target, gadget, shares, sample):
    board, answers = boot(target, gadget=gadget, shares=shares, rng="fast"), vectors(target)
    check_firmware(target, board, [answers[index] for index in sample])


@pytest.mark.parametrize("target", ["pi16-cipher096", "pi32-cipher128"])
def test_the_counter_carries_through_all_its_words(target, monkeypatch):
    """No known answer has such a counter, so both sides start from one just short of 2^64."""
    start = (
        "chunk_clear(counter);\n"
        "for (unsigned j = 0; j < CHUNK_WORDS; j++) masked_add_public(counter[j], UINT32_MAX);"
    )
    sources = patched_sources("pi_masked/mode.c", "chunk_copy(counter, state[1]);", start)
    monkeypatch.setattr(PiCipher, "first_counter", lambda *_: np.full((1, 1), 2**64 - 1, "<u8"))
    cipher, board = ciphers.find(target), boot(target, sources, gadget="tiled", rng="fast")
    assert messages.example_output(board, cipher, False) == cipher.example(False).returned.tobytes()


def test_a_wrong_word_of_the_tag_takes_the_same_time_and_releases_nothing():
    key, options, plaintext, _ = vectors(SMALLEST)[3]
    board, cipher = boot(SMALLEST), ciphers.find(SMALLEST).bound(message_bytes=7, **options)
    messages.prepare(board, cipher)
    sealed = cipher.transcript(as_row(key), as_row(plaintext), False).returned.tobytes()
    timings = set()
    for error in 0, 1, 1 << 47, 1 << 72, 1 << 127:
        forged = (int.from_bytes(sealed) ^ error).to_bytes(len(sealed))
        output = board.exchange(protocol.run_cipher(key, forged, True))
        assert not any(output) if error else output.startswith(options["smn"] + plaintext)
        timings.add(board.exchange(protocol.LAST_CYCLES))
    assert len(timings) == 1


def test_the_forgery_that_the_manual_warns_of():
    def sealed(ad):
        return masklab.encrypt(SMALLEST, bytes(range(12)), "", nonce=bytes(4), ad=ad)

    assert sealed(b"to") == sealed(b"to\1".ljust(16, b"\0")) != sealed(b"") == bytes(16)


def test_the_commands():
    key, options, plaintext, output = vectors(SMALLEST)[3]
    flags = [SMALLEST, "--key", key.hex(), "--nonce", options["nonce"].hex()]
    flags += ["--ad", options["ad"].hex(), "--data"]
    sealed = json_command("encrypt", *flags, plaintext.hex(), "--smn", options["smn"].hex())
    assert sealed["output"] == output.hex()
    assert json_command("decrypt", *flags, output.hex(), "--with-smn")["output"] == plaintext.hex()


@pytest.mark.parametrize(
    ("call", "target", "options", "advice"),
    [
        (masklab.encrypt, SMALLEST, {"smn": "00"}, "Give 16"),
        (masklab.encrypt, SMALLEST, {"with_smn": True}, "Give --smn"),
        (masklab.decrypt, SMALLEST, {"smn": bytes(16)}, "by --with-smn"),
        (masklab.decrypt, SMALLEST, {"with_smn": True}, "encrypted SMN of 16"),
        (masklab.encrypt, SMALLEST, {"shares": 33}, "32 shares"),
        (masklab.encrypt, "pyjamask96-aead", {"with_smn": True, "nonce": None}, "takes no SMN"),
        (masklab.encrypt, "pyjamask96", {"smn": "00", "nonce": None}, "takes no SMN"),
    ],
)
def test_bad_input(call, target, options, advice):
    with pytest.raises(masklab.InputError, match=advice):
        call(target, bytes(12), bytes(20), **{"nonce": bytes(4)} | options)


def test_an_smn_takes_one_block_of_a_trace():
    with pytest.raises(masklab.InputError, match="1 to 64 bytes"):
        masklab.stream("pi64-cipher128", traces=1, with_smn=True, fixed=bytes(65))


def test_the_ands_and_refreshes_are_those_of_the_manual():
    """At two shares each takes one random word, as does the renewal of a word of key or state."""
    cost, n, additions = masklab.cycles(SMALLEST), 2, 4 + 2  # for the counter and the tag
    assert cost.ands == 4 * (464 * n + 176) + additions * (4 * n + 2)
    refreshes = 4 * (200 * n + 264) + additions * (n + 3)
    assert cost.random_words == cost.ands + refreshes + 3 + 4 * n


@pytest.mark.parametrize(("decrypt", "with_smn"), [(False, False), (True, True)])
def test_a_file_holds_true_messages_and_its_first_round_leaks_without_masks(decrypt, with_smn):
    options = {"decrypt": decrypt, "with_smn": with_smn, "ad": "abcd", "fixed": bytes(9), "seed": 1}
    options |= {"region": "round1.star1", "vary": "both" if with_smn else "plaintext"}
    masklab.capture(SMALLEST, "plain.h5", rng="off", traces=100, **options)
    assert masklab.tvla("plain.h5", blame=False).verdict == "leak"
    with masklab.open_traces("plain.h5") as traces:
        row, smn = traces.read(9, 10), traces.info.settings["smn"]
    assert bool(smn) == with_smn
    given = {"nonce": row.nonce, "ad": row.ad, "smn": smn}
    assert masklab.encrypt(SMALLEST, row.key, row.plaintext, **given) == row.ciphertext.tobytes()


@pytest.mark.parametrize(
    ("region", "removed", "verdict"),
    [
        ("keystream1.round4.star8..round1.star1", "", "none-detected"),
        ("block1.tag..verify", "", "none-detected"),
        ("round1.star1", "SEPARATE limit, \\registers", "leak"),
    ],
)
def test_two_hardened_shares_are_silent_until_their_separation_is_removed(region, removed, verdict):
    options = {"target": SMALLEST, "traces": 500, "region": region, "decrypt": True}
    options = plan.resolve(CaptureOptions.parse(options | {"noise": 0, "vary": "both", "seed": 1}))
    elf = Elf(build(options, patched_sources("pi_masked/linear.S", removed, "")).elf.read_bytes())
    live = LiveCapture(options, EmulatedBench(elf, options))
    assert masklab.tvla(live, blame=False).verdict == verdict
