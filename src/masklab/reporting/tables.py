"""Results as tables. Each title says whether its figures are simulated, modelled or measured."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from masklab.assess.results import NONE_DETECTED, TvlaResult
from masklab.attack.results import AttackResult, TemplateResult
from masklab.attack.snr import SnrResult
from masklab.bench.operations import Cost
from masklab.reporting.model import MEASURES, Report
from masklab.reporting.table import Table
from masklab.traces.base import TraceSet

SHOWN_FINDINGS = 8
CODE_CHECK = "path, addresses, RNG"


def _table(rows: Iterable[Mapping[str, object]], title: str) -> Table:
    """Without the columns that hold nothing."""
    whole = Table(rows)
    kept = [name for name in whole.columns if any(v not in (None, "") for v in whole[name])]
    return Table(({name: row[name] for name in kept} for row in whole.rows), title)


def traces(source: TraceSet) -> Table:
    names = ("target", "shares", "gadget", "rng", "plan", "region", "leakage", "noise")
    row = {"traces": len(source), "samples": source.samples}
    setup = {name: source.info.settings.get(name) for name in names}
    return _table([row | setup], f"{source.name}, origin {source.info.origin}")


def tests(result: TvlaResult) -> Table:
    rows = [
        {
            "test": test.label,
            "max |t|": test.max_t,
            "sample": test.sample,
            "threshold": test.threshold,
            "two halves at 4.5": test.two_halves,
            "verdict": test.verdict,
            "would catch": test.detectable_effect if test.verdict == NONE_DETECTED else None,
            "reason": test.reason,
        }
        for test in result.tests
    ]
    if result._code_verdict:
        rows.append({"test": CODE_CHECK, "verdict": result._code_verdict})
    title = "{:,} and {:,} traces of {:,} samples".format(*result.counts, result.t.shape[1])
    return _table(rows, f"{title}, origin {result.info.origin}, alpha {result.alpha:g}")


def findings(result: TvlaResult) -> Table:
    rows = [
        {
            "|t|": finding.t,
            "order": finding.t and (finding.order or "χ²"),
            "sample": finding.sample,
            "region": finding.region,
            "line": finding.where,
            "instruction": finding.instruction,
            "component": finding.cause,
            "meets": finding.earlier and f"{finding.earlier.instruction} ({finding.earlier})",
        }
        for finding in result.findings[:SHOWN_FINDINGS]
    ]
    return _table(rows, f"The strongest leaks: {len(rows)} of {len(result.findings)}")


def attack(result: AttackResult) -> Table:
    row: dict[str, object] = {
        "traces": result.traces,
        "key" if result.verified else "best guess": result.key,
        "verified": result.verified if result.key else None,
        **{f"log₂ of rank, {name}": ranks[-1][1] for name, ranks in result.ranks.items()},
    }
    if isinstance(result, TemplateResult):
        rates = {
            "states from one trace": result.states_recovered,
            "wrong bits of the state": result.bit_error_rate,
            "wrong bits of a share": result.share_bit_error_rate,
        }
        row |= {f"{name}, %": 100 * rate for name, rate in rates.items() if rate is not None}
    return _table([row], f"Attack on {result.target}, origin {result.info.origin}")


def success(result: AttackResult) -> Table:
    spread = "{:.2f} ({:.2f} to {:.2f})".format
    rows = (
        {
            "traces": row.traces,
            "success rate": spread(*row.success_rate),
            "guessing entropy": spread(*row.guessing_entropy),
            "log₂ of rank": spread(*row.log2_rank),
        }
        for row in result.success
    )
    return Table(rows, f"The first round key, with 95% confidence, origin {result.info.origin}")


def snr(result: SnrResult) -> Table:
    rows = (
        {"column": index, "largest SNR": peak["max_snr"], "sample": peak["sample"]}
        for index, peak in enumerate(result.as_dict()["columns"])
    )
    title = f"{result.traces:,} traces, origin {result.info.origin}"
    return Table(rows, f"{title}; noise alone gives {result.floor:.2g}")


def cost(result: Cost) -> Table:
    row = {
        f"cycles ({result.origin})": result.cycles,
        "instructions": result.instructions,
        "ANDs": result.ands,
        "random words": result.random_words,
        "RAM bytes": result.ram_bytes,
        "code bytes": result.code_bytes,
    }
    return Table([row])


def regions(result: Cost) -> Table:
    kinds: Counter[str] = Counter()
    for name, cycles in result.regions.items():
        kinds[re.sub(r"(?<=[a-z])\d+(?=\.|$)", "*", re.sub(r"#[-\d]+$", "", name))] += cycles
    whole = kinds.pop("all")
    return Table(
        {"region": name, "cycles (modelled)": cycles, "% of all": 100 * cycles / whole}
        for name, cycles in kinds.items()
    )


def verdicts(report: Report) -> Table:
    rows = (
        {
            "run": run.name,
            "origin": run.info.origin,
            **dict.fromkeys(report.test_labels),
            **{test.label: test.verdict for test in (run.tvla.tests if run.tvla else ())},
            CODE_CHECK: run.tvla and run.tvla._code_verdict,
            "CPA": run.cpa and run.cpa._outcome,
        }
        for run in report.runs
    )
    return _table(rows, report.title)


def controls(report: Report) -> Table:
    rows = (
        {
            "control": control.kind,
            "setup of": control.run,
            "origin": control.tvla.info.origin,
            "traces": sum(control.tvla.counts),
            "must leak": control.must_leak,
            "max |t|": control.tvla.tests[0].max_t,
            "passed": control.passed,
        }
        for control in report.controls
    )
    return Table(rows, "Controls")


def security(report: Report) -> Table:
    rows = (
        {
            "series": run.series,
            "shares": point.shares,
            "cycles": point.cycles,
            "bits learnt of a share's bit": point.perceived_information,
            "traces, by the attack": point.attacked,
        }
        for run in report.runs
        if (point := run.disclosure)
    )
    title = "Simulated traces that one attack took, and modelled cycles. Others take fewer."
    return Table(rows, title)


def costs(report: Report) -> dict[str, Table]:
    """One for each measure, with a column for each share count."""
    columns = dict.fromkeys(f"d = {d}" for d in sorted({c.shares for c in report.costs}))
    return {
        measure: Table(
            (
                {"firmware": name}
                | columns
                | {f"d = {point.shares}": point._measures[measure] for point in points}
                for name, points in report._cost_series.items()
            ),
            f"{label[0].upper()}{label[1:]} "
            f"({report._cost_origin if measure.startswith('cycles') else 'modelled'})",
        )
        for measure, label in MEASURES.items()
    }


def caveats(report: Report) -> list[str]:
    failures = [f"Inconclusive: {c.failure}." for c in report.controls if not c.passed]
    said = (run.tvla.caveat for run in report.runs if run.tvla and run.tvla.caveat)
    return [*failures, *dict.fromkeys(said)]


def notes(*said: str | None) -> Table:
    """What must be read beside a result."""
    return Table({"note": note} for note in said if note)
