"""The tables of a proof, or of the probes that break one."""

from collections.abc import Iterator

from masklab.assess.results import LEAK
from masklab.reporting.kinds.tvla_result import SHOWN_FINDINGS, route
from masklab.reporting.presentation import NamedTable, tables_of
from masklab.reporting.table import Table, notes_table, without_empty_columns
from masklab.verification.results import SECURE, STRUCTURE, Probe, VerifyResult

CAVEAT = (
    "This is about the emulator's leakage model and probes without noise. It says nothing of "
    "silicon, nor of how many traces an attack needs."
)


@tables_of.register(VerifyResult)
def _tables(result: VerifyResult) -> Iterator[NamedTable]:
    yield NamedTable("verdict", verdict_table(result))
    yield NamedTable("witness", witness_table(result))
    yield NamedTable("findings", findings_table(result))
    yield NamedTable("notes", notes_table(explanation(result), CAVEAT))


def _probes(count: int) -> str:
    return "1 probe" if count == 1 else f"{count} probes"


def explanation(result: VerifyResult) -> str:
    if result.verdict == LEAK:
        count = len(result.witness or ())
        depend = "depends" if count == 1 else "together depend"
        return f"{_probes(count)} {depend} on a secret, as {result.confirmed_by} confirms."
    if result.verdict != SECURE:
        return result.reason or ""
    method = "each such set was decided on its bits"
    if result.proved_by == STRUCTURE:
        method = "each term is an intermediate of share-wise code"
        if result.gadgets:
            method += f" or of an ISW gadget ({result.gadgets:,} in all), and those compose"
    return f"No set of {_probes(result.order_at_least)} depends on a secret: {method}."


def verdict_table(result: VerifyResult) -> Table:
    options = result.options
    row = {
        "order": result.order,
        "verdict": result.verdict,
        "order at least": result.order_at_least,
        "order at most": result.order_at_most,
        "terms": result.terms,
        "seconds": result.seconds,
    }
    title = f"{result.name}, region {options.observed}, {options.leakage} model"
    return Table([row], f"{title}, probes of a {options.probe} (modelled)")


def _table(probes: list[Probe], title: str) -> Table:
    rows = [
        {
            "cycle": probe.sample,
            "region": probe.region,
            "line": probe.where,
            "instruction": probe.instruction,
            "component": probe.cause,
            "bit": probe.bit,
            "meets": probe.earlier and f"{probe.earlier.instruction} ({probe.earlier})",
            "reached": next(iter(route(probe)), None),
        }
        for probe in probes[:SHOWN_FINDINGS]
    ]
    return without_empty_columns(rows, f"{title}: {len(rows)} of {len(probes)}")


def witness_table(result: VerifyResult) -> Table:
    return _table(result.witness or [], "The witness's probes")


def findings_table(result: VerifyResult) -> Table:
    return _table(result.findings, "Lines that take part in a leak")
