"""Turns a class of options into a function's keywords, so that each option is described once."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic.fields import FieldInfo

from masklab.api.argument_types import accepted_type
from masklab.validation import Options, is_internal

Function = TypeVar("Function", bound=Callable[..., Any])
DOCSTRING_WIDTH = 92


def _default(field: FieldInfo) -> object:
    """An empty list or dict is shown as None, which has the same effect."""
    if field.is_required() or field.default in ([], {}):
        return None
    return field.default


def _parameter(name: str, field: FieldInfo, over_config: bool) -> inspect.Parameter:
    accepted = accepted_type(name, field, sweeps=over_config)
    if field.is_required() and not over_config:
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=accepted)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None if over_config else _default(field),
        annotation=f"{accepted} | None",
    )


def _entry(name: str, field: FieldInfo) -> str:
    text = f"{name}: {field.description}"
    if _default(field) is not None:
        text += f" Default: {field.default!r}."
    return textwrap.fill(
        text,
        DOCSTRING_WIDTH,
        initial_indent=" " * 4,
        subsequent_indent=" " * 8,
        break_on_hyphens=False,
    )


def keywords_of(
    model: type[Options], *, over_config: bool = False
) -> Callable[[Function], Function]:
    """Show the model's options in the signature and the docstring, in place of `**options`.

    The function itself stays as it is. So it gets only the options that were given, however they
    were spelt, and the model refuses an unknown one with the nearest name.

    With `over_config`, the options replace those of a campaign's config. Each then takes a list to
    sweep, and defaults to None, which leaves the config's value.
    """

    def decorate(function: Any) -> Any:
        signature = inspect.signature(function)
        own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        fields = {
            name: field
            for name, field in model.model_fields.items()
            if name not in signature.parameters and not is_internal(field)
        }
        added = [_parameter(name, field, over_config) for name, field in fields.items()]
        function.__signature__ = signature.replace(parameters=[*own, *added])

        summary, heading, example = inspect.cleandoc(function.__doc__ or "").partition("Example:")
        entries = "\n".join(_entry(name, field) for name, field in fields.items())
        function.__doc__ = f"{summary}Keyword Args:\n{entries}\n\n{heading}{example}"
        return function

    return decorate
