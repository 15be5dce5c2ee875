"""Mends the branches and literal loads that added instructions have put out of reach."""

import re
from collections.abc import Iterator

from masklab.hardening.statements import Source, Statement

WHY = "the target is out of reach otherwise"


def _pool_word(source: Source, place: str) -> str | None:
    """The word at a label, or some bytes behind it."""
    label, _, offset = place.replace(" ", "").partition("+")
    texts = [statement.text for statement in source.statements]
    if f"{label}:" not in texts or not (offset or "0").isdecimal():
        return None
    behind = (text for text in texts[texts.index(f"{label}:") :] if not text.endswith(":"))
    words: list[str] = []
    for text in behind:
        if not (found := re.fullmatch(r"\.(?:word|long|4byte)\s+(.*)", text)):
            break
        words += found[1].split(",")
    return words[index].strip() if (index := int(offset or 0) // 4) < len(words) else None


def _wider_tables(source: Source) -> Iterator[Statement]:
    is_in_table = False
    for statement in source.statements:
        if found := re.fullmatch(r"tbb\s+\[(.*)\]", statement.text):
            statement.text, is_in_table = f"tbh     [{found[1]}, lsl #1]", True
            yield statement
        elif is_in_table and statement.text.startswith(".byte"):
            statement.text = statement.text.replace(".byte", ".2byte")
        elif not statement.is_label:
            is_in_table = False


def bring_within_reach(source: Source, statement: Statement) -> bool:
    """For one that the assembler has refused. False if this knows no way."""
    mnemonic, _, operands = statement.text.partition(" ")
    first, _, rest = (part.strip() for part in operands.partition(","))
    if mnemonic.endswith(".n"):
        statement.text = f"{mnemonic[:-2]:7} {operands.strip()}"
    elif mnemonic in (".byte", ".2byte"):
        return any(list(_wider_tables(source))) or mnemonic == ".2byte"
    elif mnemonic in ("cbz", "cbnz"):
        label = f".Lreach{len(source.statements)}"
        opposite = statement.like("cbz" if mnemonic == "cbnz" else "cbnz", f"{first}, {label}", WHY)
        source.replace(
            statement,
            [opposite, statement.like("b", rest, WHY), Statement(f"{label}:", statement.origin)],
        )
    elif re.fullmatch(r"(ldr|adr)([a-z]{2})?(\.w)?", mnemonic) and "[" not in rest:
        word = (
            rest
            if mnemonic[0] == "a"
            else rest[1:]
            if rest[:1] == "="
            else _pool_word(source, rest)
        )
        if word is None:
            return False
        if block := source.blocks_of_if_then().get(statement):
            source.dissolve(block)
        halves = ("movw", "lower16"), ("movt", "upper16")
        source.replace(
            statement,
            [
                statement.like(name, f"{first}, #:{half}:({word})", WHY, True)
                for name, half in halves
            ],
        )
    else:
        return False
    return True
