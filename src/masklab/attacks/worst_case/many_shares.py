"""Recovers all shares of single traces, and joins what those say of the key.

Where the order of the columns is found too, a trace gives secret bits. Otherwise it gives sums over
the columns, and some tens of traces are needed.
"""

import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from masklab import compute
from masklab.attacks.worst_case.column_order import Order
from masklab.attacks.worst_case.estimator import Estimator
from masklab.attacks.worst_case.factorising import Chain, Shares
from masklab.attacks.worst_case.key_parts import KNOWN, NO_PART, Stage, find_stages
from masklab.attacks.worst_case.mask_free_sums import padded
from masklab.attacks.worst_case.method import Evidence, Method
from masklab.ciphers.base import Bytes
from masklab.flow.graph import Indices
from masklab.flow.secrets import Secrets
from masklab.flow.words import BITS, bits_of
from masklab.stats.inputs import Floats, Integers, Singles
from masklab.stats.ridge import SIDES
from masklab.stats.sums_of_parts import scores_from_sums
from masklab.traces.base import TraceSet

#: In a longer chain, only XORs of up to two secrets are looked at.
LONGEST_CHAIN = 5
#: The rounds of factorising, and the attempts at ordering, that a trace gets at first.
ROUNDS, ATTEMPTS = 64, 2
#: A chain whose columns have not been ordered in so many traces is left unordered.
MOST_UNORDERED = 2
#: The search ends at an order with less error than this, and one with less than that is used.
SURE_ORDER, USABLE_ORDER = 0.01, 0.3
#: No one trace gives a secret bit more log-odds.
SUREST = 8


def _subsets(groups: int) -> list[tuple[int, ...]]:
    """The single groups come first."""
    sizes = range(1, 1 + (groups if groups <= LONGEST_CHAIN else 2))
    return [each for size in sizes for each in itertools.combinations(range(groups), size)]


class ManyShares(Method):
    name = "factorising products"

    def __init__(self, estimator: Estimator, chains: list[Indices]) -> None:
        """Factorising is slow, so it takes only the chains that each give more of the key."""
        subject = estimator.model.subject
        nodes = [padded([words[list(each)] for each in _subsets(len(words))]) for words in chains]
        secrets = Secrets(subject, nodes, list(map(np.zeros_like, nodes)))
        self.chains: list[Chain] = []
        #: For each chain, the numbers of its secrets.
        self.secrets_of: list[range] = []
        targets, stages, end = list[tuple[int, int]](), list[Stage](), 0
        for words, count in zip(chains, map(len, nodes), strict=True):
            own = range(end, end := end + count)
            more = [*targets, *itertools.product(own, range(BITS))]
            bits = list(itertools.starmap(secrets.bit, more))
            longer = find_stages(secrets, bits, subject.options.cipher.key_bytes)
            if sum(stage.bits for stage in longer) > sum(stage.bits for stage in stages):
                self.chains.append(Chain(estimator, words))
                self.secrets_of.append(own)
                targets, stages = more, longer
        super().__init__(estimator, secrets, np.array(targets, np.intp).reshape(-1, 2), stages)

    @property
    def can_order(self) -> bool:
        """Whether the columns of every chain may be put in order, as one trace needs."""
        return all(chain.column_order for chain in self.chains)

    def information(self) -> Floats:
        logs = [
            np.log(chain.overlaps[list(subset)] + 1e-300).sum() * chain.words.shape[1]
            if len(subset) == 1
            else -np.inf
            for chain in self.chains
            for subset in _subsets(len(chain.words))
        ]
        return np.repeat(logs, BITS)

    def evidence(self, traces: TraceSet, deadline: float) -> Evidence:
        return _Recovered(self, traces, deadline)


class _Job:
    """One chain of one trace. Several threads may work on it, until one is done."""

    def __init__(self, chain: Chain, trace: Singles, means: Singles) -> None:
        self._chain, self._trace, self._means = chain, trace, means
        self.found: Shares | None = None
        self._order = Order([], np.inf)

    def factorise(self, seed: list[int], effort: int, is_late: Callable[[], bool]) -> None:
        def stops() -> bool:
            return self.found is not None or is_late()

        rng = np.random.default_rng(seed)
        if found := self._chain.factorise(self._means, rng, ROUNDS * effort, stops):
            self.found = found

    def order(self, seed: list[int], effort: int, is_late: Callable[[], bool]) -> None:
        assert self.found
        attempts = self._chain.column_order.attempts(
            self._trace, self._means, np.sign(self.found.odds), np.random.default_rng(seed)
        )
        for _ in range(ATTEMPTS * effort):
            if self.is_sure or is_late():
                return
            order = next(attempts)
            self._order = min(self._order, order, key=lambda each: each.error)

    @property
    def is_sure(self) -> bool:
        return self._order.error < SURE_ORDER

    def finish(self) -> None:
        if self.found and self._order.error < USABLE_ORDER:
            self.found = self._chain.ordered(self.found, self._order.columns, self._trace)


