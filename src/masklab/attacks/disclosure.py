"""How many traces one profiled attack takes, where it is within reach.

It uses the first linear layer alone. The ANDs handle each share d times and give far more away,
so nothing follows from this attack for the share counts that it does not break.
"""

import math
from functools import lru_cache

import numpy as np

from masklab.attacks.results import Disclosure
from masklab.attacks.success import success_curve
from masklab.attacks.templates import Grades, Templates
from masklab.ciphers.base import Bitsliced, Bytes
from masklab.flow.simulation import encryption_cycles, simulated_traces
from masklab.options import CaptureOptions
from masklab.stats.inputs import Floats
from masklab.stats.power import normal_nodes
from masklab.traces.base import TraceSet
from masklab.traces.derived import Joined

#: The linear layer treats all shares alike, so beyond this count one profile serves all.
PROFILED_SHARES = 4
#: Training takes the traces that hold this many samples, within these bounds.
TRAINING_SAMPLES, TRAINING_TRACES, HELD_OUT_TRACES = 4 * 10**7, (4000, 150_000), 20_000
#: A bit's estimate is noisy, and is taken to be at least this part of the mean.
LEAST_OF_MEAN = 0.25
EXPERIMENTS = 5
#: Emulated for each trace of the budget: many shares make long runs, and so get fewer.
CYCLES_PER_TRACE = 2000
#: An experiment runs to this multiple of the prediction, and only if a third of that fits.
REACH = 6


def _squared_biases(information: Floats) -> Floats:
    """E[(P(0) - P(1))²] of bits whose log-odds are Gaussian and tell so many bits."""
    nodes, weights = normal_nodes(80)
    means = np.geomspace(1e-7, 60, 2000)[:, None]
    odds = means + np.sqrt(2 * means) * nodes
    told = 1 - np.logaddexp(0, -odds) @ weights / math.log(2)
    return np.interp(information, told, np.tanh(odds / 2) @ weights).clip(max=1 - 1e-12)


def log10_traces(information: Floats, shares: int, sbox: Bytes) -> float | None:
    """For an even chance that these templates rank every column's key first.

    It sizes the experiments, and is no figure of security. `information` is rows x columns.
    """
    from scipy.optimize import brentq
    from scipy.special import logsumexp, ndtr

    if information.mean() <= 0:
        return None
    # The XOR of the shares has the product of their biases.
    log_biases = shares * np.log(
        _squared_biases(np.maximum(information, LEAST_OF_MEAN * information.mean()))
    )
    inputs, rows = np.arange(len(sbox)), np.arange(len(information))[::-1]
    # For each wrong guess and each input: the output bits that it gets wrong.
    wrong = (sbox[inputs[1:, None] ^ inputs] ^ sbox).astype(int)[:, :, None] >> rows & 1
    # Twice the Bhattacharyya distance that a trace puts between that guess and the key: its
    # logarithm, by a series where the distance itself would underflow.
    faint = logsumexp(log_biases[None], b=wrong.mean(axis=1)[:, :, None], axis=1)
    overlaps = np.exp(wrong @ np.log1p(-np.exp(log_biases)) / 2).mean(axis=1)
    distances = np.where(faint < -15, faint, np.log(np.maximum(-2 * np.log(overlaps), 1e-300)))

    def excess_mistakes(log_traces: float) -> float:
        return float(ndtr(-np.exp(np.minimum((log_traces + distances) / 2, 5))).sum() - math.log(2))

    return (
        0.0
        if excess_mistakes(0) < 0
        else float(brentq(excess_mistakes, 0, 10 - distances.min()) / math.log(10))
    )


@lru_cache(maxsize=2)
def _trained(options_json: str) -> tuple[Templates, TraceSet]:
    """Templates, and traces that they have not seen."""
    live = simulated_traces(CaptureOptions.model_validate_json(options_json))
    count = int(np.clip(TRAINING_SAMPLES // live.samples, *TRAINING_TRACES))
    training = Joined.part(live, HELD_OUT_TRACES, HELD_OUT_TRACES + count)
    return Templates(training), Joined.part(live, 0, HELD_OUT_TRACES)


@lru_cache(maxsize=8)
def _information(options_json: str) -> Floats:
    return np.reshape(Grades(*_trained(options_json)).perceived_information or [], (-1, 32))


def disclosure(options: CaptureOptions, budget: int) -> Disclosure:
    """`budget` is the most traces that one experiment may take."""
    region = options.resolved_target.rounds.linear_layer(1)
    common = {
        "region": region,
        "plan": "random",
        "decrypt": False,
        "stop_early": True,
        "fixed2": None,
    }

    def profile(shares: int) -> str:
        values = {"shares": shares, "vary": "both", "key": None, "seed": (options.seed or 0) ^ 2}
        traces = HELD_OUT_TRACES + TRAINING_TRACES[1]
        return CaptureOptions.within(
            options, profiling="reveal-masks", traces=traces, **common | values
        ).model_dump_json()

    cipher = options.cipher
    assert isinstance(cipher, Bitsliced)
    information = _information(profile(min(options.shares, PROFILED_SHARES)))
    predicted, attacked = log10_traces(information, options.shares, cipher.sbox_table()), None
    cycles = encryption_cycles(options, region)
    # The key schedule and the ANDs are emulated too, though not recorded.
    budget = min(budget, max(budget * CYCLES_PER_TRACE // cycles.to_region_end, 1))
    if predicted is not None and predicted <= math.log10(3 * budget / REACH):
        templates, _ = _trained(profile(options.shares))
        each = min(budget, math.ceil(REACH * 10**predicted))
        attack = CaptureOptions.within(
            options, traces=EXPERIMENTS * each, vary="plaintext", **common
        )
        with simulated_traces(attack) as live:
            key = np.frombuffer(bytes.fromhex(live.info._capture.key or ""), np.uint8)
            truth = templates.cipher.subkeys(key, decrypt=False)[0]
            curve = success_curve(templates.scores, live, truth, EXPERIMENTS, 1)
        attacked = next((row.traces for row in curve if row.success_rate[0] >= 0.5), None)
    return Disclosure(
        shares=options.shares,
        cycles=cycles.whole,
        perceived_information=float(np.mean(information)),
        log10_predicted=None,
        attacked=attacked,
    )
