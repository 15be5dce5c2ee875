"""What concerns no secret is listed apart, and hides nothing that does."""

import json
from pathlib import Path

import numpy as np
import pytest

import masklab
from masklab import _native
from masklab.flow.graph import export
from masklab.flow.simulation import fresh_replay
from masklab.flow.terms import term_adder
from masklab.options import CaptureOptions
from support import own
from support.own import target

HEAD = """#include <stdint.h>
uint32_t rng_word(void); typedef volatile uint32_t word;
#define SHOW(x) __asm__ volatile("" :: "r"(x))
#define BELOW_Q ({ uint32_t r; do r = rng_word() & 4095; while (r >= 3329); r; })
"""
SHARED, SCRATCH = {"role": "plaintext", "bytes": 4, "shares": 2}, {"role": "scratch", "bytes": 1024}
KEY, PUBLIC = SHARED | {"role": "key"}, {"role": "plaintext", "bytes": 4, "public": True}
VARYING = [
    "for (int i = 0; i < 8; i++) out[i] = BELOW_Q;",
    "for (int n = 0; n < 8;) { uint32_t r = rng_word() & 4095; if (r < 3329) out[n++] = r; }",
    "for (volatile int i = 0; i < 2; i++) switch (rng_word() & 7) { case 0: out[0] = 1; case 1: out[1] = BELOW_Q; break; case 2: out[2] = 7; case 3: out[3] = 9; case 5: out[4] = 3; }",
    "for (volatile int i = 0; i < 2; i++) if (rng_word() & 1) { out[0] = BELOW_Q; if (rng_word() & 1) out[1] = rng_word(); }",
    "out[0] = rng_word() / (rng_word() >> 20 | 1);",
]


def source(body, *arguments, before="", parameters="word *x, word *out", waive=()):
    """The body is on line 6."""
    Path("f.c").write_text(f"{HEAD}{before} void f({parameters}) {{\n{body}\n}}")
    name = target(sources=["f.c"], call="f", argument=arguments or [SHARED, SCRATCH])
    with Path(name).open("a") as file:
        for waiver in waive:
            file.write("[[waive]]\n" + "".join(f'{k} = "{v}"\n' for k, v in waiver.items()))
    return name


def judged(name, traces=2000, sarif=None, order=1, **options):
    live = masklab.stream(name, traces=traces, seed=1, **{"leakage": "value"} | options)
    return masklab.tvla(live, sarif=sarif, order=order)


def kinds(result):
    return {(each.kind, each.component) for each in result.set_apart}


@pytest.mark.parametrize("body", VARYING)
def test_what_masks_decide_is_a_note_and_blurs_no_leak_behind_it(body):
    clean = judged(source(f"{body} out[9] = x[0];"))
    assert clean.verdict == "none-detected" and ("masked", "control_flow") in kinds(clean)
    assert "A board's traces are not aligned" in "".join(clean.warnings)
    plain, behind = (judged(source(f"{first}\nSHOW(x[0] ^ x[1]);")) for first in ("", body))
    leak = behind.findings[0]
    assert (leak.line, leak.approximate) == (7, False)
    assert leak.t == pytest.approx(plain.findings[0].t, rel=0.1)


@pytest.mark.parametrize("body", VARYING)
def test_aligned_lanes_give_what_each_run_gives_alone(body):
    """The graph follows one run by itself, so it is the plain reference for the lanes."""
    name = source(f"out[9] = x[0]; {body} out[10] = x[1];")
    replay = fresh_replay(
        CaptureOptions.parse({"target": name, "traces": 96, "seed": 1, "noise": 0})
    )
    traces, inputs = replay.traces.read().traces, replay.inputs(0, replay.runs(0, 96)[0])
    assert replay.aligned_at and replay.bench.branch is None
    for index in range(0, 96, 5):
        graph = export(replay.bench, inputs[index], index)
        weights = graph.evaluate(inputs[[index]], [index]).term_weights[0]
        alone = (
            term_adder(graph, replay) @ weights
            + graph.cycles.public_weights @ replay.options.weight_table()[:, 0]
        )
        assert np.array_equal(alone * _native.CODES_PER_BIT, traces[index])


