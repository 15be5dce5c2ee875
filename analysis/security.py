"""The security curve: traces to disclosure against cycles."""

import math

import masklab
from publish import Section


def traces(log10: float | None) -> str:
    if log10 is None:
        return "unknown"
    if log10 > math.log10(2**128):
        return "over 2¹²⁸"
    rounded = f"{10**log10:.2g}"
    return rounded if log10 >= 6 else f"{float(rounded):,.0f}"


def main() -> None:
    section = Section("3. Security against cost", __doc__)
    report = section.report("orders")
    section.made_by("configs/orders.toml", (run.info.summary() for run in report.runs))
    section.text("""The traces with which [templates on the first linear
        layer](../docs/attacks.md#the-security-curve) find the first round key half of the time.
        The extrapolation is an **upper bound on security**: it ignores the ANDs, and every better
        attack. The attack itself ran where its budget allowed. These templates do badly on
        transitions: where values alone leak,
        [one trace breaks `v1` at 128 shares](../notebooks/4-finding-a-leak.ipynb).""")
    section.figure("security", masklab.figures(report)["security"], "Traces against cycles")

    table = masklab.tables(report)["security"]
    rows: dict[int, dict[str, object]] = {}
    for run in report.runs:
        point, name = run.disclosure, run.series.partition(", ")[2] or run.series
        attacked = f" ({point.attacked:,})" if point.attacked else ""
        row = rows.setdefault(point.shares, {"shares": point.shares})
        row[name] = traces(point.log10_predicted) + attacked
    title = "Traces to disclosure: extrapolated, and in brackets by the attack."
    section.table("security", table, masklab.Table(rows.values(), title))
    section.write()


if __name__ == "__main__":
    main()
