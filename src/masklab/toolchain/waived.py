"""The instructions that a waiver names."""

import numpy as np
from numpy.typing import NDArray

from masklab.errors import InputError, nearest
from masklab.targets.waiver import Waiver
from masklab.toolchain.elf import Elf


class BadWaiverError(InputError):
    """It is the target file's fault, and no analysis may pass over it."""


def waived_spans(elf: Elf, waiver: Waiver) -> NDArray[np.int64]:
    """Rows of a first address and the one past the last."""
    if waiver.function:
        spans = elf.function_spans(waiver.function)
        names = [symbol.name for symbol in elf.all_symbols[-5000:] if symbol.is_code]
        hint = f"{nearest(waiver.function, names)} One that is inlined is waived by its lines."
    else:
        spans = [span for line, span in elf.line_spans() if waiver.covers_line(*line)]
        hint = "Give a line that a finding names, and build with -g."
    if not spans:
        raise BadWaiverError(f"The waiver of {waiver} matches no code. {hint}")
    return np.array([(span.start, span.stop) for span in spans], np.int64)
