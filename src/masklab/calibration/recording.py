"""Measured traces beside what the emulator says of the same runs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab.ciphers.base import Bytes, Transcript
from masklab.errors import BenchError, InputError
from masklab.flow import components
from masklab.flow.replay import Replay
from masklab.stats.inputs import Singles
from masklab.traces.base import Batch, TraceSet

FEWEST_TRACES, MOST_TRACES = 40, 2000
#: Only the start of longer traces is used, and fewer of them, which bounds memory and time.
MOST_CYCLES, MOST_SAMPLES, MOST_CYCLES_IN_ALL = 4000, 16_384, 2 * 10**6
#: Of a single file, this part of the traces is not fitted.
HELD_OUT = 0.25
COMPARED_OUTPUTS = 8


class Recording(NamedTuple):
    """Traces and terms are less the mean of their file, and of their part of it."""

    #: Traces x samples, in the file's unit.
    traces: Singles
    #: Cycles x traces x components, in bits.
    terms: Singles
    #: The instruction of each cycle.
    addresses: NDArray[np.uint32]
    #: The traces from this one on are held out.
    fitted: int


def _array(batch: Batch, name: str, size: int, source: str, target: str) -> Bytes:
    found: Bytes | None = getattr(batch, name)
    if not size:
        return np.empty((len(batch.traces), 0), np.uint8)
    if found is None:
        raise InputError(
            f"{source} has no {name}s, and the emulator must repeat each run. Give a file with "
            f"them, or say where they are with --{name}-at."
        )
    if found.shape[1] != size:
        raise InputError(
            f"The {name}s of {source} have {found.shape[1]} bytes, and {target} takes {size}. "
            "Name the firmware that made the traces."
        )
    return found


def _runs(batch: Batch, replay: Replay, source: str) -> Transcript:
    options, cipher = replay.options, replay.options.cipher
    sent, received = ("plaintext", "ciphertext")[:: -1 if options.decrypt else 1]
    keys = _array(batch, "key", cipher.key_bytes, source, options.target)
    texts = _array(batch, sent, cipher.block_bytes, source, options.target)
    runs = cipher.transcript(keys, texts, options.decrypt)
    if (stored := getattr(batch, received)) is not None:
        given = getattr(
            components.with_outputs(replay, runs.rows(slice(COMPARED_OUTPUTS))), received
        )
        if given.shape[1] and not np.array_equal(given, stored[:COMPARED_OUTPUTS]):
            raise InputError(
                f"{options.target} does not give the {received}s of {source}. Name the firmware "
                "that made the traces, and check the file's keys."
            )
    return runs


def read(sets: Sequence[TraceSet], replay: Replay, names: Sequence[str]) -> Recording:
    """The last of several files is held out. `names` are those of the components."""
    cycles, samples = (
        min(replay.cycles, MOST_CYCLES),
        min(MOST_SAMPLES, *(each.samples for each in sets)),
    )
    room = min(MOST_TRACES, MOST_CYCLES_IN_ALL // cycles)
    counts = [min(len(each), max(room // len(sets), 2)) for each in sets]
    fitted = sum(counts[:-1]) or round((1 - HELD_OUT) * counts[0])
    if min(fitted / (1 - HELD_OUT), (sum(counts) - fitted) / HELD_OUT) < FEWEST_TRACES:
        raise InputError(
            f"Too few traces: {fitted} to fit and {sum(counts) - fitted} to test on. Give at least "
            f"{FEWEST_TRACES}, and a few hundred for a good model."
        )
    traces, terms = [], []
    for source, count in zip(sets, counts, strict=True):
        batches = [source.read(*span) for span in source._spans(0, [count])]
        rows = np.vstack([each.traces[:, :samples] for each in batches]) * np.float32(
            source.info.scale
        )
        if not np.isfinite(rows).all():
            raise InputError(
                f"{source.name} has samples that are no numbers. Leave those traces out."
            )
        try:
            bits = np.hstack(
                [
                    components.of_each(replay, _runs(each, replay, source.name), names, cycles)
                    for each in batches
                ]
            )
        except BenchError as error:
            raise InputError(
                f"The emulator cannot repeat the runs of {source.name}. {error}"
            ) from None
        traces.append(rows.astype(np.float32))
        terms.append(bits.T)
    all_traces, all_terms = np.vstack(traces), np.hstack(terms).astype(np.float32)
    edges = sorted({0, fitted, *np.cumsum(counts).tolist()})
    for part in map(slice, edges, edges[1:]):
        all_traces[part] -= all_traces[part].mean(axis=0)
        all_terms[:, part] -= all_terms[:, part].mean(axis=1, keepdims=True)
    addresses = replay.graph(range(cycles), follows_data=False).cycles.address
    return Recording(all_traces, all_terms[: len(addresses)], addresses, fitted)
