"""The options are keywords for people and their tools, and are read as leniently as flags."""

import inspect
import pydoc
import subprocess
import sys
import warnings
from pathlib import Path

import jedi
import numpy as np
import pytest
from pydantic import Field

import masklab
from masklab import api
from masklab.api.keywords import keywords_of
from masklab.validation import Options

ROOT = Path(__file__).parents[2]
DRY = {"traces": 10, "dry_run": True}

RIGHT_SCRIPT = """
from pathlib import Path
from typing import Any, assert_type

import numpy as np

import masklab

assert_type(masklab.encrypt("and32", "00" * 4, np.zeros(4, np.uint8), shares=None), bytes)
masklab.capture("and32", Path("a.h5"), traces=1e2, key=bytes(4), fixed="00000000", noise=2)
masklab.capture("and32", "b.h5", traces=np.int64(100), stop_early=np.bool_(True), seed=None)
masklab.stream("and32", traces=100, noise=np.float32(1), weights={"alu": 2})
masklab.stream("and32", traces=100, weights="alu=2")
masklab.build("and32", clock="8 MHz")
masklab.tvla("a.h5", exclude="10:20", points="1,2;3,4")
masklab.tvla([Path("a.h5")], exclude=[(10, 20), "30:40"], points=[1, 2], align_window=(0, 9))
assert_type(masklab.tvla("a.h5", points=[(1, 2), (3, 4)]).verdict, str)
masklab.run({"cost": True}, target=["and32"], shares=range(1, 3), gadget=("v1", "v2"), title="A")
setup: dict[str, Any] = {"gadget": "v1"}
for mode in ["fast", "off"]:
    masklab.cycles("and32", rng=mode, **setup)


def with_own_files(folder: Path) -> None:
    masklab.build(folder / "target.toml", gadget=folder / "gadget.S")
"""
#: Each wrong call is followed by a part of what mypy must say of it.
WRONG_CALLS = {
    'masklab.cycles("and32", share=2)': 'did you mean "shares"',
    'masklab.cycles("and32", shares="two")': 'Argument "shares"',
    'masklab.cycles("and32", shares=[1, 2])': 'Argument "shares"',
    'masklab.capture("and32", "a.h5")': 'Missing named argument "traces"',
    'masklab.stream("and32", traces=9, key=5)': 'Argument "key"',
    'masklab.tvla("a.h5", noise=1.0)': 'Unexpected keyword argument "noise"',
    'masklab.run("quickstart", noise=["loud"])': "List item 0",
}


def test_the_stub_is_up_to_date():
    fresh = subprocess.check_output([sys.executable, ROOT / "scripts/generate-stub", "--print"])
    stub = ROOT / "src/masklab/api/__init__.pyi"
    assert stub.read_text(encoding="utf-8") == fresh.decode(), "Run scripts/generate-stub."


def test_mypy_accepts_a_right_script_and_refuses_each_wrong_call():
    Path("right.py").write_text(RIGHT_SCRIPT)
    Path("wrong.py").write_text("\n".join(["import masklab", *WRONG_CALLS]))
    # From the scratch folder, mypy finds masklab as a user's would: as an installed package.
    cache = f"--cache-dir={ROOT / '.mypy_cache/as-installed'}"
    command = [sys.executable, "-m", "mypy", "--strict", cache, "right.py", "wrong.py"]
    said = subprocess.run(command, capture_output=True, text=True).stdout
    errors = [line for line in said.splitlines() if ": error:" in line]
    assert len(errors) == len(WRONG_CALLS), said
    for number, (error, expected) in enumerate(zip(errors, WRONG_CALLS.values(), strict=True), 2):
        assert error.startswith(f"wrong.py:{number}:") and expected in error


# pydantic reads a numpy bool in a way that numpy 1 warns of.
@pytest.mark.filterwarnings("ignore:In future, it will be an error:DeprecationWarning")
def test_the_right_script_runs():
    exec(RIGHT_SCRIPT, {})


@pytest.mark.parametrize("name", api.__all__)
def test_help_describes_every_parameter(name):
    function = getattr(masklab, name)
    shown = pydoc.render_doc(function, renderer=pydoc.plaintext)
    for parameter in inspect.signature(function).parameters.values():
        assert parameter.kind != parameter.VAR_KEYWORD
        assert parameter.annotation is not parameter.empty
        assert f"    {parameter.name}: " in shown and f"{parameter.name}: None" not in shown


def test_one_declaration_gives_type_default_and_description():
    class Declared(Options):
        rounds: int = Field(3, description="How many rounds.")

    @keywords_of(Declared)
    def function(**options):
        """Do it.

        Example:
            None.
        """

    assert str(inspect.signature(function)) == "(*, rounds: 'Integer | None' = 3)"
    assert "    rounds: How many rounds. Default: 3.\n\nExample:" in function.__doc__


def test_a_notebook_completes_keywords():
    completions = jedi.Interpreter('masklab.tvla("a.h5", biv', [{"masklab": masklab}]).complete()
    assert "bivariate=" in [completion.name for completion in completions]


@pytest.mark.parametrize(
    "call",
    [
        lambda **wrong: masklab.capture("and32", **DRY, **wrong),
        lambda **wrong: masklab.run("quickstart", **wrong),
        lambda **wrong: masklab.sbox([0, 1], **wrong),
    ],
)
def test_an_unknown_keyword_is_an_input_error_with_the_nearest_name(call):
    with pytest.raises(masklab.InputError, match="no option 'sharse'. Did you mean 'shares'"):
        call(sharse=2)


def test_a_missing_keyword_is_an_input_error():
    with pytest.raises(masklab.InputError, match="'traces' is missing"):
        masklab.stream("and32")


def test_keywords_may_be_spelt_as_flags():
    live = masklab.stream("and32", **{"stop-early": True, "Traces": "1e2"})
    assert live.options.stop_early and len(live) == 100


def test_a_default_that_is_shown_does_not_count_as_given():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert masklab.capture("and32", "a.h5", traces=100, order=None).tvla is None
        assert masklab.capture("and32", "b.h5", traces=100, order=1).tvla is not None
    report = masklab.run({"target": "and32", "cost": True, "shares": np.int64(3)})
    assert [point.shares for point in report.costs] == [3]
