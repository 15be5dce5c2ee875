"""Which group each trace is in, where its file does not say or an intermediate value decides."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from masklab import ciphers
from masklab.errors import InputError
from masklab.traces.base import Batch, Info, TraceSet
from masklab.traces.views import Mapped

Regroup = Callable[[Batch], NDArray[np.uint8]]


class NoGroupsError(InputError):
    pass


def with_groups(traces: TraceSet) -> tuple[TraceSet, list[str]]:
    """Other tools store no group labels. A plaintext that keeps recurring marks the fixed group."""
    if "group" in traces.arrays:
        return traces, []
    if "plaintext" in traces.arrays and traces.info.settings.get("plan") != "random":
        plaintexts: Counter[bytes] = Counter()
        for span in traces._spans(0, [1000]):
            plaintexts.update(row.tobytes() for row in traces.read(*span).arrays()["plaintext"])
        fixed, repeats = plaintexts.most_common(1)[0]
        if repeats > max(plaintexts.total() // 5, 2):

            def label(batch: Batch) -> Batch:
                differs = (batch.arrays()["plaintext"] != np.frombuffer(fixed, np.uint8)).any(
                    axis=1
                )
                return replace(batch, group=differs.astype(np.uint8))

            note = (
                f"The file has no group labels: plaintext {fixed.hex()} was taken as the fixed one."
            )
            return Mapped(traces, label), [note]
    raise NoGroupsError(
        f"{traces.name} has no fixed and random groups. Capture with --plan fixed-vs-random, "
        "say where the labels lie with --group-at, or group by an AND with --specific."
    )


def by_intermediate(name: str, info: Info) -> Regroup:
    """Group 1: the named bit of an AND's output is set, or else more than half of its bits are."""
    if "target" not in info.settings:
        raise InputError("A specific test needs masklab's own capture of a block cipher.")
    cipher = ciphers.find_bitsliced(info.settings["target"], "A specific test")
    decrypt = bool(info.settings.get("decrypt"))
    example = cipher.example(decrypt)
    gates = [len(step.gates) for step in cipher.rounds(example.keys, example.sent, decrypt)]
    parts = re.fullmatch(r"round(\d+)\.and(\d+)(?:\.bit(\d+))?", name.strip().lower())
    if not (
        parts
        and 0 < int(parts[1]) <= len(gates)
        and 0 < int(parts[2]) <= gates[0]
        and int(parts[3] or 0) < 32
    ):
        raise InputError(
            f"There is no intermediate '{name}'. Write round1.and1 to "
            f"round{len(gates)}.and{gates[0]}, "
            "and for a single bit add .bit0 to .bit31."
        )

    def groups(batch: Batch) -> NDArray[np.uint8]:
        inputs = batch.ciphertext if decrypt else batch.plaintext
        if batch.key is None or inputs is None:
            raise InputError("A specific test needs the key, and this file has none.")
        step = next(islice(cipher.rounds(batch.key, inputs, decrypt), int(parts[1]) - 1, None))
        bits = step.gates[int(parts[2]) - 1][:, None] >> np.arange(32, dtype=np.uint32) & np.uint32(
            1
        )
        return (bits[:, int(parts[3])] if parts[3] else bits.sum(axis=1) > 16).astype(np.uint8)

    return groups
