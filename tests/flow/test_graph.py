"""A graph made from one run gives the noise-free samples of others."""

import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from masklab import _native, ciphers, compute
from masklab.errors import InputError
from masklab.flow import graph as flow_graph
from masklab.flow.graph import COMPONENTS, NONE, OPERATIONS, export
from masklab.flow.terms import PARTS, part_weights
from masklab.options import BuildOptions
from masklab.toolchain.builder import build
from support import assembly, graphs, manual, own, random_code
from support.random_code import ALU, COMPUTE, FLOAT, FLOW, MEMORY

#: `make acceptance` has the others, each of which takes millions of cycles.
QUICK_CIPHERS = [name for name in ciphers.registry() if "-cipher" not in name]


@pytest.fixture(scope="module")
def sbox():
    return graphs.replay_of("pyjamask128", shares=3, region="round1.sbox")


@pytest.mark.parametrize(
    ("target", "options"),
    [
        *((name, {}) for name in QUICK_CIPHERS),
        ("pi16-cipher096", {"shares": 1}),
        ("pyjamask96", {"gadget": "v2", "shares": 9, "region": "round2", "rng": "fast"}),
        ("aes128", {"decrypt": True, "shares": 3, "region": "round2"}),
    ],
)
def test_one_graph_gives_every_run_of_a_cipher(target, options):
    replay = graphs.replay_of(target, 20, **options)
    assert graphs.compare(replay, graphs.inputs_of(replay)) == (19, 0)


@pytest.mark.parametrize("kind", ["sources", "image"])
def test_graphs_give_the_runs_of_users_sources_and_images(kind):
    if kind == "image":
        elf = build(BuildOptions.parse({"target": "pyjamask128"})).elf
        arguments = [{"role": role, "bytes": 16} for role in ("key", "plaintext")]
        target = own.target(elf=elf, simpleserial="2.1", argument=arguments)
    else:
        Path("xor.c").write_text("void add_key(int *k, int *p, int *c) { *c = (*k ^ *p) * 77; }")
        target = own.target(argument=own.XOR_ARGUMENTS, sources=["xor.c"], call="add_key")
    replay = graphs.replay_of(target)
    fresh_runs, wrong_samples = graphs.compare(replay, graphs.inputs_of(replay))
    assert fresh_runs > 10 and not wrong_samples


@pytest.mark.parametrize(
    "how", [("gcc", "m4", "-O2"), ("clang", "m4f", "-Os"), ("gcc", "m0", "-O1")]
)
def test_graphs_give_the_runs_of_compiled_programs(how, few_alignment_trials):
    comparisons = graphs.compare_programs(*how, traces=12)
    assert len(comparisons) == 11
    assert [name for name, each in comparisons.items() if each.wrong_samples] == []
    # In that one, every bit of the input may choose the path.
    assert {n for n, each in comparisons.items() if not each.fresh_runs} <= {"program_table_branch"}


@pytest.mark.parametrize(
    "templates", [ALU, COMPUTE + FLOAT, ALU[:20] + MEMORY, ALU[:20] + FLOW * 3]
)
def test_graphs_give_the_runs_of_random_instructions(templates):
    bodies = random_code.sequences(templates, ALU + COMPUTE, random.Random(3), rounds=3)
    states = np.random.default_rng(4).integers(0, 256, (24, assembly.STATE_BYTES), np.uint8)
    fresh_runs = 0
    for image in assembly.assemble(bodies):
        weights = [(n, 0, graphs.WEIGHTS[name]) for n, name in enumerate(COMPONENTS)]
        batch = assembly.snapshot(image, weights)
        outcome = assembly.run_batch(batch, states)
        native = batch.graph(
            states[0].tobytes(),
            index=0,
            cycles=None,
            follows_data=True,
            watch=None,
            most_bytes=1 << 28,
        )
        graph = flow_graph.as_arrays(native, [])
        holds, term_weights, _ = graph.evaluate(states, range(len(states)))
        samples = graphs.samples_of(graph, term_weights[holds])
        assert holds[0] and (outcome.lengths[holds] == samples.shape[1]).all()
        assert np.array_equal(samples, outcome.traces[holds, : samples.shape[1]])
        fresh_runs += np.count_nonzero(holds) - 1
    assert fresh_runs > len(bodies)


def test_the_comparison_notices_a_term_under_another_component(sbox):
    def mislabelled(graph):
        components = graph.terms.component.copy()
        components[100] = (components[100] + 1) % len(COMPONENTS)
        return replace(graph, terms=graph.terms._replace(component=components))

    assert graphs.compare(sbox, graphs.inputs_of(sbox), mislabelled).wrong_samples


