"""Fills the template. The page needs nothing but itself: it loads no script or font, and works
offline."""

import base64
import hashlib
import io
import json
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple

import jinja2
import matplotlib
from matplotlib.figure import Figure

from masklab.assess.results import TvlaResult
from masklab.attacks.results import CpaResult
from masklab.reporting import zooming
from masklab.reporting.canvas import STYLE, WIDE, cleaned
from masklab.reporting.kinds.report_overview import cost_tables, digest, steps_table, walked
from masklab.reporting.kinds.security import estimate_text
from masklab.reporting.kinds.tvla_result import SHOWN_FINDINGS, route, set_apart_table
from masklab.reporting.kinds.verify_result import explanation, witness_table
from masklab.reporting.presentation import NamedFigure, figures_of
from masklab.reporting.report import Report
from masklab.targets import DESCRIPTION_KEY
from masklab.version import __version__


class Image(NamedTuple):
    description: str
    address: str
    is_wide: bool


def _svg(figure: Figure) -> bytes:
    figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()


def _image(named: NamedFigure) -> Image:
    figure = (named.draw_excerpt or named.draw)()
    address = "data:image/svg+xml;base64," + base64.b64encode(_svg(figure)).decode()
    return Image(named.description, address, figure.get_figwidth() == WIDE)


def _images(result: object) -> dict[str, Image]:
    return {named.name: _image(named) for named in figures_of(result)}


def _setup(result: TvlaResult | CpaResult) -> dict[str, object]:
    info = result.info
    description = info.settings.get(DESCRIPTION_KEY)
    facts = {
        "origin": info.origin,
        **info.settings,
        "fitted": info._capture.fitted and json.dumps(info._capture.fitted),
        DESCRIPTION_KEY: description and json.dumps(description),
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


def _cost_setup(report: Report) -> dict[str, str]:
    points = [point.as_dict() for point in report.costs]
    names = ("bench", "gadget", "rng", "rng_period", "decrypt", "compiler")
    return {name: ", ".join(dict.fromkeys(str(point[name]) for point in points)) for name in names}


@cache
def _template() -> jinja2.Template:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["count"] = "{:,}".format
    return templates.get_template("report.html")


def render(report: Report) -> str:
    with matplotlib.rc_context(STYLE):
        return _template().render(
            report=report,
            origins={run.info.origin for run in report.runs},
            images=_images,
            zooming=zooming,
            digest=digest,
            overview=_images(report),
            estimate_text=estimate_text,
            cost_tables=cost_tables(report),
            cost_setup=_cost_setup(report),
            setup=_setup,
            cleaned=cleaned,
            route=route,
            steps_table=steps_table,
            set_apart_table=set_apart_table,
            walked=walked,
            explanation=explanation,
            witness_table=witness_table,
            shown_findings=SHOWN_FINDINGS,
            version=__version__,
            date=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        )
