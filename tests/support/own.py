"""Builds firmware as a user would, and writes target files for it."""

import json
import subprocess
from pathlib import Path

import numpy as np
from unicorn import arm_const

import masklab
from masklab.files import packaged
from masklab.toolchain.elf import Elf
from support import oracle

CODE = Path(__file__).parent.parent / "own" / "code"
CPUS = {
    "m0": ["-mcpu=cortex-m0"],
    "m3": ["-mcpu=cortex-m3"],
    "m4": ["-mcpu=cortex-m4"],
    "m4f": ["-mcpu=cortex-m4", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"],
}
LEVELS = ["-O0", "-O1", "-O2", "-O3", "-Os"]
ASSEMBLY_HEAD = ".syntax unified\n.thumb\n"
WORD = {"role": "plaintext", "bytes": 4}
XOR_ARGUMENTS = [{"role": "key", "bytes": 4}, WORD, {"role": "ciphertext", "bytes": 4}]


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, cwd=CODE)
    assert done.returncode == 0, done.stderr
    return done.stdout


def linked(source, output, *flags, cpu="m4", compiler="gcc", link=()):
    """With no linker script, as for a quick trial."""
    gcc, output = ["arm-none-eabi-gcc", "-mthumb", *CPUS[cpu]], Path(output).resolve()
    front = gcc
    if compiler == "clang":
        headers = Path(run(*gcc[:1], "-print-file-name=libc.a").strip()).parent.parent / "include"
        front = [
            "clang",
            "--target=arm-none-eabi",
            *CPUS[cpu],
            "-fshort-enums",
            "-isystem",
            headers,
        ]
    run(*front, *flags, "-c", source, "-o", output.with_suffix(".o"))
    run(*gcc, "-nostartfiles", "-Wl,-e,0", *link, output.with_suffix(".o"), "-o", output)
    return output


def image(output, *flags, source="image.c"):
    firmware = packaged("firmware")
    board = [firmware / "board" / name for name in ("clock.c", "startup.c", "uart.c")]
    settings = [f"-I{firmware}", "-DEXTERNAL_HERTZ=7372800u", "-DRNG_MODE_polling", *flags]
    script = ["-nostdlib", "-ffreestanding", "-T", firmware / "board" / "stm32f4.ld"]
    output = Path(output).resolve()
    run(
        "arm-none-eabi-gcc",
        "-mthumb",
        *CPUS["m4"],
        "-O1",
        "-g",
        *settings,
        *script,
        source,
        *board,
        "-o",
        output,
    )
    return output


def f303_image(output, *flags):
    placed = ["-nostdlib", "-Wl,-e,0,--section-start=.vectors=0x08000000,-Ttext=0x08000010"]
    output = Path(output).resolve()
    run(
        "arm-none-eabi-gcc",
        "-mthumb",
        *CPUS["m4"],
        "-O1",
        "-g",
        *placed,
        *flags,
        "f303.c",
        "-o",
        output,
    )
    return output


def target(name="target.toml", argument=(WORD,), **keys):
    def text(value):
        return json.dumps(value, default=str)

    tables = (
        "[[argument]]\n" + "".join(f"{key} = {text(value)}\n" for key, value in each.items())
        for each in argument
    )
    Path(name).write_text("".join(f"{k} = {text(v)}\n" for k, v in keys.items()) + "".join(tables))
    return str(name)


def assembly_target(body, argument):
    """The function f, whose body starts on line 6."""
    Path("f.S").write_text(f"{ASSEMBLY_HEAD}.global f\n.thumb_func\nf:\n{body}\n")
    return target(sources=["f.S"], call="f", argument=argument)


def line_of(comment, file="toy.c"):
    lines = (CODE / file).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {comment} */" in line)


def unicorn_outputs(elf, function, inputs):
    machine, outputs = oracle.cortex_m4(b""), []
    machine.mem_map(0, 1 << 20)
    stack, source, result, end = 0x20010000, 0x20010000, 0x20010100, 0x80000
    for row in inputs:
        for segment in elf.segments:
            machine.mem_write(segment.address, elf.data(segment).ljust(segment.size, b"\0"))
        machine.mem_write(source, row.tobytes().ljust(512, b"\0"))
        values = {"SP": stack, "R0": result, "R1": source, "LR": end | 1}
        for name, value in values.items():
            machine.reg_write(getattr(arm_const, f"UC_ARM_REG_{name}"), value)
        machine.emu_start(elf.symbols[function] | 1, end)
        outputs.append(machine.mem_read(result, 64))
    return np.array(outputs, np.uint8)


def disagreements(compiler, cpu, level, traces, judged_by=None):
    """How many programs ran, and those whose outputs differ from Unicorn's."""
    path = linked("programs.c", "programs.elf", level, cpu=cpu, compiler=compiler)
    elf = Elf(path.read_bytes())
    arguments = [{"role": role, "bytes": 64} for role in ("ciphertext", "plaintext")]
    functions, wrong = (
        [name for name in elf.symbols if name.startswith("program_") and "." not in name],
        [],
    )
    for function in functions:
        name = target(elf=path, call=function, argument=arguments)
        with masklab.stream(name, traces=traces, plan="random", seed=1) as live:
            batch = live.read()
        expected = unicorn_outputs(elf, judged_by or function, batch.plaintext)
        if not (np.array_equal(batch.ciphertext, expected) and expected.any()):
            wrong.append(function)
    return len(functions), wrong


def sound_function(name):
    """One of code/sound.c."""
    roles = "ciphertext", "plaintext", "key"
    return target(
        sources=[CODE / "sound.c"],
        call=name,
        argument=[{"role": role, "bytes": 16, "shares": 2} for role in roles],
    )


def our_and(gadget):
    """As a user's source, for any number of shares."""
    arguments = [
        {"role": role, "bytes": 4, "shares": "SHARES"} for role in ("plaintext", "key", "key")
    ]
    source = packaged("firmware") / "masking" / gadget / "and_xor.S"
    return target(sources=[source], call="masked_and_xor", argument=arguments)
