"""Lists the public names of masklab, as tests/data/surface.json holds them for the last release."""

import dataclasses
import importlib
import inspect
import json
from collections import defaultdict
from pathlib import Path

import typer
from typer.testing import CliRunner

import masklab
from masklab.cli import app

CIRCUITS = ("equations.from_equations", "layer.layer_source", "decompose.decompose")
#: The keys of these dicts are data, such as the names of regions.
KEYED_BY_DATA = ("regions", "ranks", "retries", "weights")


def public_callables():
    found = {name: getattr(masklab, name) for name in masklab.__all__}
    found |= {f"design.{name}": getattr(masklab.design, name) for name in masklab.design.__all__}
    for path in CIRCUITS:
        module, name = path.split(".")
        found[f"circuits.{path}"] = getattr(
            importlib.import_module(f"masklab.circuits.{module}"), name
        )
    return {
        name: value
        for name, value in found.items()
        if callable(value) and not (inspect.isclass(value) and issubclass(value, Exception))
    }


def _public_attributes(value):
    return {name for name in dir(value) if not name.startswith("_")}


def names():
    found = {"masklab": masklab.__all__, "masklab.design": masklab.design.__all__}
    for name, value in public_callables().items():
        if inspect.isclass(value):
            found[name] = _public_attributes(value)
    return found


def _parameters(function, *kinds):
    parameters = inspect.signature(function).parameters.values()
    return [parameter.name for parameter in parameters if parameter.kind.name in kinds]


def keywords():
    return {
        name: _parameters(function, "POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY")
        for name, function in public_callables().items()
    }


def positions():
    """Each parameter that may be given by position is listed with that position."""
    return {
        name: [
            f"{at} {each}" for at, each in enumerate(_parameters(value, "POSITIONAL_OR_KEYWORD"))
        ]
        for name, value in public_callables().items()
    }


def flags():
    group = typer.main.get_command(app)
    return {
        name: [
            flag
            for parameter in command.params
            for flag in (*parameter.opts, *parameter.secondary_opts)
            if flag.startswith("-")
        ]
        for name, command in {"masklab": group, **group.commands}.items()
    }


def _add_keys(found, value, path):
    if isinstance(value, list):
        for item in value:
            _add_keys(found, item, path)
    elif isinstance(value, dict):
        found[path] |= value.keys()
        for key in value.keys() - KEYED_BY_DATA:
            _add_keys(found, value[key], f"{path}.{key}")


def _add_fields(found, value, path):
    if isinstance(value, list):
        for item in value:
            _add_fields(found, item, path)
    elif dataclasses.is_dataclass(value) or hasattr(value, "_fields"):
        attributes = _public_attributes(value)
        if isinstance(value, tuple):
            attributes -= {"count", "index"}
        found[path] |= attributes
        for name in attributes & {*getattr(value, "__dataclass_fields__", ()), "findings"}:
            _add_fields(found, getattr(value, name), f"{path}.{name}")


def fields_and_json_keys():
    """Run each function and each command that needs no board, in the current folder."""
    v1 = {"gadget": "v1", "seed": 1}
    sbox = v1 | {"shares": 1, "region": "round1.sbox", "traces": 300}
    linear = v1 | {"plan": "random", "region": "round1.linear", "stop_early": True}
    masklab.capture("pyjamask128", "random.h5", plan="random", **sbox)
    masklab.capture("pyjamask128", "profile.h5", profiling="reveal-masks", traces=1500, **linear)
    masklab.capture("pyjamask128", "attacked.h5", traces=20, **linear | {"seed": 2})
    campaign = {"target": "pyjamask128", "cost": True, "cpa_traces": 100, "disclosure_traces": 20}
    results = {
        "build": masklab.build("and32"),
        "cycles": masklab.cycles("and32"),
        "capture": masklab.capture("pyjamask128", "fixed.h5", order=1, **sbox),
        "tvla": masklab.tvla("fixed.h5"),
        "attack": masklab.attack("attacked.h5", experiments=2),
        "cpa": masklab.cpa("random.h5", experiments=2),
        "templates": masklab.templates("profile.h5", "attacked.h5"),
        "snr": masklab.snr("random.h5"),
        "sbox": masklab.sbox([0, 3, 6, 1, 5, 4, 2, 7], evaluate=True, traces=300, **v1),
        "run": masklab.run(campaign | sbox),
    }
    fields, keys = defaultdict(set), defaultdict(set)
    for name, result in results.items():
        _add_fields(fields, result, name)
        if hasattr(result, "as_dict"):
            _add_keys(keys, json.loads(json.dumps(result.as_dict(), default=str)), name)
    with masklab.open_traces("fixed.h5") as traces:
        documented = ("name", "samples", "info", "arrays", "read", "batches", "close")
        fields["open_traces"] = {name for name in documented if hasattr(traces, name)}
        _add_fields(fields, traces.read(0, 1), "open_traces.read")
    block = f"pyjamask128 --gadget v1 --key {'00' * 16} --data {'00' * 16}"
    for line in (
        "build and32",
        f"encrypt {block}",
        f"decrypt {block}",
        "info fixed.h5",
        "convert fixed.h5 -o fixed.npz",
    ):
        done = CliRunner().invoke(app, [*line.split(), "--json"], catch_exceptions=False)
        _add_keys(keys, json.loads(done.stdout), line.split()[0])
    return fields, keys


def released():
    path = Path(__file__).parents[1] / "data/surface.json"
    return {
        part: {owner: listed.split(", ") for owner, listed in owners.items() if listed}
        for part, owners in json.loads(path.read_text()).items()
    }
