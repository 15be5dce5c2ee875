"""Progress bars on standard error. The command turns them on; the library is quiet."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeRemainingColumn,
)

console = Console(stderr=True, quiet=True, markup=False, highlight=False, soft_wrap=True)


@contextmanager
def bar(title: str, total: int, done: int = 0) -> Iterator[Callable[[int, str], None]]:
    """Yield a function that takes the traces done so far and a note to show."""
    columns = (
        TextColumn("{task.description:24.24}", markup=False),
        BarColumn(bar_width=12),
        MofNCompleteColumn(),
        TimeRemainingColumn(compact=True, elapsed_when_finished=True),
        TextColumn("{task.fields[note]}", markup=False),
    )
    with Progress(*columns, console=console, disable=console.quiet) as progress:
        task = progress.add_task(title, total=total, completed=done, note="")
        yield lambda done, note: progress.update(task, completed=done, note=note)
