"""Which group each trace is in, where its file does not say or an intermediate value decides."""

from collections import Counter
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from masklab import ciphers
from masklab.errors import InputError
from masklab.traces.base import Batch, Info, Regroup, TraceSet
from masklab.traces.derived import Mapped

LOOKED_AT_TRACES = 1000


class NoGroupsError(InputError):
    pass


def _recurring_plaintext(traces: TraceSet) -> bytes | None:
    plaintexts = traces._spread(min(LOOKED_AT_TRACES, 4 * traces._batch_traces)).arrays()[
        "plaintext"
    ]
    for fixed, repeats in Counter(row.tobytes() for row in plaintexts).most_common(1):
        if repeats > max(len(plaintexts) // 5, 2):
            return fixed
    return None


class _Labelled(Mapped):
    """With a group for each trace, by the fixed plaintext of its file, if that has one."""

    def __init__(self, traces: TraceSet, fixed: list[bytes | None]) -> None:
        self._fixed = list(zip(traces._files(), fixed, strict=True))
        super().__init__(traces, lambda batch: batch)

    def _read(self, start: int, stop: int) -> Batch:
        batch, groups = self.source.read(start, stop), np.ones(stop - start, np.uint8)
        for file, fixed in self._fixed:
            if fixed:
                rows = slice(max(file.start - start, 0), max(file.stop - start, 0))
                differs = batch.arrays()["plaintext"][rows] != np.frombuffer(fixed, np.uint8)
                groups[rows] = differs.any(axis=1)
        return replace(batch, group=groups)


def with_groups(traces: TraceSet) -> tuple[TraceSet, list[str]]:
    """Other tools store no group labels. A plaintext that keeps recurring in a file marks its
    fixed group."""
    if "group" in traces.arrays:
        return traces, []
    files = [file.source for file in traces._files()]
    if "plaintext" in traces.arrays and traces.info._capture.plan != "random":
        fixed = list(map(_recurring_plaintext, files))
        if any(fixed):
            notes = [
                f"{file.name if files[1:] else 'The file'} has no group labels: plaintext "
                f"{plaintext.hex()} was taken as the fixed one."
                for file, plaintext in zip(files, fixed, strict=True)
                if plaintext
            ]
            return _Labelled(traces, fixed), notes
    raise NoGroupsError(
        f"{traces.name} has no fixed and random groups. Capture with --plan fixed-vs-random, "
        "say where the labels lie with --group-at, or group by an AND with --specific."
    )


def by_intermediate(name: str, info: Info) -> Regroup:
    """Group 1: the named bit of an AND's output is set, or else more than half of its bits are."""
    target, decrypt = info._capture.target, info._capture.decrypt
    if target is None:
        raise InputError("A specific test needs masklab's own capture of a block cipher.")
    cipher = ciphers.find_bitsliced(target.name, "A specific test")
    example = cipher.example(decrypt)
    gates = [len(step.gates) for step in cipher.rounds(example.keys, example.sent, decrypt)]
    wanted = target.rounds.intermediate(name, len(gates), gates[0])

    def groups(batch: Batch) -> NDArray[np.uint8]:
        inputs = batch.ciphertext if decrypt else batch.plaintext
        if batch.key is None or inputs is None:
            raise InputError("A specific test needs the key, and this file has none.")
        step = next(islice(cipher.rounds(batch.key, inputs, decrypt), wanted.round - 1, None))
        words = step.gates[wanted.gate - 1]
        bits = words[:, None] >> np.arange(32, dtype=np.uint32) & np.uint32(1)
        if wanted.bit is None:
            return (bits.sum(axis=1) > 16).astype(np.uint8)
        return bits[:, wanted.bit].astype(np.uint8)

    return groups
