"""Fills the template. The page needs nothing but itself: no script, no font, no network."""

import base64
import hashlib
import io
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

import jinja2
import matplotlib
from matplotlib.figure import Figure

from masklab.assess.results import TvlaResult
from masklab.attack.results import CpaResult, Disclosure
from masklab.reporting import plots
from masklab.reporting.model import Report, Run
from masklab.version import __version__

STYLE: Any = {"svg.fonttype": "none", "font.size": 9, "font.family": "sans-serif"}


class Image(NamedTuple):
    description: str
    address: str
    is_wide: bool


def _image(description: str, figure: Figure) -> Image:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    address = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
    return Image(description, address, figure.get_figwidth() == plots.WIDE)


def _images(run: Run) -> Iterator[Image]:
    if tvla := run.tvla:
        yield _image("t at each sample, with regions and threshold", plots.t_curves(tvla))
        if len(tvla.history):
            yield _image("Largest t against trace count", plots.t_against_traces(tvla))
        if tvla.bivariate_t is not None:
            yield _image("t of each pair of samples", plots.t_of_pairs(tvla))
    if run.cpa and run.cpa.ranks:
        yield _image("CPA key rank against trace count", plots.key_ranks(run.cpa))
    if run.cpa and run.cpa.success:
        yield _image(
            "Success rate, guessing entropy and rank against trace count", plots.success(run.cpa)
        )
    if run.tvla and len(run.tvla.drift) > 1:
        yield _image("Drift in mean and variance", plots.drift(run.tvla))


def _security(report: Report) -> Image | None:
    series: dict[str, list[Disclosure]] = {}
    for run in report.runs:
        if run.disclosure:
            series.setdefault(run.series, []).append(run.disclosure)
    return (
        _image("Traces to disclosure against cycles", plots.security(series, report.runs[0].info))
        if series
        else None
    )


def _setup(result: TvlaResult | CpaResult) -> dict[str, object]:
    info = result.info
    facts = {
        "origin": info.origin,
        **info.settings,
        "seed": info.seed,
        "statistics by": result.engine,
        "emulator model": info.model_version,
        "compiler": info.compiler,
        "ELF SHA-256": info.elf and hashlib.sha256(info.elf).hexdigest(),
        "windows start at": list(info.windows) if info.windows[1:] else None,
        **{f"scope {name}": value for name, value in info.scope.items()},
        **{f"retries: {kind}": count for kind, count in info.retries.items()},
    }
    return {name: value for name, value in facts.items() if value not in (None, {})}


def render(report: Report) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["count"] = "{:,}".format
    with matplotlib.rc_context(STYLE):
        return templates.get_template("report.html").render(
            report=report,
            origins={run.info.origin for run in report.runs},
            images=_images,
            security=_security(report),
            setup=_setup,
            version=__version__,
            date=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        )
