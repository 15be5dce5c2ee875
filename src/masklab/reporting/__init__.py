"""From results to report.html, results.json and report.npz."""

import json

from masklab.files import write_atomically
from masklab.reporting import archive, kinds
from masklab.reporting.report import PRODUCTS, Control, Costed, Report, Run

__all__ = ["PRODUCTS", "Control", "Costed", "Report", "Run", "kinds", "write"]


def write(report: Report, *, replace: bool) -> None:
    from masklab.reporting import page  # matplotlib takes half a second to import

    results = json.dumps(report.as_dict(), indent=1, allow_nan=False)
    write_atomically(report.json, results.encode(), replace=replace)
    write_atomically(report.html, page.render(report).encode(), replace=replace)
    archive.save(report, replace=replace)
