"""Setups in which a test could not have seen a leak. Their silence is no pass."""

from dataclasses import replace

from masklab.assess.results import TvlaResult
from masklab.flow.inspection import any_sample_differs
from masklab.flow.planted import PlantedGraph
from masklab.flow.replay import Replay
from masklab.traces.base import Info

VARIED = {"plaintext": "the input", "key": "the key", "both": "the key or the input"}


def by_settings(result: TvlaResult) -> TvlaResult:
    if reason := _blind_settings(result.info):
        result = result._doubted_unless_leak(reason)
    return replace(result, warnings=result.warnings + _weak_settings(result))


def _blind_settings(info: Info) -> str | None:
    settings = info._capture
    if settings.fixed2 is not None and settings.fixed2 == settings.fixed:
        return "Both groups had the same input. Give --fixed2 another than --fixed."
    if settings.target is None or settings.is_control:
        return None
    last = str(settings.region).lower().rpartition("..")[2].strip()
    varies_input_alone = settings.vary == "plaintext" or settings.fixed2
    if varies_input_alone and settings.target.ends_before_input(last):
        return f"Nothing up to the end of {last} sees the plaintext. Test it with --vary key."
    return None


def _weak_settings(result: TvlaResult) -> list[str]:
    info, settings, notes = result.info, result.info._capture, []
    if result.options.specific and settings.plan != "random":
        notes.append(
            "A specific test wants --plan random: the fixed input fills one group, and shows "
            "everywhere."
        )
    elif settings.is_control:
        notes.append(
            "Both groups had the same input. That checks the bench and says nothing of the "
            "firmware; give --fixed2 to compare two inputs."
        )
    elif settings.is_users_firmware and settings.key and settings.vary == "plaintext":
        notes.append(
            "The key was fixed, so a leak of the key alone cannot show. Try --vary both too."
        )
    if settings.without:
        notes.append(
            f"The traces leave out {', '.join(settings.without)}, so no leak there can show."
        )
    if settings.fitted and settings.is_users_firmware and settings.region != "all":
        notes.append(
            "Under a fitted model a term shows up to three cycles late, so a leak in the region's "
            "last instructions may be missed. Test a region that goes on behind them."
        )
    if (spread := info.scope.get("length_spread", 0)) > (settings.samples_per_cycle or 1):
        notes.append(
            f"The region's length varied by {spread} samples from run to run, which blurs leaks. "
            "The firmware probably waits for the RNG: lower --clock, or take a shorter region."
        )
    return notes


def needs_replay(info: Info) -> bool:
    """Not in the usual case: one of our block ciphers, with its input varied, under a stock model.
    There every region from the first round on depends on the input."""
    settings = info._capture
    is_unusual = (
        info._has_own_code
        or any((settings.weights, settings.fitted, settings.crop, settings.nonce, settings.fixed2))
        or settings.vary == "key"
    )
    return bool(info.elf) and is_unusual and not settings.is_control


def by_replay(replay: Replay) -> str | None:
    """The reason, if no sample changes with what is varied while the masks stay as they are."""
    options = replay.options
    if not options.weighed_components().any():
        return "Every weight of the leakage model is 0, so nothing can leak. Drop --weights."
    fixed: dict[str, object] = {"plan": "fixed-vs-fixed", "fixed2": None}
    other: dict[str, object] = {"plan": "random"}
    if options.plan == "fixed-vs-fixed":
        other = {"fixed": options.fixed2, "fixed2": None}
    if any_sample_differs(replay, fixed, other):
        return None
    # Planted shares differ between the groups even where they do not depend on the input.
    if options.plants_shares and (reach := PlantedGraph(replay.graph()).reach()) and reach.covered:
        return None
    varied = VARIED["plaintext" if options.plan == "fixed-vs-fixed" else options.vary]
    return (
        f"No sample depends on {varied}: the code never reads it, the region ends before it does, "
        "or the model has no weight for it. Check the region, the weights, and that each argument "
        "is taken as a pointer."
    )
