"""S-box tables, and their bits as functions: integers whose bit x is the value at input x."""

import operator
from collections.abc import Iterable, Sequence
from functools import cache

from masklab.errors import InputError
from masklab.validation import sized_bytes

INPUT_BITS = range(3, 11)
_SIZES = [1 << bits for bits in INPUT_BITS]


def input_bits(table: Sequence[int]) -> int:
    return len(table).bit_length() - 1


def parse_table(value: str | Iterable[int], output_bits: int | None = None) -> tuple[int, ...]:
    """Check a table, given as numbers or hex. Entries fit `output_bits`, or else the input's."""
    table = _from_hex(value) if isinstance(value, str) else _from_numbers(value)
    if len(table) not in _SIZES:
        raise InputError(
            f"The table has {len(table)} entries. Give one for each input of 3 to 10 bits: "
            "8, 16, 32, ... or 1024."
        )
    bits = output_bits or input_bits(table)
    for index, entry in enumerate(table):
        if not 0 <= entry < 1 << bits:
            raise InputError(
                f"Entry {index} of the table is {entry:#x}, outside the range of {bits} bits "
                f"(0 to {(1 << bits) - 1:#x}). Correct it, or give a wider --output-bits."
            )
    return table


def table_hex(table: Sequence[int]) -> str:
    width = _entry_bytes(len(table))
    if max(table) >> 8 * width:
        raise InputError(
            "Firmware for up to 8 input bits has at most 8 output bits. Split the table in two."
        )
    return b"".join(entry.to_bytes(width) for entry in table).hex()


def _entry_bytes(entries: int) -> int:
    return 1 if entries <= 256 else 2


def _from_hex(text: str) -> tuple[int, ...]:
    data = sized_bytes(text, None, "table")
    if len(data) not in [size * _entry_bytes(size) for size in _SIZES]:
        raise InputError(
            f"The table's length is {2 * len(data)} hex digits. Give two digits an entry for 3 to "
            "8 input bits (16, 32, ... or 512 digits), and four for 9 or 10 (2048 or 4096)."
        )
    width = _entry_bytes(len(data))
    return tuple(int.from_bytes(data[at : at + width]) for at in range(0, len(data), width))


def _from_numbers(entries: Iterable[int]) -> tuple[int, ...]:
    try:
        return tuple(operator.index(entry) for entry in entries)
    except TypeError:
        raise InputError("The table must be hex digits, or a list of whole numbers.") from None


def functions_of(table: Sequence[int], bits: int) -> list[int]:
    """The function of each output bit, least significant first."""
    return [sum((entry >> bit & 1) << x for x, entry in enumerate(table)) for bit in range(bits)]


def table_of(functions: Sequence[int], inputs: int) -> tuple[int, ...]:
    return tuple(
        sum((function >> x & 1) << bit for bit, function in enumerate(functions))
        for x in range(1 << inputs)
    )


@cache
def input_functions(inputs: int) -> tuple[int, ...]:
    """The constant 1, then each input bit: all that can be had without an AND."""
    return (1 << (1 << inputs)) - 1, *functions_of(range(1 << inputs), inputs)
