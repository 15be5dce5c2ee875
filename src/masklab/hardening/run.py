"""Mends a target until nothing meets, checks the result, and writes it unless it leaks."""

import contextlib
import tempfile
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from masklab.assess.results import CONTROL_FLOW, LEAK, Finding, TvlaResult
from masklab.assess.run_tvla import TvlaRequest, tvla_of
from masklab.errors import BenchError, InputError
from masklab.files import make_folder, write_atomically
from masklab.flow.meetings import Meetings
from masklab.flow.simulation import Trial, simulated_traces
from masklab.hardening.mending import Pass
from masklab.hardening.project import TARGET, Project
from masklab.hardening.results import HardenRequest, HardenResult, Unmended
from masklab.options import EQUAL_SHARES, CaptureOptions
from masklab.targets import DESCRIPTION_KEY
from masklab.traces.base import TraceSet
from masklab.verification.results import SECURE, VerifyRequest, VerifyResult
from masklab.verification.verdict import verify

MOST_PASSES, COMPARED_RUNS = 24, 1024
#: Where masks choose the path, so many runs in a row must show no meeting.
QUIET_PATHS = 8
REMEDIES = {
    "value": "This value depends on a secret by itself. Mask it; or if the compiler has regrouped "
    'your operations, pass each partial result through __asm__("" : "+r"(x)).',
    CONTROL_FLOW: "A share decides this branch. Compute both ways, and choose with a mask.",
    "address": "This address depends on a secret. Mask the table's index.",
    "rng": "Wait for the generator before reading it, as rng_word does.",
}
UNTOUCHED = "The target never runs these functions, so they are not hardened: {}."
IN_LIBRARY = "A library's code cannot be rewritten. Handle the shares in your own sources."
IN_ONE_WORD = (
    "No clearing parts these: the bus carries a whole word, or one instruction joins them. Keep "
    "each "
    "share in a word of its own."
)


def _options(request: HardenRequest, target: object = None, **changes: object) -> CaptureOptions:
    if target:
        changes |= {"target": str(target), "cflags": None, DESCRIPTION_KEY: None}
    return CaptureOptions.within(request, **{"seed": 0, "traces": request.traces} | changes)


def _mend(project: Project, request: HardenRequest) -> list[str]:
    """Returns the functions that never ran, and so are as they were."""
    weights, path = {"register": 1} | request.weights, 0
    for _ in range(MOST_PASSES):
        replay = Trial(_options(request, project.staged(), weights=weights)).replay()
        statements, first = project.decode(replay.elf), path
        while not Pass(project.sources, statements, Meetings(replay, replay.graph_of(path))).run():
            if (path := path + 1) - first >= (QUIET_PATHS if replay.aligned_at else 1):
                ran = replay.graph(follows_data=False).cycles.address
                return project.functions_without({statements.get(at) for at in ran.tolist()})
    return []


def _compared(old: TraceSet, new: TraceSet) -> int:
    """On how many inputs the outputs are the same. It raises if one is not."""
    if "ciphertext" not in new.arrays:
        return 0
    for start, stop in new._spans(0, [len(new)]):
        if np.any(old.read(start, stop).ciphertext != new.read(start, stop).ciphertext):
            raise BenchError(
                "The rewritten code gives other outputs, so nothing was written. It may count on "
                "its own addresses, its timing, or the word below its stack."
            )
    return len(new)


def _varied(request: HardenRequest) -> str:
    cipher = request.cipher
    return "both" if cipher.key_bytes and cipher.block_bytes else cipher.usual_vary


def _tested(request: HardenRequest, target: Path) -> TvlaResult:
    options = _options(request, target, noise=0, vary=_varied(request))
    if request.shares > 2:  # a test of order 1 would pass any such code
        with contextlib.suppress(InputError):
            options = _options(request, target, noise=0, plan=EQUAL_SHARES)
    with simulated_traces(options) as traces:
        return tvla_of(traces, TvlaRequest.parse({}))


def _unmended(project: Project, proof: VerifyResult, tvla: TvlaResult) -> list[Unmended]:
    """Transitions beside a value that leaks by itself are only its echo."""
    findings: list[Finding] = [*tvla.findings, *proof.findings]
    causes = [each for each in findings if REMEDIES.keys() & each.components]
    by_line: dict[tuple[str, str], Unmended] = {}
    for finding in sorted(
        causes or findings, key=lambda each: each.sample if isinstance(each.sample, int) else 0
    ):
        values: dict[str, Any] = {
            item.name: getattr(finding, item.name) for item in fields(Finding)
        }
        if statement := project.statement_at(finding.file, finding.line):
            values |= dict(zip(("file", "line"), statement.origin, strict=True))
        cause = next((name for name in REMEDIES if name in finding.components), None)
        remedy = REMEDIES[cause] if cause else IN_LIBRARY if finding.library else IN_ONE_WORD
        values |= {"component": cause or finding.component, "callers": (), "earlier": None}
        values["register"] = None if cause else finding.register
        unmended = Unmended(**values, remedy=remedy)
        by_line.setdefault((unmended.where, remedy), unmended)
    return list(by_line.values())


def harden(request: HardenRequest, output: Path) -> HardenResult:
    if output.exists() and not (output.is_dir() and not any(output.iterdir())):
        raise InputError(f"{output} exists already. Choose a new or empty folder.")
    with tempfile.TemporaryDirectory(prefix="masklab-") as scratch:
        folder = Path(scratch, "sources")
        folder.mkdir()
        project = Project(request, request.compiler, folder)
        drawn = {"plan": "random", "vary": _varied(request), "traces": COMPARED_RUNS}
        # An ordinary build is GCC's, so with Clang only the assembly shows what the code costs.
        plain = None if request.compiler == "gcc" else project.copy(Path(scratch, "plain"))
        before = Trial(_options(request, plain, **drawn))
        untouched = _mend(project, request)
        after = Trial(options := _options(request, target := project.staged(), **drawn))
        compared = _compared(before.traces, after.traces)
        proof = verify(VerifyRequest.within(options, seconds=request.seconds))
        tvla = _tested(request, target)

    is_leak = LEAK in (proof.verdict, tvla.verdict)
    if not is_leak:
        make_folder(output)
        for name, content in project.files(output).items():
            write_atomically(output / name, content)
    return HardenResult(
        target=None if is_leak else output / TARGET,
        verdict=LEAK if is_leak else SECURE if proof.verdict == SECURE else tvla.verdict,
        cycles_before=before.cycles(),
        cycles=after.cycles(),
        compared=compared,
        proof=proof,
        tvla=tvla,
        findings=_unmended(project, proof, tvla) if is_leak else [],
        warnings=tvla.warnings + [UNTOUCHED.format(", ".join(untouched))] * bool(untouched),
    )
