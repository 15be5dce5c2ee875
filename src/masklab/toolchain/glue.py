"""The C that stands between our harness and the functions that a target file names."""

import itertools

from masklab.errors import InputError
from masklab.targets.own.layout import Layout

EXPORTS = [f"cipher_{name}" for name in ("key", "block", "encrypt", "decrypt", "before", "after")]
#: What one serial command takes, and what RAM holds beside the harness.
MAX_COMMAND_WORDS, MAX_BUFFER_BYTES = 62, 48 << 10
_SHARED = {"key": "cipher_key", "plaintext": "cipher_block"}


def parameters(layout: Layout, shares: int) -> str:
    sizes = layout.bytes_of("key"), max(layout.bytes_of("plaintext"), layout.output_bytes)
    key, block = (-(-max(size, 1) // 4) for size in sizes)
    buffers = sum(argument.size(shares) for argument in layout.argument)
    if key + block > MAX_COMMAND_WORDS or buffers > MAX_BUFFER_BYTES:
        raise InputError(
            f"With sources, key and text may have {4 * MAX_COMMAND_WORDS} bytes together, and all "
            f"arguments {MAX_BUFFER_BYTES:,}. For more, link an ELF yourself."
        )
    macros = (f"KEY_WORDS {key}", f"BLOCK_WORDS {block}", "HAS_SURROUNDINGS")
    return "#pragma once\n" + "".join(f"#define {macro}\n" for macro in macros)


def variable(index: int) -> str:
    """The name of the buffer of an argument that has no symbol of its own."""
    return f"argument_{index}"


def source(layout: Layout, shares: int) -> str:
    arguments, declarations, before, after = layout.argument, [], [], []
    for index, argument in enumerate(arguments):
        name, size = variable(index), argument.size(shares)
        if argument.symbol:
            declarations.append(f'extern uint8_t {name}[] __asm__("{argument.symbol}");')
        elif size:
            declarations.append(f"static _Alignas(8) uint8_t {name}[{size}];")
        if size and argument.role not in _SHARED:
            before.append(f"fill({name}, {size}, {int(argument.role == 'random')});")

    def moves(function: str, words: str, indices: list[int]) -> list[str]:
        offsets = itertools.accumulate((arguments[index].bytes for index in indices), initial=0)
        return [
            f"{function}({words}, {offset}, {variable(index)}, {arguments[index].bytes}, "
            f"{arguments[index].share_count(shares)});"
            for index, offset in zip(indices, offsets, strict=False)
        ]

    for role, words in _SHARED.items():
        before += moves("unpack", words, layout.with_role(role))
    after += ["fill((uint8_t *)cipher_block, sizeof cipher_block, 0);"]
    after += moves("pack", "cipher_block", layout.outputs)

    calls = []
    for number, (function, indices) in enumerate(layout.calls()):
        values = [
            variable(index) if value is None else f"(void *){value % 2**32}u"
            for index, value in ((index, arguments[index].value) for index in indices)
        ]
        types = ", ".join(["void *"] * len(values)) or "void"
        declarations.append(f'void function_{number}({types}) __asm__("{function}");')
        calls.append(f"function_{number}({', '.join(values)});")
    bodies = {
        "before": ["enable_fpu();", *before, *calls[:-1]],
        "encrypt": calls[-1:],
        "decrypt": calls[-1:],
        "after": after,
    }
    functions = (
        f"void cipher_{name}(void) {{ {' '.join(body)} }}" for name, body in bodies.items()
    )
    return "\n".join(['#include "own/glue.h"', *declarations, *functions, ""])
