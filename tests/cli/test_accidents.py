"""Crashes, rival writers, odd terminals and files that no one meant to write."""

import fcntl
import os
import re
import stat
from pathlib import Path

import pytest

import masklab
from masklab import InputError, files
from masklab.campaign import folder
from support import DATA, command
from support.own import target

ROOT = Path(__file__).parent.parent.parent


@pytest.mark.parametrize("replace", [False, True])
def test_a_new_file_is_synced_and_then_its_folder(replace, monkeypatch):
    path, synced = Path("new/file"), []

    def sync(descriptor):
        status = os.fstat(descriptor)
        synced.append((status.st_ino, stat.S_ISDIR(status.st_mode) and path.exists()))

    monkeypatch.setattr(os, "fsync", sync)
    files.write_atomically(path, b"whole", replace=replace)
    here, file, parent = (each.stat().st_ino for each in (Path(), path, path.parent))
    assert synced == [(here, False), (file, False), (parent, True)]
    assert list(path.parent.iterdir()) == [path]


def test_a_lock_keeps_others_out_and_leaves_nothing():
    with files.exclusive(Path("a.h5")):
        for _ in range(2):  # a writer that is turned away must not take the lock's file with it
            with pytest.raises(InputError, match="Another process"), files.exclusive(Path("a.h5")):
                pass
    assert not list(Path().iterdir())


def test_a_lock_on_a_file_that_was_just_removed_does_not_count(monkeypatch):
    first, third = files.exclusive(Path("a.h5")), files.exclusive(Path("a.h5"))
    first.__enter__()

    def change_hands_and_lock(descriptor, operation):
        monkeypatch.setattr(fcntl, "flock", real_lock)
        first.__exit__(None, None, None)
        third.__enter__()
        real_lock(descriptor, operation)

    real_lock = fcntl.flock
    monkeypatch.setattr(fcntl, "flock", change_hands_and_lock)
    with pytest.raises(InputError, match="Another process"), files.exclusive(Path("a.h5")):
        pass
    third.__exit__(None, None, None)


@pytest.mark.parametrize("damaged", ["elf", "hex"])
def test_a_damaged_firmware_in_the_cache_is_built_again(damaged, monkeypatch):
    monkeypatch.setenv("MASKLAB_CACHE", str(Path("cache").absolute()))
    path = getattr(masklab.build("and32"), damaged)
    content = path.read_bytes()
    path.write_bytes(content[:-1] + b"?")
    assert getattr(masklab.build("and32"), damaged).read_bytes() == content


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("seed = " + "[" * 5000 + "]" * 5000, "nests"),
        ("seed" + ".a" * 1200 + " = 1", "nests"),
        ("seed = " + "1" * 9000, "too long"),
        ("seed = 0x" + "f" * 9000, "too long"),
    ],
    ids=["lists", "tables", "decimal", "hex"],
)
def test_absurd_toml_is_refused(line, cause):
    Path("odd.toml").write_text(line)
    for function in (masklab.run, masklab.cycles):
        with pytest.raises(InputError, match=f"odd.toml .*{cause}"):
            function("odd.toml")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"elf": "~no-such-user/f.elf"}, "no home folder ~no-such-user"),
        ({"sources": ["f\0.c"]}, "NUL"),
        ({"elf": ""}, "Give either elf"),
        ({"elf": "a.elf", "ELF": "b.elf"}, "'elf' is given twice"),
        ({"elf": "a.elf", "folder": "build"}, "no key 'folder'"),
    ],
)
def test_a_target_file_with_an_odd_path(keys, message):
    with pytest.raises(InputError, match=message):
        masklab.cycles(target(call="f", **keys))


def test_a_gadget_in_an_unknown_home_folder():
    with pytest.raises(InputError, match="no home folder"):
        masklab.build("and32", gadget="~no-such-user/and.c")


def test_a_damaged_manifest_is_called_so():
    Path(folder.MANIFEST).write_text("[" * 100_000)
    with pytest.raises(InputError, match="damaged campaign.json"):
        folder.choose(Path(), "", {})


def test_an_ascii_terminal_gets_the_verdict_and_its_status(leaky_file):
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert "leak" in command("tvla", leaky_file, "--fail-on-leak", status=3, env=ascii_only).stdout
    command("convert", DATA / "format1.h5", "-o", "ü.npz", env=ascii_only)


def test_nobody_is_told_to_install_our_name_from_pypi():
    patterns = (
        "*.md",
        "docs/*.md",
        "src/**/*.py",
        "src/**/*.html",
        "notebooks/*.ipynb",
        "scripts/*",
    )
    by_name = re.compile(r"masklab\[\w|pip install\W+masklab")
    paths = [path for pattern in patterns for path in ROOT.glob(pattern) if path.is_file()]
    assert len(paths) > 100
    assert not [path.name for path in paths if by_name.search(path.read_text(encoding="utf-8"))]
