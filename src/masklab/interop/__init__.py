"""Our traces and intermediates in lascar, and lascar's engines in our analyses."""

import warnings
from functools import cache
from typing import Any

import numpy as np

from masklab.errors import InputError, install_hint


@cache
def load_lascar() -> Any:
    """Its import makes numpy ask on the keyboard after a division by zero; that is undone."""
    modes, handler = np.geterr(), np.geterrcall()
    try:
        with warnings.catch_warnings(action="ignore"):
            import lascar
    except ImportError as error:
        raise InputError(f"lascar is missing ({error}). {install_hint('lascar')}") from None
    finally:
        np.seterr(**modes)
        np.seterrcall(handler)
    return lascar
