"""A campaign weighs its evidence against what each firmware claims."""

import json
from pathlib import Path

import pytest

import masklab
from masklab.campaign import config
from support import command, json_command, mutants, own

AND = {"target": "pyjamask128", "region": "round1.and1", "traces": 1000, "seed": 1}
UNPROVED = AND | {"proof_seconds": 0, "stop_early": True}
PLANTED = UNPROVED | {"plan": "equal-vs-independent"}


def claims(campaign):
    return [(run.claim.order, run.claim.status) for run in masklab.run(campaign).runs]


def test_a_flaw_and_an_expected_leak_look_different():
    pairs = {"order": 2, "bivariate": True, "traces": 20_000, "noise": 0, "region": "round1.and1"}
    report = masklab.run(AND | pairs | {"gadget": ["v1", "hardened"], "shares": [2, 3]})
    assert [run.claim.status for run in report.runs] == ["broken", "broken", "proved", "proved"]
    flawed, sound = report.runs[1], report.runs[2]
    assert flawed.tvla.tests[2].verdict == sound.tvla.tests[2].verdict == "leak"
    rows = report.html.read_text().split("<h2>Verdicts")[1].split("</table>")[0].split("<tr>")[2:]
    assert ">leak<" in rows[1] and ">expected leak<" not in rows[1]
    assert ">leak<" not in rows[2] and ">expected leak<" in rows[2]
    assert masklab.tables(report)["verdicts"]["expected leaks"][1:3] == ["", "bivariate"]
    opening = report.html.read_text().split("<h2>")[0]
    assert all(run.claim.sentence in opening.replace("&#39;", "'") for run in report.runs)
    assert json.loads(report.json.read_text())["runs"][1]["claim"]["order_at_most"] == 1
    assert masklab.tables(report)["claims"]["status"] == ["broken", "broken", "proved", "proved"]


def test_the_sentence_names_the_line_and_the_order_that_is_left():
    (run,) = masklab.run(AND | {"gadget": "v1", "shares": 16}).runs
    assert run.tvla.verdict == "none-detected"
    start, end = "pyjamask128 at 16 shares claims order 15; shares meet at and_xor.S:", "at most 7."
    assert run.claim.sentence.startswith(start) and run.claim.sentence.endswith(end)


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        ({"shares": 2}, "holds"),
        ({"shares": 2, "gadget": "v1"}, "broken"),
        ({"shares": 2, "specific": "round1.and1"}, "untested"),
        ({"shares": 2, "plan": "fixed-vs-fixed"}, "untested"),
        ({"shares": 2, "noise": 1500}, "untested"),
        ({"shares": 3, "order": 2}, "untested"),
        ({"shares": 3, "order": 2, "bivariate": True}, "holds"),
        ({"shares": 3, "claim": 1}, "holds"),
        ({"shares": 9, "order": 8, "gadget": "v1", "traces": 3000}, "untested"),
    ],
)
def test_only_a_test_that_could_have_failed_lets_a_claim_hold(changes, status):
    assert claims(UNPROVED | changes)[0][1] == status


def test_planted_shares_break_and_support_a_claim():
    both = PLANTED | {"shares": 9, "gadget": ["v1", "hardened"]}
    assert claims(both) == [(8, "broken"), (8, "holds")]
    assert claims(both | {"claim": 4}) == [(4, "untested"), (4, "holds")]
    assert claims(both | {"claim": 9}) == [(9, "broken"), (9, "untested")]


def test_a_claim_of_as_many_probes_as_shares_is_broken_by_the_proof():
    assert claims(AND | {"shares": 3, "claim": 3}) == [(3, "broken")]


def test_an_attack_that_finds_the_key_breaks_the_claim():
    linear = {"gadget": "v1", "region": "round1.addkey", "leakage": "value", "rng": "off"}
    (run,) = masklab.run(UNPROVED | linear | {"cpa_traces": 1500, "traces": 500}).runs
    assert run.cpa.verified and (run.claim.status, run.claim.order_at_most) == ("broken", 0)


