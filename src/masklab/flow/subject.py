"""The firmware behind a trace set as an attacker knows it: all of its code, and none of its key,
seed or masks."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab import _native
from masklab.ciphers.base import Bytes, Cipher, Transcript
from masklab.errors import InputError
from masklab.flow.graph import NONE, FlowGraph, Terms, export
from masklab.flow.replay import Replay
from masklab.flow.response import Unsmearing
from masklab.options.fitted_model import FittedModel
from masklab.stats.inputs import Integers, Singles
from masklab.traces.base import Info

#: The runs by which words are told apart. One bit for each makes up a signature.
RUNS = 64
#: So many are evaluated at once, which bounds the memory.
RUNS_AT_ONCE = 16
MOST_SIMULATED = 1 << 16


def blind(info: Info) -> Info:
    """Without all that the key or the masks follow from."""
    settings = {name: value for name, value in info.settings.items() if name != "key"}
    return replace(info, seed=None, settings=settings)


def _as_shown(graph: FlowGraph, table: Singles) -> tuple[FlowGraph, Singles, Singles]:
    """`table` is components x delays, and the graph's cycles follow each other."""
    terms, counted = graph.terms, graph.cycles.public_weights
    public = counted @ table[:, 0]
    if not table[:, 1:].any():
        return graph, table[terms.component, 0], public
    for delay in range(1, table.shape[1]):
        public[delay:] += counted[:-delay] @ table[:, delay]
    rows, delays = np.nonzero(table[terms.component])
    cycles = terms.cycle[rows] + delays
    order = np.argsort(cycles, kind="stable")[: np.count_nonzero(cycles < len(public))]
    shown = Terms._make(column[rows[order]] for column in terms)
    shown = shown._replace(cycle=cycles[order].astype(np.int32))
    return replace(graph, terms=shown), table[shown.component, delays[order]], public


