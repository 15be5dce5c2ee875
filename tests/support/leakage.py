"""t-tests of one component of the model at a time, and of a gadget fed only two live shares."""

import numpy as np

import masklab
from masklab import _native
from masklab.bench import protocol
from masklab.bench.board import EmulatedBoard
from masklab.stats.threshold import threshold


def alone(component):
    """The options under which only this component leaks, without noise."""
    return {"noise": 0, "weights": dict.fromkeys(_native.COMPONENTS, 0) | {component: 1}}


class GadgetBench:
    """Enters the firmware just before round1.and1, and puts its own shares into the state."""

    def __init__(self, bench):
        self.bench, self.shares = bench, bench.options.shares
        self.board = EmulatedBoard(bench.elf, bench.options)
        self.board.exchange(protocol.choose_region(*bench.span))
        self.board.native.send(protocol.run_example(bench.options.cipher, False).frame())
        self.board.run(until=bench.survey.markers[bench.span.first].address)

    def excess(self, live, traces, seed):
        """The largest |t| at order 1, over its threshold, when only the `live` shares are not zero."""
        rng, at = np.random.default_rng([seed, *live]), self.bench.elf.symbols["cipher_block"]
        groups = rng.integers(0, 2, traces)
        secrets = np.where(groups[:, None], rng.integers(0, 2**32, (traces, 4)), 0)
        state = np.zeros((traces, 4, self.shares), "<u4")
        state[:, :, live[0]] = rng.integers(0, 2**32, (traces, 4))
        state[:, :, live[1]] = state[:, :, live[0]] ^ secrets
        inputs, samples = (
            state.reshape(traces, -1).view(np.uint8),
            np.empty((traces, self.bench.samples), np.int16),
        )
        self.board.native.run_batch(
            max_cycles=10**7,
            until=None,
            first_index=0,
            input_at=at,
            inputs=inputs,
            output_at=at,
            outputs=np.empty((traces, 1), np.uint8),
            traces=samples,
            lengths=np.empty(traces, np.uint64),
            compute=(2, False),
            ends_with_trigger=True,
        )
        test = masklab.TTest()
        test.update(samples, groups)
        return np.nanmax(np.abs(test.result())) / threshold(1e-6, self.bench.samples, test.counts)


def gadget_bench(**options):
    return GadgetBench(
        masklab.stream("pyjamask128", region="round1.and1", traces=1, **options).bench
    )
