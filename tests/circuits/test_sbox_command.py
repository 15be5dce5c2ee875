import numpy as np
import pytest

import masklab
from masklab.circuits.tables import parse_table, table_hex
from masklab.cli import sbox_text
from support import command, json_command
from support.manual import examples
from support.sboxes import KNOWN, check_circuit, known, random_box

PRESENT = KNOWN["present"]


def test_the_listing_computes_the_table():
    listing = sbox_text.sbox(masklab.sbox(PRESENT)).split("\n\n")[0]
    for x, entry in enumerate(known("present")):
        wires = {f"x{bit}": x >> bit for bit in range(4)}
        exec(listing, wires)
        assert sum((wires[f"y{bit}"] & 1) << bit for bit in range(4)) == entry


@pytest.mark.parametrize(("bits", "digits"), [(3, 2), (8, 2), (9, 4), (10, 4)])
def test_hex_has_two_or_four_digits_an_entry(bits, digits):
    table = random_box(bits, 0)
    entries = [f"{entry:0{digits}x}" for entry in table]
    assert table_hex(table) == "".join(entries)
    assert list(parse_table(", 0x".join(entries).upper())) == table


@pytest.mark.parametrize(
    ("table", "options", "advice"),
    [
        ("", {}, "length is 0 hex digits"),
        ("c56b90ad3ef8471", {}, "odd number"),
        (PRESENT[:-2], {}, "length is 30 hex digits"),
        ("00" * 512, {}, "four for 9 or 10"),
        ("0g" * 16, {}, "not a hex digit"),
        ("10" + PRESENT[2:], {}, "Entry 0 .* range of 4 bits"),
        (PRESENT, {"output_bits": 3}, "range of 3 bits"),
        ([0, 1, 2, 3], {}, "has 4 entries"),
        (range(2048), {}, "has 2048 entries"),
        ([0] * 7 + [-1], {}, "Entry 7"),
        ([0.5] * 8, {}, "whole numbers"),
        (PRESENT, {"parallel": 0}, "Bad parallel"),
        (PRESENT, {"method": "rankdrop"}, "Did you mean 'rank-drop'"),
        (PRESENT, {"shares": 3}, "Add --evaluate"),
        (PRESENT, {"evaluate": True, "share": 3}, "Did you mean 'shares'"),
        (PRESENT, {"evaluate": True, "traces": 0}, "Bad traces"),
        (PRESENT, {"evaluate": True, "parallel": 4}, "in pairs"),
        ([256] * 8, {"evaluate": True, "output_bits": 9}, "at most 8 output bits"),
    ],
)
def test_bad_input(table, options, advice):
    with pytest.raises(masklab.InputError, match=advice):
        masklab.sbox(table, **options)


def test_from_a_table_to_a_verdict():
    evaluation = ["sbox", PRESENT, "--evaluate", "--traces", 3000, "--seed", 1, "--fail-on-leak"]
    assert "none-detected" in command(*evaluation).stdout
    control = json_command(*evaluation, "--rng", "off", status=3)
    assert control["verdict"] == "leak" and control["tvla"]["findings"]
    check_circuit(control, known("present"), 2)
    in_this_process = masklab.sbox(np.array(known("present")), parallel=2)
    assert control.items() >= in_this_process.as_dict().items()
    cost = masklab.cycles(in_this_process.target, rng="off")
    assert (control["cycles"], len(control["groups"])) == (cost.cycles, cost.ands)
    assert "Add --evaluate" in command("sbox", PRESENT, "--fail-on-leak", status=2).stderr


def test_the_manuals_example_runs(capsys):
    exec(*examples("sboxes.md", "python"), {})
    assert capsys.readouterr().out.startswith("4 2 True")