@pytest.mark.parametrize(
    "body",
    [
        "if (x[0] & 1) out[0] = BELOW_Q;",
        "if (x[1] & 1) out[0] = BELOW_Q;",
        "if ((x[0] ^ rng_word()) & 1) out[0] = BELOW_Q;",
        "if (rng_word() % 16 == 0) { if (x[1] & 1) out[0] = BELOW_Q; }",
        "out[0] = x[0], out[1] = x[1]; if (out[rng_word() & 1] & 1) out[2] = BELOW_Q;",
        "while ((rng_word() & 4095) == 0) out[1] = 1; if ((x[0] & 4095) == 5) out[0] = BELOW_Q;",
    ],
)
@pytest.mark.parametrize("shared", [SHARED, SHARED | {"modulus": 2**32}], ids=["harness", "host"])
def test_a_branch_on_a_share_stays_a_finding(body, shared):
    is_rare = "4095" in body  # the branch is taken in one run of 4,096
    result = judged(source(body, shared, SCRATCH), 40_000 if is_rare else 4000)
    assert result.verdict == "leak" and result.findings[0].component == "control_flow"


def test_a_long_product_does_not_depend_on_the_shares_that_it_replaces():
    product = '__asm__ volatile("umull %0, %1, %2, %2" : "+r"(a), "+r"(b) : "r"(rng_word()));'
    result = judged(source(f"uint32_t a = x[0], b = x[1]; {product} if (b & 4) out[0] = BELOW_Q;"))
    assert result.verdict == "none-detected" and ("masked", "control_flow") in kinds(result)


def test_a_rare_branch_on_masks_is_no_leak():
    result = judged(source("while ((rng_word() & 8191) == 0) out[1] = 1; out[0] = x[0];"), 40_000)
    assert result.verdict == "none-detected" and ("masked", "control_flow") in kinds(result)


def test_a_leak_on_a_path_that_masks_choose_is_seen():
    assert (
        judged(source("if (rng_word() % 4 == 0) { out[0] = BELOW_Q; SHOW(x[0] ^ x[1]); }")).verdict
        == "leak"
    )


def test_a_share_between_paths_is_warned_of():
    body = "for (int n = 0; n < 8;) { uint32_t r = rng_word() & 4095; if (r < 3329) out[n++] = x[0] + r; }"
    assert "A share is handled at f.c:6" in "".join(judged(source(body)).warnings)
    assert "A share is handled" not in "".join(
        judged(source(VARYING[1] + "out[9] = x[0];")).warnings
    )


def test_two_captures_are_aligned_alike_and_replay_so():
    name = source(VARYING[1] + "\nSHOW(x[0] ^ x[1]);")
    for seed in 1, 2:
        masklab.capture(
            name, f"{seed}.h5", traces=300, seed=seed, leakage="value", fixed="00000000"
        )
    masklab.capture(name, "1.h5", traces=400, resume=True, leakage="value")
    assert masklab.tvla(["1.h5", "2.h5"]).findings[0].line == 7


def test_traces_that_were_not_aligned_cannot_pass():
    name = source(VARYING[0] + " out[9] = x[0];")
    result = judged(name, aligned=())
    assert result.verdict == "inconclusive" and "not aligned" in result.tests[0].reason


def with_public(body, *more, **options):
    name = source(body, KEY, PUBLIC, *more or [SCRATCH], parameters="word *k, word *t, word *out")
    return name, judged(name, **options)


@pytest.mark.parametrize("leakage", ["value", "transition"])
def test_a_public_text_is_listed_apart(leakage):
    name, result = with_public(
        "out[0] = k[0] ^ *t;\nSHOW(*t * 5); SHOW(k[0] & *t);", leakage=leakage, order=2
    )
    assert result.verdict == "none-detected" and result.tests[0].max_t < 4.5
    assert {(each.kind, each.line) for each in result.set_apart} >= {("public", 6), ("public", 7)}
    assert masklab.verify(name, leakage=leakage).verdict == "secure"


@pytest.mark.parametrize("vary", ["plaintext", "both"])
@pytest.mark.parametrize("leakage", ["value", "transition"])
def test_a_public_text_hides_no_leak_beside_it(vary, leakage):
    body = "uint32_t a = k[0] ^ *t; SHOW(a); SHOW(*t); a ^= k[1]; SHOW(a); SHOW(*t ^ a);"
    name, result = with_public(body, vary=vary, leakage=leakage)
    assert result.verdict == "leak" == masklab.verify(name, leakage=leakage).verdict


