"""Speed and leakage of the four gadgets at full size. Each test prints its figures."""

import itertools

import pytest

import masklab
from support.leakage import TRANSITION, GadgetBench, alone

pytestmark = pytest.mark.acceptance
SHARES = (4, 8, 16, 32, 64, 128)
TARGETS = ["pyjamask96", "pyjamask128"]
MILLION = 1_000_000


def figures(result):
    return "; ".join(
        f"{test.label} |t| {test.max_t:.1f} of {test.threshold:.1f}" for test in result.tests
    )


@pytest.mark.parametrize(
    ("options", "limits"),
    [
        ({"gadget": "tiled", "rng": "fast"}, (15, 36, 110, 375, 1400, 5200)),
        ({"gadget": "hardened", "rng": "fast"}, (35, 90, 260, 850, 3000, 10800)),
        ({"gadget": "tiled", "rng_period": 65}, (40, 142, 545, 2200, 8800, 35200)),
    ],
)
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("decrypt", [False, True])
def test_cycles_ram_and_code(target, decrypt, options, limits):
    costs = [masklab.cycles(target, shares=shares, decrypt=decrypt, **options) for shares in SHARES]
    print(
        f"\n{target} {options} decrypt={decrypt}:", *(f"{cost.cycles / 1000:.1f}" for cost in costs)
    )
    for cost, shares, limit in zip(costs, SHARES, limits, strict=True):
        assert cost.cycles <= 1000 * limit * (0.8 if target == "pyjamask96" else 1)
        assert cost.ram_bytes <= 272 * shares + 512 and cost.code_bytes <= 8000


def test_v1_leaks_with_its_lines_named():
    result = masklab.tvla(masklab.stream("pyjamask128", gadget="v1", traces=10_000))
    print(
        f"\nv1: {figures(result)}",
        *(f"{f.where} {f.cause}" for f in result.findings[:5]),
        sep="\n  ",
    )
    assert result.verdict == "leak" and result.findings[0].line and result.findings[0].component


@pytest.mark.parametrize("decrypt", [False, True])
@pytest.mark.parametrize("target", TARGETS)
class TestTwoHardenedShares:
    @pytest.mark.parametrize("inputs", ["drawn", "zeros", "ones", "random key"])
    def test_with_noise(self, target, decrypt, inputs):
        size = 12 if target == "pyjamask96" else 16
        options = {
            "drawn": {},
            "zeros": {"key": bytes(16), "fixed": bytes(size)},
            "ones": {"key": bytes(16), "fixed": b"\xff" * size},
            "random key": {"vary": "key"},
        }[inputs]
        result = masklab.tvla(masklab.stream(target, traces=MILLION, decrypt=decrypt, **options))
        print(f"\nhardened {target} decrypt={decrypt} {inputs}: {figures(result)}")
        assert result.verdict == "none-detected"

    def test_each_component_without_noise(self, target, decrypt):
        options = {"traces": MILLION, "decrypt": decrypt, "vary": "both", "key": bytes(16)}
        results = [
            masklab.tvla(masklab.stream(target, **options, **alone(name))) for name in TRANSITION
        ]
        print(
            f"\nhardened {target} decrypt={decrypt}, by component:",
            *(f"{r.tests[0].max_t:.1f}" for r in results),
        )
        assert {result.verdict for result in results} == {"none-detected"}


@pytest.mark.parametrize("target", TARGETS)
def test_three_shares(target):
    # An all-zero state is farthest from random ones. A drawn one can hide a leak by chance.
    zeros = {"key": bytes(16), "fixed": bytes(12 if target == "pyjamask96" else 16)}
    options = {"shares": 3, "traces": MILLION, "region": "round1.sbox", **zeros}
    whole = masklab.tvla(masklab.stream(target, **options | {"region": "all"}), order=2)
    pairs = masklab.tvla(masklab.stream(target, **options), order=2, bivariate=True)
    baseline = masklab.tvla(
        masklab.stream(target, gadget="v1", **options | {"traces": 100_000}),
        bivariate=True,
        blame=False,
    )
    print(
        f"\n{target}, 3 shares. all: {figures(whole)}\n  round1.sbox: {figures(pairs)}\n  v1: {figures(baseline)}"
    )
    assert (whole.verdict, pairs.verdict, baseline.tests[1].verdict) == (
        "none-detected",
        "none-detected",
        "leak",
    )


@pytest.mark.parametrize(
    ("gadget", "verdict"), [("v1", "leak"), ("v2", "leak"), ("tiled", "none-detected")]
)
def test_three_shares_of_pyjamask96_where_only_values_leak(gadget, verdict):
    options = {"key": bytes(16), "fixed": bytes(12), "leakage": "value", "seed": 1}
    live = masklab.stream(
        "pyjamask96", gadget=gadget, shares=3, region="round1.sbox", traces=100_000, **options
    )
    result = masklab.tvla(live, bivariate=True, blame=False)
    print(f"\npyjamask96, {gadget}, 3 shares, values: {figures(result)}")
    assert result.verdict == verdict


@pytest.mark.parametrize("rng", ["polling", "fast"])
@pytest.mark.parametrize("shares", [4, 5, 8, 9])
def test_every_pair_of_share_indices(shares, rng):
    pairs = list(itertools.combinations(range(shares), 2))
    hardened, v1 = (
        GadgetBench(shares=shares, gadget=gadget, rng=rng, seed=shares)
        for gadget in ("hardened", "v1")
    )
    worst = max(hardened.excess(pair, 100_000, 1) for pair in pairs)
    leaking = sum(v1.excess(pair, 20_000, 1) > 1 for pair in pairs)
    print(
        f"\n{shares} shares, {rng}: hardened reaches {worst:.2f} of the threshold; v1 leaks at {leaking} of {len(pairs)} pairs"
    )
    assert worst < 1 and leaking
