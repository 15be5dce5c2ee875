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
#: The cycles that the generator of the paper's board takes for a word.
PAPERS_PERIOD = 65


def printed(shares: int, *keys: str) -> float | None:
    found: Any = PAPER
    for key in keys:
        found = found.get(key, {})
    return dict(zip(PAPER["shares"], found, strict=False)).get(shares)


def tabulate(
    section: Section,
    name: str,
    column: str,
    title: str,
    costs: list[dict[str, Any]],
    figures: Callable[[dict[str, Any]], tuple[float, float | None]],
) -> None:
    rows, wide = [], dict[tuple[str, ...], dict[str, object]]()
    for cost in costs:
        ours, theirs = figures(cost)
        setup = {key: cost[key] for key in SETUP}
        rows.append(setup | {"shares": cost["shares"], column: ours, "paper": theirs})
        cell = f"{ours:,.{int(ours < 100)}f}" + (f" ({theirs:,})" if theirs else "")
        wide.setdefault(tuple(setup.values()), setup)[f"d = {cost['shares']}"] = cell
    section.table(name, masklab.Table(rows), masklab.Table(wide.values(), title))


def kilocycles(cost: dict[str, Any]) -> tuple[float, float | None]:
    return cost["cycles"] / 1000, printed(cost["shares"], "kilocycles", *(cost[k] for k in SETUP))


def main() -> None:
    section = Section("4. Cycles, RAM and code of Pyjamask", __doc__)
    counted = section.campaign("cycles")["costs"]
    section.made_by("configs/cycles.toml", counted)
    section.text("""These are the costs of one block with its key schedule. The first table has the
        generator as the chip has it under our firmware: the code waits for each random word, which
        takes 8 cycles.""")
    on_chip = [c for c in counted if c["rng"] == "polling" and c["rng_period"] != PAPERS_PERIOD]
    title = "Kilocycles, with the chip's generator."
    tabulate(
        section,
        "kilocycles-on-chip",
        "kilocycles",
        title,
        on_chip,
        lambda c: (c["cycles"] / 1000, None),
    )

    section.text("""The next tables have the two setups of the Pyjamask paper's Table 13. In
        brackets are its authors' measurements of their own code. Our `v1` and `v2`
        follow its description. With `fast`, a random word is always ready. The paper's polling rows
        include about 65 cycles of call overhead for each word. Ours wait for an emulated generator
        that takes 65 cycles.""")
    costs = [cost for cost in counted if cost["rng_period"] == PAPERS_PERIOD]
    tabulate(
        section, "kilocycles", "kilocycles", "Kilocycles, in the paper's setups.", costs, kilocycles
    )
    one_rng = [cost for cost in costs if cost["rng"] == costs[-1]["rng"]]
    tabulate(
        section,
        "ram",
        "ram",
        "RAM in KiB, for the cipher's data and stack.",
        [cost for cost in one_rng if cost["gadget"] == costs[0]["gadget"]],
        lambda c: (c["ram_bytes"] / 1024, printed(c["shares"], "ram_kilobytes", c["target"])),
    )
    tabulate(
        section,
        "code",
        "code",
        "Code in bytes, for both directions.",
        one_rng,
        lambda c: (c["code_bytes"], printed(c["shares"], "code_bytes", c["target"], c["gadget"])),
    )
    section.write()


if __name__ == "__main__":
    main()