@pytest.mark.parametrize(("old", "expected"), [("r2", "none-detected"), ("r3", "leak")])
def test_a_weak_leak_in_the_very_cycle_of_a_public_term_is_kept(old, expected):
    """One instruction has the text on an operand bus, and writes a share's bit over another."""
    shares = "ldr r2, [r0]\nand r2, #1\nldr r3, [r0, #4]\nand r3, #1\nldr r1, [r1]\nmov r12, #0"
    body = f"{shares}\nmla {old}, r1, r12, r2\nbx lr"
    weights = dict.fromkeys(_native.COMPONENTS[: _native.BASIC_COMPONENTS], 0) | {
        "register": 1,
        "latch_a": 1,
    }
    name = own.assembly_target(body, [KEY, PUBLIC])
    result = judged(name, 4000, leakage="transition", weights=weights)
    lines = {each.line for each in (result.findings or result.set_apart)}
    assert result.verdict == expected and 12 in lines


def test_the_key_alone_is_tested_when_the_text_is_public():
    assert with_public("SHOW(*t);\nSHOW(k[0] ^ k[1]);")[1].findings[0].line == 7


def test_a_branch_and_an_address_on_public_values_are_no_leak():
    _, result = with_public("if (*t & 2) out[1] = BELOW_Q; SHOW(out[*t & 255]); out[0] = k[0];")
    assert result.verdict == "none-detected"
    assert kinds(result) >= {("public", "control_flow"), ("public", "address")}
    _, result = with_public(
        "if (*t & 2) SHOW(k[0] ^ k[1] ^ BELOW_Q * 0);", vary="both", fixed="02000000"
    )
    assert result.verdict == "leak"


@pytest.mark.parametrize(("public", "expected"), [(True, "none-detected"), (False, "leak")])
def test_a_public_output_may_be_unmasked(public, expected):
    output = {"role": "ciphertext", "bytes": 4, "public": public}
    body = 'uint32_t a = k[0] >> 8, b = k[1] >> 8; __asm__("" : "+r"(a), "+r"(b)); *out = a ^ b;'
    name, result = with_public(body, output)
    assert result.verdict == expected
    assert masklab.verify(name, leakage="value").verdict == ("unknown" if public else "leak")


def test_a_part_of_a_comparison_is_not_its_public_answer():
    """Each half is 1 on the fixed input and 0 on any random one, just as the answer is."""
    source_of = "uint32_t a = k[0], b = k[1]; SHOW(*t);\n*out = %s;"
    output = {"role": "ciphertext", "bytes": 4, "public": True}
    halves = '({ uint32_t l, h; __asm__ volatile("eor %0, %2, %3; mov %1, %0" : "=&r"(l), "=&r"(h) : "r"(a), "r"(b));\nl = __builtin_clz(l << 16 | 1 << 15) >> 4;\nSHOW(l); h = __builtin_clz(h | 1 << 15) >> 4; SHOW(h);\nl & h; })'
    _, result = with_public(source_of % halves, output, key="00000000", noise=0)
    public = {each.line for each in result.set_apart}
    assert 8 in {each.line for each in result.findings} and 8 not in public and 10 in public


TWO_LEAKS = "reveal(x);\nSHOW(0);\nSHOW(x[0] ^ x[1]);"
REVEAL = "__attribute__((noinline)) void reveal(word *x) { if ((x[0] ^ x[1]) & 1) rng_word(); }"
BY_FUNCTION, BY_LINE = (
    {"function": "reveal", "reason": "A <b> test"},
    {"line": "f.c:8", "reason": "Known"},
)


def test_waived_leaks_stay_in_the_report_and_others_count():
    one = judged(source(TWO_LEAKS, before=REVEAL, waive=[BY_FUNCTION]))
    assert one.verdict == "leak" and {each.line for each in one.findings} == {8}
    name = source(TWO_LEAKS, before=REVEAL, waive=[BY_FUNCTION, BY_LINE])
    report = masklab.run(
        {"target": name, "traces": 2000, "seed": 1, "leakage": "value"}, "out", sarif="a.sarif"
    )
    both = report.runs[0].tvla
    assert both.verdict == "none-detected" and kinds(both) >= {("waived", "control_flow")}
    assert {each.reason for each in both.set_apart} == {"A <b> test", "Known"}
    assert (
        "A &lt;b&gt; test" in report.html.read_text() and report.runs[0].proof.verdict == "unknown"
    )
    assert "are waived" in report.runs[0].claim.sentence
    results = json.loads(Path("a.sarif").read_text())["runs"][0]["results"]
    assert results and all(each["suppressions"] for each in results)


