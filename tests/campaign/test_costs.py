import json

import pytest

import masklab
from masklab import ciphers
from masklab.campaign import config

COUNTED = {"target": ["pyjamask128", "pyjamask96"], "shares": [1, 2], "gadget": "v1", "cost": True}


def test_a_campaign_that_only_counts():
    report = masklab.run(COUNTED)
    results = json.loads(report.json.read_text())
    assert (results["verdict"], results["runs"], results["controls"]) == (None, [], [])
    assert len(results["costs"]) == 4
    for row in results["costs"]:
        cost = masklab.cycles(row["target"], shares=row["shares"], gadget="v1").as_dict()
        assert all(row[name] == cost[name] for name in cost.keys() - {"regions"})
    assert masklab.tables(report)["ands"]["d = 2"] == [56, 42]
    assert "costs" in masklab.figures(report)
    page = report.html.read_text()
    assert "says nothing of leakage" in page and "Verdicts" not in page
    with pytest.raises(masklab.InputError, match="another config"):
        masklab.run(COUNTED | {"rng_period": 65}, report.folder)


def test_runs_that_share_a_firmware_share_its_cost():
    traced = {"target": "pyjamask128", "shares": 1, "traces": 500, "region": "round1.and1"}
    report = masklab.run(COUNTED | traced | {"noise": [1, 2]})
    assert (len(report.runs), len(report.costs), report.verdict) == (2, 1, "leak")
    assert "costs" not in masklab.figures(report)


@pytest.mark.parametrize("change", [{"cost": False}, {"cpa_traces": 100}, {"disclosure_traces": 9}])
def test_all_else_needs_traces(change):
    with pytest.raises(masklab.InputError, match="'traces' is missing"):
        masklab.run(COUNTED | change)


def test_share_counts_beyond_a_ciphers_limit_are_left_out(monkeypatch):
    monkeypatch.setattr(ciphers.find("pyjamask96"), "max_shares", 1)
    report = masklab.run(COUNTED)
    assert masklab.tables(report)["ands"]["d = 2"] == [56, None]
    assert "limit of pyjamask96" in report.as_dict()["warnings"][0]
    with pytest.raises(masklab.InputError, match="1 shares at most"):
        masklab.run(COUNTED | {"shares": 2})


def test_our_comparison_has_every_cipher():
    built = {cipher.name for cipher in ciphers.registry().values()} - {"and32"}
    assert {run.target for run in config.load("ciphers").runs} == built
