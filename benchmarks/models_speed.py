"""CPA under each model and at order 2, on arrays in memory, against the peer that has the attack.

masklab also follows the correlation of every guess at each checkpoint of a first-order attack,
and verifies the key. The peers correlate once, at the end.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scalib.attacks
from _goals import Row, report
from _plain import Array
from _timing import VECTOR_LEVELS, Contest

import masklab
from masklab.attacks.results import CpaResult
from masklab.ciphers.aes import INVERSE_SBOX, SBOX, SHIFT_ROWS, BytewiseAes
from masklab.ciphers.base import weights
from masklab.interop import load_lascar

KEY = np.arange(16, dtype=np.uint8)[None]
LAST_KEY = BytewiseAes().layer_keys(KEY, decrypt=True)[0]
WEIGHT = weights(np.arange(256, dtype=np.uint8)).astype(np.uint8)
LEVELS = VECTOR_LEVELS[:1]


def simulated(count: int, samples: int) -> dict[str, Array]:
    """They leak under all the models at once."""
    rng = np.random.default_rng(0)
    plaintext = rng.integers(0, 256, (count, 16), np.uint8)
    ciphertext = BytewiseAes().encrypt(KEY, plaintext)
    before = INVERSE_SBOX[ciphertext ^ LAST_KEY]
    traces = 2048 + 100 * rng.standard_normal((count, samples), np.float32)
    for first, values in enumerate(
        [SBOX[plaintext ^ KEY], before, before ^ ciphertext[:, SHIFT_ROWS]]
    ):
        traces[:, 100 + first : 900 : 50] += 20 * WEIGHT[values]
    return {"traces": traces.astype(np.int16), "plaintext": plaintext, "ciphertext": ciphertext}


def same_peaks(result: CpaResult, rho: Array) -> bool:
    """`rho` is columns x guesses x samples, or pairs."""
    peaks = np.abs(rho).max(axis=2)
    ours = np.array([(each.guess, abs(each.correlation)) for each in result.columns], float)
    return np.allclose(ours, np.column_stack([peaks.argmax(axis=1), peaks.max(axis=1)]), atol=1e-5)


def same_guesses(traces: Array, texts: Array, table: Array, result: CpaResult, rho: Array) -> bool:
    """SCALib's ρ is not quite Pearson's, so numpy checks ours."""
    guesses = np.abs(rho).max(axis=2).argmax(axis=1)
    return all(
        column.guess == guess and np.isclose(column.correlation, np.corrcoef(both)[0, 1], rtol=1e-9)
        for column, guess in zip(result.columns, guesses, strict=True)
        for both in [(WEIGHT[table[texts[:, column.column] ^ guess]], traces[:, column.sample])]
    )


def with_scalib(traces: Array, labels: Array, models: Array) -> Array:
    sums = scalib.attacks.Cpa(256, scalib.attacks.Cpa.Xor)
    sums.fit_u(traces, labels)
    return sums.get_correlation(models)


def with_lascar(
    traces: Array,
    texts: Array,
    selections: list[Callable[[Array, int], int]],
    processing: Any = None,
) -> Callable[[], Array]:
    """In floats, on which it is far faster, and with its selection functions compiled before."""
    lascar = load_lascar()
    engines = [lascar.CpaEngine(f"c{n}", each, range(256)) for n, each in enumerate(selections)]

    def run(rows: slice = slice(None)) -> Array:
        container = lascar.TraceBatchContainer(floats[rows], texts[rows])
        if processing:
            container.leakage_processing = processing(container)
        session = lascar.Session(container, engines=engines, progressbar=False)
        session.logger.setLevel("ERROR")
        session.run(batch_size=500 if processing else 2500)
        return np.stack([engine.finalize() for engine in engines])

    floats = traces.astype(np.float64)
    run(slice(20))
    return run


def distance_of(column: int) -> Callable[[Array, int], int]:
    partner = int(SHIFT_ROWS[column])
    return lambda text, guess: WEIGHT[INVERSE_SBOX[text[column] ^ guess] ^ text[partner]]


def users_function(texts: Any, column: int, guess: int) -> Array:
    return WEIGHT[SBOX[texts.plaintext[:, column] ^ guess]]


def users_distance(texts: Any, column: int, guess: int) -> Array:
    before = INVERSE_SBOX[texts.ciphertext[:, column] ^ guess]
    return WEIGHT[before ^ texts.ciphertext[:, SHIFT_ROWS[column]]]


def first_order() -> Iterator[Row]:
    arrays = simulated(20_000, 5_000)
    traces, size = arrays["traces"], "20,000 × 5,000"
    tabled: list[tuple[str, Any, str, Array]] = [
        ("aes-sbox", "aes-sbox", "plaintext", SBOX),
        ("aes-inverse-sbox", "aes-inverse-sbox", "ciphertext", INVERSE_SBOX),
        ("aes-last-round", "aes-last-round", "ciphertext", INVERSE_SBOX),
        ("a user's function of one byte", users_function, "plaintext", SBOX),
    ]
    for name, model, texts, table in tabled:
        models = np.ascontiguousarray(np.broadcast_to(weights(table)[:, None], (16, 256, 5_000)))
        theirs = partial(with_scalib, traces, arrays[texts].astype(np.uint16), models)
        ours = partial(masklab.cpa, arrays, model=model)
        agree = partial(same_guesses, traces, arrays[texts], table)
        yield from Contest(f"{name}, {size}", ours, "SCALib", theirs, 2.5, agree, turns=5).rows(
            LEVELS
        )
    peer = with_lascar(traces, arrays["ciphertext"], list(map(distance_of, range(16))))
    for name, model, goal in (
        ("aes-last-round-distance", "aes-last-round-distance", 20),
        ("a user's function of two bytes", users_distance, None),
    ):
        ours = partial(masklab.cpa, arrays, model=model)
        yield from Contest(f"{name}, {size}", ours, "lascar", peer, goal, same_peaks, turns=2).rows(
            LEVELS
        )


def second_order() -> Iterator[Row]:
    rng = np.random.default_rng(1)
    plaintext, mask = rng.integers(0, 256, (3000, 16), np.uint8), rng.integers(0, 256, 3000)
    traces = rng.normal(0, 4, (3000, 700))
    traces[:, [150, 520]] += 4 * WEIGHT[np.column_stack([mask, SBOX[plaintext[:, 2] ^ 7] ^ mask])]
    arrays = {"traces": traces.astype(np.int8), "plaintext": plaintext}
    firsts, seconds = np.triu_indices(700)
    mean = arrays["traces"].mean(axis=0)

    def products(container: Any) -> Callable[[Array], Array]:
        """lascar's own centred product loops over the pairs in Python, and is far slower."""
        return lambda trace: (centred := trace - mean)[firsts] * centred[seconds]

    peer = with_lascar(
        arrays["traces"], plaintext, [lambda text, guess: WEIGHT[SBOX[text[2] ^ guess]]], products
    )
    ours = partial(masklab.cpa, arrays, model="aes-sbox", order=2, columns=[2])
    task = "order 2, one byte, all pairs of 3,000 × 700"
    yield from Contest(task, ours, "lascar", peer, 10, same_peaks, turns=2).rows(LEVELS)


def rows() -> Iterator[Row]:
    yield from first_order()
    yield from second_order()


if __name__ == "__main__":
    sys.exit(report(rows()))
