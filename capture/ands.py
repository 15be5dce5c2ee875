"""Capture the first S-box layer of Pyjamask-128, for CPA and for lascar. Run it again to resume."""

import argparse
from pathlib import Path
from typing import Any

import masklab

COMMON: dict[str, Any] = {"region": "round1.sbox", "seed": 1, "stop_early": True, "resume": True}
#: Each file's options, and its part of the traces. A board ignores `leakage`.
CAPTURES: dict[str, tuple[dict[str, Any], float]] = {
    "cpa-1-unmasked": ({"plan": "random", "gadget": "v1", "shares": 1}, 0.05),
    "cpa-2-masks-off": ({"plan": "random", "gadget": "v1", "rng": "off"}, 0.05),
    "cpa-3-v1-values": ({"plan": "random", "gadget": "v1", "leakage": "value"}, 1),
    "cpa-4-v1": ({"plan": "random", "gadget": "v1"}, 1),
    "cpa-5-hardened": ({"plan": "random", "gadget": "hardened"}, 1),
    "tvla-v1": ({"gadget": "v1"}, 0.1),
    "tvla-hardened": ({"gadget": "hardened"}, 0.1),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="where the folder `ands` goes")
    parser.add_argument("--traces", type=int, default=200_000, help="in the largest files")
    parser.add_argument("--bench", choices=["emulator", "chipwhisperer"], default="emulator")
    arguments = parser.parse_args()

    for name, (options, part) in CAPTURES.items():
        path, traces = arguments.data / "ands" / f"{name}.h5", round(part * arguments.traces)
        print(f"{path} ...", flush=True)
        masklab.capture(
            "pyjamask128", path, bench=arguments.bench, traces=traces, **COMMON, **options
        )


if __name__ == "__main__":
    main()
