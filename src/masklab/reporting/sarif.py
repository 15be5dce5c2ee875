"""Findings as SARIF 2.1.0, from which a code host marks the leaking lines."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from masklab.assess.results import HAZARDS, INCONCLUSIVE, WAIVED, Finding, SetApart, TvlaResult
from masklab.errors import InputError
from masklab.files import read_text, write_atomically
from masklab.reporting.kinds import verify_result
from masklab.reporting.kinds.tvla_result import route
from masklab.reporting.report import Report
from masklab.targets import is_path
from masklab.toolchain.listing import Place
from masklab.verification.results import UNKNOWN, VerifyResult
from masklab.version import __version__

Json = dict[str, Any]
RULES = {
    "leak": "The power that this line draws depends on a secret.",
    "probe": "Fewer probes than claimed see a secret here.",
    **{name: f"The {text}." for name, text in HAZARDS.items() if name != "rng"},
    "rng": "The RNG is read before it is ready.",
    "note": "This differs between traces, and depends on no secret.",
    "undecided": "The check could neither find a leak nor pass the code.",
}
#: A log of ours starts so, but for its white space.
OPENING = '{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"masklab"'


def require_writable(path: Path) -> None:
    """An earlier log of ours is replaced, as a check that runs again needs. Nothing else is."""
    opening = read_text(path, 1 << 28)[: 4 * len(OPENING)] if path.is_file() else ""
    if path.exists() and not "".join(opening.split()).startswith(OPENING):
        raise InputError(f"{path} exists, and is no SARIF log of masklab's. Choose another name.")


def _uri(file: str, target: str) -> str:
    """From the current folder, if the file can be found there or beside the target file."""
    folders = [Path(target).parent] if is_path(target) else []
    found = next((at for folder in (*folders, Path()) if (at := folder / file).is_file()), None)
    path = found.resolve() if found else Path(file)
    if path.is_relative_to(Path.cwd().resolve()):
        path = path.relative_to(Path.cwd().resolve())
    return path.as_uri() if path.is_absolute() else quote(path.as_posix())


def _location(place: Finding | Place, target: str) -> Json:
    """A code host shows only what lies in a file, so the target file stands in for no line."""
    location: Json = {"artifactLocation": {"uri": _uri(place.file or Path(target).name, target)}}
    location["region"] = {"startLine": place.line or 1}
    if place.address is not None:
        location["address"] = {"absoluteAddress": place.address}
    return {"physicalLocation": location}


def _result(
    finding: Finding, rule: str, subject: str, target: str, is_expected: bool = False
) -> Json:
    rule = finding.component if finding.component in HAZARDS else rule
    is_waived = isinstance(finding, SetApart) and finding.kind == WAIVED
    rule = "note" if isinstance(finding, SetApart) and not is_waived else rule
    facts = [
        finding.t and f"|t| {finding.t:.1f}",
        finding.order and f"order {finding.order}",
        finding.instruction,
        finding.cause,
        finding.earlier and f"meets {finding.earlier.instruction} ({finding.earlier})",
        *route(finding),
        "the line is approximate" if finding.approximate else None,
        "expected above the claimed order" if is_expected else None,
    ]
    opening = finding.reason if isinstance(finding, SetApart) and not is_waived else RULES[rule]
    text = f"{opening} {subject}: {'; '.join(str(fact) for fact in facts if fact)}."
    result = {
        "ruleId": rule,
        "level": "note" if rule == "note" or is_expected else "error",
        "message": _message(text),
        "locations": [_location(finding, target)],
    }
    if isinstance(finding, SetApart) and is_waived:
        result["suppressions"] = [{"kind": "external", "justification": finding.reason}]
    return result


def _message(text: str) -> Json:
    """Brackets would make links of an instruction's operands, and braces placeholders."""
    escapes = {"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"}
    return {"text": "".join(escapes.get(letter, letter) for letter in text)}


def _undecided(subject: str, target: str, reasons: Iterable[str | None]) -> Json:
    text = " ".join([RULES["undecided"], f"{subject}:", *dict.fromkeys(filter(None, reasons))])
    location = _location(Finding(None, 0, None, None), target)
    return {
        "ruleId": "undecided",
        "level": "warning",
        "message": _message(text),
        "locations": [location],
    }


def _of_tvla(result: TvlaResult, name: str, expected_orders: Iterable[int] = ()) -> Iterator[Json]:
    target = str(result.info.settings.get("target", result.name))
    subject, expected = f"{name}, {result.info.origin} traces", set(expected_orders)
    for finding in [*result.findings, *result.set_apart]:
        yield _result(
            finding, "leak", subject, target, bool(finding.t) and finding.order in expected
        )
    if result.verdict == INCONCLUSIVE:
        yield _undecided(subject, target, (test.reason for test in result.tests))


def _of_proof(result: VerifyResult, name: str) -> Iterator[Json]:
    subject, target = f"{name}, in the emulator's model", result.options.target
    for probe in result.findings:
        yield _result(probe, "probe", subject, target)


def _results(source: TvlaResult | VerifyResult | Report) -> Iterator[Json]:
    if isinstance(source, TvlaResult):
        yield from _of_tvla(source, source.name)
    elif isinstance(source, VerifyResult):
        yield from _of_proof(source, source.name)
        if source.verdict == UNKNOWN:
            yield _undecided(
                source.name, source.options.target, [verify_result.explanation(source)]
            )
    else:
        for run in source.runs:
            for result in run.walk.steps.values() if run.walk else filter(None, [run.tvla]):
                expected = [
                    t.order for t in result.tests if run.claim and run.claim._expects(result, t)
                ]
                yield from _of_tvla(result, run.name, expected)
            yield from _of_proof(run.proof, run.name) if run.proof else ()


def write_sarif(source: TvlaResult | VerifyResult | Report, path: Path) -> None:
    rules = [{"id": name, "shortDescription": {"text": text}} for name, text in RULES.items()]
    driver = {"name": "masklab", "version": __version__, "rules": rules}
    log = {
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": list(_results(source))}],
    }
    require_writable(path)
    write_atomically(path, json.dumps(log, indent=1).encode() + b"\n", replace=True)
