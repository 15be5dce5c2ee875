"""`hardened` under the transition model, at reduced sizes. tests/acceptance has the full ones."""

import itertools

import pytest

import masklab
from masklab import _native
from masklab.bench.emulator import EmulatedBench
from masklab.options import CaptureOptions
from masklab.toolchain.builder import build
from masklab.toolchain.elf import Elf
from masklab.traces import plan
from masklab.traces.live import LiveCapture
from support import patched_sources
from support.leakage import GadgetBench, alone

ZEROS = {"key": bytes(16), "vary": "both", "seed": 1}


def verdicts(live, **options):
    return [test.verdict for test in masklab.tvla(live, blame=False, **options).tests]


@pytest.mark.parametrize("component", _native.COMPONENTS)
@pytest.mark.parametrize(
    ("target", "decrypt", "rng"), [("pyjamask128", False, "polling"), ("pyjamask96", True, "fast")]
)
def test_two_shares_never_meet(target, decrypt, rng, component):
    live = masklab.stream(
        target, traces=3000, decrypt=decrypt, rng=rng, **ZEROS, **alone(component)
    )
    assert verdicts(live) == ["none-detected"]


def test_three_shares_pass_where_v1_fails():
    options = {"shares": 3, "region": "round1.sbox", "traces": 20_000, "noise": 0, "seed": 1}
    assert (
        verdicts(masklab.stream("pyjamask128", **options), order=2, bivariate=True)
        == ["none-detected"] * 3
    )
    assert (
        verdicts(masklab.stream("pyjamask128", gadget="v1", **options), bivariate=True)[1] == "leak"
    )


@pytest.mark.parametrize("shares", [5, 9, 20])
def test_no_two_share_indices_meet_in_the_tiles(shares):
    pairs = list(itertools.combinations(range(shares), 2))[:: 1 if shares < 20 else 7]
    hardened, tiled = (
        GadgetBench(shares=shares, gadget=gadget, rng="fast", noise=0, seed=1)
        for gadget in ("hardened", "tiled")
    )
    assert max(hardened.excess(pair, 2000, 1) for pair in pairs) < 1
    assert tiled.excess((0, 1), 2000, 1) > 1


@pytest.mark.parametrize(
    "clearing",
    [
        "IF_HARDENED(teq \\public, \\public)",
        "IF_HARDENED(eor \\second, \\public, \\public)",
        "IF_HARDENED(ldr \\register, [sp])",
        "eor     \\register, \\public, \\public",
    ],
)
def test_the_test_notices_a_missing_clearing_instruction(clearing):
    options = plan.resolve(
        CaptureOptions.parse(
            {
                "target": "pyjamask128",
                "traces": 10_000,
                "noise": 0,
                "rng": "fast",
                "region": "keyschedule..round2",
            }
            | ZEROS
        )
    )
    firmware = build(options, patched_sources("masking/separation.inc", clearing, ""))
    assert verdicts(
        LiveCapture(options, EmulatedBench(Elf(firmware.elf.read_bytes()), options))
    ) == ["leak"]


def test_its_verdict_says_that_it_is_unverified():
    result = masklab.tvla(masklab.stream("pyjamask128", traces=200, region="round1.and1"))
    assert "unverified on silicon" in result.as_dict()["caveat"]
