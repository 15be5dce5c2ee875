"""The C that stands between our harness and the functions that a target file names."""

import itertools
from collections.abc import Mapping

from masklab.errors import InputError
from masklab.targets.own.layout import Layout
from masklab.targets.own.placement import FRAME_BYTES, Frame, Part, Placement

EXPORTS = [f"cipher_{name}" for name in ("key", "block", "encrypt", "decrypt", "before", "after")]
EXPORTS += ["cipher_input_byte", "cipher_output_byte"]
#: What RAM holds beside the harness.
MAX_BUFFER_BYTES = 48 << 10
#: Where the arguments lie that the host shares.
ARENA = "masklab_arguments"
_SHARED = {"key": "cipher_key", "plaintext": "cipher_block"}


def parameters(layout: Layout, shares: int) -> str:
    if sum(argument.size(shares) for argument in layout.argument) > MAX_BUFFER_BYTES:
        raise InputError(
            f"With sources, all arguments may have {MAX_BUFFER_BYTES:,} bytes. For more, link an "
            "ELF yourself."
        )
    key, block = layout.command_words if layout.is_shared_by_harness else (1, 1)
    macros = [f"KEY_WORDS {key}", f"BLOCK_WORDS {block}", "HAS_SURROUNDINGS"]
    macros += [] if layout.is_shared_by_harness else ["HAS_HOST_SHARES"]
    return "#pragma once\n" + "".join(f"#define {macro}\n" for macro in macros)


def variable(index: int) -> str:
    """The name of the buffer of an argument that has no symbol of its own."""
    return f"argument_{index}"


def source(layout: Layout, shares: int, linked: Mapping[str, str]) -> str:
    """`linked` has the linker's name for each function and variable of the layout."""
    write = _for_harness_shares if layout.is_shared_by_harness else _for_host_shares
    return "\n".join([*write(layout, shares, linked), ""])


def _for_harness_shares(layout: Layout, shares: int, linked: Mapping[str, str]) -> list[str]:
    arguments, declarations, before, after = layout.argument, [], [], []
    for index, argument in enumerate(arguments):
        name, size = variable(index), argument.size(shares)
        if argument.symbol:
            declarations.append(f'extern uint8_t {name}[] __asm__("{linked[argument.symbol]}");')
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
        declarations.append(f'void function_{number}({types}) __asm__("{linked[function]}");')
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
    return ['#include "own/glue.h"', *declarations, *functions]


def _for_host_shares(layout: Layout, shares: int, linked: Mapping[str, str]) -> list[str]:
    placement = Placement(layout, shares)
    symbols = list(dict.fromkeys(each.symbol for each in layout.argument if each.symbol))

    def address(part: Part) -> str:
        return f"{variable(symbols.index(part.symbol)) if part.symbol else ARENA} + {part.offset}"

    lines = [
        '#include "own/host_shares.h"',
        f"_Alignas(8) uint8_t {ARENA}[{placement.arena_bytes}];",
    ]
    for index, symbol in enumerate(symbols):
        lines.append(f'extern uint8_t {variable(index)}[] __asm__("{linked[symbol]}");')
    for name, parts in ("input", placement.inputs), ("output", placement.outputs):
        rows = "".join(f"{{{address(part)}, {part.size}}}, " for part in parts)
        lines.append(f"static const struct part {name}s[] = {{{rows}{{0, 0}}}};")
        lines.append(f"uint8_t *cipher_{name}_byte(uint32_t at) {{ return byte_of({name}s, at); }}")

    before = ["enable_fpu();"]
    for number, (part, data) in enumerate(placement.presets()):
        if any(data):
            lines.append(
                f"static const uint8_t constant_{number}[] = {{{', '.join(map(str, data))}}};"
            )
        preset = f"constant_{number}" if any(data) else "0"
        before.append(f"preset({address(part)}, {preset}, {part.size});")
    for frame in placement.frames:
        for at, word in enumerate(frame.words):
            if word is not None:
                value = f"(uint32_t)({address(word)})" if isinstance(word, Part) else f"{word}u"
                before.append(
                    f"((volatile uint32_t *){ARENA})[{frame.offset // 4 + at}] = {value};"
                )
    *setup, traced = placement.frames
    for frame in setup:
        lines.append(_caller("set_up", frame, linked, None))
        before.append("set_up();")
    return [
        *lines,
        _caller("cipher_encrypt", traced, linked, placement.returned),
        "void cipher_decrypt(void) {}",
        f"void cipher_before(void) {{ {' '.join(before)} }}",
    ]


def _caller(name: str, frame: Frame, linked: Mapping[str, str], returned: Part | None) -> str:
    """In assembly, since it runs within the region and must keep the shares that it moves apart.

    r4 points to the arena. The last word of its frames is never used, and wipes the bus.
    """
    zero, count = f"[r4, #{2 * FRAME_BYTES - 4}]", len(frame.words)
    wipe, stack_bytes = [f"ldr ip, {zero}", f"str ip, {zero}"], max(count - 4, 0) * 4 + 7 & ~7
    code = ["push {r4, lr}", f"movw r4, #:lower16:{ARENA}", f"movt r4, #:upper16:{ARENA}"]
    code.append(f"sub sp, #{stack_bytes}")
    for at in range(count):
        register = f"r{at}" if at < 4 else "ip"
        code.append(f"ldr {register}, [r4, #{frame.offset + 4 * at}]")
        if at >= 4:
            code += [
                "mov lr, #0",
                f"str lr, [sp, #{4 * (at - 4)}]",
                f"str ip, [sp, #{4 * (at - 4)}]",
            ]
        code += wipe if frame.words[at] is None else []
    code.append(f"bl {linked[frame.function]}")
    if returned:
        code += [*wipe, f"movw lr, #{returned.offset}", "add lr, r4"]
        for word in range(-(-returned.size // 4)):
            code += [
                f"str ip, [lr, #{4 * word}]",
                f"str r{word}, [lr, #{4 * word}]",
                *wipe,
            ]
    for number in range(4):  # shares that are left there would meet in the harness
        code += [*wipe, f"ldr r{number}, {zero}"]
    code += [*wipe, f"add sp, #{stack_bytes}", "pop {r4, pc}"]
    text = "\\n".join(code)
    return f'__attribute__((naked, noinline)) void {name}(void) {{ __asm__("{text}"); }}'
