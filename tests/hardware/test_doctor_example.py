"""What tests/api checks of every function, for the one that needs a board."""

import json

from typer.testing import CliRunner

import masklab
from masklab.cli import app
from support.docstrings import run_example


def test_the_example_runs_on_a_stand_in(plug_in):
    plug_in()
    run_example(masklab.doctor)


def test_the_json_keeps_its_keys(plug_in):
    plug_in()
    printed = json.loads(CliRunner().invoke(app, ["doctor", "--json"]).stdout)
    assert printed["ok"] and printed["checks"][0].keys() >= {"name", "status", "detail"}
