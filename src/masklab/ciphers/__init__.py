"""Models of the ciphers. Any module or package here that defines `CIPHERS` adds its own.

One that defines `FAMILIES` makes ciphers on demand: for the target `prefix:rest`, the function
under that prefix gets the rest.
"""

import importlib
import pkgutil
from functools import cache
from types import ModuleType

from masklab.ciphers.base import Attackable, Bitsliced, Cipher
from masklab.errors import InputError, nearest


@cache
def _modules() -> list[ModuleType]:
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    return [importlib.import_module(f"{__name__}.{name}") for name in names]


@cache
def registry() -> dict[str, Cipher]:
    return {each.name: each for module in _modules() for each in getattr(module, "CIPHERS", ())}


@cache
def from_family(name: str) -> Cipher | None:
    prefix, colon, rest = name.partition(":")
    for module in _modules():
        if colon and (make := getattr(module, "FAMILIES", {}).get(prefix)):
            return make(rest)
    return None


def find(name: str) -> Cipher:
    if member := from_family(name.strip().lower()):
        return member
    try:
        return registry()[name.strip().lower()]
    except KeyError:
        raise InputError(f"There is no target '{name}'. {nearest(name, registry())}") from None


def _names(kind: type) -> str:
    return ", ".join(name for name, cipher in registry().items() if isinstance(cipher, kind))


def attackable(cipher: Cipher) -> Attackable:
    if not isinstance(cipher, Attackable):
        raise InputError(
            f"In {cipher.name} no S-box takes a known value and a part of the key. CPA works on "
            f"{_names(Attackable)}."
        )
    return cipher


def find_attackable(name: str) -> Attackable:
    return attackable(find(name))


def find_bitsliced(name: str, purpose: str) -> Bitsliced:
    if not isinstance(cipher := registry().get(name), Bitsliced):
        raise InputError(
            f"{purpose} needs a block cipher with 32 S-boxes in a word, and {name[:60]} is "
            f"none. Take one of {_names(Bitsliced)}."
        )
    return cipher
