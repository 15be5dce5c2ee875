import re
import struct
from pathlib import Path

import pytest

import masklab
from masklab import BenchError, InputError
from support import command, fuzzing
from support.own import CODE, WORD, XOR_ARGUMENTS, line_of, target


@pytest.mark.parametrize(
    ("function", "cause", "remedy"),
    [
        ("spin", "endless loop", "max_cycles"),
        ("recurse", "stack overflow", "End the recursion"),
        ("peripheral", "bad read of 0x50060000", "unknown peripheral"),
    ],
)
@pytest.mark.parametrize("is_linked", [False, True])
def test_a_fault_has_its_line_and_a_remedy(toy, function, cause, remedy, is_linked):
    kind = {"sources": [CODE / "toy.c"], "cflags": "-O1"} if is_linked else {"elf": toy}
    with pytest.raises(BenchError, match=rf"toy.c:{line_of(function)}\): {cause}.*{remedy}"):
        masklab.cycles(target(call=function, max_cycles=10**6, **kind))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"call": "branchs"}, "no function 'branchs'. Did you mean 'branches'"),
        ({"elf": "target.toml"}, "is not an ELF"),
        ({"elf": "/bin/sh"}, "not for 32-bit little-endian Arm|not an ELF"),
        ({"elf": "absent.elf"}, "There is no file"),
        ({"cal": "x"}, "Did you mean 'call'"),
        ({"call": "tail(plain)"}, "Did you mean 'plaintext'"),
        ({"call": "tail()"}, "No function gets the argument 'plaintext'"),
        ({"simpleserial": "2.1"}, "Give either call"),
        ({"call": None, "simpleserial": 1.1}, "no vector table"),
        ({"sources": ["a.c"]}, "Give either elf"),
        ({"elf": None, "sources": "absent.c"}, "is no source file"),
        ({"elf": None, "sources": [CODE / "toy.c"], "call": "tale"}, "Did you mean 'tail'"),
        ({"argument": [WORD | {"share": 2}]}, "argument.1.share 2.*Did you mean 'shares'"),
        ({"argument": [{"bytes": 4}]}, "'argument.1.role' is missing"),
        ({"argument": [WORD | {"role": "plain"}]}, "Did you mean 'plaintext'"),
        ({"argument": [WORD | {"shares": 0}]}, "Give 1 to 128"),
        ({"argument": [WORD | {"bytes": 10**9}]}, "less than or equal"),
        ({"argument": [WORD | {"bytes": 8, "symbol": "seed"}]}, "has 4 bytes, not 8"),
        ({"argument": [{"role": "random", "bytes": 4}]}, "No input is given"),
        ({"reference": "absent.py:f"}, "absent.py:f failed"),
    ],
)
def test_a_mistake_in_a_target_file_is_named(toy, keys, message):
    keys = {name: v for name, v in ({"elf": toy, "call": "tail"} | keys).items() if v is not None}
    with pytest.raises(InputError, match=message):
        masklab.cycles(target(**keys))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shares": 3}, "has 2 shares"),
        ({"cflags": "-O3"}, "Drop cflags"),
        ({"bench": "chipwhisperer"}, "A board cannot call"),
        ({"decrypt": True}, "one way only"),
        ({"vary": "key"}, "has no key"),
        ({"region": "tale"}, "Did you mean 'tail'"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(toy, options, message):
    with pytest.raises(InputError, match=message):
        masklab.stream(
            target(elf=toy, call="tail", argument=[WORD | {"shares": 2}]), traces=1, **options
        )


def test_an_image_that_does_not_fit_its_target_file(image):
    with pytest.raises(BenchError, match="gave 4 bytes, not 8"):
        masklab.cycles(
            target(
                elf=image, simpleserial="1.1", argument=[WORD, {"role": "ciphertext", "bytes": 8}]
            )
        )
    with pytest.raises(InputError, match="did not raise the trigger"):
        masklab.cycles(target(elf=image, simpleserial="1.1", argument=[WORD | {"command": "k"}]))
    swapped = [XOR_ARGUMENTS[0] | {"command": "p"}, WORD | {"command": "k"}]
    with pytest.raises(InputError, match="before its last command"):
        masklab.cycles(target(elf=image, simpleserial="1.1", argument=swapped))


def test_an_object_file_or_a_bare_elf_gets_advice(toy):
    assert "needs a target file" in command("cycles", toy, status=2).stderr
    with pytest.raises(InputError, match="not linked"):
        masklab.cycles(target(elf=toy.with_suffix(".o"), call="tail"))


def test_a_compilers_complaint_is_shown():
    Path("bad.c").write_text("void f(int *x) { *x = y; }")
    with pytest.raises(InputError, match=re.escape("bad.c:1")):
        masklab.cycles(target(sources=["bad.c"], call="f"))


def test_damaged_elfs_give_errors_and_nothing_worse(toy, image):
    outcomes = fuzzing.damaged_elfs(toy, image, rounds=150, seed=1)
    assert min(outcomes[kind] for kind in ("ran", "refused", "failed")) >= 5


def test_random_code_gives_faults_and_nothing_worse():
    assert min(fuzzing.random_code(rounds=1500, seed=1).values()) >= 10


def test_a_segment_that_wraps_around_the_address_space_is_refused(toy):
    content = bytearray(toy.read_bytes())
    (headers,) = struct.unpack_from("<I", content, 28)
    for index in range(struct.unpack_from("<H", content, 44)[0]):
        struct.pack_into("<I", content, headers + 32 * index + 20, 0xFFFFFFFC)
    Path("huge.elf").write_bytes(content)
    with pytest.raises(InputError, match="beyond the addresses"):
        masklab.cycles(target(elf="huge.elf", call="tail"))
