"""Results as plain text, for people."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from masklab.assess.results import NONE_DETECTED, Finding, OrderTest, TvlaResult
from masklab.attack.results import AttackResult, TemplateResult
from masklab.bench.hardware.doctor import Check
from masklab.bench.operations import Cost
from masklab.campaign.capture import CaptureResult
from masklab.errors import size_text
from masklab.reporting import Report

SHOWN_FINDINGS = 8


def table(rows: Iterable[Sequence[object]]) -> str:
    # A file's own text must not steer the terminal.
    cells = [[re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def cost(result: Cost) -> str:
    totals = [
        (f"cycles ({result.origin})", f"{result.cycles:,}"),
        ("instructions", f"{result.instructions:,}"),
        ("ANDs", f"{result.ands:,}"),
        ("random words", f"{result.random_words:,}"),
        ("RAM bytes", f"{result.ram_bytes:,}"),
        ("code bytes", f"{result.code_bytes:,}"),
    ]
    kinds: Counter[str] = Counter()
    for name, cycles in result.regions.items():
        kinds[re.sub(r"\d+", "*", name)] += cycles
    whole = kinds.pop("all")
    parts = [(name, f"{cycles:,}", f"{cycles / whole:.1%}") for name, cycles in kinds.items()]
    return f"{table(totals)}\n\n{table([('region', 'cycles (modelled)', 'share'), *parts])}"


def capture(result: CaptureResult) -> str:
    traces = f"{result.traces:,} {result.origin} traces of {result.samples:,} samples"
    if result.path is None:
        needs = [("windows", result.windows), ("hours", f"about {result.hours:.2g}")]
        needs.append(("bytes", f"{result.bytes:,} ({size_text(result.bytes)})"))
        return f"A dry run for {traces}:\n{table(needs)}"
    lines = [f"{result.path}: {traces}, seed {result.seed}"]
    lines += [f"retried {count:,} times: {kind}" for kind, count in result.retries.items()]
    return "\n".join(lines + ([tvla(result.tvla)] if result.tvla else []))


def _verdict(test: OrderTest) -> str:
    if test.verdict == NONE_DETECTED:
        return f"{test.verdict} (would catch an effect of {test.detectable_effect:.2g})"
    return test.verdict + (f" ({test.reason})" if test.reason else "")


def tvla(result: TvlaResult) -> str:
    fixed, random = result.counts
    tests = [
        (
            test.label,
            f"{test.max_t:.2f}",
            test.sample,
            f"{test.threshold:.2f}",
            test.two_halves,
            _verdict(test),
        )
        for test in result.tests
    ]
    parts = [
        f"{fixed:,} and {random:,} traces of {result.t.shape[1]:,} samples, "
        f"origin {result.info.origin}, alpha {result.alpha:g}",
        table([("test", "max |t|", "sample", "threshold", "two halves at 4.5", "verdict"), *tests]),
    ]
    if result.findings:
        parts.append(_findings(result.findings))
    return "\n\n".join(parts + ([result.caveat] if result.caveat else []))


def _findings(findings: list[Finding]) -> str:
    rows = [("|t|", "order", "sample", "region", "line", "instruction", "component", "meets")]
    rows += [
        (
            f"{f.t:.1f}",
            str(f.order),
            str(f.sample),
            f.region or "",
            f.where,
            f.instruction or "",
            f.cause,
            f"{f.earlier.instruction} ({f.earlier})" if f.earlier else "",
        )
        for f in findings[:SHOWN_FINDINGS]
    ]
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    more = len(findings) - SHOWN_FINDINGS
    return table(zip(*columns, strict=True)) + f"\nand {more} more; --json lists all." * (more > 0)


def cpa(result: AttackResult, *more: tuple[str, str]) -> str:
    rows = [
        ("traces", f"{result.traces:,}, origin {result.info.origin}"),
        ("target", result.target),
        *more,
    ]
    if result.key:
        rows += [
            ("key" if result.verified else "best guess", result.key),
            ("verified", "yes" if result.verified else "no"),
        ]
    rows += [(f"rank, {name}", f"2^{ranks[-1][1]:.0f}") for name, ranks in result.ranks.items()]
    curve = [
        (
            f"{row.traces:,}",
            *(
                "{:.2f} ({:.2f} to {:.2f})".format(*value)
                for value in (row.success_rate, row.guessing_entropy, row.log2_rank)
            ),
        )
        for row in result.success
    ]
    heading = ("traces", "success rate", "guessing entropy", "log2 of rank")
    return table(rows) + (f"\n\n{table([heading, *curve])}" if curve else "")


def templates(result: TemplateResult) -> str:
    rates = {
        "states from one trace": result.states_recovered,
        "wrong bits of the state": result.bit_error_rate,
        "wrong bits of a share": result.share_bit_error_rate,
    }
    known = [(name, f"{100 * rate:.3g}%") for name, rate in rates.items() if rate is not None]
    return cpa(result, (f"first state, round {result.round}", result.state), *known)


def snr(values: dict[str, Any]) -> str:
    rows = [
        (index, f"{peak['max_snr']:.3g}", peak["sample"])
        for index, peak in enumerate(values["columns"])
    ]
    heading = "{traces:,} traces, origin {origin}; noise alone gives {floor:.2g}".format(**values)
    return f"{heading}\n\n{table([('column', 'largest SNR', 'sample'), *rows])}"


def report(result: Report) -> str:
    rows = [["run", "origin", *result.test_labels, "CPA"]]
    for run in result.runs:
        verdicts = {test.label: test.verdict for test in (run.tvla.tests if run.tvla else ())}
        attack = "-" if run.cpa is None else "key found" if run.cpa.verified else "key not found"
        rows.append(
            [
                run.name,
                run.info.origin,
                *(verdicts.get(label, "-") for label in result.test_labels),
                attack,
            ]
        )
    failures = [
        f"Inconclusive: {control.failure}." for control in result.controls if not control.passed
    ]
    caveats = dict.fromkeys(run.tvla.caveat for run in result.runs if run.tvla and run.tvla.caveat)
    return "\n".join([table(rows), *failures, *caveats, "", f"Report: {result.html}"])


def checks(results: list[Check]) -> str:
    return table((check.name, check.status, check.detail.replace("\n", " ")) for check in results)


def info(facts: dict[str, Any]) -> str:
    flat = {name: value for name, value in facts.items() if name not in ("settings", "scope")}
    names = list(facts["regions"])
    flat |= {
        "regions": " ".join(names[:8]) + " ..." * bool(names[8:]),
        "arrays": " ".join(facts["arrays"]),
    }
    flat = facts["settings"] | flat | {f"scope {name}": v for name, v in facts["scope"].items()}
    return table((name, value) for name, value in flat.items() if value not in (None, {}, ""))
