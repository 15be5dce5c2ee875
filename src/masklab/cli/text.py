"""Results as plain text, for people."""

from typing import Any

from masklab.assess.results import TvlaResult
from masklab.attack.results import AttackResult, TemplateResult
from masklab.bench.hardware.doctor import Check
from masklab.bench.operations import Cost
from masklab.campaign.capture import CaptureResult
from masklab.errors import size_text
from masklab.reporting import Report, tables
from masklab.reporting.table import aligned as table


def cost(result: Cost) -> str:
    totals = [
        (f"cycles ({result.origin})", f"{result.cycles:,}"),
        ("instructions", f"{result.instructions:,}"),
        ("ANDs", f"{result.ands:,}"),
        ("random words", f"{result.random_words:,}"),
        ("RAM bytes", f"{result.ram_bytes:,}"),
        ("code bytes", f"{result.code_bytes:,}"),
    ]
    return f"{table(totals)}\n\n{tables.regions(result)}"


def capture(result: CaptureResult) -> str:
    traces = f"{result.traces:,} {result.origin} traces of {result.samples:,} samples"
    if result.path is None:
        needs = [("windows", result.windows), ("hours", f"about {result.hours:.2g}")]
        needs.append(("bytes", f"{result.bytes:,} ({size_text(result.bytes)})"))
        return f"A dry run for {traces}:\n{table(needs)}"
    lines = [f"{result.path}: {traces}, seed {result.seed}"]
    lines += [f"retried {count:,} times: {kind}" for kind, count in result.retries.items()]
    return "\n".join(lines + ([tvla(result.tvla)] if result.tvla else []))


def tvla(result: TvlaResult) -> str:
    parts = [tables.tests(result), result.findings and tables.findings(result), result.caveat]
    return "\n\n".join(str(part) for part in parts if part)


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
    return table(rows) + (f"\n\n{tables.success(result)}" if result.success else "")


def templates(result: TemplateResult) -> str:
    rates = {
        "states from one trace": result.states_recovered,
        "wrong bits of the state": result.bit_error_rate,
        "wrong bits of a share": result.share_bit_error_rate,
    }
    known = [(name, f"{100 * rate:.3g}%") for name, rate in rates.items() if rate is not None]
    return cpa(result, (f"first state, round {result.round}", result.state), *known)


def report(result: Report) -> str:
    shown = [tables.verdicts(result), tables.costs(result)["cycles"]]
    parts = [str(part) for part in shown if part.rows]
    return "\n\n".join([*parts, *tables.caveats(result), f"Report: {result.html}"])


def checks(results: list[Check]) -> str:
    return table((check.name, check.status, check.detail.replace("\n", " ")) for check in results)


def info(facts: dict[str, Any]) -> str:
    flat = {name: value for name, value in facts.items() if name not in ("settings", "scope")}
    names = list(facts["regions"])
    flat |= {
        "regions": " ".join(names[:8]) + " ..." * bool(names[8:]),
        "arrays": " ".join(facts["arrays"]),
    }
    flat = (
        facts["settings"]
        | {"layout": None}
        | flat
        | {f"scope {name}": v for name, v in facts["scope"].items()}
    )
    return table((name, value) for name, value in flat.items() if value not in (None, {}, ""))
