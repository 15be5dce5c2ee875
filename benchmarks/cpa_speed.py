"""`masklab.cpa(file, target="aes128")` on a cached file, against peers on arrays in memory.

The file holds the key, so masklab also ranks it at each checkpoint: 18 times in 20,000 traces and
6 times in 100. It verifies the key too. The peers correlate once, at the end.
"""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import _plain
import h5py
import numpy as np
import scalib.attacks
from _goals import Row, report
from _plain import Array
from _timing import LEVELS, VECTOR_LEVELS, Contest, Job

import masklab
from masklab.assess.checkpoints import checkpoints
from masklab.attacks.cpa import FIRST_CHECKPOINT
from masklab.attacks.results import CpaResult
from masklab.ciphers.aes import BytewiseAes
from masklab.stats.ranking import log2_rank

CIPHER = BytewiseAes()
#: Guesses x plaintext bytes: the weight of the S-box's output.
MODELS = CIPHER.layer([], decrypt=False).predictions()[:, 0]
NOISE = 100


def simulated(count: int, samples: int, codes_per_bit: int) -> dict[str, Array]:
    rng = np.random.default_rng(0)
    keys = np.repeat(rng.integers(0, 256, (1, 16), np.uint8), count, axis=0)
    plaintext = rng.integers(0, 256, (count, 16), np.uint8)
    traces = 2048 + NOISE * rng.standard_normal((count, samples), np.float32)
    traces[:, 100:900:50] += codes_per_bit * MODELS[keys, plaintext]
    texts = {"plaintext": plaintext, "ciphertext": CIPHER.encrypt(keys, plaintext), "key": keys}
    return {"traces": traces.astype(np.int16)} | texts


def our_cpa(path: Path, arrays: dict[str, Array]) -> Job:
    """Writes the file."""
    if path.suffix == ".npz":
        np.savez(path, **arrays)
    else:
        with h5py.File(path, "w") as file:
            file.update(arrays)
    return partial(masklab.cpa, path, target="aes128")


def same_key(result: CpaResult, peaks: Array) -> bool:
    return result.verified and result.key == bytes(peaks.argmax(axis=1).tolist()).hex()


def many_traces(folder: Path) -> Iterator[Row]:
    arrays = simulated(20_000, 5_000, codes_per_bit=20)
    traces, labels = arrays["traces"], arrays["plaintext"].astype(np.uint16)
    models = np.ascontiguousarray(np.broadcast_to(MODELS[0][:, None], (16, 256, traces.shape[1])))

    def with_scalib() -> Array:
        sums = scalib.attacks.Cpa(256, scalib.attacks.Cpa.Xor)
        sums.fit_u(traces, labels)
        return sums.get_correlation(models)

    def agree(result: CpaResult, rho: Array) -> bool:
        return same_key(result, np.abs(rho).max(axis=2))

    for name, dtype, goal in (
        (".h5", "int16", 2.5),
        (".npz", "int16", None),
        (".h5", "float32", None),
    ):
        ours = our_cpa(folder / f"{dtype}{name}", arrays | {"traces": traces.astype(dtype)})
        task = f"CPA of 20,000 × 5,000 {dtype} in {name}"
        contest = Contest(task, ours, "SCALib", with_scalib, goal, agree, turns=4 if goal else 2)
        yield from contest.rows(VECTOR_LEVELS)


def few_traces(folder: Path) -> Iterator[Row]:
    arrays = simulated(100, 7_000, codes_per_bit=100)
    traces, labels = arrays["traces"], arrays["plaintext"]

    def ranks_with_numpy() -> list[tuple[int, float]]:
        ranks = []
        for count in checkpoints(len(traces), FIRST_CHECKPOINT):
            peaks = _plain.peak_correlations(traces[:count], labels[:count], MODELS)
            ranks.append((count, log2_rank(-count / 2 * np.log1p(-(peaks**2)), arrays["key"][0])))
        return ranks

    def same_ranks(result: CpaResult, ranks: list[tuple[int, float]]) -> bool:
        return np.allclose(result.ranks["round1"], ranks, atol=0.05)

    task, ours = "CPA of 100 × 7,000 int16 in .h5", our_cpa(folder / "few.h5", arrays)
    once = partial(_plain.peak_correlations, traces, labels, MODELS)
    yield from Contest(task, ours, "numpy", once, 0.5, same_key, turns=5).rows(VECTOR_LEVELS)
    peer = "numpy, at each checkpoint"
    yield from Contest(task, ours, peer, ranks_with_numpy, 1, same_ranks).rows(LEVELS)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield from many_traces(Path(folder))
        yield from few_traces(Path(folder))


if __name__ == "__main__":
    sys.exit(report(rows()))
