"""The same traces through masklab's statistics and through lascar's."""

import numpy as np

import masklab
from publish import Section

ENGINES = ("masklab", "lascar")
TOLERANCE = 1e-6


def main() -> None:
    section = Section("6. Cross-check by lascar", __doc__)
    rows: list[dict[str, object]] = []
    paths = [section.data / f"ands/tvla-{gadget}.h5" for gadget in ("v1", "hardened")]
    for path in paths:
        ours, theirs = (masklab.tvla(path, order=3, engine=e, blame=False) for e in ENGINES)
        for index, (one, other) in enumerate(zip(ours.tests, theirs.tests, strict=True)):
            # lascar cannot tell a t of exactly 0 from an undefined one.
            difference = abs(np.nan_to_num(ours.t[index]) - np.nan_to_num(theirs.t[index])).max()
            rows.append(
                {
                    "traces": path.stem,
                    "analysis": f"t, {one.label}",
                    "masklab": f"{one.max_t:.4f}, {one.verdict}",
                    "lascar": f"{other.max_t:.4f}, {other.verdict}",
                    "largest difference": difference,
                    "agree": difference < TOLERANCE and one.verdict == other.verdict,
                }
            )
    paths.append(section.data / "ands/cpa-1-unmasked.h5")
    keys = {engine: masklab.cpa(paths[-1], engine=engine).key for engine in ENGINES}
    agree = len(set(keys.values())) == 1
    rows.append({"traces": paths[-1].stem, "analysis": "CPA", **keys, "agree": agree})

    section.made_by("capture/ands.py", map(masklab.info, paths))
    section.text("""Each analysis ran twice on the same file: with masklab's kernels, and with
        [lascar's engines](../docs/python.md#lascar). The difference is over all samples.""")
    section.table("lascar", masklab.Table(rows, "The largest |t|, or the key."))
    section.write()
    if not all(row["agree"] for row in rows):
        raise SystemExit("masklab and lascar disagree: see lascar.csv.")


if __name__ == "__main__":
    main()
