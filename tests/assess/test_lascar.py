import numpy as np
import pytest

import masklab
from masklab import ciphers
from masklab.interop import load_lascar


def test_loading_it_leaves_numpy_alone():
    before = np.geterr()
    load_lascar()
    assert np.geterr() == before and np.geterrcall() is None


def test_both_engines_agree_and_fill_the_same_report():
    config = {
        "target": "pyjamask128",
        "shares": 1,
        "region": "round1.and1",
        "traces": 1001,
        "order": 3,
        "cpa_traces": 2500,
        "seed": 1,
    }
    (ours,), (theirs,) = (
        masklab.run(config, engine=engine).runs for engine in ("masklab", "lascar")
    )
    assert (theirs.tvla.engine, theirs.cpa.engine) == ("lascar", "lascar")
    assert np.allclose(theirs.tvla.t, ours.tvla.t, atol=1e-6)
    assert np.allclose(theirs.tvla.history, ours.tvla.history)
    assert [(t.verdict, t.two_halves) for t in theirs.tvla.tests] == [
        (t.verdict, t.two_halves) for t in ours.tvla.tests
    ]
    assert (theirs.cpa.key, theirs.cpa.verified) == (ours.cpa.key, True)
    assert np.allclose(theirs.cpa.ranks["round1"][4:], ours.cpa.ranks["round1"][4:], atol=0.01)


def test_the_inputs_on_which_lascar_goes_wrong_are_handled():
    rng = np.random.default_rng(0)
    groups = np.arange(2000) // 1000
    traces = rng.normal(0.25, 0.001, (2000, 5)).astype(np.float32)
    traces[:, 0], traces[:, 1] = 0.1, 0.1 + 0.3 * groups
    np.savez("sorted.npz", traces=traces, group=groups)
    ours, theirs = (
        masklab.tvla("sorted.npz", order=2, engine=engine) for engine in ("masklab", "lascar")
    )
    assert np.allclose(theirs.t, ours.t, equal_nan=True)
    assert theirs.verdict == "leak"


def test_our_container_and_selection_functions_work_in_a_lascar_session(random_file):
    lascar, container = load_lascar(), masklab.lascar_container(random_file)
    engines = [
        lascar.CpaEngine(
            f"gate{gate}",
            masklab.lascar_selection("pyjamask128", 5, gate),
            range(16),
            jit=gate == 0,
        )
        for gate in range(4)
    ]
    lascar.Session(container, engines=engines, progressbar=False).run(
        batch_size=400, thread_on_update=False
    )

    with masklab.open_traces(random_file) as traces:
        batch = traces.read()
    assert np.array_equal(container[7].value["key"], batch.key[7]) and len(container) == 1500
    cipher = ciphers.find("pyjamask128")
    layer, subkey = cipher.layer([], False), cipher.subkeys(batch.key[:1], False)[0][5]
    for gate, engine in enumerate(engines):
        model = layer.gates[layer.known_inputs(batch.plaintext)[:, 5] ^ subkey, gate]
        rho = np.corrcoef(model, batch.traces.T)[0, 1:]
        assert np.allclose(engine.finalize()[subkey], rho) and rho.max() > 0.1
    with pytest.raises(masklab.InputError, match="0 to 3"):
        masklab.lascar_selection("pyjamask128", 0, 4)
