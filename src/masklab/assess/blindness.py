"""Setups in which a test could not have seen a leak. Their silence is no pass."""

import re
from dataclasses import replace

import numpy as np

from masklab import _native
from masklab.assess.replay import Replay
from masklab.assess.results import TvlaResult
from masklab.options import CaptureOptions
from masklab.traces.base import Info

#: The regions of our ciphers that end before the input is first used.
BEFORE_INPUT = r"(keyschedule|mask|nonce|ad\d+|adsum|smn|keystream\d*)(\..*)?"
#: Each is run on the fixed input and on another, with the same masks.
TRIAL_TRACES = 4 * _native.LANES
VARIED = {"plaintext": "the input", "key": "the key", "both": "the key or the input"}


def is_control(info: Info) -> bool:
    """Whether the groups were given the same input on purpose, to check the bench."""
    return info.settings.get("plan") == "fixed-vs-fixed" and info.settings.get("fixed2") is None


def by_settings(result: TvlaResult) -> TvlaResult:
    if reason := _blind_settings(result.info):
        result = result._doubted_unless_leak(reason)
    return replace(result, warnings=result.warnings + _weak_settings(result))


def _blind_settings(info: Info) -> str | None:
    settings = info.settings
    if settings.get("fixed2") is not None and settings["fixed2"] == settings.get("fixed"):
        return "Both groups had the same input. Give --fixed2 another than --fixed."
    last = str(settings.get("region")).lower().rpartition("..")[2].strip()
    is_ours = not settings.get("layout") and not is_control(info)
    varies_input_alone = settings.get("vary") == "plaintext" or settings.get("fixed2")
    if is_ours and varies_input_alone and re.fullmatch(BEFORE_INPUT, last):
        return f"Nothing up to the end of {last} sees the plaintext. Test it with --vary key."
    return None


def _weak_settings(result: TvlaResult) -> list[str]:
    info, settings, notes = result.info, result.info.settings, []
    if result.options.specific and settings.get("plan") != "random":
        notes.append(
            "A specific test wants --plan random: the fixed input fills one group, and shows "
            "everywhere."
        )
    elif is_control(info):
        notes.append(
            "Both groups had the same input. That checks the bench and says nothing of the "
            "firmware; give --fixed2 to compare two inputs."
        )
    elif settings.get("layout") and settings.get("key") and settings.get("vary") == "plaintext":
        notes.append(
            "The key was fixed, so a leak of the key alone cannot show. Try --vary both too."
        )
    if (spread := info.scope.get("length_spread", 0)) > settings.get("samples_per_cycle", 1):
        notes.append(
            f"The region's length varied by {spread} samples from run to run, which blurs leaks. "
            "The firmware probably waits for the RNG: lower --clock, or take a shorter region."
        )
    return notes


def needs_replay(info: Info) -> bool:
    """Not in the usual case: one of our block ciphers, with its input varied, under a stock model.
    There every region from the first round on depends on the input."""
    settings = info.settings
    is_unusual = (
        info._has_own_code
        or any(settings.get(name) for name in ("weights", "crop", "nonce", "fixed2"))
        or settings.get("vary") == "key"
    )
    return bool(info.elf) and is_unusual and not is_control(info)


def by_replay(replay: Replay) -> str | None:
    """The reason, if no sample changes with what is varied while the masks stay as they are."""
    options, bench = replay.options, replay.bench
    if not any(options.component_weights()):
        return "Every weight of the leakage model is 0, so nothing can leak. Drop --weights."
    quiet = bench.snapshot(CaptureOptions.within(options, noise=0))
    fixed: dict[str, object] = {"plan": "fixed-vs-fixed", "fixed2": None}
    other: dict[str, object] = {"plan": "random"}
    if options.plan == "fixed-vs-fixed":
        other = {"fixed": options.fixed2, "fixed2": None}
    cycles = replay.cycles_of(np.arange(replay.samples))
    step = min(_native.LANES, bench.batch_traces)
    for start in range(0, TRIAL_TRACES, step):
        traces = np.empty((2, step, bench.samples), np.int16)
        for rows, changes in zip(traces, (fixed, other), strict=True):
            runs, _ = replay.runs(start, start + step, **changes)
            bench.entry.run(quiet, start, runs, rows, to_end=False)
        if (traces[0] != traces[1]).any(axis=0)[cycles].any():
            return None
    varied = VARIED["plaintext" if options.plan == "fixed-vs-fixed" else options.vary]
    return (
        f"No sample depends on {varied}: the code never reads it, the region ends before it does, "
        "or the model has no weight for it. Check the region, the weights, and that each argument "
        "is taken as a pointer."
    )
