"""Spreads emulation and statistics over Dask's workers. Without a scheduler, Dask is not imported.

A task carries the ELF and the options, and returns sums: a worker needs masklab and no toolchain.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from masklab import _native, compute
from masklab.errors import BenchError, InputError, install_hint
from masklab.traces.base import TraceSet
from masklab.traces.derived import InMemory
from masklab.version import __version__

BATCHES_PER_TASK, TASKS_PER_THREAD, PATIENCE_SECONDS = 4, 3, 20
Result = TypeVar("Result")
Label = TypeVar("Label")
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
    submit = partial(_client.get().submit, _work, task, (traces,), pure=False)
    spans = traces._spans(start, stops, BATCHES_PER_TASK)
    return _in_order(((stop, submit(first, stop)) for first, stop in spans), TASKS_PER_THREAD)


def _in_order(tasks: Iterable[tuple[Label, Any]], per_thread: int) -> Iterator[tuple[Label, Any]]:
    """Draws labelled futures only as there is room for them, and gives their results."""
    pending: deque[tuple[Label, Any]] = deque()
    room = per_thread * max(sum(_client.get().nthreads().values()), 1)
    try:
        for labelled in tasks:
            pending.append(labelled)
            if len(pending) >= room:
                label, future = pending.popleft()
                yield label, future.result()
        while pending:
            label, future = pending.popleft()
            yield label, future.result()
    finally:
        pending.clear()  # which cancels them


def parts(
    task: Callable[[TraceSet, int, int], Result], traces: TraceSet, stops: list[int]
) -> Iterator[tuple[int, Result]]:
    """As `spread`, or here if there is no cluster or the traces cannot travel."""
    if takes(traces):
        return spread(task, traces, 0, stops)
    return ((stop, task(traces, start, stop)) for start, stop in traces._spans(0, stops))


def _work_on(task: Callable[[TraceSet], Result], parcel: tuple[TraceSet]) -> Result:
    with compute.one_thread():
        return task(parcel[0])


def each(
    task: Callable[[TraceSet], Result],
    sets: Iterable[TraceSet],
    locally: Callable[[TraceSet], Result],
) -> Iterator[tuple[TraceSet, Result]]:
    """Each set and the task's result on all of it, in order. Stored traces are sent along."""
    if (client := _client.get()) is None:
        return ((traces, locally(traces)) for traces in sets)

    def parcel(traces: TraceSet) -> tuple[TraceSet]:
        if traces._travels:
            return (traces,)
        remedy = "Ask for more experiments, or drop the scheduler."
        compute.require_memory(2 * len(traces) * traces.samples, "Sending one part", remedy)
        return (InMemory(traces),)

    submit = partial(client.submit, _work_on, task, pure=False)
    return _in_order(((traces, submit(parcel(traces))) for traces in sets), 1)
