import re
from pathlib import Path

import pytest

import masklab
from masklab.hardening import mending, remedies
from masklab.hardening.instructions import Instruction
from masklab.hardening.splitting import single_transfers
from support import own

SHARED = {"role": "plaintext", "bytes": 8, "shares": 2}
#: Shares 0 and 1 of a word, in r2 and r3. Nothing meets on the way.
LOADED = "ldr r2, [r0]\nldr r1, [r0, #12]\nldr r3, [r0, #8]\n"


def hardened(name, **options):
    """It must have been needed, and hold by a test of its own."""
    leakage = {key: value for key, value in options.items() if key in ("leakage", "shares")}
    assert masklab.verify(name, seconds=5, **leakage).verdict == "leak"
    result = masklab.harden(name, "out", traces=2000, **options)
    assert result.verdict == "secure" and result.compared, result.findings
    assert masklab.verify(result.target, leakage=leakage.get("leakage")).verdict == "secure"
    return result, "".join(path.read_text() for path in Path("out").glob("*.s"))


def of_assembly(body, **options):
    return hardened(own.assembly_target(body, [SHARED]), **options)


@pytest.mark.parametrize(
    ("function", "options"),
    [
        ("adder", {}),
        ("chi", {"compiler": "clang", "cflags": "-Os"}),
        ("and_by_calls", {"leakage": "strict"}),
    ],
)
def test_compiled_code_is_hardened(function, options):
    result = masklab.harden(own.sound_function(function), "out", traces=2000, **options)
    assert (
        result.verdict == "secure"
        and result.cycles_before < result.cycles < 1.8 * result.cycles_before
    )
    assert masklab.cycles(result.target).cycles == result.cycles and "simon" in result.warnings[-1]
    added = re.findall(r"^\+ +(.*)", Path("out/hardening.diff").read_text(), re.MULTILINE)
    assert added and all(re.search(r"@ .*keeps .+ from .+ in \w+", line) for line in added)


def test_our_tiled_and_takes_fewer_cycles_than_by_hand():
    name = own.our_and("tiled")
    by_hand = masklab.cycles(name, shares=3, cflags="-DHARDENED").cycles
    result, _ = hardened(name, shares=3)
    assert result.cycles < by_hand
    assert result.tvla.info.settings["plan"] == "equal-vs-independent"


def test_a_later_public_instruction_is_moved_up_in_place_of_a_clearing_one():
    result, text = of_assembly(LOADED + "mvn r2, r2\nmvn r3, r3\nadd r0, r0, #4\nbx lr")
    assert "moved up" in text and result.cycles == result.cycles_before


def test_operands_are_swapped():
    body = "ldr r2, [r0]\nldr r1, [sp]\nldr r3, [r0, #12]\ntst r2, r3\nand r2, r3, r2\nbx lr"
    name = own.assembly_target(body, [SHARED | {"shares": 3}])
    masklab.harden(name, "out", traces=2000, weights={"alu": 0})
    assert re.search(r"and.w +r2, r2, r3 +@ operands swapped", Path("out/f.s").read_text())


def test_a_free_register_is_taken():
    body = "push {r4, lr}\nldr r2, [r0]\nldr r1, [r0, #12]\nldr r2, [r0, #8]\nmvn r3, r2\nmov r2, #0\npop {r4, pc}"
    result, text = of_assembly(body)
    assert "r4 for r2" in text and result.cycles == result.cycles_before


