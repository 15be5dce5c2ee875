"""Results as plain text, for people."""

import textwrap
from typing import Any

from masklab.assess.results import TvlaResult
from masklab.attacks.results import AttackResult, CpaResult, TemplateResult, WorstCaseResult
from masklab.attacks.snr import SnrResult
from masklab.bench.hardware.doctor import Check
from masklab.bench.operations import Cost
from masklab.calibration.results import CalibrationResult
from masklab.campaign.capture import CaptureResult
from masklab.campaign.dry_run import DryRun
from masklab.errors import size_text
from masklab.hardening.results import HardenResult
from masklab.reporting import Report
from masklab.reporting.canvas import cleaned
from masklab.reporting.kinds import (
    attack_result,
    calibration_result,
    cpa_result,
    cycle_cost,
    harden_result,
    report_overview,
    snr_result,
    tvla_result,
    verify_result,
)
from masklab.reporting.table import aligned as table
from masklab.reporting.table import printable
from masklab.targets import DESCRIPTION_KEY
from masklab.traces.base import Info
from masklab.verification.results import VerifyResult

SHOWN_REGIONS = 8
ROUTE_INDENT = " " * 6


def _cleaned(info: Info) -> str:
    return printable(cleaned(info) or "")


def cost(result: Cost) -> str:
    totals = [(name, f"{count:,}") for name, count in cycle_cost.totals(result).items()]
    return f"{table(totals)}\n\n{cycle_cost.regions_table(result)}"


def capture(result: CaptureResult) -> str:
    traces = f"{result.traces:,} {result.origin} traces of {result.samples:,} samples"
    if result.path is None:
        needs = [("windows", result.windows), ("hours", f"about {result.hours:.2g}")]
        needs.append(("bytes", f"{result.bytes:,} ({size_text(result.bytes)})"))
        return f"A dry run for {traces}:\n{table(needs)}"
    lines = [f"{result.path}: {traces}, seed {result.seed}"]
    lines += [f"retried {count:,} times: {kind}" for kind, count in result.retries.items()]
    if result.tvla:
        lines.append(tvla(result.tvla))
    return "\n".join(lines)


def _findings(result: TvlaResult) -> str:
    """A finding's macro and callers go under its row, where they do not widen the table."""
    title, heading, *rows = str(tvla_result.findings_table(result, with_routes=False)).split("\n")
    lines = [title, heading]
    for row, finding in zip(rows, result.findings, strict=False):
        lines.append(row)
        if steps := tvla_result.route(finding):
            lines += textwrap.wrap(
                printable(", ".join(steps)),
                width=max(map(len, [heading, *rows])),
                initial_indent=ROUTE_INDENT,
                subsequent_indent=ROUTE_INDENT,
                break_long_words=False,
                break_on_hyphens=False,
            )
    return "\n".join(lines)


def tvla(result: TvlaResult) -> str:
    parts = [str(tvla_result.tests_table(result))]
    if result.findings:
        parts.append(_findings(result))
    if result.set_apart:
        parts.append(str(tvla_result.set_apart_table(result, tvla_result.SHOWN_FINDINGS)))
    parts += filter(None, [_cleaned(result.info), tvla_result.covered(result), result.caveat])
    return "\n\n".join(parts)


def verify(result: VerifyResult) -> str:
    parts = [str(verify_result.verdict_table(result)), printable(verify_result.explanation(result))]
    if result.witness:
        parts += map(
            str, (verify_result.witness_table(result), verify_result.findings_table(result))
        )
    return "\n\n".join([*parts, verify_result.CAVEAT])


def harden(result: HardenResult) -> str:
    tables = [harden_result.checks_table(result), harden_result.findings_table(result)]
    parts = [str(each) for each in tables if each.rows]
    return "\n\n".join([*parts, *map(printable, harden_result.notes(result))])


def _outcome(result: AttackResult, *more: tuple[str, str]) -> str:
    rows = [
        ("traces", f"{result.traces:,}, origin {result.info.origin}"),
        ("target", result.target),
        *more,
    ]
    if steps := result.info._capture.steps:
        rows.append(("steps", "; ".join(steps)))
    if result.key:
        rows += [
            ("key" if result.verified else "best guess", result.key),
            ("verified", "yes" if result.verified else "no"),
        ]
    rows += [(f"rank, {name}", f"2^{ranks[-1][1]:.0f}") for name, ranks in result.ranks.items()]
    if result.success:
        return f"{table(rows)}\n\n{attack_result.success_table(result)}"
    return table(rows)


def cpa(result: CpaResult) -> str:
    model = [("model", result.model)] if result.model and result.model != result.target else []
    return f"{cpa_result.columns_table(result)}\n\n{_outcome(result, *model)}"


def snr(result: SnrResult) -> str:
    return "\n\n".join(filter(None, [str(snr_result.peaks_table(result)), _cleaned(result.info)]))


def attack(result: WorstCaseResult) -> str:
    outcome = _outcome(
        result, ("method", result.method or "none"), ("time", f"{result.seconds:.1f} s")
    )
    if not result.experiments[1:]:
        return outcome
    return f"{outcome}\n\n{attack_result.experiments_table(result)}"


def templates(result: TemplateResult) -> str:
    known = [(name, f"{value:.3g}%") for name, value in attack_result.percentages(result).items()]
    outcome = _outcome(result, (f"first state, round {result.round}", result.state), *known)
    if not result.columns:
        return outcome
    return f"{attack_result.template_columns_table(result)}\n\n{outcome}"


def report(result: Report) -> str:
    claims = "\n".join(f"{claim._label:8}  {printable(claim.sentence)}" for claim in result._claims)
    shown = [
        report_overview.verdicts_table(result, against_claims=True),
        report_overview.cost_tables(result)["cycles"],
    ]
    walks = "\n".join(
        printable(f"{run.name}: {covered.lower()}.")
        for run in result.runs
        if (covered := report_overview.walked(run))
    )
    parts = [claims, *(str(part) for part in shown if part.rows), walks]
    parts += [*report_overview.caveats(result), f"Report: {result.html}"]
    return "\n\n".join(filter(None, parts))


def dry_run(needs: DryRun) -> str:
    rows = [
        (name, f"{each.traces:,}", f"{each.hours:.2g}", size_text(each.bytes))
        for name, each in needs.runs.items()
    ]
    rows = [
        ("run", "traces", "hours", "size"),
        *rows,
        ("in all", "", f"{needs.hours:.2g}", size_text(needs.bytes)),
    ]
    return f"{table(rows)}\n\nThe hours are a rough estimate, of the captures alone."


def checks(results: list[Check]) -> str:
    return table((check.name, check.status, check.detail.replace("\n", " ")) for check in results)


def info(facts: dict[str, Any]) -> str:
    rows = facts["settings"] | {DESCRIPTION_KEY: None, "fitted": None}
    rows |= {name: value for name, value in facts.items() if name not in ("settings", "scope")}
    regions = list(facts["regions"])
    if len(regions) > SHOWN_REGIONS:
        regions[SHOWN_REGIONS:] = ["..."]
    rows["regions"] = " ".join(regions)
    rows["arrays"] = " ".join(facts["arrays"])
    rows |= {f"scope {name}": value for name, value in facts["scope"].items()}
    return table((name, value) for name, value in rows.items() if value not in (None, {}, ""))


def calibration(result: CalibrationResult) -> str:
    fit = str(calibration_result.fit_table(result))
    if not result.path:
        return fit
    written = f"Wrote {result.path} and {result.path.with_suffix('.svg')}."
    return f"{fit}\n\n{calibration_result.weights_table(result)}\n\n{written}"