def plain_values(graph, inputs, random_words):
    """Nodes x runs, from the arrays alone, as docs/flow-graph.md describes them."""
    values = np.zeros((len(graph.nodes.operation) + 1, len(inputs)), np.uint32)
    for node, (operation, number, operands, _) in enumerate(zip(*graph.nodes, strict=True)):
        assert operands.max() < node
        a, b = values[operands[:2]]
        match OPERATIONS[operation]:
            case "constant":
                values[node] = number
            case "input":
                values[node] = inputs[:, number : number + 4].copy().view("<u4")[:, 0]
            case "input_byte":
                values[node] = inputs[:, number]
            case "random":
                values[node] = random_words[node]
            case "and" | "or" | "xor" | "add" as name:
                values[node] = {"and": a & b, "or": a | b, "xor": a ^ b, "add": a + b}[name]
            case "shift_left":
                values[node] = a << number
            case "shift_right":
                values[node] = a >> number
            case "shift_signed":
                values[node] = (a.view(np.int32) >> int(number)).view(np.uint32)
            case "rotate":
                values[node] = a >> number | a << (32 - number) % 32
            case "zero_mask":
                values[node] = np.where(a, 0, 0xFFFFFFFF)
            case "lookup":
                table = graph.tables[number]
                values[node] = values[table.cells[(a - table.first_address) // 4], range(len(a))]
            case other:
                pytest.fail(other)
    return values


@pytest.mark.parametrize("target", ["pyjamask128", "aes128"])
def test_the_arrays_alone_give_the_samples(target):
    replay = graphs.replay_of(target, 8, region="round1")
    inputs = graphs.inputs_of(replay)
    graph = export(replay.bench, inputs[0], 0)
    randoms = np.flatnonzero(graph.nodes.operation == OPERATIONS.index("random"))
    random_words = graph.evaluate(inputs, range(8), randoms).values.T
    values = plain_values(graph, inputs, dict(zip(randoms, random_words, strict=True)))
    assert not values[NONE].any()
    words = values[graph.terms.word] ^ values[graph.terms.other]
    weights = np.unpackbits(words[..., None].view(np.uint8), axis=2).sum(axis=2).T
    assert np.array_equal(graphs.samples_of(graph, weights), replay.traces.read().traces)


def joined_shares(replay, role):
    inputs = graphs.inputs_of(replay)
    graph = export(replay.bench, inputs[0], 0)
    places = [place for place in graph.shares if place.role == role]
    words = graph.evaluate(inputs, range(len(inputs)), map(graph.shares.get, places)).values
    joined = np.zeros((len(inputs), max(place.offset for place in places) + 1), np.uint8)
    for place, word in zip(places, words.T, strict=True):
        joined[:, place.offset] ^= (word >> 8 * place.lane).astype(np.uint8)
    return joined, {place.share for place in places}


def test_the_shares_of_our_inputs_add_up_to_them(sbox):
    runs, _ = sbox.runs(0, sbox.options.traces)
    for role, sent in ("key", runs.keys), ("plaintext", runs.plaintext):
        joined, shares = joined_shares(sbox, role)
        assert np.array_equal(joined, sent) and shares == {0, 1, 2}


def test_the_shares_of_a_users_arguments_add_up_to_them():
    source = Path("copy.c").resolve()
    source.write_text("void copy(int *in, int *out) { out[0] = in[0]; out[1] = in[1]; }")
    elf = own.linked(source, "copy.elf", "-O1")
    arguments = [{"role": role, "bytes": 4, "shares": 2} for role in ("plaintext", "ciphertext")]
    replay = graphs.replay_of(
        own.target(elf=elf, call="copy", argument=arguments), vary="plaintext"
    )
    joined, shares = joined_shares(replay, "plaintext")
    assert np.array_equal(joined, replay.runs(0, len(joined))[0].plaintext) and shares == {0, 1}


def test_chosen_cycles_are_as_in_the_whole_graph(sbox):
    inputs, cycles = graphs.inputs_of(sbox), np.arange(7, sbox.cycles, 13)
    weights, runs = part_weights(sbox, inputs, cycles)
    codes = [graphs.WEIGHTS[name] * _native.CODES_PER_BIT for name in PARTS]
    assert runs == len(inputs)
    assert np.array_equal(weights @ codes, sbox.traces.read().traces[:, cycles])


def test_the_manuals_example_runs():
    exec(*manual.examples("flow-graph.md", "python"), {})


def test_a_graph_that_cannot_fit_is_refused_before_any_run(sbox, monkeypatch):
    monkeypatch.setattr(compute, "MEMORY_LIMIT", 1 << 16)
    monkeypatch.setattr(sbox.bench, "batch", None)
    with pytest.raises(
        InputError, match="flow graph .* shorter or earlier region, or fewer shares"
    ):
        export(sbox.bench, graphs.inputs_of(sbox)[0], 0)


def test_a_graph_that_outgrows_its_estimate_is_refused_too(sbox, monkeypatch):
    monkeypatch.setattr(compute, "MEMORY_LIMIT", 1 << 16)
    for name in "WORDS", "TERMS", "A_FURTHER_COMPONENT":
        monkeypatch.setattr(flow_graph, f"BYTES_FOR_{name}", 0)
    with pytest.raises(InputError, match="needs over .* fewer shares"):
        export(sbox.bench, graphs.inputs_of(sbox)[0], 0)
