"""Users' sources and images on the stand-in for a board."""

from pathlib import Path

import numpy as np
import pytest

import masklab
from masklab.errors import DataWarning
from support import block_vectors, own
from support.own import CODE, WORD, XOR_ARGUMENTS, line_of, target

BOARD = {"bench": "chipwhisperer"}
TWO_PULSES = "trigger_low() (trigger_low(), work(), GPIOA_BSRR = BIT(TRIGGER_PIN), trigger_low())"


def test_sources_run_on_a_board_and_leak_at_their_line(plug_in):
    plug_in()
    name = target(sources=[CODE / "toy.c"], call="tail", argument=[WORD | {"shares": 2}])
    assert masklab.encrypt(name, "", "0000ffff", **BOARD).hex() == "ffff0000"
    assert masklab.cycles(name, **BOARD).cycles == masklab.cycles(name).cycles
    masklab.capture(name, "board.h5", traces=300, rng="off", seed=1, **BOARD)
    batch, findings = masklab.open_traces("board.h5").read(), masklab.tvla("board.h5").findings
    assert np.array_equal(batch.ciphertext, ~batch.plaintext)
    assert any(finding.file.endswith("toy.c") and finding.approximate for finding in findings[:2])
    with pytest.raises(masklab.InputError, match="only the trigger"):
        masklab.stream(name, traces=1, region="tail", **BOARD)


def test_an_image_of_version_1_is_flashed_and_traced(plug_in):
    usb = plug_in("husky")
    name = target(elf=own.image("image.elf"), simpleserial="1.1", argument=XOR_ARGUMENTS)
    assert masklab.encrypt(name, "0000ffff", "12345678", **BOARD).hex() == "1234a987"
    report = masklab.run({"target": name, "traces": 160, "seed": 1} | BOARD, "out")
    (run,) = report.runs
    assert (run.info.origin, run.tvla.verdict) == ("measured", "leak") and usb.board.erasures > 1
    assert run.tvla.t.shape[1] == 4 * masklab.cycles(name).cycles
    assert line_of("unmask", "image.c") in [finding.line for finding in run.tvla.findings]


def test_an_image_of_version_2_gives_its_answers_and_cycles(plug_in):
    plug_in()
    arguments = [{"role": role, "bytes": 16} for role in ("key", "plaintext", "ciphertext")]
    name = target(elf=masklab.build("pyjamask128").elf, simpleserial="2.1", argument=arguments)
    key, plaintext, ciphertext = block_vectors("pyjamask128")[0]
    with masklab.stream(
        name, traces=3, key=key, fixed=plaintext, plan="fixed-vs-fixed", **BOARD
    ) as live:
        assert live.read().ciphertext.tobytes() == 3 * ciphertext and len(live.info.windows) == 2
    cost = masklab.cycles(name, **BOARD)
    assert (cost.origin, cost.cycles) == ("measured", masklab.cycles(name).cycles)


def test_the_arguments_shares_are_planted_on_a_board(plug_in):
    plug_in()
    name = own.assembly_target("ldr r1, [r0, #4]\nldr r1, [r0, #8]\nbx lr", [WORD | {"shares": 4}])
    masklab.capture(name, "board.h5", plan="equal-vs-independent", traces=200, seed=1, **BOARD)
    assert masklab.tvla("board.h5").verdict == "leak"


def changed_image(macro, **keys):
    """The usual image, with one of the trigger's functions redefined."""
    Path("change.h").write_text(f'#include "board/trigger.h"\n#define {macro}\n')
    image = own.image("image.elf", "-include", Path("change.h").resolve())
    return target(elf=image, simpleserial="1.1", argument=XOR_ARGUMENTS, **keys)


def test_an_image_that_pulses_the_trigger_twice_is_not_timed_on_a_board(plug_in):
    usb, name = plug_in(), changed_image(TWO_PULSES)
    assert masklab.cycles(name).cycles > 0
    with pytest.raises(masklab.InputError, match="2 times in a run"):
        masklab.cycles(name, **BOARD)
    with pytest.raises(masklab.InputError, match="2 times in a run"):
        masklab.capture(name, "board.h5", traces=2, **BOARD)
    assert usb.board.erasures == 0


