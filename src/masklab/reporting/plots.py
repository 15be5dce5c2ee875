"""The report's figures. Each says where its traces came from."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from masklab.assess.results import TvlaResult
from masklab.attack.results import AttackResult, Disclosure
from masklab.stats.inputs import Floats
from masklab.traces.base import Info

WIDE, HALF = 9.6, 4.7
CURVE, MODEL, LIMIT, BAND = "#1f5fa8", "#e69f00", "#c0392b", "#eef1f5"
#: A longer curve is drawn as the lowest and highest value of this many stretches.
CURVE_POINTS = 900
PAIR_PIXELS = 400
MOST_REGIONS = 24
BRUTE_FORCE = 128 * math.log10(2)


def _figure(width: float, height: float, rows: int = 1) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(width, height), layout="constrained")
    axes = list(figure.subplots(rows, sharex=True, squeeze=False)[:, 0])
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _origin(info: Info) -> str:
    return f"{info.origin} traces" if info.origin != "unknown" else "traces of unknown origin"


def _drawable(t: Floats, limit: float) -> Floats:
    """An infinite t, from a sample without noise, is drawn as the tallest peak."""
    tallest = 1.2 * max(np.abs(t[np.isfinite(t)]).max(initial=0), 2 * limit)
    return np.nan_to_num(t, nan=0, posinf=tallest, neginf=-tallest)


def _envelope(curve: Floats) -> tuple[Floats, Floats]:
    if len(curve) <= 2 * CURVE_POINTS:
        return np.arange(len(curve), dtype=float), curve
    starts = np.linspace(0, len(curve), CURVE_POINTS, endpoint=False).astype(int)
    extremes = [np.minimum.reduceat(curve, starts), np.maximum.reduceat(curve, starts)]
    return np.repeat(starts, 2).astype(float), np.column_stack(extremes).ravel()


def shown_regions(regions: dict[str, tuple[int, int]]) -> dict[str, tuple[int, int]]:
    """The finest division that still leaves room for names."""

    def holds(outer: tuple[int, int], inner: tuple[int, int]) -> bool:
        return outer != inner and outer[0] <= inner[0] and inner[1] <= outer[1]

    depths = {
        name: sum(holds(other, span) for other in regions.values())
        for name, span in regions.items()
    }
    shown: dict[str, tuple[int, int]] = {}
    for depth in sorted(set(depths.values())):
        level = {name: span for name, span in regions.items() if depths[name] <= depth}
        leaves = {
            n: s for n, s in level.items() if not any(holds(s, inner) for inner in level.values())
        }
        if len(leaves) <= MOST_REGIONS or not shown:
            shown = leaves
    return shown


def _mark_regions(axes: list[Axes], info: Info, samples: int) -> None:
    for index, (name, (start, end)) in enumerate(shown_regions(info.regions).items()):
        for panel in axes:
            panel.axvspan(start, end, color=BAND if index % 2 == 0 else "#dfe5ec", lw=0, zorder=0)
        fits = (end - start) / samples > 0.0085 * len(name)
        axes[0].text(
            (start + end) / 2,
            1.02,
            name,
            transform=axes[0].get_xaxis_transform(),
            ha="center",
            va="bottom",
            fontsize=8,
            rotation=0 if fits else 90,
            parse_math=False,
        )
    for boundary in info.windows[1:]:
        for panel in axes:
            panel.axvline(boundary, color="0.3", lw=0.8, ls=":")


def t_curves(result: TvlaResult) -> Figure:
    samples = result.t.shape[1]
    shown = [
        (curve, test)
        for curve, test in zip(result.curves, result.tests, strict=True)
        if test.kind in ("univariate", "chi2")
    ]
    figure, axes = _figure(WIDE, 0.9 + 1.5 * len(shown), len(shown))
    _mark_regions(axes, result.info, samples)
    for panel, (curve, test) in zip(axes, shown, strict=True):
        panel.plot(*_envelope(_drawable(curve, test.threshold)), color=CURVE, lw=0.7)
        for sign in (1, -1):
            panel.axhline(sign * test.threshold, color=LIMIT, lw=0.9, ls="--")
        panel.set(ylabel=f"t, {test.label}", xlim=(0, max(samples - 1, 1)))
    threshold = result.tests[0].threshold
    if result.simulated_t is not None:
        for panel, curve in zip(axes, result.simulated_t, strict=False):
            (model,) = panel.plot(
                *_envelope(_drawable(curve, threshold)), color=MODEL, lw=0.7, zorder=1.5
            )
        figure.legend(
            [Line2D([], [], color=CURVE), model],
            ["measured", "simulated"],
            loc="outside lower right",
            ncols=2,
            frameon=False,
        )
    axes[-1].set_xlabel(f"sample ({_origin(result.info)}; dashed: threshold ±{threshold:.2f})")
    return figure


def t_of_pairs(result: TvlaResult) -> Figure:
    assert result.bivariate_t is not None
    limit, samples = result.tests[-1].threshold, len(result.bivariate_t)
    strength = np.abs(_drawable(result.bivariate_t, limit))
    starts = np.arange(0, samples, -(-samples // PAIR_PIXELS))
    pooled = np.maximum.reduceat(np.maximum.reduceat(strength, starts, 0), starts, 1)
    figure, (panel,) = _figure(HALF, 3.8)
    image = panel.imshow(
        pooled,
        cmap="Blues",
        vmin=0,
        vmax=limit,
        extent=(0, samples, samples, 0),
        interpolation="none",
    )
    image.set_cmap(image.get_cmap().with_extremes(over=LIMIT))
    figure.colorbar(image, extend="max", label="bivariate |t|; red: over the threshold")
    panel.set(xlabel=f"second sample ({_origin(result.info)})", ylabel="first sample")
    return figure


def t_against_traces(result: TvlaResult) -> Figure:
    figure, (panel,) = _figure(HALF, 3)
    counts, limits, *peaks = result.history.T
    for test, peak in zip(result.tests, peaks, strict=True):
        panel.plot(counts, _drawable(peak, test.threshold), marker=".", label=test.label)
    panel.plot(counts, limits, color=LIMIT, lw=0.9, ls="--", marker="_", label="threshold")
    panel.set(xscale="log", xlabel=_origin(result.info), ylabel="largest |t|", ylim=(0, None))
    panel.legend(frameon=False, fontsize=8)
    return figure


def drift(result: TvlaResult) -> Figure:
    figure, axes = _figure(HALF, 3, rows=2)
    counts, times, means, variances = result.drift.T
    for panel, values, name in zip(
        axes, (means, variances), ("mean code", "variance"), strict=True
    ):
        panel.plot(counts, values, color=CURVE, lw=0.8, marker=".", markersize=3)
        panel.set_ylabel(name)
        panel.ticklabel_format(axis="y", useOffset=False)
    seconds = times[-1] - times[0]
    lasted = f"{seconds / 3600:.1f} h" if seconds > 3600 else f"{seconds:.0f} s"
    axes[-1].set_xlabel(_origin(result.info) + (f", over {lasted}" if seconds >= 1 else ""))
    return figure


def key_ranks(result: AttackResult) -> Figure:
    figure, (panel,) = _figure(HALF, 3)
    for name, ranks in result.ranks.items():
        panel.plot(*np.transpose(ranks), marker=".", label=f"key of {name}")
    panel.set(
        xscale="log",
        xlabel=_origin(result.info),
        ylabel="log₂ of the key's rank",
        ylim=(-4, 132),
    )
    panel.legend(frameon=False, fontsize=8)
    return figure


def success(result: AttackResult) -> Figure:
    figure, axes = _figure(HALF, 4.2, rows=3)
    counts = [row.traces for row in result.success]
    labels = {
        "success_rate": "success rate",
        "guessing_entropy": "guessing entropy",
        "log2_rank": "log₂ of rank",
    }
    for panel, (name, label) in zip(axes, labels.items(), strict=True):
        estimate, low, high = np.transpose([getattr(row, name) for row in result.success])
        panel.fill_between(counts, low, high, color=CURVE, alpha=0.2, lw=0)
        panel.plot(counts, estimate, color=CURVE, marker=".")
        panel.set(xscale="log", ylabel=label)
    axes[-1].set_xlabel(f"{_origin(result.info)}; bands: 95% confidence")
    return figure


def security(series: dict[str, list[Disclosure]], info: Info) -> Figure:
    figure, (panel,) = _figure(WIDE, 5)
    for name, points in series.items():
        known = sorted(
            (point.cycles, point.shares, point.log10_predicted)
            for point in points
            if point.log10_predicted is not None
        )
        cycles, heights = (
            [point[0] for point in known],
            [min(point[2], BRUTE_FORCE) for point in known],
        )
        (line,) = panel.plot(
            cycles, heights, ls="--", lw=1, marker="o", mfc="white", ms=5, label=name
        )
        attacked = [(point.cycles, np.log10(point.attacked)) for point in points if point.attacked]
        panel.plot(
            *np.reshape(attacked, (-1, 2)).T,
            ls="",
            marker="x",
            ms=7,
            mew=1.6,
            color=line.get_color(),
        )
        for index, (x, y) in enumerate(zip(cycles, heights, strict=True)):
            if index == 0 or min(heights[index - 1], y) < BRUTE_FORCE:
                panel.annotate(
                    str(known[index][1]),
                    (x, y),
                    (-4, 5),
                    textcoords="offset points",
                    ha="right",
                    fontsize=8,
                    color=line.get_color(),
                )
    panel.axhline(BRUTE_FORCE, color="0.5", lw=0.8)
    panel.text(
        0.005,
        BRUTE_FORCE,
        "2¹²⁸: guessing the key",
        transform=panel.get_yaxis_transform(),
        va="bottom",
        fontsize=8,
        color="0.35",
    )
    # The first few decades are where a choice is made; the scale gives them room.
    panel.set_yscale("symlog", linthresh=10, linscale=1.5)
    powers = [0, 2, 4, 6, 8, 10, 15, 20, 30]
    panel.set_yticks(powers, [f"$10^{{{power}}}$" for power in powers])
    panel.set(
        xscale="log",
        ylim=(-0.4, 50),
        ylabel=f"{_origin(info)} to disclosure",
        xlabel="cycles for a block (modelled); labels: shares",
    )
    kinds = [
        Line2D([], [], color="0.3", ls="", marker="x", label="by the profiled attack"),
        Line2D(
            [],
            [],
            color="0.3",
            ls="--",
            lw=1,
            marker="o",
            mfc="white",
            label="extrapolated: an upper bound",
        ),
    ]
    figure.legend(
        handles=[*panel.get_legend_handles_labels()[0], *kinds],
        loc="outside lower center",
        ncols=3,
        frameon=False,
        fontsize=8,
    )
    panel.grid(axis="y", color=BAND)
    return figure
