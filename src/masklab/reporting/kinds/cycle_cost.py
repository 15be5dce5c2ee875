"""The tables of what `cycles` counts."""

import re
from collections import Counter
from collections.abc import Iterator

from masklab.bench.operations import Cost
from masklab.reporting.presentation import NamedTable, tables_of
from masklab.reporting.table import Table


@tables_of.register(Cost)
def _tables(result: Cost) -> Iterator[NamedTable]:
    yield NamedTable("cost", Table([totals(result)]))
    yield NamedTable("regions", regions_table(result))


def totals(result: Cost) -> dict[str, int]:
    return {
        f"cycles ({result.origin})": result.cycles,
        "instructions": result.instructions,
        "ANDs": result.ands,
        "random words": result.random_words,
        "RAM bytes": result.ram_bytes,
        "code bytes": result.code_bytes,
    }


def regions_table(result: Cost) -> Table:
    kinds: Counter[str] = Counter()
    for name, cycles in result.regions.items():
        # All visits of round1.sbox, round2.sbox and so on add up under round*.sbox.
        without_visit = re.sub(r"#[-\d]+$", "", name)
        kinds[re.sub(r"(?<=[a-z])\d+(?=\.|$)", "*", without_visit)] += cycles
    whole = kinds.pop("all")
    return Table(
        {"region": name, "cycles (modelled)": cycles, "% of all": 100 * cycles / whole}
        for name, cycles in kinds.items()
    )
