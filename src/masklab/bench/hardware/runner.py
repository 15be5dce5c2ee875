"""Runs queues of inputs on the board under the scope, checks them, and retries what failed."""

import zlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from masklab.bench import messages, planting, protocol
from masklab.bench.hardware.harness_board import WRONG_OUTPUT, Board
from masklab.bench.hardware.line import SerialLine
from masklab.bench.protocol import Glitch
from masklab.bench.regions import Span
from masklab.ciphers.base import Bytes, Transcript
from masklab.errors import BenchError
from masklab.options import CaptureOptions

ATTEMPTS = 5
COMPUTES_WRONGLY = "The board computes wrongly. Check its supply, or lower --clock."
#: Generous, for sharing a word or joining it and taking its CRC.
CYCLES_PER_SHARE, CYCLES_PER_WORD = 30, 250
Result = TypeVar("Result")


class Batching(NamedTuple):
    #: Traces in one capture.
    segments: int = 1
    #: Exactly enough to end the capture. So a missed trigger is a timeout, and can never shift
    #: traces against their inputs.
    triggers: int = 1


UNBATCHED = Batching()


class Retrying(ABC):
    def __init__(self, line: SerialLine, retries: Counter[str]) -> None:
        self.scope, self._restart, self._retries = line.scope, line.restart, retries

    @abstractmethod
    def run(
        self,
        work: Transcript,
        span: Span,
        samples: int,
        offset: int = 0,
        batching: Batching = UNBATCHED,
        equal: planting.Flags | None = None,
    ) -> NDArray[np.int16]:
        """One attempt. It returns nothing unless all the work was sound.

        With `equal`, shares are planted: equal ones in the runs that it marks.
        """

    def retried(self, action: Callable[[], Result]) -> Result:
        for attempt in range(1, ATTEMPTS + 1):
            try:
                return action()
            except Glitch as glitch:
                if attempt == ATTEMPTS:
                    raise BenchError(
                        f"Gave up after {ATTEMPTS} attempts ({glitch.kind}). {glitch} "
                        "No such trace was stored. Run `masklab doctor`, and go on with --resume."
                    ) from glitch
                self._retries[glitch.kind] += 1
                self.recover()
        raise AssertionError

    def recover(self) -> None:
        self.scope.relock()
        self._restart()


class Runner(Retrying):
    def __init__(self, board: Board, options: CaptureOptions, retries: Counter[str]) -> None:
        super().__init__(board, retries)
        self.board, self._options = board, options
        self._span: Span | None = None

    def recover(self) -> None:
        super().recover()
        self._span = None

    def _word_cycles(self, byte_count: int) -> int:
        return byte_count // 4 * (CYCLES_PER_WORD + CYCLES_PER_SHARE * self._options.shares)

    def _choose(self, span: Span) -> None:
        if self._span != span:
            self.board.require_scope_clock()
            messages.prepare(self.board, self._options.cipher)
            self.board.exchange(protocol.choose_region(*span))
            self._span = span

    def _capture(self, request: protocol.Request, runs: int) -> NDArray[np.int16]:
        board = self.board
        self.scope.arm(board.timeout(runs * board.run_cycles))
        board.post(request, runs * board.run_cycles)
        try:
            traces = self.scope.read()
        except Glitch:
            # These would be the cause, and the missed trigger only their effect.
            self.scope.require_lock()
            board.check_posted()
            raise
        board.settle()
        return traces

    def profile(self, run: Transcript, span: Span, samples: int) -> tuple[NDArray[np.int16], Bytes]:
        """One attempt at one trace, with the shares that the firmware reveals after it."""
        self.scope.frame(samples)
        self._choose(span)
        trace = self._capture(protocol.run_for_profile(run.keys.tobytes(), run.sent.tobytes()), 1)
        shares = protocol.reveal_shares(self.board, run.sent.size * self._options.shares)
        self.scope.require_lock()
        return trace, np.frombuffer(shares, np.uint8)[None]

    def _load(self, work: Transcript, span: Span, equal: planting.Flags | None) -> None:
        board, with_keys = self.board, self._options.vary != "plaintext"
        self._choose(span)
        requests = [] if with_keys else [protocol.set_key(work.keys[0].tobytes())]
        entries = np.hstack([work.keys, work.sent]) if with_keys else work.sent
        step = protocol.MAX_DATA_BYTES // entries.shape[1]
        for start in range(0, len(entries), step):
            requests.append(
                protocol.load_queue(entries[start : start + step].tobytes(), not start, with_keys)
            )
        if self._options.plants_shares:
            kinds = b"" if equal is None else planting.kinds(self._options, equal).tobytes()
            requests.append(protocol.plant(kinds))
        for request in requests:
            board.post(request, self._word_cycles(len(request.data)))
            board.settle()

    def run(
        self,
        work: Transcript,
        span: Span,
        samples: int,
        offset: int = 0,
        batching: Batching = UNBATCHED,
        equal: planting.Flags | None = None,
    ) -> NDArray[np.int16]:
        board, options = self.board, self._options
        self.scope.frame(samples, offset, batching.segments)
        self._load(work, span, equal)
        traces, outputs = np.empty((len(work.sent), samples), np.int16), work.returned.copy()
        for start in range(0, len(traces), batching.segments):
            count = min(batching.segments, len(traces) - start)
            request = protocol.run_batch(
                count, batching.triggers - count, options.decrypt, options.stop_early
            )
            traces[start : start + count] = self._capture(request, batching.triggers)[:count]
            if options.stop_early:
                outputs[start : start + count - 1] = 0
        crc = board.exchange(protocol.OUTPUT_CRC, self._word_cycles(outputs.size))
        self.scope.require_lock()
        if int.from_bytes(crc) != zlib.crc32(outputs.tobytes()):
            raise Glitch(WRONG_OUTPUT, COMPUTES_WRONGLY)
        return traces