@pytest.mark.parametrize(
    "body",
    [
        "push {r4, r5}\nldm r0, {r2-r5}\nstm r0!, {r2, r4}\nstrd r3, r5, [r0], #8\nldmdb r0!, {r2-r5}\nstrd r4, r3, [r0, #4]\npop {r4, r5}\nbx lr",
        LOADED
        + "push {r2, r3, lr}\nldrd r2, r3, [sp]\nstr r2, [r0, #8]\nstr r3, [r0]\npop {r2, r3, pc}",
        LOADED
        + "cmp r0, #0\nitete ne\nmvnne r2, r2\nmoveq r2, #0\nmvnne r3, r3\nmoveq r3, #0\nitt ne\nstrne r2, [r0, #8]\nstrne r3, [r0]\nbx lr",
        LOADED + "adds r1, r0, r0\nmvn r2, r2\nmvn r3, r3\nadc r1, r0, r0\nstr r1, [r0, #4]\nbx lr",
    ],
    ids=["blocks", "stack", "if-then", "flags"],
)
def test_what_must_be_split_or_kept_is(body):
    _, text = of_assembly(body)
    assert ("split" in text) == ("push" in body)


def test_branches_tables_and_literals_stay_within_reach():
    pairs = ".rept %d\nmvns r2, r2\nmvns r3, r3\n.endr\n"
    body = LOADED + "ldr r1, =0x12345678\nldr r12, pool + 4\n"
    body += f"cbz r0, 1f\n{pairs % 28}1: str r1, [r0, #4]\nmovs r1, #1\ntbb [pc, r1]\n"
    body += "2: .byte (4f - 2b) / 2, (5f - 2b) / 2\n4: nop\n5: movs r1, #0\ntbb [pc, r1]\n"
    body += f"6: .byte (7f - 6b) / 2, (8f - 6b) / 2\n7: {pairs % 100}8: {pairs % 400}"
    body += "str r12, [r0, #12]\nbx lr\n.balign 4\npool: .word 1, 0xabcdef01\n.ltorg"
    _, text = of_assembly(body)
    assert all(
        word in text for word in ("cbnz", "tbh", "lower16:(0x12345678", "lower16:(0xabcdef01")
    )


@pytest.mark.parametrize(
    ("body", "component", "remedy"),
    [
        ("eor r1, r2, r3", "value", "regrouped"),
        ("cbz r0, 1f; tst r2, #1; beq 1f; nop; 1:", "control_flow", "branch"),
    ],
)
def test_what_clearing_cannot_mend_is_named_and_nothing_is_written(body, component, remedy):
    result = masklab.harden(
        own.assembly_target(f"{LOADED}{body}\nbx lr", [SHARED]), "out", traces=2000
    )
    (first, *_) = result.findings
    assert (result.verdict, result.target, first.where, first.component) == (
        "leak",
        None,
        "f.S:9",
        component,
    )
    assert remedy in first.remedy and not Path("out").exists()


def test_its_checks_catch_a_mending_that_fails(monkeypatch):
    name = own.assembly_target(LOADED + "strd r2, r3, [r0]\nstr r1, [r0, #8]\nbx lr", [SHARED])
    with monkeypatch.context() as patch:
        patch.setattr(mending.Pass, "run", lambda self: False)
        assert masklab.harden(name, "out", traces=2000).verdict == "leak"
    monkeypatch.setattr(remedies, "single_transfers", lambda block: single_transfers(block)[:1])
    with pytest.raises(masklab.BenchError, match="other outputs"):
        masklab.harden(name, "out", traces=2000)
    assert not Path("out").exists()


def test_a_base_that_is_loaded_is_loaded_last():
    assert single_transfers(Instruction("ldm", "r1, {r0, r1, r2}"))[-1] == ("ldr", "r1, [r1, #4]")


def test_it_refuses_what_it_cannot_or_must_not_write(toy):
    Path("out").mkdir()
    with pytest.raises(masklab.InputError, match="names no sources"):
        masklab.harden(own.target(elf=toy, call="tail", argument=[SHARED]), "out")
    with pytest.raises(masklab.InputError, match="declares no shares"):
        masklab.harden(own.assembly_target("bx lr", [own.WORD]), "out")
    Path("out/mine.s").write_text("mine")
    with pytest.raises(masklab.InputError, match="exists already"):
        masklab.harden(own.assembly_target("bx lr", [SHARED]), "out")
