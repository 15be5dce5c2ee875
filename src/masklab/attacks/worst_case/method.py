"""What the search asks of a method of attack."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from masklab.attacks.worst_case.estimator import Estimator
from masklab.attacks.worst_case.key_parts import Stage
from masklab.ciphers.base import Bytes
from masklab.flow.secrets import Secrets
from masklab.stats.inputs import Floats, Singles
from masklab.traces.base import Batch, TraceSet

#: The runs of the plain cipher that are evaluated at once.
RUNS_AT_ONCE = 1 << 15


class Evidence(ABC):
    """What one method has gathered from one set of traces."""

    def __init__(self, traces: TraceSet, deadline: float) -> None:
        self._set, self._deadline = traces, deadline
        #: How many of them it has read.
        self.traces = 0

    def _is_late(self) -> bool:
        return time.monotonic() > self._deadline

    @abstractmethod
    def steps(self) -> Iterator[None]:
        """Gathers more, and pauses wherever a search for the key is worth a try."""

    @abstractmethod
    def scores(self, stage: int, known: Bytes) -> list[Floats]:
        """For each part of a stage, each guess's log-likelihood, given the earlier stages' key."""


class Method(ABC):
    name: str

    def __init__(
        self, estimator: Estimator, secrets: Secrets, targets: NDArray[np.intp], stages: list[Stage]
    ) -> None:
        """`targets` are the secret bits that it learns of: each a secret's number and a place."""
        self.estimator, self.model = estimator, estimator.model
        self.secrets, self.targets, self.stages = secrets, targets, stages

    @property
    def key_bits(self) -> int:
        """How many bits of the key it can find."""
        return sum(stage.bits for stage in self.stages)

    @abstractmethod
    def information(self) -> Floats:
        """For each target, the logarithm of the mean squared bias that one trace gives it."""

    @abstractmethod
    def evidence(self, traces: TraceSet, deadline: float) -> Evidence: ...

    def read(self, batch: Batch) -> tuple[Singles, Bytes]:
        """Its samples, and the texts that went in."""
        texts = batch.ciphertext if self.model.subject.options.decrypt else batch.plaintext
        none = np.empty((len(batch.traces), 0), np.uint8)
        return self.estimator.in_bits(batch.traces), none if texts is None else texts

    def predictions(
        self, stage: Stage, known: Bytes, secrets: list[int], texts: Bytes
    ) -> Iterator[NDArray[np.uint32]]:
        """For each guess, made at all parts at once: secrets x texts."""
        guesses = range(stage.most_guesses)
        keys = np.array([stage.key_with(known, [guess] * len(stage.forms)) for guess in guesses])
        step = max(RUNS_AT_ONCE // len(texts), 1)
        for first in range(0, len(keys), step):
            yield from self.secrets.values(secrets, keys[first : first + step], texts)
