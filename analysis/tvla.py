"""TVLA at each share count, and the picture of a leak and its fix."""

from typing import Any

from matplotlib.figure import Figure

import masklab
from publish import Section

CAMPAIGNS = ("few-shares", "many-shares")


def row(run: dict[str, Any]) -> dict[str, object]:
    tvla = run["tvla"]
    settings, tests = tvla["setup"]["settings"], tvla["tests"]
    leaking = [str(test["order"]) for test in tests if test["verdict"] == "leak"]
    first = tests[0]
    return {
        **{name: settings.get(name) for name in ("gadget", "leakage", "shares")},
        "traces": tvla["traces"],
        **{f"order {test['order']}": test["max_t"] for test in tests},
        "threshold": first["threshold"],
        "verdict": f"leak at {', '.join(leaking)}" if leaking else tvla["verdict"],
        "would catch, σ": first["detectable_effect"],
    }


def by_shares(rows: list[dict[str, Any]]) -> Figure:
    figure = Figure(figsize=(9.6, 3.4), layout="constrained")
    for order, panel in enumerate(figure.subplots(1, 2, sharey=True), start=1):
        for gadget, leakage in dict.fromkeys((r["gadget"], r["leakage"]) for r in rows):
            series = [r for r in rows if (r["gadget"], r["leakage"]) == (gadget, leakage)]
            panel.plot(
                [r["shares"] for r in series],
                [r[f"order {order}"] for r in series],
                "s:" if leakage == "value" else "o-",
                color="C0" if gadget == "hardened" else "C1",
                lw=1,
                ms=4,
                label=f"{gadget}, {leakage or 'board'}",
            )
        limits = {r["shares"]: r["threshold"] for r in rows}
        panel.plot(*zip(*sorted(limits.items()), strict=True), "C3--", lw=1, label="threshold")
        panel.set(xscale="log", yscale="log", xlabel="shares", title=f"largest |t|, order {order}")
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


def main() -> None:
    section = Section("1. Leakage by share count", __doc__)
    names = {"v1": "Two shares, v1 (after the paper)", "hardened": "Two shares, hardened"}
    pair = {name: masklab.tvla(section.data / f"ands/tvla-{g}.h5") for g, name in names.items()}
    section.made_by("capture/ands.py", (result.info.summary() for result in pair.values()))
    section.figure("leak-and-fix", leak_and_fix(pair), "t of v1 and of hardened at two shares")

    campaigns = [section.campaign(name) for name in CAMPAIGNS]
    runs = [run for campaign in campaigns for run in campaign["runs"]]
    controls = [control["passed"] for campaign in campaigns for control in campaign["controls"]]
    configs = ", ".join(f"configs/{name}.toml" for name in CAMPAIGNS)
    section.made_by(configs, (run["tvla"]["setup"] for run in runs))
    section.text(f"""The first S-box layer of Pyjamask-128: an all-zero state against random ones.
        {sum(controls)} of {len(controls)} [controls](../docs/config.md#controls) passed. The test
        looks at single samples, and misses a leak whose shares lie in different cycles: above 4
        shares it passes even `v1`, whose shares are known to meet. `none-detected`
        [is no proof](../docs/verdicts.md). On the emulator all runs share a seed, and so
        their noise.""")
    rows = sorted(map(row, runs), key=lambda r: (r["gadget"], r["leakage"], r["shares"]))
    section.figure("tvla", by_shares(rows), "Largest t against share count")
    title = "The largest |t| at each order, and the least effect that order 1 would catch."
    section.table("tvla", masklab.Table(rows, title))
    section.write()


if __name__ == "__main__":
    main()
