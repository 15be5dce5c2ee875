"""What `verify` says of our own ciphers, sound and with planted faults."""

import math

import pytest

import masklab
from support import command, json_command, mutants
from support.probing import Gadget

CIPHERS = ["pyjamask96", "pyjamask128", "aes128", "skinny-64-64", "skinny-128-256", "mysterion128"]


@pytest.mark.parametrize("shares", [2, 3, 8, 9, 20])
def test_the_hardened_and_has_the_order_that_it_claims(shares):
    result = masklab.verify("and32", shares=shares)
    assert (result.verdict, result.proved_by) == ("secure", "structure")
    assert result.order_at_least == result.order_at_most == shares - 1
    assert result.witness is None and not result.findings


def test_as_many_probes_as_shares_see_the_secret():
    result = masklab.verify("and32", shares=3, order=3)
    assert (result.verdict, result.order_at_least, len(result.witness)) == ("leak", 2, 3)


@pytest.mark.parametrize("target", CIPHERS)
@pytest.mark.parametrize(("shares", "decrypt"), [(2, True), (3, False)])
def test_whole_hardened_ciphers_are_proved(target, shares, decrypt):
    result = masklab.verify(target, shares=shares, decrypt=decrypt)
    assert (result.verdict, result.proved_by) == ("secure", "structure")


@pytest.mark.parametrize("gadget", ["v1", "v2", "tiled"])
@pytest.mark.parametrize("shares", [2, 3, 9])
def test_where_shares_meet_half_as_many_probes_are_enough(gadget, shares):
    result = masklab.verify("pyjamask128", gadget=gadget, shares=shares, region="round1", seconds=5)
    assert result.verdict == "leak" and result.order_at_most <= math.ceil(shares / 2) - 1
    assert len(result.witness) == result.order_at_most + 1
    assert all(probe.line and probe.component for probe in result.witness)
    assert result.confirmed_by in ("running", "counting")


def test_the_papers_order_of_sums_leaks_at_order_2_on_values():
    options = {"shares": 3, "leakage": "value", "seconds": 20}
    result = masklab.verify("pyjamask96", gadget="v1", **options)
    assert (result.verdict, result.order_at_least, result.order_at_most) == ("leak", 1, 1)
    assert [probe.file for probe in result.witness] == ["masking/v1/and_xor.S"] * 2
    assert masklab.verify("pyjamask96", gadget="tiled", **options).verdict == "secure"


@pytest.mark.parametrize("gadget", ["v1", "tiled", "hardened"])
def test_the_proof_takes_only_gadgets_that_the_oracle_calls_sni(gadget):
    result = masklab.verify("and32", gadget=gadget, shares=4, leakage="value", seconds=0.2)
    is_sni = Gadget("masked_and_xor", 3, 4, gadget=gadget).breach(3) is None
    assert (result.order_at_least == 3 and result.proved_by == "structure") == is_sni


@pytest.mark.parametrize("options", [{"shares": 1}, {"rng": "off"}, {"shares": 9, "rng": "off"}])
def test_without_masks_it_leaks(options):
    assert masklab.verify("pyjamask128", region="round1", **options).order_at_most == 0


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("LOAD_RANDOM sum_1, rng, a_at", "mov sum_1, #0"),
        ("LOAD_RANDOM sum_1, rng, a_at", "mov sum_1, sum_0"),
        ("CONSUME eor, sum_0, sum_0, a_j", "CONSUME eor, c_0, c_0, a_j"),
    ],
)
@pytest.mark.parametrize("shares", [3, 10])
def test_a_gadget_with_a_fault_is_not_proved_by_its_structure(old, new, shares):
    with mutants.patched("masking/hardened/steps.inc", old, new):
        result = masklab.verify("and32", shares=shares, seconds=0.5)
    assert result.proved_by != "structure"
    assert result.verdict != "secure" or "CONSUME" in old


def test_a_short_search_is_unknown_and_says_what_to_do():
    result = masklab.verify("pyjamask128", gadget="v1", shares=6, leakage="value", seconds=0.05)
    assert result.verdict == "unknown" and "--seconds" in result.reason


def test_the_command_and_its_exit_statuses():
    secure = json_command("verify", "and32", "--fail-on-leak")
    assert secure["verdict"] == "secure" and secure["origin"] == "modelled"
    assert {"order_at_least", "order_at_most", "witness", "findings"} <= secure.keys()
    leak = command("verify", "and32", "--gadget", "v1", "--fail-on-leak", status=3).stdout
    assert "and_xor.S" in leak and "says nothing of silicon" in leak
    slow = ["--gadget", "v1", "--shares", 9, "--leakage", "value", "--seconds", 0.01]
    command("verify", "and32", *slow, "--fail-on-leak", status=4)
