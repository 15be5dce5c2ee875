"""Writes a transfer of several registers as transfers of one each."""

import re

from masklab.hardening.instructions import BLOCK_LOADS, NAMES, PC, SP, Instruction


def single_transfers(block: Instruction) -> list[tuple[str, str]] | None:
    """Mnemonics and operands; None for the few forms that cannot be split."""
    registers, base = list(block.transferred), block.address_registers[0]
    is_load, size, returns = block.name in BLOCK_LOADS, 4 * len(registers), PC in registers
    if base == PC or (returns and not (base == SP and block.writes_back)):
        return None
    if block.name in ("ldrd", "strd"):
        found = re.search(r"#(-?\w+)", block.operands)
        step = int(found[1], 0) if found else 0
        moves_first = "], " not in block.operands
    else:
        moves_first = block.name in ("push", "stmdb", "ldmdb")
        step = -size if moves_first else size - 4 * returns
    name = NAMES[base]
    move = (
        [("subw" if step < 0 else "addw", f"{name}, {name}, #{abs(step)}")]
        if block.writes_back and step
        else []
    )
    start = step if moves_first and not block.writes_back else 0
    places = [
        (register, start + 4 * index) for index, register in enumerate(registers) if register != PC
    ]
    if is_load:  # the base must serve to the last
        places.sort(key=lambda place: place[0] == base)
    singles = [("ldr" if is_load else "str", f"{NAMES[r]}, [{name}, #{at}]") for r, at in places]
    return (move + singles if moves_first else singles + move) + [("pop", "{pc}")] * returns
