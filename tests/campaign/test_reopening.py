import io
import json
import lzma
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import masklab
from support import DATA, command

AND = {"target": "and32", "gadget": "v1", "traces": 1000, "seed": 1, "proof_seconds": 0}
#: The noise hides the leak from these few traces, but not from the controls.
FAINT = AND | {
    "weights": "register=0.04,latch_a=0,latch_b=0,alu=0,memory=0,load_bus=0,store_bus=0,data_bus=0"
}


def test_a_folder_reopens_whole_after_it_was_moved(monkeypatch):
    config = {
        "target": "pyjamask128",
        "gadget": "v1",
        "shares": [1, 2],
        "region": "round1.and1",
        "traces": 600,
        "bivariate": True,
        "cpa_traces": 600,
        "cost": True,
        "seed": 1,
        "from_shares": {"2": {"plan": "equal-vs-independent", "cpa_traces": 0, "bivariate": False}},
    }
    first = masklab.run(config, "here")
    shutil.rmtree("here/data")
    Path("here").rename("there")
    monkeypatch.setenv("PATH", "")  # no compiler is needed
    again = masklab.report("there")
    assert again.html == Path("there/report.html")
    assert json.dumps(again.as_dict()) == json.dumps(first.as_dict()).replace('"here/', '"there/')
    assert np.array_equal(again.runs[0].tvla.t, first.runs[0].tvla.t, equal_nan=True)
    assert np.array_equal(again.runs[0].cpa.correlations, first.runs[0].cpa.correlations)

    def text(page):
        return re.sub(r'src="data:[^"]*"|\d\d:\d\d UTC', "", page.read_text())

    assert text(masklab.report("there", "copy").html) == text(again.html)


def test_merging_keeps_each_campaigns_controls_and_tells_runs_of_one_name_apart():
    masklab.run(AND, "out/sound")
    masklab.run(AND | {"noise": 1500, "gadget": "tiled"}, "out/deaf")
    merged = masklab.report(["out/sound", "out/deaf", "out/sound/"], "both")
    assert [(run.name, run.tvla.verdict, run.claim.status) for run in merged.runs] == [
        ("sound: and32, 2 shares", "leak", "broken"),
        ("deaf: and32, 2 shares", "inconclusive", "untested"),
    ]
    assert len(merged.controls) == 6
    assert "Every verdict of one campaign is inconclusive" in merged.html.read_text()
    assert "deaf: and32 at 2 shares claims order 1" in command("report", "both").stdout


def test_a_claim_that_held_is_broken_by_another_campaign_on_the_same_binary():
    assert masklab.run(FAINT, "few").runs[0].claim.status == "holds"
    masklab.run(FAINT | {"traces": 300_000}, "many")
    first, second = masklab.report(["few", "many"], "both").runs
    assert first.claim == second.claim and first.claim.status == "broken"


@pytest.fixture
def stored():
    Path("old").mkdir()
    Path("old/campaign.json").write_text("{}")
    path = Path("old/report.npz")
    path.write_bytes(lzma.decompress((DATA / "report-format1.npz.xz").read_bytes()))
    return path


@pytest.mark.pictures
def test_the_first_format_opens(stored):
    report = masklab.report("old", "new")
    assert [run.claim.status for run in report.runs] == ["proved", "broken"]
    unmasked, masked = report.runs
    assert unmasked.cpa.columns and unmasked.disclosure.shares == 1 and report.costs[0].shares == 1
    assert masked.proof.witness and masked.walk.steps and masked.tvla.findings[0].line


def with_index(content, change):
    arrays = dict(np.load(io.BytesIO(content)))
    arrays["index"] = np.frombuffer(change(arrays["index"].tobytes()), np.uint8)
    np.savez(changed := io.BytesIO(), **arrays)
    return changed.getvalue()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[:1000], "is damaged"),
        (lambda content: b"", "is damaged"),
        (
            lambda content: with_index(content, lambda i: i.replace(b'"Claim"', b'"Path"')),
            "is damaged",
        ),
        (
            lambda content: with_index(
                content, lambda i: i.replace(b'"format": 1', b'"format": 2', 1)
            ),
            "later version",
        ),
        (None, "Run the campaign again"),
    ],
)
def test_a_folder_that_cannot_be_opened_says_why(stored, damage, message):
    if damage:
        stored.write_bytes(damage(stored.read_bytes()))
    else:
        stored.unlink()
    with pytest.raises(masklab.InputError, match=message):
        masklab.report("old", "new")
    assert not Path("new").exists()


def test_what_cannot_apply_to_a_folder_is_refused(stored, leaky_file):
    for sources, out, options, message in [
        ("old", "new", {"order": 2}, "'order' cannot apply"),
        (["old", leaky_file], "new", {}, "beside traces"),
        (leaky_file, None, {}, "Name a folder"),
    ]:
        with pytest.raises(masklab.InputError, match=message):
            masklab.report(sources, out, **options)
