"""The order of each firmware at each share count, and the picture of a leak and its fix."""

from pathlib import PurePosixPath
from typing import Any

from matplotlib.figure import Figure

import masklab
from publish import Section

#: For each status of a claim that says something of the order: the column, and its label.
SHOWN_ORDERS = {"proved": ("order claimed", "proved"), "broken": ("order at most", "at most")}


def claim_row(run: dict[str, Any]) -> dict[str, object]:
    tvla, claim, coverage = run["tvla"], run["claim"], run["walk"]["coverage"]
    settings, test = tvla["setup"]["settings"], tvla["tests"][0]
    lines = (f"{PurePosixPath(each['file']).name}:{each['line']}" for each in tvla["findings"])
    return {
        **{name: settings[name] for name in ("gadget", "shares")},
        "order claimed": claim["order"],
        "status": claim["status"],
        "order at most": claim["order_at_most"],
        "largest |t|": test["max_t"],
        "threshold": test["threshold"],
        "its line": next(lines, None),
        "instructions covered": "{covered} of {instructions}".format(**coverage),
    }


def orders_row(run: dict[str, Any]) -> dict[str, object]:
    tvla = run["tvla"]
    settings, tests = tvla["setup"]["settings"], tvla["tests"]
    leaking = [str(test["order"]) for test in tests if test["verdict"] == "leak"]
    return {
        **{name: settings.get(name) for name in ("gadget", "leakage", "shares")},
        **{f"order {test['order']}": test["max_t"] for test in tests},
        "threshold": tests[0]["threshold"],
        "verdict": f"leak at {', '.join(leaking)}" if leaking else tvla["verdict"],
        "would catch, σ": tests[0]["detectable_effect"],
        "claim": run["claim"]["status"] if run["claim"]["order"] else None,
    }


def by_shares(rows: list[dict[str, Any]]) -> Figure:
    figure = Figure(figsize=(9.6, 3.4), layout="constrained")
    strength, order = figure.subplots(1, 2)
    limits = {row["shares"]: row["threshold"] for row in rows}
    # Several gadgets have the very same orders, so each is drawn smaller than the one before.
    for number, gadget in enumerate(dict.fromkeys(row["gadget"] for row in rows)):
        series = [row for row in rows if row["gadget"] == gadget]
        shares = [row["shares"] for row in series]
        style: Any = {"color": f"C{number}", "lw": 1, "ms": max(10 - 2 * number, 2), "mfc": "none"}
        strength.plot(shares, [row["largest |t|"] for row in series], "o-", label=gadget, **style)
        for status, (column, label) in SHOWN_ORDERS.items():
            if points := [(r["shares"], r[column]) for r in series if r["status"] == status]:
                order.plot(*zip(*points, strict=True), "o-", label=f"{gadget}: {label}", **style)
    strength.plot(*zip(*sorted(limits.items()), strict=True), "k--", lw=1, label="threshold")
    strength.set(yscale="log", title="largest |t| of any step, equal against independent shares")
    order.set_yscale("symlog", linthresh=1, base=2)
    ticks = [0, *(shares - 1 for shares in limits)]
    order.set_yticks(ticks, map(str, ticks))
    order.set(title="probing order", ylim=(-0.2, None))
    for panel in strength, order:
        panel.set(xscale="log", xlabel="shares")
        panel.set_xticks(list(limits), map(str, limits))
        panel.set_xticks([], minor=True)
        panel.legend(frameon=False)
    return figure


def leak_and_fix(results: dict[str, Any]) -> Figure:
    figure = Figure(figsize=(9.6, 2.7), layout="constrained")
    for panel, (name, result) in zip(
        figure.subplots(1, 2, sharey=True), results.items(), strict=True
    ):
        test = result.tests[0]
        panel.plot(result.t[0], lw=0.8)
        panel.axhspan(-test.threshold, test.threshold, color="C2", alpha=0.15, lw=0)
        panel.set(title=f"{name}: {test.verdict}", xlim=(0, len(result.t[0])))
        panel.set_xlabel(f"sample of the first S-box layer, {result.info.origin}")
        panel.spines[["top", "right"]].set_visible(False)
        for finding in result.findings[:1]:
            panel.annotate(
                f"{finding.instruction}\n{finding.where}, {finding.cause}",
                (finding.sample, result.t[0, finding.sample]),
                (0.5, 0.88 if result.t[0, finding.sample] > 0 else 0.04),
                textcoords="axes fraction",
                ha="center",
                fontsize=8,
                arrowprops={"arrowstyle": "->", "color": "0.4"},
            )
    figure.axes[0].set_ylabel(f"first-order t, {sum(result.counts):,} traces")
    return figure


def campaign(section: Section, name: str) -> tuple[list[dict[str, Any]], str]:
    """Its runs, and a sentence on its controls."""
    results = section.campaign(name)
    runs, passed = results["runs"], [control["passed"] for control in results["controls"]]
    seeds = {"seed": f"{section.config(name)['seed']}, and from it one for each run"}
    section.made_by(f"configs/{name}.toml", (run["tvla"]["setup"] | seeds for run in runs))
    return runs, f"{sum(passed)} of {len(passed)} [controls](../docs/config.md#controls) passed."


def main() -> None:
    section = Section("1. Leakage by share count", __doc__)
    names = {"v1": "Two shares, v1 (after the paper)", "hardened": "Two shares, hardened"}
    pair = {name: masklab.tvla(section.data / f"ands/tvla-{g}.h5") for g, name in names.items()}
    section.made_by("capture/ands.py", (result.info.summary() for result in pair.values()))
    section.figure("leak-and-fix", leak_and_fix(pair), "t of v1 and of hardened at two shares")

    runs, controls = campaign(section, "many-shares")
    section.text(f"""**Do shares meet, and what order is left?** Each step of the key schedule and
        of the first round of Pyjamask-128 got {runs[0]["tvla"]["traces"]:,} traces, with
        [equal or independent shares](../docs/soundness.md#planted-shares) planted at its start.
        That test can fail at any share count. On the emulator, `verify` then proves the claimed
        order for the same region, or finds probes that break it. {controls}""")
    rows = list(map(claim_row, runs))
    section.figure("tvla", by_shares(rows), "Largest t and probing order against share count")
    title = "Each claim, and the strongest step. A proved order says nothing of noise."
    section.table("claims", masklab.Table(rows, title))

    runs, controls = campaign(section, "few-shares")
    section.text(f"""**The customary test,** on the first S-box layer:
        {runs[0]["tvla"]["traces"]:,} traces of an all-zero state against random ones. It looks at
        single samples, and misses a leak whose shares lie in different cycles. So it passes `v1`
        at 3 and 4 shares, where the claim is broken. {controls}""")
    rows = sorted(map(orders_row, runs), key=lambda r: (r["gadget"], r["leakage"], r["shares"]))
    title = "The largest |t| at each order, and the least effect that order 1 would catch."
    section.table("tvla", masklab.Table(rows, title))
    section.write()


if __name__ == "__main__":
    main()
