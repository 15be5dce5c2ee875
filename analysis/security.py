"""The traces that one profiled attack took, against cycles."""

import masklab
from publish import Section


def main() -> None:
    section = Section("3. What is known of security", __doc__)
    report = section.report("orders")
    section.made_by("configs/orders.toml", (run.info.summary() for run in report.runs))
    section.text("""**No share count is recommended, and more shares can be worse.** In simulation
        with one bit of noise, [an attack on the ANDs](../docs/attacks.md#what-is-known) finds the
        key of `hardened` from one trace at 64 and at 128 shares, and at times at 32.""")
    section.text("""Below are the traces with which [templates on the first linear
        layer](../docs/attacks.md#traces-to-disclosure) found the first round key half of the time.
        So many were enough; better attacks take fewer. A dash says only that this attack was not
        run, or failed.""")
    section.figure("security", masklab.figures(report)["security"], "Traces against cycles")

    rows: dict[int, dict[str, object]] = {}
    for run in report.runs:
        point, name = run.disclosure, run.series.partition(", ")[2] or run.series
        rows.setdefault(point.shares, {"shares": point.shares})[name] = point.attacked
    shown = masklab.Table(rows.values(), "Traces that were enough for these templates.")
    section.table("security", masklab.tables(report)["security"], shown)
    section.write()


if __name__ == "__main__":
    main()
