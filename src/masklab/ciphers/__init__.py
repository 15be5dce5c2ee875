"""Models of the ciphers. Any module here that defines `CIPHERS` adds its own."""

import importlib
import pkgutil
from functools import cache

from masklab.ciphers.base import Attackable, Cipher
from masklab.errors import InputError, nearest


@cache
def registry() -> dict[str, Cipher]:
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    modules = [importlib.import_module(f"{__name__}.{name}") for name in names]
    return {cipher.name: cipher for module in modules for cipher in getattr(module, "CIPHERS", ())}


def find(name: str) -> Cipher:
    try:
        return registry()[name.strip().lower()]
    except KeyError:
        raise InputError(f"There is no target '{name}'. {nearest(name, registry())}") from None


def find_attackable(name: str) -> Attackable:
    if not isinstance(cipher := find(name), Attackable):
        able = ", ".join(
            other.name for other in registry().values() if isinstance(other, Attackable)
        )
        raise InputError(
            f"{cipher.name} hides the S-box's input behind a secret offset. CPA works on {able}."
        )
    return cipher
