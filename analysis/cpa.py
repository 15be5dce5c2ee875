"""CPA on the S-box's ANDs, at order 1 and at the order of the share count."""

from matplotlib.figure import Figure

import masklab
from publish import Section


def main() -> None:
    section = Section("2. CPA on the ANDs", __doc__)
    figure = Figure(figsize=(9.6, 3.6), layout="constrained")
    panel, rows, setups = figure.subplots(), [], []
    for index, path in enumerate(sorted(section.data.glob("ands/cpa-*.h5"))):
        setups.append(masklab.info(path))
        settings = setups[-1]["settings"]
        setup = {name: settings.get(name) for name in ("gadget", "shares", "rng", "leakage")}
        for order in {1, 1 if settings["rng"] == "off" else settings["shares"]}:
            result = masklab.cpa(path, order=order)
            (ranks,) = result.ranks.values()
            lost = max((traces for traces, rank in ranks if rank > 0), default=0)
            outcome = {
                "order": order,
                "traces": result.traces,
                "key found": result.verified,
                "log₂ of its rank": ranks[-1][1],
                "ranks first from": next((traces for traces, _ in ranks if traces > lost), None),
            }
            rows.append(setup | outcome)
            label = "{gadget}, d = {shares}, RNG {rng}, {leakage}, order {order}".format(**rows[-1])
            style = f"C{index}{'.-' if order == 1 else '.--'}"
            panel.plot(*zip(*ranks, strict=True), style, lw=1, label=label.replace(" None,", ""))
    if not rows:
        raise SystemExit(f"{section.data} holds no traces for CPA. Run capture/ands.py.")

    section.made_by("capture/ands.py", setups)
    panel.set(xscale="log", xlabel="traces", ylabel="log₂ of the key's rank")
    figure.legend(loc="outside right center", frameon=False)
    section.text("""[One attack](../docs/attacks.md#cpa) for each row, on the first S-box layer of
        Pyjamask-128. A key counts as found if it encrypts the stored plaintexts to their
        ciphertexts. An attack that fails proves nothing about better ones.""")
    section.figure("cpa", figure, "Key rank against trace count")
    section.table("cpa", masklab.Table(rows, "The attacks."))
    section.write()


if __name__ == "__main__":
    main()
