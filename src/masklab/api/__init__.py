"""The public functions.

`functions.py` defines them. Type checkers and editors read `__init__.pyi` in place of this file,
and `scripts/generate-stub` writes that.
"""

from masklab.api.functions import (
    attack,
    build,
    capture,
    convert,
    cpa,
    cycles,
    decrypt,
    doctor,
    encrypt,
    info,
    lascar_container,
    lascar_selection,
    open_traces,
    report,
    run,
    sbox,
    snr,
    stream,
    templates,
    tvla,
    verify,
)

__all__ = [
    "attack",
    "build",
    "capture",
    "convert",
    "cpa",
    "cycles",
    "decrypt",
    "doctor",
    "encrypt",
    "info",
    "lascar_container",
    "lascar_selection",
    "open_traces",
    "report",
    "run",
    "sbox",
    "snr",
    "stream",
    "templates",
    "tvla",
    "verify",
]
