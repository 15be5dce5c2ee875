"""Which group each trace is in, where its file does not say or an intermediate value decides."""

import re
from collections import Counter
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from masklab import ciphers
from masklab.ciphers.base import Bitsliced
from masklab.errors import InputError
from masklab.intermediates.model import Model, captured_cipher
from masklab.traces.base import Batch, Info, Regroup, TraceSet
from masklab.traces.derived import Mapped
from masklab.traces.locating import BY_FILE, BY_KEY, BY_PLAINTEXT

LOOKED_AT_TRACES = 1000
#: As the fixed value of a file: all of its traces are in the fixed group.
_ANY = b""
_COLUMN = re.compile(r"(?:column)?(\d{1,3})(?:\.bit(\d{1,2}))?")


class NoGroupsError(InputError):
    pass


def _recurring(traces: TraceSet, name: str) -> bytes | None:
    rows = traces._spread(min(LOOKED_AT_TRACES, 4 * traces._batch_traces)).arrays()[name]
    for fixed, repeats in Counter(row.tobytes() for row in rows).most_common(1):
        if repeats > max(len(rows) // 5, 2):
            return fixed
    return None


class _Labelled(Mapped):
    """With a group for each trace: by whether one of its arrays has the fixed value of its file."""

    def __init__(self, traces: TraceSet, name: str, fixed: list[bytes | None]) -> None:
        self._name, self._fixed = name, list(zip(traces._files(), fixed, strict=True))
        super().__init__(traces, lambda batch: batch)

    def _read(self, start: int, stop: int) -> Batch:
        batch, groups = self.source.read(start, stop), np.ones(stop - start, np.uint8)
        for file, fixed in self._fixed:
            rows = slice(max(file.start - start, 0), max(file.stop - start, 0))
            if fixed == _ANY:
                groups[rows] = 0
            elif fixed:
                differs = batch.arrays()[self._name][rows] != np.frombuffer(fixed, np.uint8)
                groups[rows] = differs.any(axis=1)
        return replace(batch, group=groups)


def _by_files(traces: TraceSet) -> TraceSet:
    if len(files := traces._files()) != 2:
        raise InputError(
            f"--groups files takes two files, the fixed group's first, and there are {len(files)}. "
            "Join those of one group with `masklab convert`."
        )
    return _Labelled(traces, "traces", [_ANY, None])


def _by_recurrence(traces: TraceSet, name: str) -> tuple[TraceSet, list[str]] | None:
    files = [file.source for file in traces._files()]
    if name not in traces.arrays or not any(fixed := [_recurring(file, name) for file in files]):
        return None
    notes = [
        f"{file.name if files[1:] else 'The file'} has no group labels: {name} "
        f"{value.hex()} was taken as the fixed one."
        for file, value in zip(files, fixed, strict=True)
        if value
    ]
    return _Labelled(traces, name, fixed), notes


def _varies(traces: TraceSet, name: str) -> bool:
    """In a good part of the traces, and not in a few faulty ones."""
    rows = traces._spread(min(LOOKED_AT_TRACES, 4 * traces._batch_traces)).arrays().get(name)
    return rows is not None and len(np.unique(rows, axis=0)) > max(len(rows) // 10, 2)


def with_groups(traces: TraceSet, marked_by: str | None) -> tuple[TraceSet, list[str]]:
    """Other tools store no group labels. A plaintext or a key that keeps recurring in a file,
    among others that do not, marks its fixed group."""
    if marked_by == BY_FILE:
        return _by_files(traces), []
    if marked_by in (BY_KEY, BY_PLAINTEXT):
        if not (found := _by_recurrence(traces, marked_by)):
            raise InputError(f"No {marked_by} recurs in {traces.name}. Check --{marked_by}-at.")
        return found[0], [
            note.replace("has no group labels", "is grouped anew") for note in found[1]
        ]
    if "group" in traces.arrays:
        return traces, []
    if traces.info._capture.plan != "random":
        by_key = _by_recurrence(traces, BY_KEY) if _varies(traces, BY_KEY) else None
        by_text = _by_recurrence(traces, BY_PLAINTEXT)
        if by_key and by_text and _varies(traces, BY_PLAINTEXT):
            looked = [labelled._spread(LOOKED_AT_TRACES).group for labelled, _ in (by_key, by_text)]
            if not np.array_equal(*looked):  # type: ignore[arg-type]
                raise InputError(
                    f"In {traces.name} both a key and a plaintext recur, in different traces. "
                    "Choose "
                    "with --groups key or --groups plaintext."
                )
        if found := by_key or by_text:
            return found
    raise NoGroupsError(
        f"{traces.name} has no fixed and random groups. Capture with --plan fixed-vs-random, "
        "say where the labels lie with --group-at, give a file for each with --groups files, or "
        "group by an intermediate with --specific."
    )


def column_in(name: str) -> int | None:
    """If the name is that of a column's intermediate, or of a bit of it."""
    found = _COLUMN.fullmatch(name.strip().lower())
    return int(found[1]) if found else None


def by_column(name: str, model: Model) -> Regroup:
    """Group 1: the named bit of the intermediate is set, or else it leaks more than its median."""
    found = _COLUMN.fullmatch(name.strip().lower())
    assert found
    (column,), layer, bit = (
        model.chosen([int(found[1])]),
        model.layer([]),
        int(found[2]) if found[2] else None,
    )
    blocks = np.random.default_rng(0).integers(
        0, 256, (4096, sum(model.sources.values())), np.uint8
    )
    usual = layer.values(blocks, np.zeros((1, layer.columns), np.uint8))[:, column]
    if bit is not None and ((usual % 1).any() or not np.ptp(usual.astype(np.int64) >> bit & 1)):
        raise InputError(f"The intermediate of column {column} has no bit {bit} that varies.")
    leakage = layer.leakage(usual)
    middle = np.median(leakage)
    middle = middle if middle < leakage.max() else leakage.mean()

    def groups(batch: Batch) -> NDArray[np.uint8]:
        if not model.sources.keys() <= model.view(batch).arrays().keys():
            raise InputError("A specific test needs the texts, and this file has none.")
        subkeys = model.subkeys(batch, "A specific test")[0]
        values = layer.values(model.inputs(batch), subkeys)[:, column]
        chosen = (
            layer.leakage(values) > middle if bit is None else values.astype(np.int64) >> bit & 1
        )
        return chosen.astype(np.uint8)

    return groups


def by_intermediate(name: str, info: Info) -> Regroup:
    """Group 1: the named bit of an AND's output is set, or else more than half of its bits are."""
    target, decrypt = info._capture.target, info._capture.decrypt
    if column_in(name) is not None and (captured := captured_cipher(info)):
        return by_column(name, Model.of_cipher(captured, decrypt))
    cipher = ciphers.registry().get(target.name) if target else None
    if not (target and isinstance(cipher, Bitsliced)):
        raise InputError(
            "A specific test of an AND needs masklab's own capture of Pyjamask or Mysterion. For "
            "any other traces name an S-box, as in --specific column3 or column3.bit0, to `tvla`."
        )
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
