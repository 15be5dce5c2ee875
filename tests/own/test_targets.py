"""The kinds of target file, from `encrypt` to a campaign."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import masklab
from masklab.files import packaged
from support import block_vectors, json_command, own
from support.own import CODE, WORD, XOR_ARGUMENTS, line_of, target

MODEL = """
BOX = [(x * x * x ^ x * 167 >> 3) & 255 for x in range(256)]

def encrypt(key, plaintext):
    return bytes(BOX[k ^ p] - 1 & 255 for k, p in zip(key, plaintext))

def box_output(known, guess):
    return BOX[known ^ guess]

def xor(key, plaintext):
    return bytes(k ^ p for k, p in zip(key, plaintext))
"""
TOY = {
    "setup": "expand(round_key, key)",
    "call": "encrypt(ciphertext, plaintext, round_key, count, last)",
    "reference": "model.py:encrypt",
    "intermediate": "model.py:box_output",
    "argument": [
        *XOR_ARGUMENTS,
        {"role": "scratch", "bytes": 4, "name": "round_key"},
        {"role": "integer", "value": 4, "name": "count"},
        {"role": "integer", "value": -1, "name": "last"},
    ],
}


@pytest.fixture(autouse=True)
def model(in_scratch_folder):
    Path("model.py").write_text(MODEL)


@pytest.fixture(params=["elf", "sources"])
def kind(request, toy):
    if request.param == "elf":
        return {"elf": toy}
    shutil.copy(CODE / "toy.c", "toy.c")
    return {"sources": ["toy.c"], "cflags": "-O1"}


def test_a_function_with_a_setup_encrypts_and_gives_its_key_away(kind):
    name = target(**TOY | kind)
    assert masklab.encrypt(name, "01020304", "01020300").hex() == "ffffff12"
    masklab.capture(name, "random.h5", plan="random", traces=1500, key="c0ffee42", seed=1)
    attack = masklab.cpa("random.h5", target=name)
    assert (attack.key, attack.verified, attack.warnings) == ("c0ffee42", True, [])
    with pytest.raises(masklab.InputError, match="--target"):
        masklab.cpa("random.h5")


def test_a_wrong_output_is_caught_by_the_reference(kind):
    with pytest.raises(masklab.BenchError, match="wrong output"):
        masklab.encrypt(target(**TOY | kind | {"reference": "model.py:xor"}), bytes(4), bytes(4))


def test_functions_are_regions_and_their_traces_are_cut_from_the_whole(kind):
    name, options = target(**TOY | kind), {"traces": 70, "noise": 0, "seed": 1}
    cost, whole = masklab.cycles(name), masklab.stream(name, **options)
    assert cost.cycles == whole.samples and "expand" not in cost.regions
    for region in ("substitute#3", "encrypt", "substitute#2..substitute#4"):
        start, end = (
            whole.info.regions[region.split("..")[0]][0],
            whole.info.regions[region.split("..")[-1]][1],
        )
        part = masklab.stream(name, region=region, **options).read().traces
        assert np.array_equal(part, whole.read().traces[:, start:end])


def test_a_region_is_found_in_each_trace_whatever_path_led_there(toy):
    name = target(elf=toy, call="branches")
    with masklab.stream(
        name, region="tail", traces=100, plan="random", noise=0, leakage="value"
    ) as live:
        batch = live.read()
    weights = 16 * np.unpackbits(batch.ciphertext, axis=1).sum(axis=1)
    assert live.samples == masklab.cycles(name).regions["tail"]
    assert any(np.array_equal(column, weights) for column in batch.traces.T)
    assert masklab.stream(name, region="before..after", traces=1).samples == 2


def test_traces_that_branch_apart_are_those_of_single_runs(toy):
    with masklab.stream(target(elf=toy, call="branches"), traces=70, seed=1) as aligned:
        alone = [aligned.read(i, i + 1).traces for i in range(70)]
        assert np.array_equal(aligned.read().traces, np.vstack(alone))
    with masklab.stream(target(elf=toy, call="branches"), traces=70, seed=1, aligned=()) as live:
        together = live.read().traces
        assert np.array_equal(together, np.vstack([live.read(i, i + 1).traces for i in range(70)]))
    assert len({np.flatnonzero(trace)[-1] for trace in together}) > 7 and not together[:, -1].any()


def test_shares_and_random_words_are_fresh_and_zero_with_masks_off(kind):
    def outputs(call, arguments, **options):
        name = target(call=call, argument=arguments, **kind)
        with masklab.stream(name, traces=100, plan="fixed-vs-fixed", **options) as live:
            return len(np.unique(live.read().ciphertext, axis=0))

    in_global = [WORD, {"role": "random", "bytes": 4, "symbol": "seed"}]
    for call, arguments in ("mix_global", in_global), ("patient", [WORD | {"bytes": 8}]):
        assert outputs(call, arguments) == 100
        assert outputs(call, arguments, rng="off") == 1
    shared = [{"role": "plaintext", "bytes": 1, "shares": "SHARES"}]
    setup = target(call="masked_lookup", setup="make_box()", argument=shared, **kind)
    assert (
        len(
            np.unique(
                masklab.stream(setup, traces=100, plan="fixed-vs-fixed", shares=3).read().ciphertext
            )
        )
        > 30
    )


def hazards(name, traces=300, **options):
    with masklab.stream(name, traces=traces, seed=1, **options) as live:
        result = masklab.tvla(live)
    assert result.verdict == "leak" or not result._hazards
    return {(f.component, f.file, f.line) for f in result.findings if f.t is None}


def test_what_depends_on_data_is_a_finding_with_its_line(kind):
    flow = {("control_flow", "toy.c", line_of(place)) for place in ("loop", "division")}
    assert hazards(target(call="branches", **kind)) == flow
    assert hazards(target(**TOY | kind)) == {("address", "toy.c", line_of("lookup"))}
    words = [WORD | {"bytes": 8}]
    assert hazards(target(call="hasty", argument=words, **kind)) == {
        ("rng", "toy.c", line_of("early"))
    }


def test_sound_code_has_no_such_finding(toy):
    masked = [{"role": "plaintext", "bytes": 1, "shares": 2}]
    assert not hazards(target(elf=toy, call="masked_lookup", argument=masked))
    assert not hazards(target(elf=toy, call="patient", argument=[WORD | {"bytes": 8}]))


def test_a_branch_in_one_trace_of_thousands_is_found(toy):
    assert hazards(target(elf=toy, call="rarely"), 200_000) == {
        ("control_flow", "toy.c", line_of("rare"))
    }


def test_without_debug_data_a_leak_has_symbol_and_offset():
    name = target(**TOY, elf=own.linked("toy.c", "bare.elf", "-O1", link=["-Wl,-Ttext=0x08000000"]))
    masklab.capture(name, "bare.h5", traces=300)
    Path(name).unlink()
    Path("bare.elf").unlink()
    found = json_command("tvla", "bare.h5", "--fail-on-leak", status=3)["findings"]
    assert found[0]["symbol"].startswith("substitute+0x") and found[0]["component"] == "address"
    assert (
        all(each["line"] is None and "+0x" in each["symbol"] for each in found)
        and found[1]["t"] > 5
    )


def test_a_trace_file_never_names_python_to_run(toy):
    masklab.capture(target(**TOY, elf=toy), "toy.h5", traces=300)
    Path("model.py").write_text("open('ran', 'w')")
    assert b"model.py" not in Path("toy.h5").read_bytes()
    assert masklab.tvla("toy.h5").findings[0].line and not Path("ran").exists()


def test_a_capture_resumes(toy):
    name = target(elf=toy, call="branches")
    for path, counts in ("whole.h5", [150]), ("parts.h5", [70, 150]):
        for count in counts:
            masklab.capture(name, path, traces=count, seed=3, resume=True)
    whole, parts = (masklab.open_traces(path).read() for path in ("whole.h5", "parts.h5"))
    assert np.array_equal(whole.traces, parts.traces) and whole.key is None


def test_an_image_of_version_1_is_traced_under_its_trigger(image):
    name = target(elf=image, simpleserial="1.1", argument=XOR_ARGUMENTS, reference="model.py:xor")
    assert masklab.encrypt(name, "0000ffff", "12345678").hex() == "1234a987"
    with masklab.stream(name, traces=300, seed=1) as live:
        together, result = live.read(0, 70).traces, masklab.tvla(live)
        assert np.array_equal(together, np.vstack([live.read(i, i + 1).traces for i in range(70)]))
    assert not result._hazards and "same in each trace" in "".join(result.warnings)

    fresh = [*XOR_ARGUMENTS, {"role": "random", "bytes": 4, "symbol": "generator"}]
    name = target(elf=image, simpleserial="1.1", argument=fresh)
    result = masklab.tvla(masklab.stream(name, traces=2000, seed=1, region="work"))
    assert line_of("unmask", "image.c") in [finding.line for finding in result.findings]
    assert "same in each trace" not in "".join(result.warnings)


def test_an_images_branch_counts_under_the_trigger_alone():
    name = target(
        elf=own.image("branchy.elf", "-DBRANCHY"), simpleserial="1.1", argument=XOR_ARGUMENTS
    )
    assert hazards(name) == {("control_flow", "image.c", line_of("branch", "image.c"))}


def test_our_own_firmware_is_an_image_of_version_2():
    arguments = [{"role": role, "bytes": 16} for role in ("key", "plaintext", "ciphertext")]
    name = target(elf=masklab.build("pyjamask128").elf, simpleserial="2.1", argument=arguments)
    key, plaintext, ciphertext = block_vectors("pyjamask128")[0]
    assert masklab.encrypt(name, key, plaintext) == ciphertext
    assert masklab.cycles(name).cycles > masklab.cycles("pyjamask128").cycles
    with masklab.stream(name, traces=66, seed=1) as live:
        assert np.array_equal(
            live.read().traces[[3, 65]], np.vstack([live.read(i, i + 1).traces for i in (3, 65)])
        )


def test_a_campaign_sweeps_compiler_flags_from_its_own_folder():
    Path("lab").mkdir()
    shutil.copy(CODE / "toy.c", "lab")
    shutil.copy("model.py", "lab")
    target("lab/toy.toml", **TOY, sources=["toy.c"])
    config = (
        'target = "toy.toml"\ncflags = ["-O0", "-Os"]\ntraces = 400\ncpa_traces = 1500\ncost = true'
    )
    Path("lab/sweep.toml").write_text(config)
    report = masklab.run("lab/sweep.toml", "out", seed=1)
    assert [run.name for run in report.runs] == [
        f"lab/toy.toml, cflags {flag}" for flag in ("-O0", "-Os")
    ]
    assert report.costs[0].cost.cycles > 1.5 * report.costs[1].cost.cycles
    assert all(control.passed for control in report.controls)
    assert all(run.cpa.verified for run in report.runs) and report.verdict == "leak"
    assert "address depends on a secret" in report.html.read_text()


def test_the_glue_is_compiled_again_when_a_header_of_ours_changes(monkeypatch):
    firmware = Path(shutil.copytree(packaged("firmware"), "firmware")).resolve()
    monkeypatch.setattr("masklab.toolchain.own_code.packaged", lambda _: firmware)
    name = target(**TOY, sources=[CODE / "toy.c"])
    masklab.build(name)
    with (firmware / "own" / "glue.h").open("a") as header:
        header.write("#error changed\n")
    with pytest.raises(masklab.InputError, match="#error changed"):
        masklab.build(name)
