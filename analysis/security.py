"""The security curve: traces to disclosure against cycles."""

import masklab
from publish import Section


def main() -> None:
    section = Section("3. Security against cost", __doc__)
    report = section.report("orders")
    section.made_by("configs/orders.toml", (run.info.summary() for run in report.runs))
    section.text("""The traces with which [templates on the first linear
        layer](../docs/attacks.md#the-security-curve) find the first round key half of the time.
        The extrapolation is an **upper bound on security**: it ignores the ANDs, and every better
        attack. The attack itself ran where its budget allowed.""")
    section.figure("security", masklab.figures(report)["security"], "Traces against cycles")

    table = masklab.tables(report)["security"]
    rows: dict[int, dict[str, object]] = {}
    for run in report.runs:
        point, name = run.disclosure, run.series.partition(", ")[2] or run.series
        power = point.log10_predicted
        cell = "unknown" if power is None else f"10^{power:.1f}"
        if power is not None and power < 6:
            cell = f"{float(f'{10**power:.2g}'):,.0f}"
        attacked = f" ({point.attacked:,})" if point.attacked else ""
        rows.setdefault(point.shares, {"shares": point.shares})[name] = cell + attacked
    title = "Traces to disclosure: extrapolated, and in brackets by the attack."
    section.table("security", table, masklab.Table(rows.values(), title))
    section.write()


if __name__ == "__main__":
    main()
