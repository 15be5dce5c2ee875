"""The tables of a hardening: what each check showed, and the leaks that are left."""

from collections.abc import Iterator

from masklab.hardening.results import HardenResult
from masklab.reporting.kinds import verify_result
from masklab.reporting.kinds.tvla_result import SHOWN_FINDINGS
from masklab.reporting.presentation import NamedTable, tables_of
from masklab.reporting.table import Table, notes_table, without_empty_columns

CAVEAT = "The code is hardened against the emulator's leakage model. It is unverified on silicon."


@tables_of.register(HardenResult)
def _tables(result: HardenResult) -> Iterator[NamedTable]:
    yield NamedTable("checks", checks_table(result))
    yield NamedTable("findings", findings_table(result))
    yield NamedTable("notes", notes_table(*notes(result)))


def checks_table(result: HardenResult) -> Table:
    proof, tvla, more = result.proof, result.tvla, result.cycles / result.cycles_before - 1
    plan = tvla.info._capture.plan
    rows = {
        "cycles, modelled": f"from {result.cycles_before:,} to {result.cycles:,}, {more:+.0%}",
        "outputs": f"the same on {result.compared:,} random inputs"
        if result.compared
        else "not compared: the target file declares none",
        f"verify, order {proof.order}": proof.verdict,
        "TVLA without noise": f"{tvla.verdict} in {sum(tvla.counts):,} traces, {plan}",
    }
    return Table(
        [{"check": check, "result": text} for check, text in rows.items()],
        f"Verdict: {result.verdict}, under the {proof.options.leakage} model",
    )


def findings_table(result: HardenResult) -> Table:
    rows = [
        {"line": each.where, "instruction": each.instruction, "component": each.cause}
        for each in result.findings[:SHOWN_FINDINGS]
    ]
    return without_empty_columns(
        rows, f"What clearing cannot mend: {len(rows)} of {len(result.findings)}"
    )


def notes(result: HardenResult) -> list[str]:
    if result.target is None:
        return [*dict.fromkeys(each.remedy for each in result.findings), "Nothing was written."]
    return [verify_result.explanation(result.proof), CAVEAT, f"Wrote {result.target}."]
