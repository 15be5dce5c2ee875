"""Looks for faults of the bench while an attack reads its traces. They are a likely cause where
it fails."""

import numpy as np

from masklab.assess.health import Health
from masklab.assess.screening.repeats import Repeats
from masklab.assess.screening.screen import Screen, can_be_screened
from masklab.assess.screening.sketch import fingerprints
from masklab.intermediates.witnesses import Witnesses
from masklab.stats.inputs import checked_traces
from masklab.traces.base import Batch, TraceSet


class Inspection:
    def __init__(self, traces: TraceSet, witnesses: Witnesses, screens: bool) -> None:
        self._traces, self._witnesses = traces, witnesses
        self._screens = screens and not traces._travels and can_be_screened(traces.info)
        self._health = Health(len(traces), traces.info.code_range)
        #: The traces whose stored key is not the usual one, as far as they were seen.
        self._other_keys = 0
        self._repeats = Repeats(len(traces), may_lack_noise=True)
        self._screen: Screen | None = None

    def update(self, batch: Batch, start: int) -> None:
        traces, count = self._traces, len(batch.traces)
        self._health.update(batch, start + count)
        usual = self._witnesses.key
        if batch.key is not None and usual is not None:
            self._other_keys += np.count_nonzero(fingerprints(batch.key) != fingerprints(usual))
        if self._screens:
            samples = batch.traces.shape[1]
            self._screen = self._screen or Screen(
                traces.info, samples, 0, len(traces), self._repeats
            )
            rows = checked_traces(batch.traces, None, start)
            self._screen.update(rows, np.zeros(count, bool), start, batch.traces.dtype)

    def warnings(self) -> list[str]:
        notes = self._traces.warnings() + self._health.warnings()
        if self._witnesses.batch.key is not None and self._witnesses.key is None:
            notes.append("The stored key differs between traces. CPA needs one key throughout.")
        elif self._other_keys:
            notes.append(
                f"The stored key differs in {self._other_keys:,} of the traces. Ranks are of the "
                "key that the others have."
            )
        return notes

    def faults(self) -> list[str]:
        if not self._screen:
            return []
        numbers = self._traces._numbers
        doubts = self._screen.result(numbers).doubts + self._repeats.doubts(numbers)
        return [doubt.reason for doubt in doubts]
