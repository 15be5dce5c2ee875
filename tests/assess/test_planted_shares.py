"""The plan equal-vs-independent, at reduced sizes. tests/acceptance has the full ones."""

import numpy as np
import pytest

import masklab
from masklab.bench import protocol
from masklab.bench.emulated_board import EmulatedBoard
from masklab.flow.simulation import fresh_replay
from masklab.options import BenchOptions, CaptureOptions
from masklab.toolchain.elf import Elf
from support import mutants, own

PLAN = {"plan": "equal-vs-independent", "seed": 1, "traces": 600}
AND = PLAN | {"region": "round1.and1", "stop_early": True}


def tvla_of(target, **options):
    with masklab.stream(target, **options) as live:
        return masklab.tvla(live)


@pytest.mark.parametrize("shares", [2, 3, 9])
@pytest.mark.parametrize("gadget", ["v1", "v2", "tiled"])
def test_it_names_the_line_and_the_two_shares(gadget, shares):
    result = tvla_of("pyjamask128", gadget=gadget, shares=shares, **AND)
    finding = result.findings[0]
    assert (
        result.verdict == "leak" and finding.file.startswith(f"masking/{gadget}/") and finding.line
    )
    assert 0 <= finding.shares[0] < finding.shares[1] < shares


@pytest.mark.parametrize("shares", [2, 3, 9])
def test_hardened_shows_nothing_without_noise(shares):
    result = tvla_of("pyjamask128", shares=shares, **AND | {"noise": 0, "traces": 5000})
    assert result.verdict == "none-detected"
    assert 0 < result.coverage.covered < result.coverage.instructions


def test_values_alone_join_no_shares():
    assert tvla_of("pyjamask128", gadget="v1", leakage="value", **AND).verdict == "none-detected"


@pytest.mark.parametrize(
    "target",
    [
        "and32",
        "pyjamask96",
        "aes128",
        *(
            pytest.param(name, marks=pytest.mark.acceptance)
            for name in ("mysterion128", "skinny-64-64", "pyjamask96-aead", "pi16-cipher096")
        ),
    ],
)
def test_it_serves_each_kind_of_cipher(target):
    def first_steps(gadget):
        options = PLAN | {"target": target, "gadget": gadget, "shares": 3, "stop_early": True}
        steps = fresh_replay(CaptureOptions.parse(options)).distinct_steps()
        options.pop("target")
        results = (tvla_of(target, region=step, **options) for step in steps[:4])
        return {result.verdict for result in results if result.coverage.covered}

    assert "leak" in first_steps("tiled") and first_steps("hardened") == {"none-detected"}


@pytest.mark.parametrize("target", ["pyjamask128", "aes128"])
def test_the_traced_instructions_are_those_of_the_ordinary_build(target):
    def traced(plan):
        options = {"target": target, "shares": 3, "traces": 1, "seed": 1, "region": "round1"}
        replay = fresh_replay(CaptureOptions.parse(options | {"plan": plan}))
        addresses = replay.graph(follows_data=False).cycles.address.tolist()
        return [replay.elf.symbol_and_offset(address) for address in addresses]

    assert traced("equal-vs-independent") == traced("fixed-vs-random")


def test_an_ordinary_build_cannot_plant():
    elf = Elf(masklab.build("pyjamask128").elf.read_bytes())
    assert "plant_all_words" not in elf.symbols
    board = EmulatedBoard(elf, BenchOptions.parse({"target": "pyjamask128"}))
    with pytest.raises(masklab.BenchError):
        board.exchange(protocol.plant(bytes([5])))
    planting = masklab.stream("pyjamask128", **PLAN).info.elf
    assert "plant_all_words" in Elf(planting).symbols


def test_a_wrong_output_is_still_caught():
    fault = "masking/tile.inc", "PRODUCT sum_0, a_1, b_0", "PRODUCT sum_0, a_1, b_1"
    with mutants.patched(*fault), pytest.raises(masklab.BenchError, match="wrong output"):
        tvla_of("pyjamask128", **AND)


@pytest.mark.parametrize("shares", [2, 5, 128])
def test_a_users_arguments_are_planted(shares):
    argument = [own.WORD | {"shares": shares}]
    last_two = f"ldr r1, [r0, #{4 * shares - 8}]\n%s\nldr r1, [r0, #{4 * shares - 4}]\nbx lr"
    result = tvla_of(own.assembly_target(last_two % "", argument), **PLAN)
    assert (result.findings[0].line, result.findings[0].shares) == (8, (shares - 2, shares - 1))
    cleared = own.assembly_target(last_two % "push {r0}\npop {r1}", argument)
    assert tvla_of(cleared, **PLAN).verdict == "none-detected"


def test_a_region_that_no_planted_share_reaches_does_not_pass():
    body = "ldr r1, [r0]\nmovs r1, #0\nmovs r1, #0\nlate: adds r2, #1\nadds r2, #1\nbx lr"
    name = own.assembly_target(body, [own.WORD | {"shares": 2}])
    assert tvla_of(name, region="late", **PLAN).verdict == "inconclusive"


def test_a_file_resumes_and_gives_the_same_verdict():
    options = AND | {"gadget": "v1", "shares": 4}
    masklab.capture("pyjamask128", "planted.h5", **options)
    masklab.capture("pyjamask128", "planted.h5", resume=True, **options)
    stored, live = masklab.tvla("planted.h5"), tvla_of("pyjamask128", **options)
    assert np.allclose(stored.t, live.t, equal_nan=True) and stored.findings[0].shares
    assert stored.coverage == live.coverage


@pytest.mark.parametrize(
    ("options", "message"),
    [({"shares": 1}, "two shares or more"), ({"profiling": "reveal-masks"}, "true state")],
)
def test_what_cannot_be_planted_is_refused(options, message):
    with pytest.raises(masklab.InputError, match=message):
        masklab.stream("pyjamask128", **PLAN | options)


def test_code_that_never_reads_its_argument_does_not_pass():
    name = own.assembly_target("movs r1, #1\nbx lr", [own.WORD | {"shares": 4}])
    assert tvla_of(name, **PLAN).verdict == "inconclusive"
