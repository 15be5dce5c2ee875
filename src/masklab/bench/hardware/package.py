"""The chipwhisperer package: its import, its log and its errors."""

import logging
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from masklab.errors import BenchError, install_hint

#: The package only logs several failures, so its latest warnings are kept for a look.
complaints: deque[str] = deque(maxlen=50)


class _Collector(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complaints.append(record.getMessage())


@cache
def load() -> Any:
    root_handlers = logging.root.handlers[:]
    try:
        with warnings.catch_warnings(action="ignore"):
            import chipwhisperer
            import pkg_resources  # noqa: F401  # a Husky needs it, and fails obscurely without
    except (ImportError, OSError) as error:
        raise BenchError(
            f"A board needs the chipwhisperer package and libusb ({error}), with Python 3.11 or "
            f"3.12. {install_hint('hardware')}"
        ) from None
    finally:
        logging.root.handlers[:] = root_handlers
    for logger in chipwhisperer.chipwhisperer_loggers:
        logger.handlers[0] = _Collector(logging.WARNING)
    return chipwhisperer


@contextmanager
def usb_errors() -> Iterator[None]:
    load()
    import usb1

    try:
        yield
    except (usb1.USBError, OSError) as error:
        raise BenchError(
            f"The scope stopped answering ({error}). Check its USB cable. A capture keeps all "
            "that it has reported, and goes on with --resume."
        ) from None
