"""Captures on the stand-in for a scope, and the check that their traces are the right ones."""

import numpy as np

import masklab

BOARD = {"bench": "chipwhisperer", "region": "round1.sbox", "seed": 1}
PLAIN = BOARD | {"shares": 1, "gadget": "v1"}
BOARD_ONLY = ("clock", "samples_per_cycle", "serial_number")


def connected(**options):
    live = masklab.stream("pyjamask128", **options)
    live.connect()
    return live


def assert_rows_match_their_inputs(batch, options):
    """Without masks, each trace is most like the emulated one of its own input."""
    emulated = {name: value for name, value in options.items() if name not in BOARD_ONLY}
    emulated |= {"bench": "emulator", "noise": 0, "traces": len(batch.traces)}
    with masklab.stream("pyjamask128", **emulated) as live:
        model = live.read().traces.astype(float)
    measured = -batch.traces[:, :: batch.traces.shape[1] // model.shape[1]].astype(float)
    likeness = np.corrcoef(measured - measured.mean(axis=0), model - model.mean(axis=0))
    assert list(likeness[: len(model), len(model) :].argmax(axis=1)) == list(range(len(model)))