class Subject:
    def __init__(self, info: Info, samples: int, model: Mapping[str, object]) -> None:
        """`model` may give another `leakage` and other `weights` than the capture's."""
        if info._capture.axis.step != 1:
            raise InputError("This attack needs the capture's own samples. Do not resample them.")
        self.info, self.samples = blind(info), samples
        drawn = {"plan": "random", "vary": "both", "fixed2": None, "noise": 0}
        self._replay = Replay(self.info, samples, MOST_SIMULATED, **drawn, **model)
        self.options = self._replay.options
        if not self.options.cipher.key_bytes:
            raise InputError("The firmware has no key to find. Give an argument the role key.")
        if not self.options.resolved_target.has_boolean_shares:
            raise InputError(
                "This attack follows Boolean shares, and the target's inputs have others. Use "
                "`masklab cpa --order 2`."
            )
        roles = self._replay.bench.entry.input_bytes()
        if roles is None:
            raise InputError(
                "A SimpleSerial image gets its inputs as text, so the key has no place in its flow "
                "graph. Name the cipher's function in the target file, or use `masklab cpa`."
            )
        self.is_mask = [role.kind != "secret" for role in roles]
        self._runs, _ = self._replay.runs(0, RUNS)
        self._cycle_of_samples = self._replay.cycles_of(np.arange(samples))
        is_whole = self._cycle_of_samples[0] == 0 and samples >= self._replay.cycles
        graph = export(
            self._replay.bench,
            self._replay.inputs(0, self._runs)[0],
            0,
            None if is_whole else self._cycle_of_samples,
        )
        self._first_cycle = int(self._cycle_of_samples[0])
        #: A term that shows in several cycles is here once for each. `weights` has one for each
        #: term, and `public` the sum of the others for each cycle.
        self.graph, self.weights, self.public = _as_shown(graph, self.options.weight_table())
        self.fitted, self._unsmearing = self._replay.fitted, self._unsmearing_by_the_model()
        if not self.weights.any():
            raise InputError(
                "Under this leakage model no sample depends on the data. Check the weights and the "
                "region."
            )

    def _unsmearing_by_the_model(self) -> Unsmearing | None:
        model, found = self._replay.fitted, self._replay.samples_per_cycle
        if not (model and model.smears):
            return None
        if model.samples_per_cycle != found:
            raise InputError(
                f"The model has {model.samples_per_cycle} samples a cycle, and the traces {found}. "
                "Capture with as many, or choose another --leakage."
            )
        return Unsmearing.of(model)

    @property
    def stated_noise(self) -> float | None:
        """In bits, of what `by_cycle` gives. Only traces simulated with our response state it."""
        capture = self.info._capture
        if self.info.origin != "simulated" or capture.noise is None or capture.filtered:
            return None
        captured = FittedModel.parse(capture.fitted).response() if capture.fitted else None
        if captured != (self.fitted and self.fitted.response()):
            return None
        return capture.noise * (self._unsmearing.noise_gain if self._unsmearing else 1)

    def values(self, other_masks: bool, nodes: Integers) -> NDArray[np.uint32]:
        """Runs x nodes, on the same random keys and texts with either of two sets of masks."""
        values = np.zeros((RUNS, len(nodes)), np.uint32)
        is_node = nodes != NONE
        for start in range(0, RUNS, RUNS_AT_ONCE):
            rows, first = slice(start, start + RUNS_AT_ONCE), start + RUNS * other_masks
            inputs = self._replay.inputs(first, self._runs.rows(rows))
            holds, found = self.graph.values(
                inputs, range(first, first + RUNS_AT_ONCE), nodes[is_node]
            )
            if not holds.all():
                raise InputError(
                    "The firmware takes another path for other data or masks, so its traces fit no "
                    "one flow graph. `masklab tvla` names the branch. Capture a region before it."
                )
            values[rows, is_node] = found
        return values

    def by_cycle(self, traces: NDArray[Any], cycles: NDArray[np.intp]) -> NDArray[np.float32]:
        """Traces x those of the graph's cycles: the sum that a fitted model finds in each, or
        else the mean of its samples."""
        if (
            self.info.origin == "simulated"
            and self._replay.samples_per_cycle == 1
            and not self._unsmearing
        ):
            return traces[:, cycles].astype(np.float32)
        numbers = self.graph.cycles.number[cycles]
        starts, stops = (
            np.searchsorted(self._cycle_of_samples, numbers, side) for side in ("left", "right")
        )
        if self._unsmearing:
            return self._unsmearing.sums(traces, np.minimum(starts, self.samples - 1))
        sums = np.pad(traces.cumsum(axis=1, dtype=np.float64), ((0, 0), (1, 0)))
        starts = np.minimum(starts, stops - 1)
        return ((sums[:, stops] - sums[:, starts]) / (stops - starts)).astype(np.float32)

    def simulated(self, count: int, cycles: NDArray[np.intp], noise: float) -> NDArray[np.float32]:
        """Traces x cycles, in bits of weight, on keys and masks of our own."""
        traces = self._replay.traces.read(0, count).traces[:, self._first_cycle + cycles]
        disturbance = np.random.default_rng(0).standard_normal(traces.shape, np.float32)
        return traces / np.float32(_native.CODES_PER_BIT) + np.float32(noise) * disturbance

    @cached_property
    def input_places(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Where each byte of the key, and of the text that goes in, lies in a row of input."""
        cipher = self.options.cipher
        size = cipher.key_bytes + cipher.block_bytes
        secrets = np.vstack([np.zeros(size, np.uint8), np.eye(size, dtype=np.uint8)])
        keys, texts = np.hsplit(secrets, [cipher.key_bytes])
        runs = cipher.transcript(keys, texts, self.options.decrypt)
        rows = np.vstack(
            [self._replay.inputs(0, runs.rows(slice(n, n + 1))) for n in range(size + 1)]
        )
        changes = rows[1:] != rows[0]
        if (changes.sum(axis=1) != 1).any():
            raise InputError(
                f"The input of {cipher.name} depends on its key here, as a tag does. "
                "Attack its encryption."
            )
        key_places, text_places = np.split(changes.argmax(axis=1), [cipher.key_bytes])
        return key_places, text_places

    def unmasked_rows(self, texts: Bytes) -> Bytes:
        """Rows of input with these texts, and with zeros for the key and the masks."""
        rows = np.repeat(self._blank_row, len(texts), axis=0)
        rows[:, self.input_places[1]] = texts
        return rows

    @cached_property
    def _blank_row(self) -> Bytes:
        row = self._replay.inputs(0, self._runs.rows(slice(1)))
        row[:, self.is_mask] = row[:, np.concatenate(self.input_places)] = 0
        return row

    @cached_property
    def cipher(self) -> Cipher:
        """What checks a guess at the key. For users' code that is the firmware itself."""
        is_ours = not self.options.resolved_target.is_users_code
        return self.options.cipher if is_ours else _RunningFirmware(self._replay)


class _RunningFirmware(Cipher):
    def __init__(self, replay: Replay) -> None:
        self._model, self._entry = replay.options.cipher, replay.bench.entry
        self.name = self._model.name
        self.key_bytes, self.block_bytes = self._model.key_bytes, self._model.block_bytes

    def encrypt(self, keys: Bytes, blocks: Bytes) -> Bytes:
        count = max(len(keys), len(blocks))
        keys, blocks = (np.broadcast_to(rows, (count, rows.shape[1])) for rows in (keys, blocks))
        return self._entry.completed(self._model.transcript(keys, blocks, False)).ciphertext

    def decrypt(self, keys: Bytes, blocks: Bytes) -> Bytes:
        return self._model.decrypt(keys, blocks)

    def example(self, decrypt: bool) -> Transcript:
        return self._model.example(decrypt)
