"""Run campaigns on either bench, each into a folder of its name. Run it again to resume."""

import argparse
import json
import tomllib
from pathlib import Path
from typing import Any

import masklab

SEED = 1


def for_board(config: dict[str, Any]) -> dict[str, Any]:
    """Unchanged, and so left to the emulator, if it needs that: for masks, or an instant RNG."""
    if config.get("disclosure_traces") or config.get("rng") == "fast":
        return config
    kept = {name: value for name, value in config.items() if name not in ("leakage", "noise")}
    return kept | {"bench": "chipwhisperer", "rng": "polling"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="where the folders go")
    parser.add_argument("configs", type=Path, nargs="+")
    parser.add_argument("--bench", choices=["emulator", "chipwhisperer"], default="emulator")
    arguments = parser.parse_args()

    for path in arguments.configs:
        print(f"{path} ...", flush=True)
        config = {"seed": SEED} | tomllib.loads(path.read_text(encoding="utf-8"))
        config = config if arguments.bench == "emulator" else for_board(config)
        report = masklab.run(config, arguments.data / path.stem)
        (report.folder / "config.json").write_text(json.dumps(config))
        print(report.html)


if __name__ == "__main__":
    main()
