"""Each trace gives some secret bits a faint bias, and those add up over many traces."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from masklab.attacks.worst_case.biased_bits import BiasedBits, Source
from masklab.attacks.worst_case.decoding import Decoder, best_squared_biases
from masklab.attacks.worst_case.estimator import BitOdds, Estimator
from masklab.attacks.worst_case.expected_biases import log_squared_biases
from masklab.attacks.worst_case.mask_free_sums import Family
from masklab.attacks.worst_case.method import Evidence, Method
from masklab.ciphers.base import Bytes
from masklab.stats.enumeration import agreements
from masklab.stats.inputs import Floats, Integers, Singles
from masklab.traces.base import TraceSet

#: No bias is taken for more certain than this, so one wrong bit never rules the key out.
SUREST = np.float32(1 - 1e-6)
#: A secret that no text enters has the same errors in every trace, so its odds are capped.
MOST_ODDS_WITHOUT_TEXT = 12
#: For the same reason, traces of a fixed text count only among so many first ones.
FIXED_TEXTS_UP_TO = 16
#: The values that a batch of traces may take, on its way from samples to odds.
BATCH_VALUES = 1 << 22
#: From one search for the key to the next, the traces grow by this factor.
GROWTH = 10**0.1
#: The traces that calibrate stars, if they have at most so many samples that depend on the data.
CALIBRATING_TRACES, MOST_CALIBRATED_SAMPLES = 1024, 6000


def _signed_rows(biases: Singles, inputs: Integers, rows: NDArray[np.intp]) -> Singles:
    return biases[rows] * np.sign(inputs).astype(np.float32)[:, None]


class _Layer:
    """Computes some results of some families, each distinct star once."""

    def __init__(self, families: list[Family], sources: Source) -> None:
        chosen = [
            (number, np.flatnonzero(sources[:, 0] == number)) for number in np.unique(sources[:, 0])
        ]
        inputs = [families[n].inputs[sources[rows, 1], sources[rows, 3]] for n, rows in chosen]
        #: What it takes, in the form of `Family.inputs`.
        self.inputs = np.unique(np.concatenate([[0], *(each.ravel() for each in inputs)]))
        self._jobs: list[tuple[Family, Integers]] = []
        self._rows, first = np.zeros(len(sources), np.intp), 0
        for (number, rows), given in zip(chosen, inputs, strict=True):
            stars, which = np.unique(given, axis=0, return_inverse=True)
            sizes = families[number].sizes
            self._jobs.append((families[number], np.asarray(np.searchsorted(self.inputs, stars))))
            self._rows[rows] = first + which.ravel() * len(sizes) + sources[rows, 2]
            first += len(stars) * len(sizes)
        weights = [families[family].weights[group] for family, _, group, _ in sources.tolist()]
        self._weights = 2 * np.array(weights, np.float32)[:, None]

    def odds(self, biases: Singles) -> Singles:
        """From a row for each of `inputs` to one for each source."""
        parts = [family.results(stars, biases) for family, stars in self._jobs]
        results = np.vstack([biases[:0], *parts])
        return np.arctanh(results.clip(-SUREST, SUREST))[self._rows] * self._weights


class _Pipeline:
    """From samples to the log-odds of some targets."""

    def __init__(self, method: "FewShares", sources: Source, traces: int) -> None:
        from scipy.sparse import csr_array

        families, self._decoder = method.biased.families, method.decoder
        self._is_of_blocks = method.biased.is_of_blocks[sources[:, 0]]
        self._upper = _Layer(families, sources[self._is_of_blocks])
        feeding, fed = method.biased.sources_of_blocks(self._upper.inputs)
        self._lower = _Layer(families, np.vstack([feeding, sources[~self._is_of_blocks]]))
        # Each use of a block adds to the odds of its XOR.
        blocks, rows = np.unique(np.append(0, np.abs(self._upper.inputs)), return_inverse=True)
        self._block_rows = rows[1:]
        places = np.searchsorted(blocks, np.abs(fed)), np.arange(len(fed))
        self._to_blocks = csr_array(
            (np.sign(fed).astype(np.float32), places), (len(blocks), len(fed))
        )
        self.classes = np.union1d(np.abs(self._lower.inputs), np.abs(self._decoder.classes))[1:]
        self._rows = np.searchsorted(self.classes, np.abs(self._lower.inputs))
        self._decoded_rows = np.searchsorted(self.classes, np.abs(self._decoder.classes))
        self._bit_odds = BitOdds(method.estimator, self.classes - 1, traces)
        width = max(len(method.model.cycles), len(self.classes), len(sources) + len(feeding))
        self.batch_traces = max(BATCH_VALUES // width // 16 * 16, 8)

    def biases(self, samples: Singles) -> Singles:
        """A row for each of `classes`."""
        odds = self._bit_odds.of(samples)
        self._decoder.mend(samples, odds, self._decoded_rows)
        return np.tanh(odds / 2).clip(-SUREST, SUREST)

    def odds(self, biases: Singles) -> Singles:
        lower = self._lower.odds(_signed_rows(biases, self._lower.inputs, self._rows))
        if not self._is_of_blocks.any():
            return lower
        feeding, direct = np.vsplit(lower, [self._to_blocks.shape[1]])
        blocks = np.tanh(self._to_blocks @ feeding / 2)
        odds = np.empty((len(self._is_of_blocks), biases.shape[1]), np.float32)
        odds[~self._is_of_blocks] = direct
        odds[self._is_of_blocks] = self._upper.odds(
            _signed_rows(blocks, self._upper.inputs, self._block_rows)
        )
        return odds


class FewShares(Method):
    def __init__(self, estimator: Estimator, biased: BiasedBits, decoder: Decoder) -> None:
        super().__init__(estimator, biased.secrets, biased.places, biased.stages)
        self.biased, self.decoder = biased, decoder
        self.name = "reading single bits" if len(decoder.classes) else "summing over sharings"
        self._pipelines: dict[int, _Pipeline] = {}
        self._calibrations: dict[int, Floats] = {}

    def pipeline(self, stage: int, traces: int) -> _Pipeline:
        if stage not in self._pipelines:
            self._pipelines[stage] = _Pipeline(self, self._sources_of(stage), traces)
        return self._pipelines[stage]

    def _sources_of(self, stage: int) -> Source:
        return self.biased.sources[self.stages[stage].part_of >= 0]

    def _squared_biases(self, stage: int, of_classes: Floats) -> Floats:
        return log_squared_biases(self.biased, self.stages[stage].part_of >= 0, of_classes)

    def _weights(self, stage: int) -> Floats:
        families = self.biased.families
        return np.array([families[n].weights[group] for n, _, group, _ in self._sources_of(stage)])

    def calibration(self, stage: int) -> Floats:
        """For each target of the stage, the factor that makes its odds honest, by simulated traces.

        The columns of a word are seen only together, which adds to the spread of a star's result
        but not to what it tells.
        """
        if stage not in self._calibrations:
            sources, factors = self._sources_of(stage), np.ones(len(self._sources_of(stage)))
            is_star = np.array([len(each.sizes) > 1 for each in self.biased.families])[
                sources[:, 0]
            ]
            is_affordable = len(self.model.cycles) <= MOST_CALIBRATED_SAMPLES
            if is_star.any() and is_affordable and not len(self.decoder.classes):
                pipeline = _Pipeline(self, sources[is_star], CALIBRATING_TRACES)
                odds = pipeline.odds(pipeline.biases(self.estimator.simulated(CALIBRATING_TRACES)))
                spreads = (np.tanh(odds / 2 / self._weights(stage)[is_star, None]) ** 2).mean(
                    axis=1
                )
                logs = self._squared_biases(stage, self.estimator.squared_biases)
                factors[is_star] = np.exp(logs[is_star]) / (spreads + 1e-300)
            self._calibrations[stage] = np.minimum(factors, 1)
        return self._calibrations[stage]

    def information(self) -> Floats:
        logs, factors = np.full(len(self.targets), -np.inf), self._weights(0) * self.calibration(0)
        best = self._squared_biases(0, best_squared_biases(self.estimator))
        logs[self.stages[0].part_of >= 0] = best + np.log(factors + 1e-300)
        return logs

    def evidence(self, traces: TraceSet, deadline: float) -> Evidence:
        return _Sums(self, traces, deadline)


class _Sums(Evidence):
    def __init__(self, method: FewShares, traces: TraceSet, deadline: float) -> None:
        super().__init__(traces, deadline)
        self._method = method
        #: For each stage: the key that was taken for known, the traces read, and guesses x targets.
        self._sums: dict[int, tuple[bytes, int, Floats]] = {}

    def steps(self) -> Iterator[None]:
        no_key = np.zeros_like(self._method.stages[0].changes[0][0])
        while self.traces < len(self._set) and not (self.traces and self._is_late()):
            batch = self._method.pipeline(0, len(self._set)).batch_traces
            # Traces that take a solve each come in lots that fill it.
            least = batch if batch <= 16 and self.traces else 1
            stop = min(max(round(GROWTH * self.traces), self.traces + least), len(self._set))
            self.traces = self._read_up_to(stop, 0, no_key)
            yield

    def _read_up_to(self, stop: int, number: int, known: Bytes) -> int:
        method, stage = self._method, self._method.stages[number]
        targets, pipeline = (
            method.targets[stage.part_of >= 0],
            method.pipeline(number, len(self._set)),
        )
        secrets, rows = np.unique(targets[:, 0], return_inverse=True)
        places = np.column_stack([rows, targets[:, 1]])
        if self._sums.get(number, (None,))[0] != known.tobytes():
            self._sums[number] = known.tobytes(), 0, np.zeros((stage.most_guesses, len(targets)))
        _, done, sums = self._sums[number]
        while done < stop and not (done and self._is_late()):
            batch = self._set.read(done, min(done + pipeline.batch_traces, stop))
            samples, texts = method.read(batch)
            odds = pipeline.odds(pipeline.biases(samples))
            if batch.group is not None and self._set.info._capture.plan == "fixed-vs-random":
                numbers = np.arange(done, done + len(samples))
                odds[:, (batch.group == 0) & (numbers >= FIXED_TEXTS_UP_TO)] = 0
            predictions = method.predictions(stage, known, secrets.tolist(), texts)
            for of_guess, words in zip(sums, predictions, strict=True):
                of_guess += agreements(words, places, odds)
            done += len(samples)
        self._sums[number] = known.tobytes(), done, sums
        return done

    def scores(self, stage: int, known: Bytes) -> list[Floats]:
        self._read_up_to(self.traces, stage, known)
        parts = self._method.stages[stage]
        is_used = parts.part_of >= 0
        most = np.where(self._method.biased.has_text[is_used], np.inf, MOST_ODDS_WITHOUT_TEXT)
        sums = self._sums[stage][2].clip(-most, most) / 2 * self._method.calibration(stage)
        return [
            sums[: len(changes), parts.part_of[is_used] == part].sum(axis=1)
            for part, changes in enumerate(parts.changes)
        ]
