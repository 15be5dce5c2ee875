"""A finding's macro and callers are shown wherever findings are."""

from dataclasses import replace
from pathlib import Path

import pytest

import masklab
from masklab.cli import text
from masklab.reporting import Report, Run, page
from masklab.toolchain.listing import Place


def place(file, line):
    return Place(0x0800_0100, None, file, line, None)


CALLERS = tuple(place(f"ciphers/pyjamask/layer{depth}.c", 10 + depth) for depth in range(5))


@pytest.fixture(scope="module")
def bare(leaky_file):
    result = masklab.tvla(leaky_file)
    return replace(result, _leaks=[replace(f, callers=(), macro=None) for f in result.findings])


def with_route(result, **route):
    first, *others = result.findings
    return replace(result, _leaks=[replace(first, **route), *others])


def test_the_terminal_gets_no_wider(bare):
    plain = text.tvla(bare)
    routed = text.tvla(with_route(bare, callers=CALLERS, macro=place("masking/and.inc", 7)))
    assert "called from" not in plain
    assert "in macro at masking/and.inc:7, called from ciphers/pyjamask/layer0.c:10" in routed
    assert "layer2.c:12 and 2 more" in " ".join(routed.split())
    assert set(plain.splitlines()) < set(routed.splitlines())
    assert max(map(len, routed.splitlines())) == max(map(len, plain.splitlines()))


def test_the_table_has_the_column_only_where_it_is_needed(bare):
    assert "reached" not in masklab.tables(bare)["findings"].columns
    table = masklab.tables(with_route(bare, callers=CALLERS[:1]))["findings"]
    assert table["reached"][0] == "called from ciphers/pyjamask/layer0.c:10"


def test_the_json_has_every_caller(bare):
    finding = with_route(bare, callers=CALLERS).as_dict()["findings"][0]
    assert [caller["line"] for caller in finding["callers"]] == [10, 11, 12, 13, 14]
    assert finding["macro"] is None


def test_a_file_name_stays_text(bare):
    result = with_route(bare, callers=(place("<b>.c", 1),), macro=place("\x1b<i>.inc", 2))
    html = page.render(Report("A", Path(), [Run("a", result, None)], []))
    assert "called from &lt;b&gt;.c:1" in html and "&lt;i&gt;.inc:2" in html
    assert "\x1b" not in text.tvla(result)