def test_an_image_that_leaves_the_trigger_high_is_refused_on_a_board():
    with pytest.raises(masklab.InputError, match="leaves the trigger high"):
        masklab.stream(changed_image("trigger_low()"), traces=2, **BOARD)


def test_a_husky_finds_the_second_pulse_of_an_image_that_the_emulator_cannot_run(plug_in):
    plug_in("husky")
    name = changed_image(TWO_PULSES, max_cycles=100)
    with (
        pytest.warns(DataWarning, match="fails in the emulator.*endless loop"),
        pytest.raises(masklab.BenchError, match="too soon.*trigger once"),
    ):
        masklab.capture(name, "board.h5", traces=2, **BOARD)


def test_an_image_that_the_emulator_cannot_run_is_still_captured(plug_in):
    plug_in()
    name = target(
        elf=own.image("image.elf"), simpleserial="1.1", argument=XOR_ARGUMENTS, max_cycles=100
    )
    with pytest.warns(DataWarning, match="fails in the emulator"):
        assert masklab.capture(name, "board.h5", traces=2, **BOARD).samples > 400


def test_a_dry_run_shows_why_an_image_does_not_boot():
    name = changed_image("trigger_init() (REGISTER(0x40013000) = 1)")
    with pytest.raises(masklab.BenchError, match=r"image\.c:\d+.*0x40013000.*without --dry-run"):
        masklab.capture(name, traces=2, dry_run=True, scope="lite", **BOARD)


def test_sources_that_move_the_trigger_are_refused_on_a_board():
    drop_trigger = "ldr r1, =0x40020018\nmov r2, #1 << 28\nstr r2, [r1]\nbx lr"
    with pytest.raises(masklab.InputError, match=r"moves the trigger at .*f\.S:8"):
        masklab.stream(own.assembly_target(drop_trigger, [WORD]), traces=1, **BOARD)


def test_an_image_for_the_f303_is_flashed_to_that_chip_alone(plug_in):
    name = target(
        elf=own.f303_image("f303.elf"), chip="stm32f303", simpleserial="1.1", argument=XOR_ARGUMENTS
    )
    usb = plug_in()
    with pytest.raises(masklab.BenchError, match="is for an STM32F303"):
        masklab.encrypt(name, "0000ffff", "12345678", **BOARD)
    assert not usb.board.erasures
    plug_in(chip_id=0x422, runs_as=0x422)
    with masklab.stream(name, traces=20, plan="random", **BOARD) as live:
        batch = live.read()
    assert np.array_equal(batch.ciphertext, batch.plaintext ^ batch.key)
    assert batch.traces.shape[1] == 4 * masklab.cycles(name).cycles


def test_declared_shares_go_to_a_board_and_come_back(plug_in):
    plug_in()
    Path("f.c").write_text(
        "int f(unsigned short *x, int a, int b) { x[0] = (x[0] + x[1] + (a ^ b)) % 3329; x[1] = 0; }"
    )
    arguments = [
        {"role": "plaintext", "bytes": 2, "shares": 2, "modulus": 3329},
        {"role": "key", "bytes": 1, "shares": 2, "pass": "value"},
    ]
    name = target(sources=["f.c"], call="f", argument=arguments)
    assert masklab.encrypt(name, "03", "000d", **BOARD).hex() == "0200"
    masklab.capture(name, "board.h5", traces=120, seed=1, key="01", **BOARD)
    batch = masklab.open_traces("board.h5").read()
    assert np.array_equal(batch.ciphertext.view("<u2"), (batch.plaintext.view("<u2") + 1) % 3329)
    assert masklab.tvla("board.h5").verdict == "leak"


def test_a_board_cannot_pass_code_whose_time_varies_unaligned(plug_in):
    plug_in()
    Path("f.c").write_text(
        "unsigned rng_word(void); void f(int *x) { while (rng_word() & 1); *x = ~*x; }"
    )
    name = target(sources=["f.c"], call="f", argument=[WORD | {"shares": 2}])
    masklab.capture(name, "board.h5", traces=300, seed=1, **BOARD)
    result = masklab.tvla("board.h5")
    assert result.verdict == "inconclusive" and "--clean elastic" in "".join(result.warnings)
