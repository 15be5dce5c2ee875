"""The tables and figures of any result, and how a notebook shows them.

Results know nothing of this: it is attached to their classes from here.
"""

from typing import TYPE_CHECKING

from masklab.assess.results import TvlaResult
from masklab.assess.sources import statistics_file
from masklab.attack.results import AttackResult
from masklab.attack.snr import SnrResult
from masklab.bench.operations import Cost
from masklab.campaign.capture import CaptureResult
from masklab.errors import InputError
from masklab.reporting import Report, Run
from masklab.reporting import tables as table_of
from masklab.reporting.table import Table
from masklab.traces.base import TraceSet
from masklab.traces.live import LiveCapture
from masklab.traces.opening import ReadOptions, borrowed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RESULTS = (TvlaResult, AttackResult, SnrResult, Cost, Report, Run, TraceSet, CaptureResult)
#: Left out of a notebook's short view: too long, or seldom of interest.
UNSHOWN_TABLES, UNSHOWN_FIGURES = ("success", "controls", "snr"), ("drift", "growth")


def _require_result(result: object) -> None:
    if not isinstance(result, RESULTS):
        raise InputError(
            f"A {type(result).__name__} has no tables or figures. Give a trace set, or what "
            "capture, tvla, cpa, templates, snr, cycles, run or report returns."
        )


def _all_tables(result: object) -> dict[str, Table]:
    match result:
        case TraceSet():
            return {"traces": table_of.traces(result)}
        case CaptureResult():
            names = ("traces", "samples", "windows", "bytes", *["hours"] * (result.path is None))
            row = {name: getattr(result, name) for name in names} | {"seed": str(result.seed)}
            title = f"{result.path or 'A dry run'}, origin {result.origin}"
            retried = {f"retries: {kind}": count for kind, count in result.retries.items()}
            return {"capture": Table([row | retried], title)} | _all_tables(result.tvla)
        case TvlaResult():
            found = {"tests": table_of.tests(result), "findings": table_of.findings(result)}
            return found | {"notes": table_of.notes(*result.warnings, result.caveat)}
        case AttackResult():
            found = {"attack": table_of.attack(result), "success": table_of.success(result)}
            return found | {"attack_notes": table_of.notes(*result.warnings)}
        case SnrResult():
            return {"snr": table_of.snr(result), "notes": table_of.notes(*result.warnings)}
        case Cost():
            return {"cost": table_of.cost(result), "regions": table_of.regions(result)}
        case Run():
            return _all_tables(result.tvla) | _all_tables(result.cpa)
        case Report():
            return {
                "verdicts": table_of.verdicts(result),
                "controls": table_of.controls(result),
                "security": table_of.security(result),
                **table_of.costs(result),
                "notes": table_of.notes(*table_of.caveats(result), *result.warnings),
            }
    return {}


def tables(result: object) -> dict[str, Table]:
    """The tables of a result or a trace set, by name."""
    _require_result(result)
    return {name: table for name, table in _all_tables(result).items() if table.rows}


def figures(result: object) -> dict[str, "Figure"]:
    """The matplotlib figures of a result or a trace set, by name. `savefig` writes SVG or PDF."""
    from masklab.reporting.figures import figures as drawn  # matplotlib is slow to import

    _require_result(result)
    if not isinstance(result, CaptureResult):
        return drawn(result)
    if result.path is None or statistics_file(result.path):
        return drawn(result.tvla)
    with borrowed(result.path, ReadOptions.parse({})) as traces:
        return drawn(traces) | drawn(result.tvla)


def _display(result: object) -> None:
    from IPython.display import display

    # Looking at a stream must not start a board.
    is_on_board = isinstance(result, LiveCapture) and result.options.bench != "emulator"
    display(*(table for name, table in tables(result).items() if name not in UNSHOWN_TABLES))
    if not is_on_board:
        display(*(plot for name, plot in figures(result).items() if name not in UNSHOWN_FIGURES))


for _result in RESULTS:
    _result._ipython_display_ = _display  # type: ignore[union-attr]
