"""Finds the target that a name, some options or a trace file stand for."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from masklab import ciphers
from masklab.files import expand_home
from masklab.targets.base import Target
from masklab.targets.builtin import BuiltInTarget
from masklab.targets.own import target_file
from masklab.targets.own.layout import Layout
from masklab.targets.own.target import OwnTarget
from masklab.validation import INTERNAL, Options

#: The option and stored setting that describes a user's firmware. Only this package looks inside.
DESCRIPTION_KEY = "layout"


def _normal_name(value: object) -> str:
    name = str(value).strip()
    return name if target_file.is_named_by(name) else ciphers.find(name).name


class TargetChoice(Options):
    """The options that say which target is meant. Parsing them reads its target file, if any."""

    target: Annotated[str, BeforeValidator(_normal_name)] = Field(
        description="The cipher, such as pyjamask128, or the path of a target file."
    )
    #: What a target file says. A trace file holds it, and so needs no target file.
    layout: Annotated[Layout | None, INTERNAL] = None

    @model_validator(mode="before")
    @classmethod
    def _read_target_file(cls, values: dict[str, Any]) -> dict[str, Any]:
        name = str(values.get("target", "")).strip()
        if not target_file.is_named_by(name):
            return values | {"layout": None} if "layout" in values else values
        if values.get("layout"):
            return values
        layout = target_file.read(expand_home(name))
        if layout.fixed_shares and "shares" in cls.model_fields:
            values = {"shares": layout.fixed_shares} | values
        return values | {"layout": layout}

    @property
    def resolved_target(self) -> Target:
        return OwnTarget(self.target, self.layout) if self.layout else BuiltInTarget(self.target)


def stored_target(settings: Mapping[str, Any]) -> Target | None:
    """The target of a trace file; None for another tool's file.

    This never reads a target file, which may name Python to run.
    """
    if layout := settings.get("layout"):
        return OwnTarget(str(settings.get("target")), layout)
    return BuiltInTarget(str(settings["target"])) if "target" in settings else None


def with_waivers_of(target: Target, settings: Mapping[str, Any]) -> dict[str, Any]:
    """A trace file's settings, with the waivers that a target file has today."""
    waivers = [waiver.model_dump() for waiver in target.waivers]
    return {**settings, DESCRIPTION_KEY: {**settings[DESCRIPTION_KEY], "waive": waivers}}
