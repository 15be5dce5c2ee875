"""The `masklab` command."""

import signal
import sys

from masklab import progress
from masklab.cli.commands import app
from masklab.errors import BenchError, InputError

FAILED, BAD_INPUT = 1, 2


def main() -> None:
    progress.console.quiet = False
    # Like Ctrl-C, so that a scheduler's polite stop closes the files and the scope too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="masklab")
    except (InputError, BenchError, OSError, MemoryError) as error:
        progress.console.print(f"Error: {str(error) or 'out of memory'}")
        sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILED)
