"""The `masklab` command."""

import gc
import io
import signal
import sys
import warnings
from typing import Any

from masklab import progress
from masklab.cli.commands import app
from masklab.errors import BenchError, DataWarning, InputError

FAILED, BAD_INPUT = 1, 2


def _escape_what_the_terminal_lacks() -> None:
    """Otherwise an α on a Latin-1 terminal ends the command, and its exit status is lost."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Such a stream takes any text, and gives a file's name back as the bytes that it had.
            takes_all = (stream.encoding, stream.errors) == ("utf-8", "surrogateescape")
            if not takes_all:
                stream.reconfigure(errors="backslashreplace")


def _show_our_warnings_plainly() -> None:
    show_as_usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        if issubclass(category, DataWarning):
            progress.console.print(f"Warning: {message}")
        else:
            show_as_usual(message, category, *place, **more)

    warnings.showwarning = show


def main() -> None:
    # What the imports made stays to the end, so the collector need not go through it again.
    gc.freeze()
    _escape_what_the_terminal_lacks()
    _show_our_warnings_plainly()
    progress.console.quiet = False
    # Like Ctrl-C, so that a scheduler's polite stop closes the files and the scope too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="masklab")
    except (InputError, BenchError, OSError, MemoryError) as error:
        progress.console.print(f"Error: {str(error) or 'out of memory'}")
        sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILED)
