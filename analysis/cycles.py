"""Pyjamask's cycles, RAM and code, beside Table 13 of its paper."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import masklab
from publish import Section

PRINTED = Path(__file__).parent.parent / "notebooks" / "5-paper-figures.toml"
PAPER = tomllib.loads(PRINTED.read_text(encoding="utf-8"))
SETUP = ("target", "gadget", "rng")


def printed(shares: int, *keys: str) -> float | None:
    found: Any = PAPER
    for key in keys:
        found = found.get(key, {})
    return dict(zip(PAPER["shares"], found, strict=False)).get(shares)


def tabulate(
    section: Section,
    name: str,
    title: str,
    costs: list[dict[str, Any]],
    figures: Callable[[dict[str, Any]], tuple[float, float | None]],
) -> None:
    rows, wide = [], dict[tuple[str, ...], dict[str, object]]()
    for cost in costs:
        ours, theirs = figures(cost)
        setup = {key: cost[key] for key in SETUP}
        rows.append(setup | {"shares": cost["shares"], name: ours, "paper": theirs})
        cell = f"{ours:,.{int(ours < 100)}f}" + (f" ({theirs:,})" if theirs else "")
        wide.setdefault(tuple(setup.values()), setup)[f"d = {cost['shares']}"] = cell
    section.table(name, masklab.Table(rows), masklab.Table(wide.values(), title))


def main() -> None:
    section = Section("4. Cycles, RAM and code of Pyjamask", __doc__)
    costs = section.campaign("cycles")["costs"]
    section.made_by("configs/cycles.toml", costs)
    section.text("""One block with its key schedule. In brackets is Table 13 of the Pyjamask paper,
        measured by its authors on their own code. Our `v1` and `v2` follow its description. Its
        polling rows include about 65 cycles of call overhead for each random word; ours wait for
        a generator that takes 65 cycles on the emulator.""")
    tabulate(
        section,
        "kilocycles",
        "Kilocycles.",
        costs,
        lambda c: (c["cycles"] / 1000, printed(c["shares"], "kilocycles", *(c[k] for k in SETUP))),
    )
    one_rng = [cost for cost in costs if cost["rng"] == costs[0]["rng"]]
    tabulate(
        section,
        "ram",
        "RAM in KiB, for the cipher's data and stack.",
        [cost for cost in one_rng if cost["gadget"] == costs[0]["gadget"]],
        lambda c: (c["ram_bytes"] / 1024, printed(c["shares"], "ram_kilobytes", c["target"])),
    )
    tabulate(
        section,
        "code",
        "Code in bytes, for both directions.",
        one_rng,
        lambda c: (c["code_bytes"], printed(c["shares"], "code_bytes", c["target"], c["gadget"])),
    )
    section.write()


if __name__ == "__main__":
    main()
