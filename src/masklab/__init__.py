"""Side-channel evaluation of masked firmware. The names in `__all__` are the public ones."""

from masklab.api import (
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
    stream,
    tvla,
)
from masklab.errors import BenchError, InputError
from masklab.stats.bivariate import BivariateTTest
from masklab.stats.ttest import TTest
from masklab.version import __version__

__all__ = [
    "BenchError",
    "BivariateTTest",
    "InputError",
    "TTest",
    "__version__",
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
    "stream",
    "tvla",
]
