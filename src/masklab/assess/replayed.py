"""What only running the firmware again can add to a test's verdict, or take from it."""

from dataclasses import replace

from masklab.assess import blindness
from masklab.assess.hazards import MOST_FINDINGS, hazard_finding, with_hazards
from masklab.assess.public import with_public_apart
from masklab.assess.results import CONTROL_FLOW, NONE_DETECTED, TvlaResult
from masklab.assess.waivers import with_waivers
from masklab.errors import BenchError, InputError
from masklab.flow.replay import Replay
from masklab.toolchain.waived import BadWaiverError


def replayed(result: TvlaResult) -> TvlaResult:
    """Also withholds a pass that the replay shows to be blind, or that could not be checked."""
    info = result.info
    if not (info._has_own_code or blindness.needs_replay(info)):
        return result
    try:
        if not info.elf:
            raise InputError("The file holds no ELF. Test the .h5 that the capture wrote.")
        replay = Replay(info, result.t.shape[1], sum(result.counts))
        if info._has_own_code:
            result = with_hazards(result, replay)
            result = with_public_apart(result, replay)
            result = _with_few_hazards(with_waivers(result, replay))
        can_pass = any(test.verdict == NONE_DETECTED for test in result.tests)
        if can_pass and blindness.needs_replay(info) and (reason := blindness.by_replay(replay)):
            return result._doubted_unless_leak(reason)
        return result
    except BadWaiverError:
        raise
    except (InputError, BenchError) as error:
        if info.branch is not None and result._hazards is None:
            result = replace(result, _hazards=[hazard_finding(CONTROL_FLOW, info.branch)])
        note = f"The firmware could not be run again, to check what depends on its input. {error}"
        # A board may have what the emulator lacks, and its own traces are the evidence.
        if info.origin != "simulated":
            return replace(result, warnings=[*result.warnings, note])
        return result._doubted_unless_leak(note)


def _with_few_hazards(result: TvlaResult) -> TvlaResult:
    if len(hazards := result._hazards or []) <= MOST_FINDINGS:
        return result
    note = f"Of {len(hazards)} lines with a hazard, the first {MOST_FINDINGS} are listed."
    return replace(result, _hazards=hazards[:MOST_FINDINGS], warnings=[*result.warnings, note])
