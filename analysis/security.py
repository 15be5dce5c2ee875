"""The traces that the worst-case attack takes, and the noise that each share count needs."""

from collections.abc import Callable
from typing import Any

import masklab
from publish import ESTIMATES, Section, traces_text

METHOD = "../docs/worst-case-attack.md"


def by_shares(table: masklab.Table, cell: Callable[[Any], object], title: str) -> masklab.Table:
    """A row for each series, and a column for each share count."""
    rows: dict[object, dict[str, object]] = {}
    for row in table.rows:
        name = str(row["series"]).partition(", ")[2] or str(row["series"])
        rows.setdefault(name, {"gadget": name})[f"d = {row['shares']}"] = cell(row)
    return masklab.Table(rows.values(), title)


def transposed(table: masklab.Table) -> masklab.Table:
    first, *others = table.columns
    rows = ({"": name} | {row[first]: row[name] for row in table.rows} for name in others)
    return masklab.Table(rows, table.title)


def noises(row: Any) -> str:
    rounded = (float(f"{noise or 0:.3g}") for noise in list(row.values())[2:])
    return ", ".join(f"{noise:g}" if noise else "–" for noise in rounded)


def main() -> None:
    section = Section("3. Security against cost", __doc__)
    report = section.report("orders")
    tables, figures = masklab.tables(report), masklab.figures(report)
    section.made_by("configs/orders.toml", (run.info.summary() for run in report.runs))
    section.text(f"""[The worst-case attack]({METHOD}) ran on the first round of Pyjamask-128. It
        knows the code and the leakage model. **With `hardened`, more shares help only up to a
        point: beyond it one trace gives the key.** With `refreshing` the traces keep growing. `v1`
        and `v2` show their shares bit by bit, so their number hardly matters until the noise is
        high.""")
    section.figure("security-by-shares", figures["security_by_shares"], "Traces against shares")
    section.figure("security", figures["security"], "Traces against cycles")
    section.text(f"""A plain number is the median of five attacks that ran. After ≈ stands
        [an estimate]({METHOD}#traces-to-disclosure), where the attack failed within its budget.
        Estimates err low for this attack. From 7 to 32 shares only one has been checked, that of
        `tiled` at 8 shares and noise 1. They assume a perfect search, so one can stand at 1 where
        our attack fails.""")
    title = f"Traces that give the key half of the time. {ESTIMATES}"
    shown = by_shares(tables["security"], traces_text, title)
    section.table("security", tables["security"], shown)

    section.text("""The reason is what a trace holds on one share. In `hardened` it grows with the
        number of products that the share is in, and in `refreshing` it stays flat.""")
    section.figure("share-information", figures["share_information"], "Information on one share")

    section.text("""A designer starts from the other end. These are estimates of the least noise, in
        bits, at which the attack needs more than so many traces. They err high. 0.5 is the least
        that was tried, and a dash means over 7,000.""")
    section.figure("least-noise", figures["least_noise"], "The least noise against shares")
    title = "The least noise that withstands 1, 1,000 and 100,000 traces."
    shown = transposed(by_shares(tables["least_noise"], noises, title))
    section.table("least-noise", tables["least_noise"], shown)
    section.write()


if __name__ == "__main__":
    main()
