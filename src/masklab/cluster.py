"""Spreads emulation and statistics over Dask's workers. Without a scheduler, Dask is not imported.

A task carries the ELF and the options, and returns sums: a worker needs masklab and no toolchain.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from masklab import _native, compute
from masklab.errors import BenchError, InputError, install_hint
from masklab.traces.base import TraceSet
from masklab.version import __version__

BATCHES_PER_TASK, TASKS_PER_THREAD, PATIENCE_SECONDS = 4, 3, 20
Result = TypeVar("Result")
_client: ContextVar[Any] = ContextVar("client", default=None)


def _versions() -> tuple[str, int]:
    return __version__, _native.MODEL_VERSION


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    try:
        import distributed
    except ImportError:
        raise InputError(f"A scheduler needs Dask. {install_hint('cluster')}") from None
    try:
        _require_greeting(address)
        client = distributed.Client(address, timeout=PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BenchError(
            f"Cannot reach a scheduler at {address}: {error}. Start one with `dask scheduler`."
        ) from None
    token = _client.set(client)
    try:
        _require_workers(client, address)
        yield
    except (distributed.KilledWorker, distributed.client.FutureCancelledError) as error:
        raise BenchError(
            f"The cluster failed ({error}). Mend it and run again: the campaign resumes."
        ) from None
    finally:
        _client.reset(token)
        client.close()


def _require_greeting(address: str) -> None:
    """Dask's client waits for ever on a port that takes the connection and then stays silent."""
    from distributed import comm

    async def greet() -> None:
        # The inner timeout is for a closed port, and so must run out first.
        connecting = comm.connect(address, timeout=PATIENCE_SECONDS * 0.9)
        await (await asyncio.wait_for(connecting, PATIENCE_SECONDS)).close()

    if comm.parse_address(address)[0] != "tcp":  # the others need the client's certificates
        return
    try:
        # On another thread, since a notebook runs an event loop on this one.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, greet()).result()
    # Dask takes the first bytes of another protocol for the length of a huge message.
    except (TimeoutError, comm.CommClosedError, MemoryError, OverflowError):
        raise BenchError(
            f"What listens at {address} does not answer as a Dask scheduler. Give the address "
            "that `dask scheduler` prints, usually with port 8786. Port 8787 is its dashboard."
        ) from None


def _require_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=PATIENCE_SECONDS)
    except TimeoutError:
        raise BenchError(
            f"The scheduler has no workers. Start some with `dask worker {address}`."
        ) from None
    # By value, so that a worker without masklab can still run it, and fail in a known way.
    answers = client.run(
        lambda: __import__("masklab.cluster").cluster._versions(), on_error="return"
    )
    for worker, answer in answers.items():
        if not isinstance(answer, tuple | list) or tuple(answer) != _versions():
            raise BenchError(
                f"The worker {worker} lacks masklab {__version__} ({answer}). Install it there."
            )


def takes(traces: TraceSet) -> bool:
    return _client.get() is not None and traces._travels


def _work(
    task: Callable[[TraceSet, int, int], Result], parcel: tuple[TraceSet], start: int, stop: int
) -> Result:
    with compute.one_thread():  # Dask runs a task on each of a worker's threads
        return task(parcel[0], start, stop)


def spread(
    task: Callable[[TraceSet, int, int], Result], traces: TraceSet, start: int, stops: Iterable[int]
) -> Iterator[tuple[int, Result]]:
    """The end of each range of traces and the task's result on it, in order. Dask repeats the
    tasks of a worker that dies, and a seed gives the same traces anywhere."""
    client = _client.get()
    pending: deque[tuple[int, Any]] = deque()
    room = TASKS_PER_THREAD * max(sum(client.nthreads().values()), 1)
    try:
        for first, stop in traces._spans(start, stops, BATCHES_PER_TASK):
            pending.append((stop, client.submit(_work, task, (traces,), first, stop, pure=False)))
            if len(pending) >= room:
                stop, future = pending.popleft()
                yield stop, future.result()
        while pending:
            stop, future = pending.popleft()
            yield stop, future.result()
    finally:
        pending.clear()  # which cancels them


def parts(
    task: Callable[[TraceSet, int, int], Result], traces: TraceSet, stops: list[int]
) -> Iterator[tuple[int, Result]]:
    """As `spread`, or here if there is no cluster or the traces cannot travel."""
    if takes(traces):
        return spread(task, traces, 0, stops)
    return ((stop, task(traces, start, stop)) for start, stop in traces._spans(0, stops))