class _Recovered(Evidence):
    def __init__(self, method: ManyShares, traces: TraceSet, deadline: float) -> None:
        super().__init__(traces, deadline)
        self._method = method
        #: By trace and chain.
        self._found: dict[tuple[int, int], Shares] = {}
        #: Those of them that more effort would not improve.
        self._done: set[tuple[int, int]] = set()
        self._texts: dict[int, Bytes] = {}
        self._effort = 0

    def steps(self) -> Iterator[None]:
        """Each trace in turn, and then all again with twice the effort."""
        for self._effort in (1 << doubling for doubling in range(30)):
            for first in range(0, len(self._set), SIDES):
                samples, texts = self._method.read(self._set.read(first, first + SIDES))
                means, start = self._method.estimator.means(samples).T, 0
                while start < len(samples):
                    # The first trace may be enough. Later, each thread gets one of its own.
                    stop = min(start + (compute.threads() if first + start else 1), len(samples))
                    self._recover({first + n: (samples[n], means[n]) for n in range(start, stop)})
                    self._texts |= {first + n: texts[n] for n in range(start, stop)}
                    self.traces, start = max(self.traces, first + stop), stop
                    yield
                    if self._is_late():
                        return
            if len(self._done) == len(self._set) * len(self._method.chains):
                return

    def _recover(self, traces: dict[int, tuple[Singles, Singles]]) -> None:
        jobs = {
            (trace, number): _Job(chain, *given)
            for trace, given in traces.items()
            for number, chain in enumerate(self._method.chains)
            if (trace, number) not in self._done
        }
        self._run(_Job.factorise, jobs)
        self._run(
            _Job.order,
            {key: job for key, job in jobs.items() if job.found and self._orders(key[1])},
        )
        for key, job in jobs.items():
            job.finish()
            if job.found and (job.is_sure or not self._method.chains[key[1]].column_order):
                self._done.add(key)
        self._found |= {key: job.found for key, job in jobs.items() if job.found}

    def _orders(self, chain: int) -> bool:
        orders = [
            shares.is_ordered for (_, number), shares in self._found.items() if number == chain
        ]
        is_hopeful = len(orders) < MOST_UNORDERED or any(orders) or self._effort > 1
        return is_hopeful and bool(self._method.chains[chain].column_order)

    def _run(
        self,
        work: Callable[[_Job, list[int], int, Callable[[], bool]], None],
        jobs: dict[tuple[int, int], _Job],
    ) -> None:
        threads = compute.threads()
        with ThreadPoolExecutor(threads) as pool:
            tasks = [
                pool.submit(work, job, [*key, self._effort, helper], self._effort, self._is_late)
                for key, job in jobs.items()
                for helper in range(max(threads // len(jobs), 1))
            ]
            try:
                for task in tasks:
                    task.result()
            except BaseException:  # such as Ctrl-C, after which the threads must not go on
                self._deadline = -np.inf
                raise

    def _predicted(self, stage: int, known: Bytes) -> Iterator[tuple[Shares, Singles, Integers]]:
        """For each chain of each trace: what was found; its secrets x guesses x bits, as ±1; and
        the part of each secret's bits."""
        method, parts = self._method, self._method.stages[stage]
        ends = np.cumsum(list(map(len, method.secrets_of)))
        parts_of = np.split(parts.part_of.reshape(-1, BITS), ends[:-1])
        for number, (secrets, part_of) in enumerate(zip(method.secrets_of, parts_of, strict=True)):
            found = {trace: each for (trace, chain), each in self._found.items() if chain == number}
            if found and (part_of >= 0).any():
                texts = np.array([self._texts[trace] for trace in found])
                words = np.array(list(method.predictions(parts, known, list(secrets), texts)))
                for shares, of_trace in zip(found.values(), words.T, strict=True):
                    yield shares, 1 - 2 * bits_of(of_trace).astype(np.float32), part_of

    def scores(self, stage: int, known: Bytes) -> list[Floats]:
        parts = self._method.stages[stage]
        scores = np.where(parts.is_guess, 0, -np.inf)
        tables, sums, variances = [], [], []
        for shares, signs, part_of in self._predicted(stage, known):
            # Secrets x bits x parts, and last what is known.
            in_parts = (part_of[..., None] == [*range(len(scores)), KNOWN]).astype(np.float32)
            groups = len(shares.odds)
            if shares.is_ordered:
                odds = np.arctanh(shares.biases).clip(-SUREST / 2, SUREST / 2)
                agreements = signs[:groups] * odds[:, None] @ in_parts[:groups]
                scores += agreements.sum(axis=0).T[:-1]
                continue
            biases = np.array([shares.biases[list(each)].prod(axis=0) for each in _subsets(groups)])
            table, strength = (signs @ in_parts).swapaxes(1, 2), (biases**2).mean(axis=1) + 1e-9
            tables.append(table[:, :-1])
            sums.append(biases.sum(axis=1) / strength - table[:, -1, 0])
            unexplained = (part_of == NO_PART).sum(axis=1)
            variances.append(BITS * (1 - strength).clip(0) / strength + unexplained + 1)
        if tables:
            scores = scores_from_sums(
                np.vstack(tables), np.hstack(sums), np.hstack(variances), scores
            )
        return [row[is_guess] for row, is_guess in zip(scores, parts.is_guess, strict=True)]
