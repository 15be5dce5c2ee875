"""Compares what flow graphs say with what the emulator records."""

from typing import NamedTuple

import numpy as np

import masklab
from masklab import _native
from masklab.bench.entries.base import run_rows
from masklab.flow.graph import COMPONENTS, export
from masklab.flow.replay import Replay
from masklab.toolchain.elf import Elf
from support import own

#: No two alike, so that a term under the wrong component shows. The many terms of the multiplexers
#: would overflow a sample.
WEIGHTS = {name: (index + 1) / 8 for index, name in enumerate(COMPONENTS)} | {"multiplexers": 0}


def replay_of(target, traces=24, **options):
    settings = {"plan": "random", "vary": "both", "noise": 0, "weights": WEIGHTS, "seed": 1}
    with masklab.stream(target, traces=traces, **settings | options) as live:
        return Replay(live.info, live.samples, traces)


def inputs_of(replay):
    return replay.inputs(0, replay.runs(0, replay.options.traces)[0])


def samples_of(graph, term_weights):
    """In codes, for each run."""
    codes = np.array([WEIGHTS[name] * _native.CODES_PER_BIT for name in COMPONENTS])
    public, terms = graph.cycles.public_weights @ codes, graph.terms
    return np.array(
        [
            public + np.bincount(terms.cycle, run * codes[terms.component], len(public))
            for run in term_weights
        ]
    ).reshape(len(term_weights), len(public))


class Comparison(NamedTuple):
    #: The runs whose samples a graph gave, and that another run had made it from.
    fresh_runs: int
    wrong_samples: int


def recorded(replay, inputs):
    bench, traces = replay.bench, np.empty((len(inputs), replay.cycles), np.int16)
    run_rows(bench.batch, 0, inputs, bench.entry.output_bytes, traces)
    return traces


def with_neighbours(inputs):
    """And the first row with one bit changed, often: in code that branches, those share its path."""
    bits = np.random.default_rng(1).permutation(8 * inputs.shape[1])[: 4 * len(inputs)]
    changes = np.packbits(np.eye(8 * inputs.shape[1], dtype=bool)[bits], axis=1)
    return np.vstack([inputs, inputs[0] ^ changes])


def compare(replay, inputs, alter=lambda graph: graph):
    """Each run that no graph so far holds for gets its own."""
    traces = recorded(replay, inputs)
    waiting, fresh_runs, wrong = np.arange(len(inputs)), 0, 0
    assert np.ptp(traces, axis=0).any()
    while len(waiting):
        graph = alter(export(replay.bench, inputs[waiting[0]], waiting[0]))
        holds, term_weights, _ = graph.evaluate(inputs[waiting], waiting)
        assert holds[0]
        samples = samples_of(graph, term_weights[holds])[:, : traces.shape[1]]
        wrong += np.count_nonzero(samples != traces[waiting[holds], : samples.shape[1]])
        wrong += np.count_nonzero(traces[waiting[holds], samples.shape[1] :])
        waiting, fresh_runs = waiting[~holds], fresh_runs + np.count_nonzero(holds) - 1
    return Comparison(fresh_runs, wrong)


def compare_programs(compiler, cpu, level, traces):
    """For each of the compiled C programs."""
    path = own.linked("programs.c", "programs.elf", level, cpu=cpu, compiler=compiler)
    arguments = [{"role": role, "bytes": 64} for role in ("ciphertext", "plaintext")]
    replays = {
        name: replay_of(
            own.target(elf=path, call=name, argument=arguments), traces, vary="plaintext"
        )
        for name in Elf(path.read_bytes()).symbols
        if name.startswith("program_") and "." not in name
    }
    return {name: compare(each, with_neighbours(inputs_of(each))) for name, each in replays.items()}
