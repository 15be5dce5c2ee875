"""Models of the ciphers. Any module here that defines `CIPHERS` adds its own."""

import importlib
import pkgutil
from functools import cache

from masklab.ciphers.base import Cipher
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
