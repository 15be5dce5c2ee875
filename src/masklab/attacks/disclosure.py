"""How many traces the worst-case attack takes on one firmware: by running it, and by estimate."""

import math
from bisect import bisect_right
from collections.abc import Iterator

from masklab import ciphers
from masklab.attacks.results import Disclosure, Experiment
from masklab.attacks.worst_case import exposure, forecast
from masklab.attacks.worst_case.run import Experimenter, WorstCaseOptions
from masklab.attacks.worst_case.search import Attacker
from masklab.flow.simulation import encryption_cycles, simulated_traces
from masklab.options import CaptureOptions
from masklab.options.capturing import MAX_TRACES
from masklab.traces.base import TraceSet
from masklab.traces.derived import Joined

#: Their median is the figure.
EXPERIMENTS = 5
#: Where the estimate is so many times the budget, one experiment runs, for this part of the time.
HOPELESS, PART_OF_TIME = 3, 0.2
#: The traces that the least noise is sought for, and the noises that are tried: powers of 2, and
#: then so many steps between two of them.
WITHSTOOD, NOISE_POWERS, NOISE_STEPS = (1, 10**3, 10**5), range(-1, 13), 4
#: By firmware and log₂ of the noise. The runs of a campaign that differ only in noise share these.
_log10_traces_by_noise: dict[str, dict[float, float]] = {}


def _attacked(options: CaptureOptions, traces: int) -> CaptureOptions:
    """Encryptions of random texts under one key, up to the round that the last of it enters."""
    region = ciphers.attackable(options.cipher).whole_attacked_rounds
    drawn = {"plan": "random", "vary": "plaintext", "fixed2": None, "decrypt": False}
    return CaptureOptions.within(options, region=region, traces=traces, stop_early=True, **drawn)


def _estimate(attacker: Attacker) -> float | None:
    """By the better method."""
    estimates = []
    for method in attacker.methods():
        if method.stages and (estimate := forecast.log10_traces(method)) is not None:
            estimates.append(estimate)
            if estimate <= 0:
                break
    return min(estimates, default=None)


def _median_experiment(
    experimenter: Experimenter, traces: TraceSet, each: int, count: int
) -> Experiment:
    """It stops as soon as most have failed, or have needed only one trace."""
    parts = (Joined.part(traces, start, start + each) for start in range(0, count * each, each))
    done: list[Experiment] = []
    for experiment in experimenter.run(parts, count * each):
        done.append(experiment)
        failed = [each for each in done if not each.verified]
        if len(failed) > count // 2:
            return min(failed, key=lambda each: each.traces)
        if sum(each.verified and each.traces == 1 for each in done) > count // 2:
            break
    return sorted(done, key=lambda each: (not each.verified, each.traces))[count // 2]


def _experiments(
    attacker: Attacker, traces: TraceSet, budget: int, seconds: float, estimate: float
) -> Iterator[Experiment]:
    def run(each: int, count: int, seconds: float) -> Experiment:
        experimenter = Experimenter(WorstCaseOptions.parse({"seconds": seconds}), attacker)
        return _median_experiment(experimenter, traces, each, count)

    if estimate > math.log10(HOPELESS * budget):
        yield run(budget, 1, PART_OF_TIME * seconds)
        return
    # Given many traces, factorising moves on from one that a longer search might have broken.
    if attacker.method is attacker.many_shares and attacker.many_shares.can_order:
        yield run(1, EXPERIMENTS, seconds)
    yield run(budget, EXPERIMENTS, seconds)


def disclosure(
    options: CaptureOptions, budget: int, seconds: float, least_noise: bool
) -> Disclosure:
    """One experiment may take `budget` traces and so many `seconds`."""
    budget = min(budget, MAX_TRACES // EXPERIMENTS)
    options = _attacked(options, EXPERIMENTS * budget)
    with simulated_traces(options) as traces:
        attacker = Attacker.of(traces, {})
        estimate = _estimate(attacker)
        for median in _experiments(attacker, traces, budget, seconds, estimate or 0):
            if median.verified:
                break
    exposed = exposure.of(attacker)
    if estimate is not None:  # an attack that ran outranks an estimate that is above it
        estimate = max(min(estimate, math.log10(median.traces) if median.verified else math.inf), 0)
    firmware = CaptureOptions.within(options, noise=0, seed=0, key=None, fixed=None, traces=1)
    return Disclosure(
        shares=options.shares,
        cycles=encryption_cycles(options),
        perceived_information=exposed.of_a_bit,
        log10_predicted=estimate,
        attacked=median.traces if median.verified else None,
        failed_with=None if median.verified else median.traces,
        method=median.method,
        noise=options.noise,
        snr=exposed.sample_variance / options.noise**2 if options.noise else None,
        share_information=exposed.of_a_share,
        least_noise=_least_noise(firmware.model_dump_json(), attacker) if least_noise else {},
    )


def _least_noise(firmware: str, attacker: Attacker) -> dict[int, float | None]:
    """For each of `WITHSTOOD`, a noise at which the estimate is above it; None if none is."""
    known = _log10_traces_by_noise.setdefault(firmware, {})

    def log10_traces(power: float) -> float:
        if power not in known:
            estimate = _estimate(attacker.with_noise(2**power))
            known[power] = math.inf if estimate is None else estimate
        return known[power]

    def least(log10_withstood: float) -> float | None:
        # Each point takes a profile, so it is sought by halving.
        powers = range(NOISE_STEPS * NOISE_POWERS.start, NOISE_STEPS * NOISE_POWERS.stop)
        if log10_traces(NOISE_POWERS.start) > log10_withstood:
            return 2.0**NOISE_POWERS.start
        place = bisect_right(powers, log10_withstood, key=lambda n: log10_traces(n / NOISE_STEPS))
        return 2 ** (powers[place] / NOISE_STEPS) if place < len(powers) else None

    return {count: least(math.log10(count)) for count in WITHSTOOD}
