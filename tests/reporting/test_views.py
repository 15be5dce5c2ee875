import subprocess
import sys
from pathlib import Path

import pytest

import masklab

pytestmark = pytest.mark.pictures

V1 = {"shares": 1, "gadget": "v1"}
SHORT = V1 | {"traces": 300, "region": "round1.and1", "seed": 1}


@pytest.fixture
def shown(monkeypatch):
    """What a notebook would be given for a result."""
    views = []
    monkeypatch.setattr("IPython.display.display", lambda *more: views.extend(more))

    def show(result):
        views.clear()
        result._ipython_display_()
        return "\n".join(map(str, views))

    return show


def names(result):
    return {*masklab.tables(result)}, {*masklab.figures(result)}


def test_each_kind_of_result_has_its_views(leaky_file, random_file):
    assert names(masklab.cycles("pyjamask128", **V1)) == ({"cost", "regions"}, set())
    assert names(masklab.snr(random_file)) == ({"snr"}, {"snr"})
    assert names(masklab.cpa(random_file, experiments=2)) == (
        {"attack", "columns", "success"},
        {"correlation", "convergence", "ranks", "success"},
    )
    assert names(masklab.stream("pyjamask128", **SHORT)) == ({"traces"}, {"traces"})
    assert names(masklab.capture("pyjamask128", "a.h5", **SHORT)) == ({"capture"}, {"traces"})
    assert names(masklab.capture("pyjamask128", dry_run=True, **SHORT)) == ({"capture"}, set())
    tables, figures = names(masklab.capture("pyjamask128", "b.h5", keep_traces=False, **SHORT))
    assert {"capture", "tests"} <= tables and "t" in figures and "traces" not in figures
    with pytest.raises(masklab.InputError, match="A str has no tables"):
        masklab.figures(str(leaky_file))


def test_a_tvla_shows_its_verdict_lines_and_origin_and_exports_its_figure(leaky_file, shown):
    result = masklab.tvla(leaky_file)
    view = shown(result)
    assert all(part in view for part in ("leak", result.findings[0].where, "simulated", "Figure("))
    figure = masklab.figures(result)["t"]
    assert figure.axes[0].lines[0].get_ydata().max() == result.t.max()
    assert figure._repr_png_().startswith(b"\x89PNG")
    for name, start in (("t.svg", b"<?xml"), ("t.pdf", b"%PDF")):
        figure.savefig(name)
        assert Path(name).read_bytes().startswith(start)


def test_a_failed_control_is_shown(shown):
    report = masklab.run(SHORT | {"target": "pyjamask128", "noise": 1500})
    assert "Inconclusive: the control 'masks off, before' did not leak" in shown(report)


def test_showing_a_stream_leaves_the_board_alone(shown):
    live = masklab.stream("pyjamask128", bench="chipwhisperer", **SHORT)
    live.read = None
    assert "origin measured" in shown(live)


def test_importing_masklab_draws_nothing_in():
    check = "import masklab, sys; sys.exit(bool({'matplotlib', 'IPython'} & sys.modules.keys()))"
    subprocess.run([sys.executable, "-c", check], check=True)