def test_a_waiver_may_come_after_the_capture():
    masklab.capture(source(TWO_LEAKS, before=REVEAL), "a.h5", traces=1000, seed=1, leakage="value")
    name = source(
        TWO_LEAKS, before=REVEAL, waive=[BY_FUNCTION, BY_LINE, BY_LINE | {"line": "f.c:9"}]
    )
    assert masklab.tvla("a.h5").verdict == "leak"
    result = masklab.tvla("a.h5", target=name)
    assert result.verdict == "none-detected" and "f.c:9 covers no leak" in "".join(result.warnings)


@pytest.mark.parametrize("waiver", [{"function": "revael"}, {"line": "f.c:99"}, {"line": "g.c:8"}])
def test_a_waiver_that_matches_nothing_is_an_error(waiver):
    name = source(TWO_LEAKS, before=REVEAL, waive=[waiver | {"reason": "Why"}])
    with pytest.raises(masklab.InputError, match="matches no code"):
        masklab.capture(name, "a.h5", traces=10)
    with pytest.raises(masklab.InputError, match="reason"):
        masklab.capture(source("", waive=[waiver]), "a.h5", traces=10)


def test_setting_leaks_apart_makes_no_pass_of_too_few_traces():
    result = judged(source("SHOW(x[0] ^ x[1]);", waive=[BY_LINE | {"line": "f.c:6"}]), 60)
    assert result.set_apart and result.verdict == "inconclusive"


def test_a_region_can_leave_out_a_function():
    before = "__attribute__((noinline)) void reveal(word *x) { SHOW(x[0] ^ x[1]); SHOW(BELOW_Q); }"
    name = source("SHOW(x[0]); reveal(x); reveal(x); SHOW(x[1]);", before=before)
    whole, part = judged(name), judged(name, without="reveal")
    assert (whole.verdict, part.verdict) == ("leak", "none-detected")
    assert "leave out reveal" in "".join(part.warnings)
    assert part.t.shape[1] < whole.t.shape[1] / 2
    with pytest.raises(masklab.InputError, match="no function 'revael'.*reveal"):
        judged(name, without=["revael"])


def test_a_proof_says_what_it_left_out():
    name = source(
        "SHOW(x[0]); reveal(x); SHOW(x[1]);",
        before="__attribute__((noinline)) void reveal(word *x) { SHOW(x[0] ^ x[1]); }",
    )
    report = masklab.run(
        {"target": name, "traces": 500, "leakage": "value", "without": ["reveal"]}, "out"
    )
    assert "proved for the region all without reveal" in report.runs[0].claim.sentence


def test_a_leak_in_a_library_is_shown_at_each_caller():
    body = "volatile int n = 4;\n__builtin_memcpy(out, x, n);\n__builtin_memcpy(out + 8, x, n);"
    name = source(body, SHARED | {"shares": 1}, SCRATCH, parameters="char *x, char *out")
    lines = {each.line: each for each in judged(name).findings if each.library}
    assert lines.keys() == {7, 8} and "memcpy" in lines[7].library.symbol and lines[7].file == "f.c"


def test_sarif_marks_lines_from_the_current_folder_and_replaces_only_its_own():
    name = source("SHOW(x[0] ^ x[1]);")
    Path("code").mkdir()
    for file in name, "f.c":
        Path(file).rename(f"code/{file}")
    judged(f"code/{name}", sarif="a.sarif")
    for rule in "leak", "probe":
        (result,) = json.loads(Path("a.sarif").read_text())["runs"][0]["results"]
        place = result["locations"][0]["physicalLocation"]
        assert (result["ruleId"], result["level"]) == (rule, "error")
        assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == ("code/f.c", 6)
        masklab.verify(f"code/{name}", leakage="value", sarif="a.sarif")
    judged(f"code/{name}", 4, sarif="a.sarif")
    assert '"ruleId": "undecided"' in Path("a.sarif").read_text()
    with pytest.raises(masklab.InputError, match="no SARIF log"):
        masklab.verify(f"code/{name}", sarif="code/f.c")
