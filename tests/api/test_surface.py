"""Whatever was public in the last release is still there. More may come."""

import re
from pathlib import Path

import pytest

import masklab
from masklab.campaign import config
from support import surface

RELEASED = surface.released()


def lost(part, present):
    return [
        f"{owner}: {name}"
        for owner, names in RELEASED[part].items()
        for name in names
        if name not in present.get(owner, ())
    ]


@pytest.mark.parametrize("part", ["names", "keywords", "positions", "flags"])
def test_none_is_lost(part):
    assert lost(part, getattr(surface, part)()) == []


def test_a_loss_would_be_seen():
    flags = surface.flags()
    flags["tvla"].remove("--no-blame")
    assert lost("flags", flags) == ["tvla: --no-blame"]


def test_results_keep_their_fields_and_json_keys():
    fields, keys = surface.fields_and_json_keys()
    assert lost("fields", fields) + lost("json", keys) == []


def load_config(key):
    config.load({key: 1})


def load_target_file(key, heading=""):
    Path("target.toml").write_text(f"{heading}\n{key} = 1\n")
    masklab.build("target.toml")


LOADERS = {
    "config": load_config,
    "target file": load_target_file,
    "argument": lambda key: load_target_file(key, "[[argument]]"),
}


@pytest.mark.parametrize("kind", LOADERS)
def test_files_keep_their_keys(kind):
    def is_unknown(key):
        # One key alone never makes a valid file, and an unknown one is named before all else.
        with pytest.raises(masklab.InputError) as refusal:
            LOADERS[kind](key)
        return re.search("[Tt]here is no (option|key)", str(refusal.value))

    assert is_unknown("planted")
    assert [key for key in RELEASED["keys"][kind] if is_unknown(key)] == []
