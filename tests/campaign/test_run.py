import json
import re
from pathlib import Path

import numpy as np
import pytest

import masklab
from masklab.bench.emulator import EmulatedBench
from masklab.campaign import config
from masklab.files import packaged

SMALL = {
    "target": "pyjamask128",
    "gadget": "v1",
    "region": "round1.and1",
    "traces": 1000,
    "leakage": "value",
}
TEXT = 'target = "pyjamask128"\nshares = [1, 2]\ntraces = 1000\nrng_period = 9\nkey = "000102030405060708090a0b0c0d0e0f"\n'


def verdicts(report):
    return [run.tvla.verdict for run in report.runs]


@pytest.mark.pictures
def test_a_campaign_and_its_report():
    title = '<script>alert("x")</script>'
    report = masklab.run(
        SMALL | {"shares": [1, 2], "cpa_traces": 1000, "bivariate": True, "title": title, "seed": 1}
    )
    results = json.loads(Path("out/campaign/results.json").read_text())
    assert [run["tvla"]["tests"][0]["verdict"] for run in results["runs"]] == [
        "leak",
        "none-detected",
    ]
    assert [run["cpa"]["verified"] for run in results["runs"]] == [True, False]
    assert [(control["kind"], control["passed"]) for control in results["controls"]] == [
        *[("masks off, before", True)] * 2,
        ("fixed against the same fixed", True),
        *[("masks off, after", True)] * 2,
    ]
    page = report.html.read_text()
    assert title not in page and "&lt;script&gt;" in page
    assert all(
        link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page)
    )
    for part in (
        "Simulated",
        "regions and threshold",
        "t against trace count",
        "key rank",
        "Drift",
        "arm-none-eabi-gcc",
    ):
        assert part in page


def test_if_the_control_does_not_leak_all_is_inconclusive():
    report = masklab.run(SMALL | {"noise": 1500, "seed": 1})
    assert verdicts(report) == ["inconclusive"]
    assert "Every verdict is inconclusive" in report.html.read_text()


def test_a_probe_that_falls_off_midway_is_caught(monkeypatch):
    acquire, is_off = EmulatedBench.acquire, []

    def failing(self, first_index, runs, traces):
        acquire(self, first_index, runs, traces)
        is_off.append(self.options.plan == "fixed-vs-fixed")
        if any(is_off):
            traces[:] = np.random.default_rng(first_index).integers(0, 50, traces.shape)

    monkeypatch.setattr(EmulatedBench, "acquire", failing)
    report = masklab.run(SMALL | {"seed": 1})
    assert [control.passed for control in report.controls] == [True, True, False]
    assert verdicts(report) == ["inconclusive"]


def test_a_bench_that_treats_the_groups_unlike_is_caught(monkeypatch):
    from masklab.traces.live import LiveCapture

    read = LiveCapture._read

    def biased(self, start, stop):
        batch = read(self, start, stop)
        batch.traces[batch.group == 1] += 20
        return batch

    monkeypatch.setattr(LiveCapture, "_read", biased)
    report = masklab.run(SMALL | {"seed": 1})
    assert [control.passed for control in report.controls] == [True, False, True]
    assert verdicts(report) == ["inconclusive"]


def test_a_repeated_run_goes_on_and_another_config_goes_elsewhere(monkeypatch):
    acquire, calls = EmulatedBench.acquire, []

    def interrupted(self, *arguments):
        calls.append(self.options.rng)
        if calls.count("polling") == 4:
            raise KeyboardInterrupt
        acquire(self, *arguments)

    monkeypatch.setattr(EmulatedBench, "acquire", interrupted)
    for name in ("SAVE_SECONDS", "WORK_PER_SAVE"):
        monkeypatch.setattr(f"masklab.campaign.sinks.{name}", 0)
    campaign = SMALL | {"keep_traces": True}
    with pytest.raises(KeyboardInterrupt):
        masklab.run(campaign)
    resumed = masklab.run(campaign)
    assert calls.count("polling") == 7 + 1
    unbroken = masklab.run(campaign | {"seed": resumed.runs[0].info.seed})
    assert unbroken.folder == Path("out/campaign-2")
    assert np.array_equal(resumed.runs[0].tvla.t, unbroken.runs[0].tvla.t)
    with pytest.raises(masklab.InputError, match="another config"):
        masklab.run(campaign | {"noise": 2}, "out/campaign")
    calls.clear()
    assert sum(masklab.run(campaign | {"exclude": "0:100"}).runs[0].tvla.counts) == 900
    assert not calls


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"sharse": 2}, "Did you mean 'shares'"),
        ({"shares": [2, 129]}, "128"),
        ({"shares": []}, "empty"),
        ({"leakage": "transitions"}, "Did you mean 'transition'"),
        ({"target": "pyjamask-128"}, "Did you mean 'pyjamask128'"),
        ({"region": ["round1", "round1.sbx"]}, "Did you mean 'round1.sbox'"),
        ({"region": "round2..round1"}, "round1..round2"),
        ({"key": "abcd"}, "32 hex digits"),
        ({"region": "all", "bivariate": True}, "at most"),
        ({"weights": {"alu ": 1, "latch": 2}}, "Did you mean 'latch_"),
        ({"tvla": {"order": 2}}, "no table"),
        ({"seed": list(range(100)), "noise": list(range(100))}, "limit"),
    ],
)
def test_a_wrong_config_is_refused_before_any_work(change, advice):
    with pytest.raises(masklab.InputError, match=advice):
        masklab.run(SMALL | change)
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        TEXT.upper().replace("RNG_", "RNG-").encode(),
        TEXT.replace('"00', '" 0x00 ').replace("0a0b", " 0A:0B ").replace("1000", "1e3").encode(),
    ],
)
def test_a_config_reads_the_same_however_it_is_saved(content):
    Path("clean.toml").write_text(TEXT)
    Path("saved.toml").write_bytes(content)
    assert config.load("saved.toml").runs == config.load("clean.toml").runs


@pytest.mark.parametrize(
    "path", sorted(packaged("configs").glob("*.toml")), ids=lambda path: path.stem
)
def test_our_configs_load_by_name(path):
    assert config.load(path.stem) == config.load(path)


def test_files_side_by_side(leaky_file, random_file):
    report = masklab.report([leaky_file, random_file], "both", order=2)
    assert (report.runs[0].tvla.verdict, report.runs[1].cpa.verified) == ("leak", True)
    with pytest.raises(masklab.InputError, match="already exists"):
        masklab.report(leaky_file, "both")


def test_a_test_that_does_not_fit_one_share_count_names_it_and_the_table_that_mends_that():
    campaign = SMALL | {"shares": [2, 32], "bivariate": True, "traces": 500, "proof_seconds": 0}
    with pytest.raises(masklab.InputError, match=r"32 shares: A bivariate.*\[from_shares.32\]"):
        masklab.run(campaign)
    report = masklab.run(campaign | {"from_shares": {"32": {"bivariate": False}}})
    assert [len(run.tvla.tests) for run in report.runs] == [2, 1]
