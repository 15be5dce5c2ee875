"""One capture in a scope's FPGA, from arming it to reading it, after NewAE's Verilog.

Times are in seconds, and lengths in samples.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

ARMED, IDLE = 1, 2
SEGMENTING_ERROR, TRIGGER_TOO_SOON = 1 << 7, 1 << 9


class Frame(NamedTuple):
    """The settings at the moment of arming."""

    samples: int
    offset: int
    #: On a Lite or Pro, any number above 1 stands for the segment mode.
    segments: int
    samples_per_second: float


class Piece(NamedTuple):
    #: Gives the codes from an offset after the trigger, and for a count.
    signal: Callable[[int, int], np.ndarray]
    count: int


class Fifo:
    def __init__(self, frame):
        self.frame, self.pieces, self.pulses = frame, [], []
        self.errors, self.is_triggered = 0, False
        #: The bounds of the capture, and the end of its latest segment.
        self.starts_at = self.ends_at = math.inf
        self.busy_until = -math.inf

    def _seconds(self, samples):
        return samples / self.frame.samples_per_second

    def pulse(self, time, length, signal):
        self.pulses.append((time, length))
        self._rise(time, signal)

    def trigger_samples(self, now):
        """The counter runs whenever the trigger is high, and only arming clears it."""
        rate = self.frame.samples_per_second
        return sum(min(length, round((now - time) * rate)) for time, length in self.pulses)

    def force(self, now):
        self.is_triggered, self.starts_at, self.ends_at = True, now, now

    def _codes(self, count):
        parts, left = [], count
        for piece in self.pieces:
            if left > 0:
                parts.append(piece.signal(self.frame.offset, min(piece.count, left)))
                left -= piece.count
        return np.concatenate([*parts, np.zeros(max(left, 0), np.uint32)])


class OpenAdcFifo(Fifo):
    """A Lite's or a Pro's. It counts the same number of samples, however few were asked for."""

    def __init__(self, frame, counts, extra_segment_samples=0):
        super().__init__(frame)
        self.counts_left, self.extra_segment_samples = counts, extra_segment_samples
        self.is_overwritten = False

    def _rise(self, time, signal):
        if not self.counts_left or time < self.busy_until:
            return
        start = time + self._seconds(self.frame.offset)
        counted = stored = self.counts_left
        if self.frame.segments > 1:
            counted = min(self.frame.samples + 2, counted)
            stored = min(self.frame.samples - 1 + self.extra_segment_samples, counted)
        self.pieces.append(Piece(signal, stored))
        self.counts_left -= counted
        self.is_triggered, self.starts_at = True, min(self.starts_at, start)
        self.busy_until = start + self._seconds(counted)
        if not self.counts_left:
            self.ends_at = self.busy_until

    def status(self, now):
        """It is idle during the offset too, which the package takes for the end."""
        is_capturing = self.starts_at <= now < self.ends_at
        return (0 if self.is_triggered else ARMED) | (0 if is_capturing else IDLE)

    def disarm(self, now):
        # Only the end of the count stops the writes, so they go on and push the trigger out.
        self.is_overwritten = now < self.ends_at

    def stored_bytes(self):
        """It is read in words of twelve samples."""
        return sum(piece.count for piece in self.pieces) // 12 * 16

    def read(self, size):
        codes = self._codes((size // 4 + 1) * 3)
        words = codes[::3] | codes[1::3] << 10 | codes[2::3] << 20
        if self.is_overwritten:
            words |= np.uint32(3 << 30)
        return (b"\xac" + words.astype(">u4").tobytes())[:size]


class HuskyFifo(Fifo):
    def _rise(self, time, signal):
        if time >= self.ends_at:
            self.errors |= TRIGGER_TOO_SOON
        elif time < self.busy_until:
            self.errors |= SEGMENTING_ERROR if self.frame.segments > 1 else 0
        else:
            self.pieces.append(Piece(signal, self.frame.samples))
            self.is_triggered = True
            self.busy_until = time + self._seconds(self.frame.offset + self.frame.samples)
            if len(self.pieces) >= self.frame.segments:
                self.ends_at = self.busy_until

    def status(self, now):
        """It leaves the armed state at its first trigger."""
        return IDLE if self.is_triggered else ARMED

    def force(self, now):
        self.is_triggered = True

    def disarm(self, now):
        if now < self.ends_at:
            self.pieces = self.pieces[:-1]

    def read(self, size):
        codes = self._codes((size // 3 + 1) * 2)
        pairs = (codes[::2] << 12 | codes[1::2]).astype(">u4")
        return pairs.view(np.uint8).reshape(-1, 4)[:, 1:].tobytes()[:size]
