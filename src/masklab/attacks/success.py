"""How an attack fares against trace count, over experiments on disjoint traces."""

from collections.abc import Callable, Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

from masklab import progress
from masklab.assess.checkpoints import checkpoints
from masklab.attacks.results import Success
from masklab.ciphers.base import Bytes
from masklab.errors import InputError
from masklab.stats.inputs import Floats
from masklab.stats.ranking import log2_rank
from masklab.traces.base import TraceSet
from masklab.traces.derived import Joined
from masklab.validation import NUMBER, Options

CONFIDENCE_SIGMAS = 1.96
#: From traces and the counts to stop at, to each count and the scores there: columns x guesses.
Scorer = Callable[[TraceSet, list[int]], Iterator[tuple[int, Floats]]]


class ExperimentOptions(Options):
    experiments: Annotated[int, NUMBER] | None = Field(
        None,
        ge=2,
        le=1000,
        description="Also attack this many parts of the traces, for success rates.",
    )


def _mean_and_bounds(values: Floats) -> tuple[float, float, float]:
    from scipy.special import stdtrit

    mean, reach = (
        values.mean(),
        stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / len(values) ** 0.5,
    )
    return float(mean), max(float(mean - reach), 0.0), float(mean + reach)


def _rate_and_bounds(outcomes: Floats) -> tuple[float, float, float]:
    """Wilson's interval, which holds at rates of 0 and 1 too."""
    rate, pull = float(outcomes.mean()), CONFIDENCE_SIGMAS**2 / len(outcomes)
    middle, reach = (
        (rate + pull / 2) / (1 + pull),
        (pull * rate * (1 - rate) + pull**2 / 4) ** 0.5 / (1 + pull),
    )
    return rate, max(middle - reach, 0.0), min(middle + reach, 1.0)


def success_curve(
    score: Scorer, traces: TraceSet, truth: Bytes | None, experiments: int | None, first: int
) -> list[Success]:
    if experiments is None:
        return []
    if truth is None:
        raise InputError(
            f"Success rates need the true key, and {traces.name} has none. Drop --experiments."
        )
    if not (each := len(traces) // experiments):
        raise InputError(f"{len(traces)} traces are too few for {experiments} experiments.")
    stops = checkpoints(each, first)
    by_count: dict[int, list[tuple[float, float]]] = {}
    with progress.bar("experiments", experiments) as advance:
        for index in range(experiments):
            part = Joined.part(traces, index * each, (index + 1) * each)
            for count, scores in score(part, stops):
                better = scores >= scores[np.arange(len(truth)), truth][:, None]
                ranks = log2_rank(scores, truth), better.sum(axis=1).mean()
                by_count.setdefault(count, []).append(ranks)
            advance(index + 1, "")
    return [
        Success(
            count, _rate_and_bounds(whole == 0), _mean_and_bounds(parts), _mean_and_bounds(whole)
        )
        for count, ranks in by_count.items()
        for whole, parts in [np.transpose(ranks)]
    ]
