"""The cost of masking each cipher."""

import masklab
from publish import Section


def main() -> None:
    section = Section("5. The ciphers compared", __doc__)
    report = section.report("ciphers")
    costs = report.as_dict()["costs"]
    section.made_by("configs/ciphers.toml", costs)
    section.text(f"""One block with its key schedule, by the gadget `{costs[0]["gadget"]}` with the
        RNG `{costs[0]["rng"]}`. For an AEAD that is a whole message of one block, with its setup
        and tag, so it compares with other AEADs alone. {" ".join(report.notes)}""")
    section.figure("ciphers", masklab.figures(report)["costs"], "Costs against share count")

    tables = masklab.tables(report)
    names = ("target", "shares", "cycles", "ands", "random_words", "ram_bytes", "code_bytes")
    whole = masklab.Table({name: cost[name] for name in names} for cost in costs)
    section.table("ciphers", whole, tables["cycles"])
    section.table("ciphers-per-byte", tables["cycles_per_byte"])
    section.write()


if __name__ == "__main__":
    main()
