"""A test that could not see does not pass, and what a capture saw is not lost."""

from pathlib import Path

import h5py
import numpy as np
import pytest

import masklab
from masklab.assess import hazards
from masklab.flow.replay import Replay
from support import own
from support.benches import said
from support.own import line_of, target

SHARED = {"role": "plaintext", "bytes": 4, "shares": 2}
#: Flips one share, so it is sound.
FLIP = "void f(unsigned *x) { x[0] = ~x[0]; }"


def of_source(text, argument=(SHARED,), name="f.c", **keys):
    Path(name).write_text(text)
    return target(sources=[name], call="f", argument=argument, **keys)


def of_assembly(body, argument=(SHARED,)):
    return own.assembly_target(body, argument)


def tvla_of(name, traces=1000, **options):
    with masklab.stream(name, traces=traces, seed=1, **options) as live:
        return masklab.tvla(live)


def test_sound_code_passes():
    assert tvla_of(of_source(FLIP)).verdict == "none-detected"


@pytest.mark.parametrize(
    ("source", "options", "reason"),
    [
        ("void f(void) {}", {}, "No sample depends on the input"),
        ("unsigned f(unsigned x) { return x * 3; }", {}, "taken as a pointer"),
        (FLIP, {"leakage": "value", "weights": {"value": 0}}, "Every weight"),
        (FLIP, {"noise": 1e5}, "clipped"),
        (FLIP, {"plan": "fixed-vs-fixed", "fixed": "00" * 4, "fixed2": "00" * 4}, "same input"),
        ("void f(unsigned *x) { x[0] = ~x[0]; x[1] = 0; }", {}, "several outputs"),
    ],
)
def test_a_setup_that_cannot_see_is_inconclusive(source, options, reason):
    result = tvla_of(of_source(source), **options)
    assert result.verdict == "inconclusive" and reason in result.tests[0].reason


def test_so_is_a_key_that_is_never_read_and_a_region_before_the_input():
    name = of_source(FLIP, [SHARED, {"role": "key", "bytes": 4}])
    assert "depends on the key" in said(tvla_of(name, vary="key"))
    name = of_assembly("early: adds r2, #1\nadds r2, #1\nlate: ldr r1, [r0]\nbx lr")
    verdicts = [tvla_of(name, region=region).verdict for region in ("early", "late")]
    assert verdicts == ["inconclusive", "none-detected"]


def test_a_statistics_file_keeps_that_one_input_had_several_outputs():
    name = of_source("void f(unsigned *x) { x[0] = ~x[0]; x[1] = 0; }")
    masklab.capture(name, "sums.h5", traces=1000, keep_traces=False)
    assert "several outputs" in said(masklab.tvla("sums.h5"))


@pytest.mark.parametrize("decrypt", [False, True])
@pytest.mark.parametrize(
    "cipher",
    ["pyjamask96", "pyjamask128", "aes128", "mysterion128", "skinny-64-64", "skinny-128-384"],
)
def test_the_names_of_our_block_ciphers_regions_say_what_a_replay_says(cipher, decrypt):
    options = {"shares": 2, "traces": 1, "seed": 1, "decrypt": decrypt, "noise": 0}
    with masklab.stream(cipher, **options) as whole:
        runs = Replay(whole.info, whole.samples, 1).runs
        traces = np.empty((2, 32, whole.samples), np.int16)
        for rows, plan in zip(traces, ("fixed-vs-fixed", "random"), strict=True):
            whole.bench.entry.run(whole.bench.batch, 0, runs(0, 32, plan=plan)[0], rows)
    differs = (traces[0] != traces[1]).any(axis=0)
    for name, (start, stop) in whole.info.regions.items():
        is_named_blind = whole.options.resolved_target.ends_before_input(name)
        assert is_named_blind or start == stop or differs[start:stop].any(), name
        # Input that is moved about before its first use does not make a region see.
        assert not is_named_blind or differs[start:stop].mean() < 0.2, name


def test_the_key_schedule_is_tested_with_the_key():
    options = {"shares": 1, "region": "keyschedule"}
    assert tvla_of("pyjamask128", **options).verdict == "inconclusive"
    assert tvla_of("pyjamask128", vary="key", **options).verdict == "leak"


def test_other_regions_of_ours_that_cannot_see_are_found_by_replay():
    before_the_key = tvla_of("skinny-64-64", vary="key", region="round1.sbox", shares=1)
    of_constants = tvla_of("pi16-cipher096", 200, region="block1.round1.and39", ad="0102")
    for result in before_the_key, of_constants:
        assert "No sample depends" in result.tests[0].reason


@pytest.fixture
def rare(toy, monkeypatch):
    """A target with a branch that no replay looks far enough to find."""
    monkeypatch.setattr(hazards, "REPEATED_CYCLES", 0)
    return target(elf=toy, call="rarely")


def branches(result):
    assert result.verdict == "leak"
    return [finding.line for finding in result.findings if finding.component == "control_flow"]


@pytest.mark.parametrize("keep_traces", [True, False])
def test_a_branch_that_the_capture_saw_is_in_the_file(rare, keep_traces):
    options = {"seed": 1, "keep_traces": keep_traces, "resume": True}
    masklab.capture(rare, "a.h5", traces=200_000, **options)
    masklab.capture(rare, "a.h5", traces=200_001, **options)
    assert branches(masklab.tvla("a.h5")) == [line_of("rare")]


