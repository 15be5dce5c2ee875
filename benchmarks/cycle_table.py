"""Modelled kilocycles with the key schedule, beside Table 13 of the Pyjamask paper."""

import masklab

SHARES = (4, 8, 16, 32, 64, 128)
#: The paper's rows for the fast RNG, measured on an STM32F4.
PAPER = {
    ("pyjamask96", "v1"): (41, 95, 249, 736, 2419, 8253),
    ("pyjamask96", "v2"): (38, 86, 215, 604, 1898, 6341),
    ("pyjamask128", "v1"): (51, 119, 316, 948, 3145, 10858),
    ("pyjamask128", "v2"): (47, 106, 267, 758, 2398, 8102),
}
BUILDS = [
    ("v1", "fast"),
    ("v2", "fast"),
    ("tiled", "fast"),
    ("hardened", "fast"),
    ("tiled", "polling"),
]


def main() -> None:
    print("| Cipher | Gadget | RNG |", " | ".join(f"d = {d}" for d in SHARES), "| Code, bytes |")
    print("|---" * (4 + len(SHARES)) + "|")
    for target in ("pyjamask128", "pyjamask96"):
        for gadget, rng in BUILDS:
            costs = [
                masklab.cycles(target, shares=d, gadget=gadget, rng=rng, rng_period=65)
                for d in SHARES
            ]
            cells = [f"{cost.cycles / 1000:,.{int(cost.cycles < 1e5)}f}" for cost in costs]
            for index, theirs in enumerate(PAPER.get((target, gadget), ())):
                cells[index] += f" ({costs[index].cycles / 1000 / theirs - 1:+.0%})"
            print(
                f"| {target} | {gadget} | {rng} |",
                " | ".join(cells),
                f"| {costs[-1].code_bytes:,} |",
            )


if __name__ == "__main__":
    main()
