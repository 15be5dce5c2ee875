"""Small gadgets with one planted leak each, put in front of the first S-box."""

import pytest

import masklab
from masklab.bench.emulator import EmulatedBench
from masklab.files import packaged
from masklab.options import CaptureOptions
from masklab.toolchain.builder import build
from masklab.toolchain.elf import Elf
from masklab.traces import plan
from masklab.traces.live import LiveCapture
from support import patched_sources

#: r4 and r5 hold the two shares of a word, at [r0] and [r0, #4]. r1 is zero, and [sp] is free.
FRAME = """#include "board/assembly.inc"
.macro CLEAR
    str r1, [sp, #4]; ldr r2, [sp, #4]; ands r2, r1, r1
.endm
FUNCTION planted
    push {{r1-r7, lr}}; movs r1, #0; ldr r4, [r0]; CLEAR; ldr r5, [r0, #4]; CLEAR
    {earlier}
    {between}
    {leaking}
    CLEAR; mov r4, r1; mov r5, r1; mov r6, r1; mov r7, r1; str r1, [sp]; pop {{r1-r7, pc}}
END planted
"""
EARLIER_LINE, LEAKING_LINE = 7, 9
GADGETS = {
    "value": ("nop", "CLEAR", "eor r6, r4, r5"),
    "register": ("mov r6, r4", "CLEAR", "mov r6, r5"),
    "memory": ("str r4, [sp]", "CLEAR", "str r5, [sp]"),
    "latch_a": ("and r6, r4, r1", "nop", "and r7, r5, r1"),
    "latch_b": ("and r6, r1, r4", "nop", "and r7, r1, r5"),
    "alu": ("mov r6, r4", "str r1, [sp]", "mov r7, r5"),
    "load_bus": ("ldr r6, [r0]", "str r1, [sp]", "ldr r7, [r0, #4]"),
    "store_bus": ("str r4, [sp]", "ldr r2, [sp, #4]; ands r2, r1, r1", "str r5, [r0, #4]"),
    "data_bus": ("ldr r6, [r0]", "nop", "str r5, [r0, #4]"),
}


def planted(earlier, between, leaking, **options):
    marker = 'REGION(".sbox");'
    sources = patched_sources(
        "pyjamask_masked/pyjamask.c",
        marker,
        f"{marker} void planted(uint32_t *); planted(rows[1]);",
    )
    sources["pyjamask_masked/planted.S"] = FRAME.format(
        earlier=earlier, between=between, leaking=leaking
    ).encode()
    settings = {"target": "pyjamask128", "traces": 4000, "region": "round1..round3", "seed": 1}
    # The plaintext is the key, so that the fixed group's words are zero in the first round.
    options = plan.resolve(
        CaptureOptions.parse(settings | {"key": bytes(16), "fixed": bytes(16)} | options)
    )
    return LiveCapture(
        options, EmulatedBench(Elf(build(options, sources).elf.read_bytes()), options)
    )


@pytest.mark.parametrize("component", GADGETS)
def test_a_planted_leak_is_tied_to_its_line_and_component(component):
    # A result that is the secret shows in the register and the ALU too; here they weigh nothing.
    weights = {"register": 0, "alu": 0} if component == "value" else {}
    result = masklab.tvla(planted(*GADGETS[component], weights=weights))
    (finding,) = result.findings
    assert (finding.file, finding.line) == ("pyjamask_masked/planted.S", LEAKING_LINE)
    assert finding.components == (component,) and finding.component == component
    assert finding.instruction.replace(".w", "") == GADGETS[component][2]
    assert finding.repeats >= 2 and finding.region == "round1.sbox"
    assert finding.register == ("r6" if component == "register" else None)
    assert finding.earlier is None if component == "value" else finding.earlier.line == EARLIER_LINE
    assert [line.place.address for line in result.listing if line.finding] == [finding.address]


def source_line(place):
    return (packaged("firmware") / place.file).read_text().splitlines()[place.line - 1]


def test_hundreds_of_leaking_instructions_each_get_their_component():
    lines = "\n".join(["eor r6, r4, r5; CLEAR; mov r6, r1"] * 200)
    weights = {"register": 0, "alu": 0}
    findings = masklab.tvla(planted("nop", "CLEAR", lines, weights=weights)).findings
    assert sorted(finding.line for finding in findings) == [LEAKING_LINE + n for n in range(200)]
    assert {finding.component for finding in findings} == {"value"}


def test_a_finding_names_its_callers_and_the_line_in_its_macro():
    macros = ".macro JOINED\n eor r6, r4, r5\n.endm"
    code = "b 2f\n1: JOINED; CLEAR\n bx lr\n2: bl 1b"
    weights = {"register": 0, "alu": 0}
    (finding,) = masklab.tvla(planted(macros, "CLEAR", code, weights=weights)).findings
    planted_lines = [finding.macro, finding, finding.callers[0]]
    assert {place.file for place in planted_lines} == {"pyjamask_masked/planted.S"}
    assert [place.line for place in planted_lines] == [8, 12, 14]
    _, from_c = finding.callers
    assert from_c.file == "pyjamask_masked/pyjamask.c" and 'REGION(".sbox")' in source_line(from_c)


def test_code_outside_macros_has_no_macro_line():
    (finding,) = masklab.tvla(planted(*GADGETS["memory"])).findings
    assert finding.macro is None and len(finding.callers) == 1


def test_a_bivariate_leak_names_both_instructions():
    live = masklab.stream(
        "pyjamask128", gadget="v1", leakage="value", region="round1.and1", traces=20_000, seed=1
    )
    finding = masklab.tvla(live, bivariate=True).findings[0]
    assert (finding.file, finding.earlier.file, finding.component) == (
        *["masking/v1/and_xor.S"] * 2,
        "value",
    )


@pytest.mark.parametrize("keep_traces", [True, False])
def test_v1_leaks_and_the_report_lists_its_lines(keep_traces):
    masklab.capture(
        "pyjamask128",
        "v1.h5",
        gadget="v1",
        region="round1.sbox",
        traces=4000,
        seed=1,
        keep_traces=keep_traces,
    )
    report = masklab.report("v1.h5", "out")
    findings = report.runs[0].tvla.findings
    assert len({(finding.file, finding.line) for finding in findings}) == len(findings)
    assert any(finding.file == "masking/v1/and_xor.S" and finding.component for finding in findings)
    assert (
        "Annotated listing" in report.html.read_text()
        and "c_j, [c_base, j]" in report.html.read_text()
    )


def test_without_its_elf_a_file_still_gets_its_verdict(leaky_file):
    assert masklab.tvla(masklab.convert(leaky_file, "blind.h5", without_key=True)).findings[0].line
    finding = masklab.tvla(masklab.convert(leaky_file, "bare.trs")).findings[0]
    assert (finding.line, finding.component) == (None, None) and finding.t > 20
