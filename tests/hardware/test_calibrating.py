"""`masklab calibrate` through the stand-in, whose weights, filter and delay it is not told."""

import numpy as np
import pytest

import masklab
from masklab import _native
from masklab.calibration import recording
from masklab.calibration.run import NOT_FITTED
from masklab.options import fitted_model

FITTED = [name for name in _native.COMPONENTS if name not in NOT_FITTED]
FILTER = [0, 0, 0, 0, 0, 0.35, 0.3, 0.2, 0.1, 0.05]


def hidden_board(plug_in, weights):
    """`weights` has a delay and a weight for each component."""
    terms = [(_native.COMPONENTS.index(name), *term) for name, term in weights.items()]
    usb = plug_in("husky", leakage={"weights": terms, "noise": 0})
    usb.filter = FILTER
    return usb


@pytest.mark.parametrize(
    ("seed", "count", "traces"),
    [
        (0, 9, 300),
        *(pytest.param(n, len(FITTED), 2000, marks=pytest.mark.acceptance) for n in (1, 2)),
    ],
)
def test_each_weight_is_recovered_within_a_tenth(plug_in, monkeypatch, seed, count, traces):
    monkeypatch.setattr(recording, "MOST_TRACES", traces)
    rng = np.random.default_rng(seed)
    hidden = {name: (int(rng.integers(2)), rng.uniform(0.3, 1)) for name in FITTED[:count]}
    hidden_board(plug_in, hidden)
    result = masklab.calibrate(output="board.toml").as_dict()
    model, largest = fitted_model.read(result["path"]), max(w for _, w in hidden.values())
    errors = []
    for name in FITTED:
        delay, weight = hidden.get(name, (0, 0))
        found = np.pad(model.weights.get(name, ()), (0, _native.SPAN))[: _native.SPAN] * largest
        errors.append(
            np.abs(found - weight * (np.arange(_native.SPAN) == delay)).max() / (weight or 0.3)
        )
    print(f"\nthe worst weight is off by {max(errors):.1%}; R² {result['r2']:.3f}", end="")
    assert max(errors) < 0.1
    pulse = np.convolve(np.trim_zeros(FILTER), 0.5 ** np.arange(4))
    assert model.pulse[: len(pulse)] == pytest.approx(pulse / pulse.max(), abs=0.03)
    assert (model.lag, model.provenance["origin"]) == (FILTER.index(0.35), "measured")
    assert model.gain < 0 and result["r2_code"] > 0.9 * result["r2"] > 0.5


def test_a_boards_traces_are_blamed_and_attacked_under_its_model(plug_in):
    hidden_board(plug_in, {"value": (1, 1.0), "latch_a": (0, 0.7), "latch_b": (0, 0.7)})
    board = {"bench": "chipwhisperer", "shares": 1, "seed": 1}
    one_round = {"plan": "random", "region": "round1", "traces": 200}
    masklab.capture("pyjamask128", "plain.h5", **one_round | board)
    assert masklab.calibrate("plain.h5", "board.toml").r2 > 0.5
    assert masklab.attack("plain.h5", leakage="board.toml", seconds=1e4).verified

    and_gate = {"region": "round1.and1", "traces": 300, "leakage": "board.toml"}
    measured, simulated = (
        masklab.tvla(masklab.stream("pyjamask128", **and_gate | board | {"bench": bench})).findings
        for bench in ("chipwhisperer", "emulator")
    )
    assert measured[0].component and measured[0].line in [each.line for each in simulated]
