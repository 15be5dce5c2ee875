import hashlib
import json

import pytest

import masklab
from masklab import ciphers
from masklab.bench import messages, protocol
from masklab.bench.protocol import Request
from masklab.ciphers.aead import as_row
from masklab.options import GADGETS
from support import DATA, command
from support.aead import boot, run_message

ANSWERS = json.loads((DATA / "aead_vectors.json").read_text())
TARGETS = ["pyjamask96-aead", "pyjamask128-aead"]


def vectors(target):
    """Key, nonce, associated data, plaintext, and ciphertext with tag. The last 8 are long."""
    fields = [
        {name: bytes.fromhex(value) for name, value in vector.items()}
        for vector in ANSWERS[target]["vectors"]
    ]
    return [
        (v["key"], v["nonce"], v["ad"], v["plaintext"], v["ciphertext"] + v["tag"]) for v in fields
    ]


def model(target):
    def run(key, nonce, ad, data, decrypt):
        cipher = ciphers.find(target).bound(nonce, ad, None)
        return (cipher.decrypt if decrypt else cipher.encrypt)(as_row(key), as_row(data)).tobytes()

    return run


def firmware(target, **options):
    board = boot(target, **options)

    def run(key, nonce, ad, data, decrypt):
        return run_message(board, target, key, data, decrypt, nonce=nonce, ad=ad)

    return run


def check_nist_answers(target, run):
    key, nonce, digest = (
        bytes(range(16)),
        bytes(range(len(ciphers.find(target).nonce))),
        hashlib.sha256(),
    )
    for plaintext in (bytes(range(size)) for size in range(33)):
        for ad in (bytes(range(size)) for size in range(33)):
            digest.update(sealed := run(key, nonce, ad, plaintext, False))
            assert run(key, nonce, ad, sealed, True) == plaintext
    assert digest.hexdigest() == ANSWERS[target]["nist_sha256"]


def check(vectors, run):
    for key, nonce, ad, plaintext, sealed in vectors:
        assert run(key, nonce, ad, plaintext, False) == sealed
        assert run(key, nonce, ad, sealed, True) == plaintext


@pytest.mark.parametrize("target", TARGETS)
def test_the_firmware_gives_all_nist_answers_and_the_long_ones(target):
    check_nist_answers(target, firmware(target))
    check(vectors(target), firmware(target))


@pytest.mark.parametrize("target", TARGETS)
def test_the_model_gives_the_answers_for_every_nonce_shift(target):
    check(vectors(target)[:-3], model(target))


@pytest.mark.acceptance
@pytest.mark.parametrize("target", TARGETS)
def test_the_model_and_every_gadget_give_all_answers(target):
    for run in [model(target), *(firmware(target, gadget=gadget, shares=3) for gadget in GADGETS)]:
        check_nist_answers(target, run)
        check(vectors(target), run)
    print(
        f"\n{target}: 1,089 NIST and {len(vectors(target))} other answers, in the model and with {len(GADGETS)} gadgets"
    )


@pytest.mark.parametrize(
    ("gadget", "shares"), [("v1", 1), ("v2", 3), ("tiled", 10), ("hardened", 128)]
)
def test_other_gadgets_and_share_counts(gadget, shares):
    target = TARGETS[shares % 2 == 0]
    check(
        vectors(target)[5:6] + vectors(target)[-6:-5] * (shares < 128),
        firmware(target, gadget=gadget, shares=shares, rng="fast"),
    )


@pytest.mark.parametrize("target", TARGETS)
def test_any_wrong_tag_takes_the_same_time_and_releases_nothing(target):
    (key, nonce, ad, *_), plaintext = vectors(target)[0], b"one block and a bit"
    board, cipher = boot(target), ciphers.find(target).bound(nonce, ad, len(plaintext))
    messages.prepare(board, cipher)
    sealed = cipher.transcript(as_row(key), as_row(plaintext), False).returned.tobytes()
    timings = set()
    for flipped in [None, *range(8 * cipher.unit_bytes)]:
        forged = (int.from_bytes(sealed) ^ (0 if flipped is None else 1 << flipped)).to_bytes(
            len(sealed)
        )
        output = board.exchange(protocol.run_cipher(key, forged, True))
        assert output.startswith(plaintext) if flipped is None else not any(output)
        timings.add(board.exchange(protocol.LAST_CYCLES))
    assert len(timings) == 1


def test_a_long_forgery_leaves_no_plaintext_to_fetch():
    target = TARGETS[1]
    key, nonce, ad, plaintext, sealed = next(v for v in vectors(target) if len(v[3]) == 256)
    board = boot(target)
    forged = sealed[:-1] + bytes([sealed[-1] ^ 1])
    with pytest.raises(masklab.BenchError, match="tag is wrong"):
        run_message(board, target, key, forged, True, nonce=nonce, ad=ad)
    with pytest.raises(masklab.BenchError, match="tag is wrong"):
        board.exchange(Request(ord("d"), data=bytes(4)))
    assert plaintext[:8] not in board.native.read_ram(0x20000000, 112 << 10)
    with pytest.raises(masklab.BenchError, match="tag is wrong"):
        model(target)(key, nonce, ad + b"!", sealed, True)


def test_the_commands():
    key, nonce, ad, plaintext, sealed = (value.hex() for value in vectors(TARGETS[0])[0])
    flags = [TARGETS[0], "--key", key, "--nonce", nonce]
    assert command("encrypt", *flags, "--ad", ad, "--data", plaintext).stdout.strip() == sealed
    assert not command("decrypt", *flags, "--data", sealed, status=1).stdout
    assert masklab.decrypt(TARGETS[0], key, sealed, nonce=nonce, ad=ad).hex() == plaintext
    for options, advice in [
        ({}, "--nonce"),
        ({"nonce": "00"}, "Give 8"),
        ({"nonce": nonce, "ad": bytes(5000)}, "4,096"),
    ]:
        with pytest.raises(masklab.InputError, match=advice):
            masklab.encrypt(TARGETS[0], key, plaintext, **options)


@pytest.mark.parametrize("decrypt", [False, True])
@pytest.mark.parametrize("target", TARGETS)
def test_it_is_a_target_of_capture_and_tvla(target, decrypt):
    options = {"traces": 1500, "decrypt": decrypt, "ad": "abcd" * 9, "fixed": bytes(21), "seed": 1}
    masklab.capture(target, "plain.h5", rng="off", region="round1.sbox", **options)
    assert masklab.tvla("plain.h5", blame=False).verdict == "leak"
    assert (
        masklab.tvla(masklab.stream(target, vary="both", noise=0, **options)).verdict
        == "none-detected"
    )
    with masklab.open_traces("plain.h5") as traces:
        key, nonce, ad, plaintext, sealed = (
            getattr(traces.read(9, 10), name).tobytes()
            for name in ("key", "nonce", "ad", "plaintext", "ciphertext")
        )
    assert model(target)(key, nonce, ad, plaintext, False) == sealed
    with pytest.raises(masklab.InputError, match="no S-box takes a known value"):
        masklab.cpa("plain.h5")
