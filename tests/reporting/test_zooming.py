from pathlib import Path

import numpy as np
import pytest

import masklab

pytestmark = pytest.mark.pictures

PEAK = 54_321


@pytest.fixture(scope="module")
def result():
    rng = np.random.default_rng(0)
    groups, traces = rng.integers(0, 2, 200), rng.normal(size=(200, 60_000)).astype(np.float32)
    traces[:, PEAK] += 4 * groups
    return masklab.tvla(traces, group=groups)


def curve(figure):
    x, y = figure.axes[0].lines[0].get_data()
    return x.astype(int), y


def test_each_point_is_a_true_sample_and_zooming_shows_all(result):
    figure = masklab.figures(result)["t"]
    x, y = curve(figure)
    assert len(x) < 2000 and x[np.abs(y).argmax()] == PEAK and np.array_equal(y, result.t[0, x])
    figure.axes[0].set_xlim(PEAK - 50, PEAK + 50)
    x, y = curve(figure)
    assert np.array_equal(x, np.arange(PEAK - 50, PEAK + 51)) and np.array_equal(y, result.t[0, x])


def test_a_range_in_a_papers_column(result):
    figure = masklab.figures(result, samples="54000:55000", paper=True, customary_threshold=True)[
        "t"
    ]
    assert (
        np.array_equal(curve(figure)[0], np.arange(54_000, 55_000)) and figure.get_figwidth() == 3.4
    )
    assert {4.5, -4.5} <= {line.get_ydata()[0] for line in figure.axes[0].lines}
    figure.savefig("t.pdf")
    assert (
        b"/Type3" not in Path("t.pdf").read_bytes() and b"/FontFile2" in Path("t.pdf").read_bytes()
    )
    with pytest.raises(masklab.InputError, match="samples"):
        masklab.figures(result, samples="many")
