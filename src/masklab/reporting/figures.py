"""Which figures a result has."""

from collections.abc import Iterator

import matplotlib
from matplotlib.figure import Figure

from masklab.assess.results import TvlaResult
from masklab.attack.results import AttackResult
from masklab.attack.snr import SnrResult
from masklab.reporting import cost_plots, plots
from masklab.reporting.canvas import STYLE
from masklab.reporting.model import Report, Run
from masklab.traces.base import TraceSet

#: For those who cannot see the report's images.
DESCRIPTIONS = {
    "t": "t at each sample, with regions and threshold",
    "growth": "Largest t against trace count",
    "pairs": "t of each pair of samples",
    "drift": "Drift in mean and variance",
    "ranks": "CPA key rank against trace count",
    "success": "Success rate, guessing entropy and rank against trace count",
    "security": "Traces that the profiled attack took, against cycles",
    "costs": "Cycles, ANDs, random words, RAM and code against share count",
}


def figures(result: object) -> dict[str, Figure]:
    with matplotlib.rc_context(STYLE):
        return dict(_drawn(result))


def _drawn(result: object) -> Iterator[tuple[str, Figure]]:
    match result:
        case TraceSet() if len(result):
            yield "traces", plots.first_traces(result)
        case TvlaResult():
            yield "t", plots.t_curves(result)
            if len(result.history):
                yield "growth", plots.t_against_traces(result)
            if result.bivariate_t is not None:
                yield "pairs", plots.t_of_pairs(result)
            if len(result.drift) > 1:
                yield "drift", plots.drift(result)
        case AttackResult():
            if result.ranks:
                yield "ranks", plots.key_ranks(result)
            if result.success:
                yield "success", plots.success(result)
        case SnrResult():
            yield "snr", plots.snr(result)
        case Run():
            yield from _drawn(result.tvla)
            yield from _drawn(result.cpa)
        case Report():
            if any(run.disclosure for run in result.runs):
                yield "security", cost_plots.security(result)
            if len({point.shares for point in result.costs}) > 1:
                yield "costs", cost_plots.costs(result)
