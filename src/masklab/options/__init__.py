"""Every option of the firmware, the benches and a capture: its range, default and help.

Each class adds to the one before: `BuildOptions`, `BenchOptions`, `ObservationOptions`,
`CaptureOptions`.
"""

from masklab.options.building import GADGETS, SOURCE_SUFFIXES, BuildOptions
from masklab.options.capturing import EQUAL_SHARES, MAX_TRACES, CaptureOptions
from masklab.options.observing import ObservationOptions
from masklab.options.running import BenchOptions
from masklab.options.shared_fields import DEFAULT_CLOCK, Clock, Hex, SerialNumber

__all__ = [
    "DEFAULT_CLOCK",
    "EQUAL_SHARES",
    "GADGETS",
    "MAX_TRACES",
    "SOURCE_SUFFIXES",
    "BenchOptions",
    "BuildOptions",
    "CaptureOptions",
    "Clock",
    "Hex",
    "ObservationOptions",
    "SerialNumber",
]
