import re
import shutil
import subprocess

import pytest

import masklab
from masklab.chip import CHIP
from masklab.files import packaged
from masklab.options import BuildOptions
from masklab.toolchain.builder import build, read_sources
from masklab.toolchain.elf import Elf
from support import command, patched_sources

OPTIONS = BuildOptions.parse({"target": "pyjamask96"})


def test_builds_are_cached_and_reproducible(monkeypatch, tmp_path):
    first = build(OPTIONS)
    built_at = first.elf.stat().st_mtime_ns
    assert build(OPTIONS).elf.stat().st_mtime_ns == built_at
    monkeypatch.setenv("MASKLAB_CACHE", str(tmp_path / "another cache"))
    second = build(OPTIONS)
    assert second.elf != first.elf
    assert (second.elf.read_bytes(), second.hex.read_bytes()) == (
        first.elf.read_bytes(),
        first.hex.read_bytes(),
    )


def test_kept_objects_give_the_very_firmware_that_a_build_from_nothing_does(monkeypatch, tmp_path):
    def elf(cache, options, sources=None):
        monkeypatch.setenv("MASKLAB_CACHE", str(tmp_path / cache))
        return build(BuildOptions.parse(options), sources).elf.read_bytes()

    elf("shared", {"target": "pyjamask96"})
    deep_header = patched_sources("board/registers.h", "RNG_SR_DRDY   1", "RNG_SR_DRDY   3")
    changes = [
        (
            {
                "target": "pyjamask128",
                "shares": 3,
                "rng": "fast",
                "gadget": "tiled",
                "clock": "8 MHz",
            },
            None,
        ),
        ({"target": "pyjamask96", "profiling": "reveal-masks"}, None),
        ({"target": "pyjamask96"}, deep_header),
    ]
    for number, change in enumerate(changes):
        assert elf("shared", *change) == elf(str(number), *change)
    shared, alone = (
        len(list((tmp_path / cache / "objects").iterdir())) for cache in ("shared", "0")
    )
    assert shared < 3.5 * alone


def test_the_sources_name_what_they_include():
    """The keys of kept objects follow only such lines."""
    for name, text in read_sources(packaged("firmware")).items():
        assert not re.search(rb"#\s*include\s+\w|\.inc(lude|bin)\b", text), name


def test_a_warning_fails_the_build():
    with pytest.raises(masklab.BenchError, match="unused"):
        build(
            OPTIONS, patched_sources("harness/main.c", "clock_init();", "int unused; clock_init();")
        )


def test_plain_make_builds_it_too(tmp_path):
    shutil.copytree(packaged("firmware"), "firmware")
    subprocess.run(["make", "-s", "-j2", "-C", "firmware", "SHARES=3", "OUT=here"], check=True)
    assert (tmp_path / "firmware/here/firmware.hex").read_text().startswith(":020000040800")


def test_another_build_is_not_overwritten():
    copy = masklab.build("pyjamask96", "out")
    assert masklab.build("pyjamask96", "out") == copy
    copy.elf.write_text("mine")
    with pytest.raises(masklab.InputError, match="already exists"):
        masklab.build("pyjamask96", "out")
    assert copy.elf.read_text() == "mine"


def test_without_the_compiler_it_says_how_to_get_it(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "apt install gcc-arm-none-eabi" in command("run", "quickstart", status=1).stderr


def test_markers_in_c_and_in_assembly_are_the_same_code():
    elf = Elf(build(BuildOptions.parse({"target": "aes128"})).elf.read_bytes())
    assert {"keyschedule .refresh", "..and#"} <= set(elf.markers.values())
    markers = (elf.flash[: address - CHIP.flash.base + 2][-24:] for address in elf.markers)
    # The four bytes between are the branch to each marker's own call for planting.
    assert len({code[:12] + code[16:] for code in markers}) == 1


@pytest.mark.parametrize(
    "options",
    [
        *({"target": "pyjamask128", "gadget": gadget} for gadget in ("v1", "v2", "hardened")),
        *({"target": name} for name in ("aes128", "mysterion128", "skinny-128-384")),
        {"target": "pi16-cipher096"},
    ],
)
def test_each_function_has_source_lines(options):
    elf = Elf(build(BuildOptions.parse(options)).elf.read_bytes())
    functions = [symbol for symbol in elf.all_symbols if symbol.is_function]
    assert functions and [f.name for f in functions if not elf.source_line(f.address)] == []