def test_runs_of_one_firmware_share_their_evidence():
    report = masklab.run(UNPROVED | {"gadget": "v1", "noise": [1, 60], "traces": 2000})
    assert [run.tvla.verdict for run in report.runs] == ["leak", "none-detected"]
    assert [run.claim.status for run in report.runs] == ["broken"] * 2
    assert len(masklab.tables(report)["claims"].rows) == 1


def test_code_without_declared_shares_claims_nothing():
    name = own.assembly_target("ldr r1, [r0]\nbx lr", [own.WORD])
    assert claims({"target": name, "traces": 500}) == [(None, "untested")]
    assert claims({"target": name, "traces": 500, "claim": 1}) == [(1, "broken")]


def test_a_walk_plants_anew_for_each_step_and_so_finds_a_later_fault():
    walk = PLANTED | {"shares": 3, "region": "keyschedule..round1", "traces": 400}
    (run,) = masklab.run(walk).runs
    steps = list(run.walk.steps)
    assert {"keyschedule.refresh", "round1.addkey", "round1.and4", "round1.linear"} <= set(steps)
    assert run.claim.status == "holds" and str(run.walk.coverage) in run.claim.sentence
    assert run.walk.coverage.covered > max(s.coverage.covered for s in run.walk.steps.values())
    assert sum(step.alpha for step in run.walk.steps.values()) == pytest.approx(1e-5)
    assert len({step.info.seed for step in run.walk.steps.values()}) == len(steps)
    with mutants.without_line("CONSUME"):
        (run,) = masklab.run(walk).runs
    leaking = [name for name, step in run.walk.steps.items() if step.verdict == "leak"]
    assert leaking == [f"round1.and{number}" for number in (1, 2, 3, 4)]
    assert (run.claim.status, run.tvla.verdict) == ("broken", "leak")


@pytest.mark.parametrize(
    ("lines", "status"),
    [
        ("shares = [1, 2]", 0),
        ('gadget = "v1"', 3),
        ("shares = 4\nproof_seconds = 0", 4),
    ],
)
def test_fail_on_flaw(lines, status):
    Path("c.toml").write_text(f'target = "and32"\ntraces = 1000\nseed = 1\n{lines}')
    opening = command("run", "c.toml", "--fail-on-flaw", status=status).stdout.split("\n")[0]
    assert "claims order" in opening


def test_a_campaign_that_only_counts_has_tested_nothing():
    Path("c.toml").write_text('target = "and32"\ncost = true')
    assert json_command("run", "c.toml", "--fail-on-flaw", status=4)["runs"] == []


def test_each_run_can_have_a_seed_of_its_own():
    sweep = {"target": "and32", "traces": 300, "seed": 1, "shares": [1, 2]}
    assert [run.info.seed for run in masklab.run(sweep).runs] == [1, 1]
    assert len({run.info.seed for run in masklab.run(sweep | {"separate_seeds": True}).runs}) == 2


def test_options_can_differ_by_share_count():
    tables = {"from_shares": {"8": {"traces": 8}, "4": {"traces": 4, "order": 2}}}
    sweep = {"target": "and32", "shares": [2, 4, 9], "traces": 2} | tables
    assert [(run.traces, run.order) for run in config.load(sweep).runs] == [(2, 1), (4, 2), (8, 2)]
    assert [run.traces for run in config.load(sweep, traces=5).runs] == [5] * 3
    assert "has no effect" in config.load(sweep | {"shares": [2, 4]}).notes[0]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"traces": 5}, "needs a share count"),
        (4, "needs a share count"),
        ({"4": {"traces": [1, 2]}}, "cannot sweep"),
        ({"4": {"shares": 2}}, "at the top"),
        ({"2": {"trces": 2}}, "traces"),
        ({"64": {"trces": 2}}, "traces"),
    ],
)
def test_a_wrong_table_is_refused(tables, message):
    with pytest.raises(masklab.InputError, match=message):
        config.load({"target": "and32", "traces": 2, "from_shares": tables})
