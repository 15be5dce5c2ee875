"""t-tests of one component of the model at a time, and of a gadget fed only two live shares."""

import numpy as np

import masklab
from masklab import _native
from masklab.bench.states import entered_at
from masklab.options.leakage import PLAIN_MODELS
from masklab.stats.threshold import threshold

TRANSITION = PLAIN_MODELS["transition"]


def alone(component):
    """The options under which only this component leaks, without noise."""
    return {"noise": 0, "weights": dict.fromkeys(_native.COMPONENTS, 0) | {component: 1}}


class GadgetBench:
    """Enters the firmware just before round1.and1, and puts its own shares into the state."""

    def __init__(self, **options):
        bench = masklab.stream("pyjamask128", region="round1.and1", traces=1, **options).bench
        self.trace, self.shares = entered_at(bench, bench.span), bench.options.shares

    def excess(self, live, traces, seed):
        """The largest |t| at order 1, over its threshold, when only the `live` shares are not zero."""
        rng = np.random.default_rng([seed, *live])
        groups = rng.integers(0, 2, traces)
        secrets = np.where(groups[:, None], rng.integers(0, 2**32, (traces, 4)), 0)
        state = np.zeros((traces, 4, self.shares), np.uint32)
        state[:, :, live[0]] = rng.integers(0, 2**32, (traces, 4))
        state[:, :, live[1]] = state[:, :, live[0]] ^ secrets
        test = masklab.TTest()
        test.update(self.trace(state), groups)
        return np.nanmax(np.abs(test.result())) / threshold(1e-6, test.samples, test.counts)
