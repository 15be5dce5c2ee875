"""What the worst-case attack finds in a flow graph, against the emulator's own traces."""

import numpy as np
import pytest

import masklab
from masklab import compute
from masklab.attacks.worst_case.mask_free_sums import leaking_groups
from masklab.flow.fitting import Fit, owned_terms, programs_of_words
from masklab.flow.graph import NONE
from masklab.flow.linear_model import LinearModel
from masklab.flow.secrets import Secrets
from masklab.flow.subject import RUNS, Subject
from masklab.flow.words import bits_of, signatures, xor_of


def model_of(target="pyjamask128", region="round1", **options):
    live = masklab.stream(target, region=region, traces=1, **options)
    return LinearModel(Subject(live.info, live.samples, {}))


def values_of(model, words):
    nodes, places = np.unique(words, return_inverse=True)
    return np.array(
        [xor_of(run, places.reshape(words.shape)) for run in model.subject.values(False, nodes)]
    )


def test_signatures_are_a_transposition():
    changes = np.random.default_rng(0).integers(0, 2**32, (RUNS, 5), np.uint32)
    expected = (
        bits_of(changes).astype(np.uint64) << np.arange(RUNS, dtype=np.uint64)[:, None, None]
    ).sum(0)
    assert (signatures(changes) == expected).all()


@pytest.mark.parametrize("few_words", [0, 10**6])
@pytest.mark.parametrize(
    "options",
    [{"gadget": "v1"}, {"shares": 3, "weights": "alu=-2.5,value=0"}, {"target": "skinny-64-64"}],
)
def test_the_matrix_gives_the_samples_exactly(options, few_words, monkeypatch):
    """But for the words in which a product hides, which are modelled by their variance alone."""
    monkeypatch.setattr("masklab.flow.linear_model.FEW_WORDS", few_words)
    monkeypatch.setattr(LinearModel, "_hidden", lambda self, entries, hides: [entries])
    model = model_of(**options)
    classes, signs = model.classes(model.listed), 1.0 - 2 * bits_of(values_of(model, model.listed))
    is_own = np.ones(classes.shape, bool)
    is_own[: model.detailed] = np.isin(
        np.arange(model.signatures.size), np.unique(model.signatures, return_index=True)[1]
    ).reshape(-1, 32)
    for run, samples in enumerate(model.subject.simulated(4, model.cycles, noise=0)):
        sums = np.bincount(np.abs(classes[is_own]), (signs[run] * np.sign(classes))[is_own])[1:]
        assert np.allclose(model.means + model.matrix @ sums, samples, atol=0.04)


@pytest.mark.parametrize("gadget", ["tiled", "hardened"])
def test_means_and_variances_are_those_of_the_traces(gadget):
    model = model_of(shares=5, gadget=gadget)
    samples = model.subject.simulated(3000, model.cycles, noise=0)
    assert np.quantile(np.abs(samples.mean(0) - model.means), 0.95) < 0.4
    assert np.quantile(np.abs(samples.var(0) / model.variances - 1), 0.9) < 0.2


@pytest.mark.parametrize("gadget", ["v1", "v2", "tiled", "hardened"])
def test_the_chain_of_products_and_the_sharings_are_found(gadget):
    model = model_of(shares=5, gadget=gadget)
    members, pairs = leaking_groups(model)
    assert [len(words) for words in members] == [5] * 5 and len(pairs) == 4
    sharings = model.structure.sharings.reshape(-1, 10)
    assert len(sharings) > 40
    # Each is the same with other masks, and is what the plain cipher computes.
    secrets = Secrets(model.subject, [sharings], [np.zeros_like(sharings)])
    runs = model.subject._runs
    plain = secrets.values(list(range(len(sharings))), runs.keys[:2], runs.plaintext[:2])
    assert (plain[[0, 1], :, [0, 1]] == values_of(model, sharings)[:2]).all()


def test_no_word_of_the_refreshing_and_is_in_more_than_seven_products():
    for gadget, most in ("refreshing", 7), ("hardened", 23):
        model = model_of("and32", "all", shares=23, gadget=gadget)
        assert (
            np.unique(model.words.prints(model.structure.factors), return_counts=True)[1].max()
            == most
        )


@pytest.mark.parametrize("level", compute.host_simd_levels())
@pytest.mark.parametrize("gadget", ["v1", "hardened"])
def test_a_program_fits_the_right_word_alone_and_decoding_finds_it(gadget, level, monkeypatch):
    monkeypatch.setenv("MASKLAB_SIMD", level)
    model = model_of(gadget=gadget)
    word = int(leaking_groups(model).members[-1][1, 0])
    (program,) = programs_of_words(model, [word], 1.0).values()
    trace, truth = (
        model.subject.simulated(1, model.cycles, noise=0)[0],
        values_of(model, np.array([[word]]))[0],
    )

    def misfit(value):
        return program.order_columns(
            trace, value, np.zeros((32, 32), np.float32), [*range(32)], (1, [], 0)
        )[1]

    assert misfit(truth) < 1 < 3 < misfit(truth ^ np.uint32(1 << 30))
    odds = 5 * (1 - 2 * bits_of(truth).astype(np.float32))
    odds[0, [3, 17, 29]] *= -0.1
    assert ((program.decode(trace[None], odds) < 0) == bits_of(truth)).all()
    sources = Fit(model, [word], owned_terms(model, [[word]]), 1.0).sources
    assert bits_of(sources).sum(axis=1).max() > 4 and NONE not in program.samples
