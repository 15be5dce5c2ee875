"""Generated S-box layers at full size. Each test prints its figures."""

import itertools

import pytest

import masklab
from masklab import ciphers
from support.layers import PRESENT, LayerBench, random_target, tvla_of
from support.leakage import TRANSITION, alone

pytestmark = pytest.mark.acceptance
TARGETS = {"present": PRESENT, "random4": random_target(4), "random8": random_target(8)}
#: Goudarzi and Rivain's Table 13, for 16 S-boxes: the coefficients of d², d and 1.
TABLE_13 = {16: (59, 1068, 994), 256: (656, 19786, 5764)}


@pytest.mark.parametrize("name", TARGETS)
def test_table_13_is_beaten_at_every_share_count(name):
    square, linear, constant = TABLE_13[len(ciphers.find(TARGETS[name]).table)]
    ratios = []
    for d in range(2, 33):
        cost = masklab.cycles(TARGETS[name], shares=d, gadget="tiled", rng="fast")
        limit, layer = square * d * d + linear * d + constant, cost.regions["round1.sbox"]
        ratios.append(layer / limit)
        assert cost.cycles < limit
        if d.bit_count() == 1:
            print(f"\n{name}, {d} shares: {layer} (all: {cost.cycles}) of {limit}", end="")
    print(f"\n{name}: {cost.ands} packed ANDs; {min(ratios):.2f} to {max(ratios):.2f} of Table 13")


@pytest.mark.parametrize("name", TARGETS)
def test_two_shares(name):
    runs = {
        "1 share": {"shares": 1, "traces": 2000},
        "tiled, value": {"gadget": "tiled", "leakage": "value"},
        "hardened": {},
        "hardened, no noise, zeros": {"noise": 0, "key": bytes(16), "fixed": bytes(16)},
    }
    for label, options in runs.items():
        (test,) = tvla_of(TARGETS[name], **{"traces": 200_000} | options).tests
        print(f"\n{name}, {label}: |t| {test.max_t:.1f} of {test.threshold:.1f}", end="")
        assert test.verdict == ("leak" if label == "1 share" else "none-detected")


@pytest.mark.parametrize("rng", ["polling", "fast"])
def test_each_component_without_noise(rng):
    for component in TRANSITION:
        result = tvla_of(PRESENT, traces=200_000, rng=rng, vary="both", **alone(component))
        print(f"\npresent, {rng}, {component}: |t| {result.tests[0].max_t:.1f}", end="")
        assert result.verdict == "none-detected"


def test_three_hardened_shares():
    live = masklab.stream(PRESENT, shares=3, region="round1.sbox", traces=200_000, noise=0, seed=1)
    result = masklab.tvla(live, order=2, bivariate=True)
    print("\npresent, 3 shares:", *(f"{test.label} |t| {test.max_t:.1f};" for test in result.tests))
    assert result.verdict == "none-detected"


@pytest.mark.parametrize("rng", ["polling", "fast"])
@pytest.mark.parametrize("shares", [4, 5, 8])
def test_every_pair_of_share_indices(shares, rng):
    bench = LayerBench(shares=shares, rng=rng, noise=0, seed=shares)
    worst = max(bench.excess(pair, 10_000, 1) for pair in itertools.combinations(range(shares), 2))
    print(f"\npresent, {shares} shares, {rng}: {worst:.2f} of the threshold")
    assert worst < 1


@pytest.mark.parametrize("bits", [8, 10])
def test_the_largest_layers_fit_at_128_shares(bits):
    target, options = random_target(bits), {"shares": 128, "rng": "fast"}
    run = ciphers.find(target).example(decrypt=False)
    output = masklab.encrypt(target, run.keys.tobytes(), run.sent.tobytes(), **options)
    cost = masklab.cycles(target, **options)
    print(f"\n{bits} bits: {cost.ands} packed ANDs, RAM {cost.ram_bytes}, code {cost.code_bytes}")
    assert output == run.returned.tobytes()
