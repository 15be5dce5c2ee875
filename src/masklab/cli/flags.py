"""Turns a class of options into a command's flags, so that each option is described once."""

import inspect
from collections.abc import Callable, Iterator
from typing import Annotated, Any

import typer
from pydantic.fields import FieldInfo

from masklab.options import Hex
from masklab.validation import PYTHON_ONLY, Options, is_internal

Command = Callable[..., None]
#: A switch that is on by default needs a spelling to turn it off.
OFF_FLAGS = {"keep_traces": "--no-traces", "blame": "--no-blame"}


def _metavar(name: str, field: FieldInfo) -> str:
    if field.annotation == Hex | None or name in ("key", "profile_key"):
        return "HEX"
    return name.rpartition("_")[2].upper()


def _parameters(model: type[Options], skipped: set[str]) -> Iterator[inspect.Parameter]:
    for name, field in model.model_fields.items():
        if name in skipped or is_internal(field) or PYTHON_ONLY in field.metadata:
            continue
        flag = "--" + name.replace("_", "-")
        is_switch = field.annotation is bool
        has_default = not (field.is_required() or is_switch) and bool(field.default)
        option = typer.Option(
            f"{flag}/{OFF_FLAGS[name]}" if name in OFF_FLAGS else flag,
            help=f"{field.description}" + (f" Default: {field.default}." if has_default else ""),
            metavar=None if is_switch else _metavar(name, field),
            show_default=False,
        )
        # A flag's value stays text. The options' own parser reads it, as it reads a config.
        annotation = Annotated[bool | None, option] if is_switch else Annotated[str | None, option]
        yield inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
        )


def flags_of(
    model: type[Options], only: tuple[str, ...] = (), without: tuple[str, ...] = ()
) -> Callable[[Command], Command]:
    """The command gets the flags in its `**options`; one that was not given is None."""

    def decorate(command: Any) -> Command:
        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
        unwanted = model.model_fields.keys() - only if only else set(without)
        added = _parameters(model, {parameter.name for parameter in own} | unwanted)
        command.__signature__ = signature.replace(parameters=[*own, *added])
        command.__annotations__ = {
            p.name: p.annotation for p in command.__signature__.parameters.values()
        }
        return command

    return decorate
