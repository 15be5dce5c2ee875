"""Confirms a leak by running the firmware's operations on several secrets, with many masks each."""

import time
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from masklab.ciphers.base import Bytes
from masklab.flow.graph import NONE
from masklab.flow.probing import Probes, Seen, Suspect

RUNS_OF_A_SECRET, DRAWN_SECRETS = 2048, 2
#: The chance that one test calls independent bits a leak. A verdict makes up to a million tests.
FALSE_ALARM = 1e-15
#: Only so many of a run's first branches are tested.
MOST_BRANCHES = 256
#: Single terms are tried in chunks, and after a leak only in a few more.
TERMS_AT_ONCE, CHUNKS_AFTER_LEAK = 256, 4


def _parity(words: NDArray[np.uint32]) -> NDArray[np.bool_]:
    for shift in (16, 8, 4, 2, 1):
        words = words ^ words >> np.uint32(shift)
    return (words & 1).astype(bool)


def _p_values(bits: NDArray[np.bool_], is_counted: NDArray[np.bool_]) -> NDArray[np.float64]:
    """For each column of runs x columns: χ² of whether its bias differs between the secrets."""
    shape = -1, RUNS_OF_A_SECRET, bits.shape[1]
    is_counted = np.broadcast_to(is_counted, bits.shape)
    runs, ones = is_counted.reshape(shape).sum(1), (bits & is_counted).reshape(shape).sum(1)
    rate = ones.sum(0) / np.maximum(runs.sum(0), 1)
    variances = runs * rate * (1 - rate)
    # With few of either outcome the far tail of χ² is no guide.
    is_large = variances >= 50
    deviations = np.where(is_large, (ones - runs * rate) ** 2 / np.maximum(variances, 1), 0)
    from scipy.special import chdtrc  # it would slow the start of every command

    return chdtrc(len(runs) - 1, deviations.sum(0))


class Runs:
    def __init__(self, probes: Probes) -> None:
        self._replay, self._graph = probes.replay, probes.graph

    @cached_property
    def _inputs(self) -> Bytes:
        """The graph's own secrets, zeros, and some drawn ones. Public values stay the same."""
        options, rng = self._replay.options, np.random.default_rng(0)
        target, own = options.resolved_target, (options.key or b"", options.fixed or b"")
        drawn = [
            [np.frombuffer(rng.bytes(len(each)), np.uint8) for each in own]
            for _ in range(DRAWN_SECRETS + 1)
        ]
        keys, texts = map(np.array, zip(*drawn, strict=True))
        keys, texts = options.cipher.valid(keys, texts, 0, 0)
        keys, texts = np.roll(keys, 1, axis=0), np.roll(texts, 1, axis=0)
        if not target.needs_python:
            keys[0] = texts[0] = 0
        for role, values, fixed in ("key", keys, own[0]), ("plaintext", texts, own[1]):
            public = target.public_bytes(role)
            values[:, public] = np.frombuffer(fixed, np.uint8)[public]
        secrets = [own, *zip(map(bytes, keys), map(bytes, texts), strict=True)]
        rows = []
        for number, (key, text) in enumerate(secrets):
            start = number * RUNS_OF_A_SECRET
            runs, _ = self._replay.runs(
                start, start + RUNS_OF_A_SECRET, plan="fixed-vs-fixed", key=key, fixed=text
            )
            rows.append(self._replay.inputs(start, runs))
        return np.vstack(rows)

    def _values(
        self, nodes: NDArray[np.int32], redraws: bool = True
    ) -> tuple[NDArray[np.bool_], NDArray[np.uint32]]:
        return self._graph.values(self._inputs, range(len(self._inputs)), nodes, redraws)

    def single_leaks(
        self, probed: NDArray[np.int32], per_bit: bool, deadline: float
    ) -> list[Suspect]:
        """The terms with a bit, or as a word with a weight, that follows the secret."""
        terms, leaks, since_leak = self._graph.terms, [], 0
        pairs = np.column_stack([terms.word[probed], terms.other[probed]])
        _, firsts, kinds = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
        for chunk in np.split(np.sort(firsts), range(TERMS_AT_ONCE, len(firsts), TERMS_AT_ONCE)):
            if not len(chunk) or time.monotonic() > deadline or since_leak > CHUNKS_AFTER_LEAK:
                break
            nodes = np.setdiff1d(pairs[chunk], [NONE])
            takes_path, values = self._values(nodes)
            both = values[:, np.searchsorted(nodes, pairs[chunk])] * (pairs[chunk] != NONE)
            for first, word in zip(chunk, (both[..., 0] ^ both[..., 1]).T, strict=True):
                bits = np.unpackbits(
                    word.astype("<u4")[:, None].view(np.uint8), axis=1, bitorder="little"
                )
                signs = bits.astype(bool)
                if not per_bit:
                    signs = np.hstack([signs, bits.sum(axis=1)[:, None] > np.arange(32)])
                if (p_values := _p_values(signs, takes_path[:, None])).min() < FALSE_ALARM:
                    alike = probed[kinds.ravel() == kinds.ravel()[first]].tolist()
                    leaks.append(
                        Suspect([Seen(alike)], False, [[1 << int(p_values[:32].argmin())]])
                    )
            since_leak += bool(leaks)
        return leaks

    def confirmed(self, suspects: list[Suspect]) -> list[Suspect]:
        """Those that leak on the graph's path, each with the one sum that shows it best."""
        if not suspects:
            return []
        terms = self._graph.terms
        probed = np.unique([seen.terms[0] for suspect in suspects for seen in suspect.probes])
        nodes = np.setdiff1d([terms.word[probed], terms.other[probed]], [NONE])
        takes_path, values = self._values(nodes)

        def value(node: int) -> NDArray[np.uint32]:
            return values[:, np.searchsorted(nodes, node)] * np.uint32(node != NONE)

        leaks = []
        for suspect in filter(lambda suspect: suspect.sums, suspects):
            sums = np.zeros((len(values), len(suspect.sums)), np.uint32)
            of_probes = np.array(suspect.sums, np.uint32).T
            for seen, masks in zip(suspect.probes, of_probes, strict=True):
                term = seen.terms[0]
                sums ^= (value(terms.word[term]) ^ value(terms.other[term]))[:, None] & masks
            p_values = _p_values(_parity(sums), takes_path[:, None])
            if p_values.min() < FALSE_ALARM:
                leaks.append(suspect._replace(sums=[suspect.sums[p_values.argmin()]]))
        return leaks

    def secret_branches(self) -> NDArray[np.intp]:
        """The graph's assumptions that hold more often for one secret than for another."""
        assumptions = self._graph.assumptions
        _, values = self._values(assumptions.node[:MOST_BRANCHES], redraws=False)
        holds = values == assumptions.value[:MOST_BRANCHES]
        is_reached = np.ones_like(holds)
        is_reached[:, 1:] = np.logical_and.accumulate(holds, axis=1)[:, :-1]
        return np.flatnonzero(_p_values(holds, is_reached) < FALSE_ALARM)
