"""Side-channel evaluation of masked firmware. The names in `__all__` are the public ones."""

from masklab import design
from masklab.api import (
    attack,
    build,
    calibrate,
    capture,
    convert,
    cpa,
    cycles,
    decrypt,
    doctor,
    encrypt,
    harden,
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
from masklab.campaign import capture_presentation  # noqa: F401 (it registers itself)
from masklab.errors import BenchError, InputError
from masklab.reporting.presentation import figures, tables
from masklab.reporting.table import Table
from masklab.stats.bivariate import BivariateTTest
from masklab.stats.chi2 import Chi2Test
from masklab.stats.multivariate import MultivariateTTest
from masklab.stats.pearson import Correlation
from masklab.stats.snr import SNR
from masklab.stats.ttest import TTest
from masklab.traces.base import Batch, TraceSet
from masklab.version import __version__

__all__ = [
    "SNR",
    "Batch",
    "BenchError",
    "BivariateTTest",
    "Chi2Test",
    "Correlation",
    "InputError",
    "MultivariateTTest",
    "TTest",
    "Table",
    "TraceSet",
    "__version__",
    "attack",
    "build",
    "calibrate",
    "capture",
    "convert",
    "cpa",
    "cycles",
    "decrypt",
    "design",
    "doctor",
    "encrypt",
    "figures",
    "harden",
    "info",
    "lascar_container",
    "lascar_selection",
    "open_traces",
    "report",
    "run",
    "sbox",
    "snr",
    "stream",
    "tables",
    "templates",
    "tvla",
    "verify",
]
