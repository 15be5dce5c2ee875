"""Lazy steps that clean up a trace set. A new kind of step is one function, listed in `STEPS`."""

import inspect
import re
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainSerializer

from masklab import user_code
from masklab.errors import InputError, nearest
from masklab.traces.base import TraceSet
from masklab.traces.cleaning import align, clock, crop, elastic, filters, outliers, own_function
from masklab.traces.cleaning.base import Fitted

#: Each takes the traces and its arguments as text, and learns from those traces what it needs.
STEPS: dict[str, Callable[..., Fitted]] = {
    "crop": crop.crop,
    "lowpass": filters.lowpass,
    "highpass": filters.highpass,
    "bandpass": filters.bandpass,
    "bandstop": filters.bandstop,
    "resample": filters.resample,
    "cycles": clock.cycles,
    "align": align.align,
    "elastic": elastic.elastic,
    "outliers": outliers.outliers,
}
CLEAN = (
    "Steps that clean the traces, as in 'lowpass 0.2; align'. There are "
    f"{', '.join(STEPS)}, and FILE.py:FUNCTION."
)
#: As text, such as "lowpass 0.2" or "steps.py:function", or a user's function itself.
Step = str | user_code.Function


def is_users(step: Step) -> bool:
    return callable(step) or bool(re.search(r"\.py:\w+$", step, re.IGNORECASE))


def _words(step: str) -> list[str]:
    return re.split(r"[\s,=]+", step.strip())


def _checked(step: object) -> Step:
    if callable(step):
        return step
    if is_users(text := str(step).strip()):
        return text
    name, *arguments = _words(text)
    if name.lower() not in STEPS:
        raise InputError(f"There is no step '{name}'. {nearest(name, STEPS)} Or name FILE.py:NAME.")
    _, *parameters = inspect.signature(STEPS[name.lower()]).parameters.values()
    needed = [each for each in parameters if each.default is each.empty]
    if not len(needed) <= len(arguments) <= len(parameters):
        usage = (
            each.name.upper() if each in needed else f"[{each.name.upper()}]" for each in parameters
        )
        raise InputError(f"Write: {name.lower()} {' '.join(usage)}. Put a ; between steps.")
    return " ".join([name.lower(), *arguments])


def _steps(value: object) -> list[Step]:
    if isinstance(value, str):
        value = [part for part in value.split(";") if part.strip()]
    return list(map(_checked, value if isinstance(value, list | tuple) else [value]))


Steps = Annotated[
    list[Any],
    BeforeValidator(_steps),
    PlainSerializer(lambda steps: list(map(user_code.name_of, steps)), when_used="json"),
]


def fitted(step: Step, traces: TraceSet) -> Fitted:
    if is_users(step):
        return own_function.fitted(step, traces)
    assert isinstance(step, str)
    name, *arguments = _words(step)
    try:
        return STEPS[name](traces, *arguments)
    except InputError as error:
        raise InputError(f"In the step '{step}': {error}") from None
