"""What the labels of a firmware's markers mean. firmware/harness/region.h writes them."""

from collections import Counter

#: An AEAD calls its block cipher many times. The first call's regions also go without this prefix.
FIRST_CALL = "block1."


def starts_an_and(label: str) -> bool:
    return "and#" in label


def name_regions(labels: list[str]) -> dict[str, tuple[int, int]]:
    """Each region's first and last marker, from the markers' labels in the order of one run."""
    end = len(labels) - 1
    starts, ends = {"all": 0}, {"all": end}
    counts: Counter[str] = Counter()
    # The call of a block cipher that is under way, and the open regions, the outermost first.
    call: str | None = None
    opened: list[str] = []
    for index, label in enumerate(labels):
        for part in label.split() or [""]:
            name, is_call = part.lstrip("./"), part.startswith("/")
            depth = len(part) - len(part.lstrip("."))
            for closed in opened[depth:]:
                ends[closed] = index
            del opened[depth:]
            if is_call and call:
                ends[call] = index
            if not name:
                continue
            if opened:
                name = f"{opened[0]}.{name}"
            elif call and not is_call:
                name = f"{call}.{name}"
            counts[name] += 1
            name = name.replace("#", str(counts[name]))
            starts[name], ends[name] = index, end
            if is_call:
                call, opened = name, []
            else:
                opened.append(name)
    regions = {name: (first, ends[name]) for name, first in starts.items()}
    return regions | {
        name.removeprefix(FIRST_CALL): span
        for name, span in regions.items()
        if name.startswith(FIRST_CALL)
    }
