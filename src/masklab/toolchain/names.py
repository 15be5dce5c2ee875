"""The names of C++ and Rust as people write them, and as a linker does."""

from collections.abc import Iterable

from masklab import _native
from masklab.errors import InputError


def as_in_source(linked: str) -> str:
    """Without the types of parameters, and without Rust's hash."""
    return (
        demangled[0]
        if linked[:2] in ("_Z", "_R") and (demangled := _native.demangle(linked))
        else linked
    )


def linked_name(name: str, among: Iterable[str]) -> str | None:
    """The one that a user means by `name`, which may be a linker's name already."""
    if name in (among := dict.fromkeys(among)):
        return name
    found = [each for each in among if as_in_source(each) == name]
    if found[1:]:
        choices = (
            f"{each} for {(_native.demangle(each) or (each, each))[1]}" for each in found[:6]
        )
        raise InputError(f"Several are called '{name}'. Write one of these: {'; '.join(choices)}.")
    return found[0] if found else None
