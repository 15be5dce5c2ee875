"""Figures of traces, tests and attacks. Each says where its traces came from."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.ndimage import uniform_filter1d
from scipy.special import chdtri

from masklab.assess.results import TvlaResult
from masklab.attack.results import AttackResult
from masklab.attack.snr import SnrResult
from masklab.reporting.canvas import BAND, CURVE, HALF, LIMIT, MODEL, WIDE, origin, panels
from masklab.stats.inputs import Floats
from masklab.traces.base import Info, TraceSet

#: A longer curve is drawn as the lowest and highest value of this many stretches.
CURVE_POINTS = 900
PAIR_PIXELS = 400
MOST_REGIONS = 24
AVERAGED_TRACES, SMOOTHED_POINTS = 100, 200
SNR_ALPHA = 1e-5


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


def first_traces(traces: TraceSet) -> Figure:
    first = traces.read(0, min(AVERAGED_TRACES, traces._batch_traces)).traces
    figure, axes = panels(WIDE, 3.9, rows=2)
    _mark_regions(axes, traces.info, traces.samples)
    # A long trace shows its shape only once its detail is gone.
    width = traces.samples // SMOOTHED_POINTS if traces.samples > 2 * CURVE_POINTS else 1
    mean = uniform_filter1d(first.mean(axis=0), width)
    curves = {"first trace": first[0], f"mean of {len(first)}" + ", smoothed" * (width > 1): mean}
    for panel, (name, curve) in zip(axes, curves.items(), strict=True):
        panel.plot(*_envelope(curve * traces.info.scale), color=CURVE, lw=0.7)
        panel.set(ylabel=name, xlim=(0, max(traces.samples - 1, 1)))
    axes[-1].set_xlabel(f"sample ({origin(traces.info)})")
    return figure


def snr(result: SnrResult) -> Figure:
    figure, (panel,) = panels(WIDE, 2.6)
    # Under noise alone, the trace count times an SNR follows χ².
    limit = chdtri(result.floor * result.traces, SNR_ALPHA / result.snr.size) / result.traces
    best = _drawable(result.snr, limit).max(axis=0)
    _mark_regions([panel], result.info, len(best))
    panel.plot(*_envelope(best), color=CURVE, lw=0.7)
    panel.axhline(limit, color=LIMIT, lw=0.9, ls="--")
    panel.set(
        xlabel=f"sample ({origin(result.info)}; dashed: what noise alone stays below)",
        ylabel="largest SNR of a column",
        xlim=(0, max(len(best) - 1, 1)),
        ylim=(0, None),
    )
    return figure


def t_curves(result: TvlaResult) -> Figure:
    samples = result.t.shape[1]
    shown = [
        (curve, test)
        for curve, test in zip(result.curves, result.tests, strict=True)
        if test.kind in ("univariate", "chi2")
    ]
    figure, axes = panels(WIDE, 0.9 + 1.5 * len(shown), len(shown))
    _mark_regions(axes, result.info, samples)
    for panel, (curve, test) in zip(axes, shown, strict=True):
        panel.plot(*_envelope(_drawable(curve, test.threshold)), color=CURVE, lw=0.7)
        is_signed = test.kind != "chi2"
        for sign in (1, -1) if is_signed else (1,):
            panel.axhline(sign * test.threshold, color=LIMIT, lw=0.9, ls="--")
        label = f"t, {test.label}" if is_signed else "χ², as |t|"
        panel.set(ylabel=label, xlim=(0, max(samples - 1, 1)))
    threshold = result.tests[0].threshold
    if result.simulated_t is not None:
        for panel, curve in zip(axes, result.simulated_t, strict=False):
            (model,) = panel.plot(
                *_envelope(_drawable(curve, threshold)), color=MODEL, lw=2, alpha=0.7, zorder=1.5
            )
        figure.legend(
            [Line2D([], [], color=CURVE), model],
            ["measured", "simulated"],
            loc="outside lower right",
            ncols=2,
            frameon=False,
        )
    axes[-1].set_xlabel(f"sample ({origin(result.info)}; dashed: threshold ±{threshold:.2f})")
    return figure


def t_of_pairs(result: TvlaResult) -> Figure:
    assert result.bivariate_t is not None
    limit, samples = result.tests[-1].threshold, len(result.bivariate_t)
    strength = np.abs(_drawable(result.bivariate_t, limit))
    starts = np.arange(0, samples, -(-samples // PAIR_PIXELS))
    pooled = np.maximum.reduceat(np.maximum.reduceat(strength, starts, 0), starts, 1)
    figure, (panel,) = panels(HALF, 3.8)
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
    panel.set(xlabel=f"second sample ({origin(result.info)})", ylabel="first sample")
    return figure


def t_against_traces(result: TvlaResult) -> Figure:
    figure, (panel,) = panels(HALF, 3)
    counts, limits, *peaks = result.history.T
    for test, peak in zip(result.tests, peaks, strict=True):
        panel.plot(counts, _drawable(peak, test.threshold), marker=".", label=test.label)
    panel.plot(counts, limits, color="0.15", lw=0.9, ls="--", marker="_", label="threshold")
    panel.set(xscale="log", xlabel=origin(result.info), ylabel="largest |t|", ylim=(0, None))
    panel.legend(frameon=False, fontsize=8)
    return figure


def drift(result: TvlaResult) -> Figure:
    figure, axes = panels(HALF, 3, rows=2)
    counts, times, means, variances = result.drift.T
    for panel, values, name in zip(
        axes, (means, variances), ("mean code", "variance"), strict=True
    ):
        panel.plot(counts, values, color=CURVE, lw=0.8, marker=".", markersize=3)
        panel.set_ylabel(name)
        panel.ticklabel_format(axis="y", useOffset=False)
    seconds = times[-1] - times[0]
    lasted = f"{seconds / 3600:.1f} h" if seconds > 3600 else f"{seconds:.0f} s"
    axes[-1].set_xlabel(origin(result.info) + (f", over {lasted}" if seconds >= 1 else ""))
    return figure


def key_ranks(result: AttackResult) -> Figure:
    figure, (panel,) = panels(HALF, 3)
    for name, ranks in result.ranks.items():
        panel.plot(*np.transpose(ranks), marker=".", label=f"key of {name}")
    panel.set(
        xscale="log",
        xlabel=origin(result.info),
        ylabel="log₂ of the key's rank",
        ylim=(-4, 132),
    )
    panel.legend(frameon=False, fontsize=8)
    return figure


def success(result: AttackResult) -> Figure:
    figure, axes = panels(HALF, 4.2, rows=3)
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
    axes[0].set_ylim(-0.05, 1.05)
    axes[-1].set_xlabel(f"{origin(result.info)}; bands: 95% confidence")
    return figure
