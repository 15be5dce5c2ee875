"""Generic code asks the target. It reads no target file's layout and spells none of our regions."""

import ast
import re
from pathlib import Path

import pytest

import masklab

PACKAGE = Path(masklab.__file__).parent
#: The targets themselves, and the code that exists for users' firmware alone.
MAY_READ_LAYOUT = (
    "targets/",
    "bench/image_commands.py",
    "bench/sharing.py",
    "bench/entries/call.py",
    "bench/entries/booted_image.py",
    "bench/entries/memory.py",
    "bench/entries/placed.py",
    "bench/hardware/host_shares.py",
    "bench/entries/planting_harness.py",
    "bench/hardware/image_bench.py",
    "hardening/project.py",
    "toolchain/glue.py",
    "toolchain/own_code.py",
)
#: A cipher's model names the rounds that an attack on it needs.
MAY_NAME_REGIONS = ("targets/", "ciphers/", "intermediates/aes_models.py")
REGION = re.compile(
    r"\b(round|block)(\d|\{|\(?\\d)|(?<![a-z])\.(sbox|linear|addkey|and)\b|\band#"
    r"|\b(keyschedule|finalkey|keystream|adsum)\b"
)
#: Help and advice may give a region as an example.
EXAMPLE = re.compile(r"\b(such as|as in) .*")


def texts(tree):
    """Each string but the docstrings, with {} for each field of an f-string."""
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.JoinedStr):
            yield "".join(p.value if isinstance(p, ast.Constant) else "{}" for p in node.values)
        elif (
            isinstance(node, ast.Constant)
            and isinstance(node.value, str)
            and node not in docstrings
        ):
            yield node.value


def reads_layout(source):
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and node.attr == "layout":
            return True
        if isinstance(node, ast.ImportFrom):
            names = {*(node.module or "").split("."), *(alias.name for alias in node.names)}
            if names & {"layout", "target_file"}:
                return True
    return "layout" in texts(tree)


def names_a_region(source):
    return any(REGION.search(EXAMPLE.sub("", text)) for text in texts(ast.parse(source)))


def reaches_into_a_bench(source):
    nodes = ast.walk(ast.parse(source))
    owners = (n.value for n in nodes if isinstance(n, ast.Attribute) and n.attr == "bench")
    # A request's own `bench` is only the name of one.
    return any(ast.unparse(owner) != "self" for owner in owners)


def imports_from_the_emulator(source):
    nodes = ast.walk(ast.parse(source))
    return any(isinstance(n, ast.ImportFrom) and n.module == "masklab._native" for n in nodes)


def offenders(is_faulty, allowed=(), within=""):
    files = {path.relative_to(PACKAGE).as_posix(): path for path in PACKAGE.rglob("*.py")}
    checked = [name for name in files if name.startswith(within) and not name.startswith(allowed)]
    assert checked
    return sorted(name for name in checked if is_faulty(files[name].read_text("utf-8")))


def test_only_targets_and_the_code_for_users_firmware_read_a_layout():
    assert offenders(reads_layout, MAY_READ_LAYOUT) == []


def test_only_targets_and_ciphers_name_our_regions():
    assert offenders(names_a_region, MAY_NAME_REGIONS) == []


@pytest.mark.parametrize("is_faulty", [reaches_into_a_bench, imports_from_the_emulator])
def test_analysis_does_not_go_around_the_flow_package(is_faulty):
    assert offenders(is_faulty, within=("assess/", "attacks/", "verification/")) == []


@pytest.mark.parametrize(
    ("is_faulty", "fault"),
    [
        (reads_layout, "is_own = bool(options.layout)"),
        (reads_layout, "is_own = info.settings.get('layout')"),
        (reads_layout, "from masklab.targets.own.layout import Layout"),
        (names_a_region, "span = regions['round1']"),
        (names_a_region, "span = regions[f'round{number + 1}']"),
        (names_a_region, "needed = f'{name}.sbox'"),
        (names_a_region, "is_blind = re.fullmatch('keyschedule|mask', last)"),
        (reaches_into_a_bench, "cycles = replay.bench.samples"),
        (imports_from_the_emulator, "from masklab._native import LANES"),
    ],
)
def test_a_planted_fault_is_caught(is_faulty, fault):
    source = (PACKAGE / "assess" / "blindness.py").read_text("utf-8")
    assert not is_faulty(source)
    assert is_faulty(f"{source}\n{fault}\n")
