"""π-Cipher's answers, cost and leakage at full size. Each test prints its figures."""

import pytest

import masklab
from masklab.options import GADGETS
from support.aead import boot
from support.pi_cipher import TARGETS, check_firmware, check_model, vectors

pytestmark = pytest.mark.acceptance
FAST = {"gadget": "tiled", "rng": "fast"}


@pytest.mark.parametrize("target", TARGETS)
def test_all_answers(target):
    answers = vectors(target)
    check_model(target, answers)
    check_firmware(target, boot(target), answers)
    for gadget, shares in zip(GADGETS, (9, 8, 1, 4, 5), strict=True):
        check_firmware(target, boot(target, gadget=gadget, shares=shares, rng="fast"), answers[1:2])
    print(f"\n{target}: {len(answers)} answers both ways, in the model and with 2 hardened shares")


@pytest.mark.parametrize("target", TARGETS)
def test_cost(target):
    costs = [masklab.cycles(target, shares=shares, **FAST) for shares in (1, 2, 4, 8, 16, 32)]
    with_smn = masklab.cycles(target, with_smn=True, **FAST)
    print(
        f"\n{target}: {costs[0].ands:,} ANDs; kilocycles at 1 to 32 shares",
        *(f"{cost.cycles / 1000:,.0f}" for cost in costs),
        f"; at 2 with an SMN {with_smn.cycles / 1000:,.0f}; at 32, RAM {costs[-1].ram_bytes:,} and",
        f"code {costs[-1].code_bytes:,} bytes",
    )
    assert len({cost.ands for cost in costs}) == 1
    assert 1.45 < with_smn.cycles / costs[1].cycles < 1.55


def first_round(target, **options):
    options |= {"region": "round1", "leakage": "value", "stop_early": True, "seed": 7} | FAST
    result = masklab.tvla(masklab.stream(target, **options), blame=False)
    (test,) = result.tests
    print(f"\n{target} {options}: |t| {test.max_t:.1f} of {test.threshold:.1f}")
    return result.verdict


@pytest.mark.parametrize("target", TARGETS)
def test_one_share_leaks(target):
    assert first_round(target, shares=1, traces=1000) == "leak"


@pytest.mark.parametrize("target", TARGETS)
def test_two_shares_show_nothing_at_order_1(target):
    assert first_round(target, shares=2, traces=200_000) == "none-detected"