def test_it_survives_joining_and_converting(rare):
    masklab.capture(rare, "calm.h5", traces=300, seed=2)
    assert masklab.info("calm.h5")["branch"] is None
    with masklab.stream(rare, traces=200_000, seed=1) as live:
        masklab.convert(live, "seen.h5")
    for files in ["calm.h5", "seen.h5"], ["seen.h5", "calm.h5"]:
        assert branches(masklab.tvla(files)) == [line_of("rare")]
    for suffix, lines in ("npz", [line_of("rare")]), ("trs", [None]):
        masklab.convert(files, f"both.{suffix}", exclude="200:200200")
        assert branches(masklab.tvla(f"both.{suffix}")) == lines


def test_files_that_do_not_record_it_are_each_replayed(toy):
    name = target(elf=toy, call="rarely")
    for seed, traces in (1, 200_000), (2, 300):
        masklab.capture(name, f"{seed}.h5", traces=traces, seed=seed)
        with h5py.File(f"{seed}.h5", "r+") as file:
            del file.attrs["branch"]
    assert branches(masklab.tvla(["2.h5", "1.h5"])) == [line_of("rare")]


def test_users_code_that_cannot_be_replayed_does_not_pass():
    masklab.capture(of_source(FLIP), "a.h5", traces=500)
    assert "holds no ELF" in masklab.tvla(masklab.convert("a.h5", "a.trs")).tests[0].reason
    with h5py.File("a.h5", "r+") as file:
        file.attrs["model_version"] = 99
    assert "Model 99 of the emulator" in masklab.tvla("a.h5").tests[0].reason


def test_files_of_two_firmwares_are_not_joined():
    for seed, source in enumerate((FLIP, FLIP.replace("0", "1"))):
        masklab.capture(of_source(source), f"{seed}.h5", traces=100, seed=seed)
    with pytest.raises(masklab.InputError, match="different firmware"):
        masklab.tvla(["0.h5", "1.h5"])


@pytest.mark.parametrize("keep_traces", [True, False])
def test_a_changed_reference_is_applied_to_what_was_captured(keep_traces):
    def run(fault):
        Path("model.py").write_text(
            f"def f(key, p):\n    return bytes(255 - x ^ {fault} for x in p)"
        )
        name = of_source(FLIP, reference="model.py:f")
        return masklab.run({"target": name, "traces": 1000, "keep_traces": keep_traces}, "out")

    assert run("0").verdict == "none-detected"
    with pytest.raises(masklab.BenchError, match="does not agree with the reference"):
        run("(p[0] % 16 == 5)")
    assert run("0").verdict == "none-detected"


def test_blame_tells_the_two_registers_of_a_cycle_apart():
    def blamed(low, high):
        """The product is share 0 less one in its high word, and its negative in the low one."""
        body = (
            "push {r4-r7}\nldr r4, [r0]\nldr r7, [sp]\nldr r5, [r0, #4]\nldr r7, [sp]\nmvn r7, #0\n"
            f"mov r6, #0\numull {low}, {high}, r4, r7\nteq r0, r0\npop {{r4-r7}}\nbx lr"
        )
        finding = tvla_of(of_assembly(body), 5000).findings[0]
        return finding.register, finding.earlier.line

    assert blamed("r6", "r5") == blamed("r5", "r6") == ("r5", 9)


def test_all_calls_count_and_the_unnamed_ones_say_so():
    name = of_assembly(
        "push {r4, lr}\nmov r4, #640\nloop: bl step\nsubs r4, #1\nbne loop\npop {r4, pc}\n"
        ".thumb_func\nstep: nop\ninner: nop\nnop\nbx lr"
    )
    cost = masklab.cycles(name)
    table = {
        row["region"]: row["cycles (modelled)"] for row in masklab.tables(cost)["regions"].rows
    }
    for region in ("step", "inner", "loop"):
        assert table[region] == 640 * cost.regions[region]
    assert cost.regions["step#65-640"] == 576 * cost.regions["step"]
    with pytest.raises(masklab.InputError, match="runs 640 times, and only the first 64"):
        masklab.stream(name, region="step#65", traces=1)


def test_a_label_ends_with_its_function_even_after_a_call():
    name = of_assembly(
        "push {r4, lr}\nbl other\nnop\ntail: ldr r1, [r0]\npop {r4, pc}\n.thumb_func\nother: bx lr"
    )
    options = {"traces": 3, "noise": 0, "seed": 1}
    whole, tail = masklab.stream(name, **options), masklab.stream(name, region="tail", **options)
    start, stop = whole.info.regions["tail"]
    assert (
        stop == whole.info.regions["f"][1] and stop - start == masklab.cycles(name).regions["tail"]
    )
    assert np.array_equal(tail.read().traces, whole.read().traces[:, start:stop])


def test_an_unmasked_sum_of_key_and_input_leaks_for_every_seed():
    Path("f.c").write_text("void f(unsigned *p, unsigned *k) { *p ^= *k; }")
    elf = own.linked(Path("f.c").resolve(), "f.elf", "-O2")
    name = target(elf=elf, call="f", argument=[own.WORD, {"role": "key", "bytes": 4}])
    for seed in range(30):
        with masklab.stream(name, traces=400, seed=seed, leakage="value") as live:
            batch = live.read()
        assert np.unpackbits(batch.ciphertext[batch.group == 0][0]).sum() >= 24
