import csv
import io

import numpy as np
import pytest

from masklab import InputError, Table

TABLE = Table(
    [{"name": "a_b", "cycles": np.int64(12345), 4: -0.123456}, {"name": "χ² 50%", "ok": True}],
    "Title",
)


def test_columns_are_gathered_from_all_rows():
    assert TABLE.columns == ["name", "cycles", 4, "ok"]
    assert TABLE["cycles"] == [12345, None]
    with pytest.raises(InputError, match="Did you mean 'cycles'"):
        TABLE["cycle"]
    with pytest.raises(InputError, match="dict"):
        Table([[1, 2]])


def test_each_export():
    assert TABLE.to_csv() == "name,cycles,4,ok\na_b,12345,-0.123456,\nχ² 50%,,,True\n"
    assert TABLE.to_markdown().splitlines()[2:] == [
        "| name | cycles | 4 | ok |",
        "|---|--:|--:|---|",
        "| a_b | 12,345 | -0.123 | – |",
        "| χ² 50% | – | – | yes |",
    ]
    assert "{lrrl}" in TABLE.to_latex()
    assert r"$\chi$$^{2}$ 50\% & -- & -- & yes \\" in TABLE.to_latex()
    assert str(TABLE).splitlines()[2] == "a_b     12,345  -0.123  –"


@pytest.mark.parametrize("text", ["=1+1", "+1", "-A1", "@SUM(A1)", " =1", "\t1", "\r=1"])
def test_a_spreadsheet_gets_no_formula(text):
    written = Table([{text: text}]).to_csv()
    assert list(csv.reader(io.StringIO(written, newline=""))) == [[f"'{text}"]] * 2


def test_text_stays_text():
    text = "<b>|\\input{x}\n\x1b"
    table = Table([{text: text}], text)
    assert "<b>" not in table._repr_html_()
    assert "\x1b" not in str(table)
    assert table.to_markdown().splitlines()[-1] == r"| \<b\>\|\\input{x}?? |"
    assert not any("\\input" in line for line in table.to_latex().splitlines()[1:])
