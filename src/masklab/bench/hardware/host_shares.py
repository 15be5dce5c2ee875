"""Runs a user's sources on the board with arguments that the host has shared, one run at a time."""

import secrets
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from masklab.bench import planting, protocol
from masklab.bench.hardware.harness_board import WRONG_OUTPUT, Board
from masklab.bench.hardware.runner import COMPUTES_WRONGLY, UNBATCHED, Batching, Runner
from masklab.bench.regions import Span
from masklab.bench.sharing import Sharing
from masklab.ciphers.base import Bytes, Transcript
from masklab.options import BenchOptions, CaptureOptions


class HostShares:
    def __init__(self, device: protocol.Device, options: BenchOptions) -> None:
        assert options.layout
        self._device, self._sharing = device, Sharing(options.layout, options)
        # Every execution gets new masks, also a repeated one.
        self._runs = secrets.randbits(40)

    def write(self, run: Transcript, equal: planting.Flags | None = None) -> None:
        shared, self._runs = self._sharing.share_as(self._runs, run, equal), self._runs + 1
        row = np.hstack(list(shared.values()))
        protocol.upload(self._device, protocol.SHARED_INPUTS, row.tobytes())

    def output(self) -> Bytes:
        data = protocol.download(self._device, protocol.SHARED_OUTPUTS, self._sharing.output_bytes)
        return self._sharing.join(np.frombuffer(data, np.uint8)[None])


class HostSharesRunner(Runner):
    def __init__(self, board: Board, options: CaptureOptions, retries: Counter[str]) -> None:
        super().__init__(board, options, retries)
        self._shares = HostShares(board, options)

    def run(
        self,
        work: Transcript,
        span: Span,
        samples: int,
        offset: int = 0,
        batching: Batching = UNBATCHED,
        equal: planting.Flags | None = None,
    ) -> NDArray[np.int16]:
        traces = np.empty((len(work.keys), samples), np.int16)
        for row in range(len(traces)):
            rows = slice(row, row + 1)
            run = work.rows(rows)
            self._shares.write(run, None if equal is None else equal[rows])
            traces[rows] = super().run(self._options.cipher.in_commands(run), span, samples, offset)
            if not np.array_equal(self._shares.output(), run.ciphertext):
                raise protocol.Glitch(WRONG_OUTPUT, COMPUTES_WRONGLY)
        return traces
