"""Code and data in sections other than the usual ones."""

import shutil
from pathlib import Path

import pytest

import masklab
from masklab import InputError
from masklab.toolchain.elf import Elf
from support.own import linked, target

HEAD = ".syntax unified\n.thumb\n.global f\n.type f, %function\n"


def source(text, name="f.c", **keys):
    Path(name).write_text(text + "\n")
    return target(call="f", sources=[name], **keys)


def test_variables_constants_and_code_in_any_section_are_kept():
    name = source(
        """
        #define IN(name) __attribute__((section(name)))
        IN(".ccmram") volatile unsigned char fast = 1;
        IN(".bss_like") volatile unsigned char misnamed = 2;
        IN("plain") volatile unsigned char undotted = 3;
        IN(".tables") const unsigned char table[400] = {4};
        IN(".noinit") volatile unsigned char zeroed[1000];
        IN(".ramfunc") __attribute__((noinline)) int at(int i) { return table[i]; }
        __attribute__((destructor)) void never(void) { fast = 0; }
        void f(unsigned char *x) {
            x[3] = at(x[0]) + zeroed[999], x[0] = fast, x[1] = misnamed, x[2] = undotted;
        }"""
    )
    assert masklab.encrypt(name, "", "00000000").hex() == "01020304"
    cost = masklab.cycles(name)
    assert cost.ram_bytes > 1000 and cost.code_bytes > 400
    elf = Elf(masklab.build(name).elf.read_bytes())
    assert elf.symbols["zeroed_start"] <= elf.symbols["zeroed"] < elf.symbols["zeroed_end"]


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        (
            "int v; __attribute__((constructor)) void g(void) { v = 7; } void f(int *x) { *x = v; }",
            {},
            "constructors, in the section .init_array",
        ),
        ("_Thread_local int v = 7; void f(int *x) { *x = v++; }", {}, "thread-local.*.tdata"),
        ("int v = 7; void f(int *x) { *x = v; }", {"cflags": "-fPIC"}, "section .got"),
        (
            f"{HEAD}f: ldr r1, =.Lv\nldr r1, [r1]\nstr r1, [r0]\nbx lr\n.section .mine\n.Lv: .word 7",
            {"name": "f.S"},
            "section .mine, which is not marked",
        ),
    ],
)
def test_a_section_that_nothing_would_set_up_is_refused(text, keys, message):
    with pytest.raises(InputError, match=message):
        masklab.build(source(text, **keys))


def test_code_and_data_in_one_segment_are_counted_apart():
    Path("f.S").write_text(f"{HEAD}f: nop\nbx lr\n.data\n.space 40\n.bss\n.space 400\n")
    elf = linked(Path("f.S").resolve(), "f.elf", link=["-Wl,-N", "-nostdlib"])
    cost = masklab.cycles(target(call="f", elf=elf))
    assert (cost.code_bytes, cost.ram_bytes) == (4, 440)


def test_a_kept_harness_gives_the_same_build_and_a_damaged_one_is_made_anew(monkeypatch):
    monkeypatch.setenv("MASKLAB_CACHE", str(cache := Path("cache").resolve()))
    Path("f.c").write_text("void f(int *x) { ++*x; }")
    name, built = target(sources=["f.c"], call="f"), []
    for damage in False, True, False:
        built.append(masklab.build(name).elf.read_bytes())
        shutil.rmtree(cache / "firmware")
        objects = list((cache / "objects").iterdir())
        for kept in objects if damage else ():
            kept.write_bytes(kept.read_bytes().replace(b"ELF", b"ORC"))
    assert built[0] == built[1] == built[2]
    assert objects and all(b"ELF" in kept.read_bytes() for kept in objects)
