"""Python functions that a user names, as in model.py:encrypt. Only their own options and target
files may name one: nothing that a trace file holds is ever run."""

import hashlib
import runpy
import sys
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from masklab.errors import InputError, nearest
from masklab.files import expand_home, read_failure

Function = Callable[..., Any]
#: The functions that this process's user has named and that a replay may need, by their tokens.
_kept: dict[str, Function] = {}


@lru_cache(maxsize=8)
def _definitions(path: Path, content: bytes) -> dict[str, Any]:
    """`content` makes an edited file run again."""
    sys.path.insert(0, str(path.parent))
    try:
        return runpy.run_path(str(path))
    finally:
        sys.path.remove(str(path.parent))


def name_of(function: str | Function) -> str:
    if isinstance(function, str):
        return function
    return str(getattr(function, "__name__", type(function).__name__))


def guarded(function: Function, name: str) -> Function:
    """Its exceptions become errors that name it."""

    def call(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except (Exception, SystemExit) as error:
            raise InputError(f"{name} failed: {error!r}. Mend it, or drop it.") from error

    return call


def load(name: str | Function, path_of: Callable[[str], Path] = expand_home) -> Function:
    """The function, guarded. `path_of` finds the file that its name gives."""
    if callable(name):
        return guarded(name, name_of(name))
    file, _, function = name.strip().rpartition(":")
    if not file:
        raise InputError(f"'{name}' names no Python function. Write \"model.py:encrypt\".")
    path = path_of(file).absolute()
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{name} failed: cannot read {path}: {read_failure(error)}") from None
    definitions = guarded(_definitions, name)(path, content)
    functions = {name: value for name, value in definitions.items() if callable(value)}
    if function not in functions:
        raise InputError(f"{file} has no function '{function}'. {nearest(function, functions)}")
    return guarded(functions[function], name)


def keep(name: str, path_of: Callable[[str], Path]) -> str:
    """Load a function, and give a token for it that a trace file may hold: it names no file."""
    function, (file, _, bare) = load(name, path_of), name.strip().rpartition(":")
    token = f"{bare}@{hashlib.sha256(path_of(file).read_bytes()).hexdigest()[:16]}"
    _kept[token] = function
    return token


def is_kept(token: str) -> bool:
    return token in _kept


def kept(token: str) -> Function:
    if not is_kept(token):
        raise InputError(
            f"The inputs were made by your Python function {token.partition('@')[0]!r}, which a "
            "trace file never holds. Give --target with the target file, and its Python unchanged."
        )
    return _kept[token]
