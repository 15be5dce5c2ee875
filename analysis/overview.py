"""The table that opens the page: each gadget's cost, order and traces at each share count."""

from typing import Any

import masklab
from publish import ESTIMATES, Section, traces_text

NOISE = 1


def order_shown(claim: dict[str, Any]) -> str:
    if claim["status"] == "broken":
        return f"at most {claim['order_at_most']}"
    if claim["status"] == "untested":
        return "untested"
    return f"{claim['order']}, {'proved' if claim['status'] == 'proved' else 'by test alone'}"


def firmware(setup: dict[str, Any]) -> tuple[str, int]:
    return setup["settings"]["gadget"], setup["settings"]["shares"]


def main() -> None:
    section = Section("At a glance", __doc__)
    claims = {
        firmware(run["tvla"]["setup"]): run["claim"]
        for run in section.campaign("many-shares")["runs"]
    }
    report = section.report("orders")
    setups = [run.info.summary() for run in report.runs]
    rows = []
    for setup, point in zip(setups, masklab.tables(report)["security"].rows, strict=True):
        if point["noise"] == NOISE:
            gadget, shares = firmware(setup)
            rows.append(
                {
                    "gadget": gadget,
                    "shares": shares,
                    "cycles": point["cycles"],
                    "order claimed": shares - 1,
                    "order shown": order_shown(claims[gadget, shares]) if shares > 1 else "0",
                    "traces that break it": traces_text(point),
                }
            )
    section.made_by("configs/orders.toml, configs/many-shares.toml", setups)
    section.text("""**A proved order does not say how many traces an attack needs.** At 128 shares
        `hardened` is proved at order 127, and one trace gives its key.""")
    title = "Pyjamask-128 with each gadget, under transitions with one bit of noise."
    section.table("overview", masklab.Table(rows, f"{title} {ESTIMATES}"))
    section.text("""The cycles are those of one block with its key schedule. The firmware waits for
        each random word, as it does on the chip, whose generator takes 8 cycles for one. The order
        shown is that of the key schedule and the first round, from [section
        1](#1-leakage-by-share-count). The traces are those of the worst-case attack, from [section
        3](#3-security-against-cost). A plain number is the median of five attacks that ran. An
        estimate stands where our attack failed within its budget.""")
    section.write()


if __name__ == "__main__":
    main()
