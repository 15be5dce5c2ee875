import csv
import runpy
import sys
import tomllib
from pathlib import Path

import matplotlib
import pytest

import masklab
from masklab.campaign import config
from masklab.files import packaged

ROOT = packaged("capture").parent
SMALL = {"gadget": "v1", "traces": 400, "order": 2, "region": "round1.and1"}
REDUCED = {
    "few-shares": SMALL | {"shares": 1, "leakage": "value"},
    "many-shares": SMALL | {"shares": 2, "order": 1},
    "orders": SMALL | {"shares": [1, 2], "noise": 1, "disclosure_traces": 9},
    "cycles": {"target": "pyjamask128", "gadget": "v1", "shares": 4},
    "ciphers": {"target": ["pyjamask96", "pyjamask128"], "shares": [1, 2]},
}


@pytest.fixture
def script(monkeypatch):
    def run(name, *arguments):
        monkeypatch.syspath_prepend((ROOT / name).parent)
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(ROOT / name), run_name="__main__")

    with matplotlib.rc_context():
        yield run


def shipped(name):
    return tomllib.loads(config.find(name).read_text())


def rows(name):
    with Path("results", name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_study_at_reduced_size(script):
    for name, changes in REDUCED.items():
        lines = (f"{key} = {value!r}" for key, value in (shipped(name) | changes).items())
        Path(f"{name}.toml").write_text("\n".join(lines).replace("True", "true"))
    script("capture/ands.py", "data", "--traces", "8000")
    script("capture/campaigns.py", "data", *(f"{name}.toml" for name in REDUCED))
    for name in (
        "cross_check",
        "comparison",
        "cycles",
        "security",
        "cpa",
        "overview",
        "tvla",
        "cycles",
    ):
        script(f"analysis/{name}.py", "data", "results")

    written = sorted(path.name for path in Path("results").iterdir())
    assert written == sorted(path.name for path in (ROOT / "results").iterdir())
    page = Path("results/README.md").read_text(encoding="utf-8")
    assert [line[3] for line in page.splitlines() if line.startswith("## ")] == list("A123456")
    for name in (name for name in written if name.endswith(".csv")):
        for row in rows(name):
            assert row["origin"] in ("simulated", "modelled") and "gcc" in row["compiler"]
            assert (ROOT / row["config"].split(",")[0]).is_file() and row["seed"]
    assert all(row["verdict"].startswith("leak at 1") for row in rows("tvla.csv"))
    assert [(row["status"], row["order at most"]) for row in rows("claims.csv")] == [
        ("broken", "0")
    ]
    assert {row["key found"] for row in rows("cpa.csv")} == {"True", "False"}
    cost = masklab.cycles("pyjamask128", gadget="v1", rng="fast", shares=4)
    assert [list(row.values())[-3:] for row in rows("overview.csv")] == [
        ["0", "0", "1"],
        ["1", "at most 0", "1"],
    ]
    assert float(rows("kilocycles-on-chip.csv")[0]["kilocycles"]) > cost.cycles / 1000
    _, row = rows("kilocycles.csv")
    assert (float(row["kilocycles"]), row["paper"]) == (cost.cycles / 1000, "51")


def test_a_pipeline_names_the_capture_that_it_lacks(script):
    with pytest.raises(SystemExit, match="Run capture/campaigns.py on orders.toml"):
        script("analysis/security.py", "data", "results")


def test_on_a_board_only_what_needs_the_emulator_stays_there():
    for_board = runpy.run_path(str(ROOT / "capture/campaigns.py"))["for_board"]
    benches = {
        name: {run.bench for run in config.load(for_board(shipped(name))).runs} for name in REDUCED
    }
    assert [name for name in REDUCED if benches[name] != {"chipwhisperer"}] == ["orders", "ciphers"]
