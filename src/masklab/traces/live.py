"""Traces that a bench makes as they are read, and that nothing stores."""

import time
from dataclasses import asdict, fields, replace
from functools import lru_cache
from typing import Any

import numpy as np

from masklab import _native
from masklab.bench import make_bench
from masklab.bench.base import Bench, Setup
from masklab.bench.emulator import EmulatedBench
from masklab.ciphers.base import Bytes
from masklab.errors import InputError
from masklab.options import CaptureOptions
from masklab.toolchain.builder import build
from masklab.toolchain.elf import Elf
from masklab.toolchain.waived import waived_spans
from masklab.traces import plan
from masklab.traces.base import Batch, Info, TraceSet

NO_PYTHON_ON_WORKERS = (
    "Your Python makes this target's inputs, and a cluster's workers do not have it. Drop the "
    "scheduler."
)


class LiveCapture(TraceSet):
    """Reading a trace again repeats it: exactly on the emulator, with new masks on a board."""

    _is_live = True

    def __init__(self, options: CaptureOptions, bench: Bench | None = None) -> None:
        """Without a bench, it builds the firmware for the one that the options name."""
        self.options = options = plan.resolve(options)
        self.name, compiler = options.label, None
        if bench is None:
            firmware = build(options)
            bench, compiler = make_bench(firmware, options), firmware.compiler
            for waiver in options.resolved_target.waivers:
                waived_spans(bench.elf, waiver)
        self.options = options = options.model_copy(update={"aligned": bench.options.aligned})
        self.bench, self._travels = bench, isinstance(bench, EmulatedBench)
        self.info = Info(
            origin=bench.origin,
            settings=options.settings()
            | ({"profiled_round": bench.profiled_round} if options.profiling else {}),
            seed=options.seed,
            model_version=_native.MODEL_VERSION if bench.origin == "simulated" else None,
            compiler=compiler,
            retries=bench.retries,
            elf=bench.elf.content,
        )
        self._take_setup()
        self._connected = False
        self.arrays = frozenset(self._read(0, 0).arrays())

    def __reduce__(self) -> tuple[Any, ...]:
        if self.options.resolved_target.needs_python:
            raise InputError(NO_PYTHON_ON_WORKERS)
        return _emulated, (self.options.model_dump_json(), self.bench.elf.content)

    def _take_setup(self) -> None:
        setup = asdict(self.bench.setup)
        self.samples = setup.pop("samples")
        self.info = replace(self.info, branch=self.bench.branch, **setup)

    def follow(self, earlier: Info, samples: int) -> None:
        """Go on from an earlier capture, with the same setup."""
        names = (item.name for item in fields(Setup) if item.name != "samples")
        self.bench.setup = Setup(samples, **{name: getattr(earlier, name) for name in names})
        self.bench.retries.update(earlier.retries)
        self.bench.branch = earlier.branch
        self._take_setup()

    def connect(self) -> None:
        if not self._connected:
            self.bench.connect()
            self._take_setup()
            self._connected = True

    def __len__(self) -> int:
        return self.options.traces

    @property
    def _batch_traces(self) -> int:
        self.connect()
        return self.bench.batch_traces

    def _read(self, start: int, stop: int) -> Batch:
        if start < stop:
            self.connect()
        options = self.options
        keys, inputs, groups = plan.draw(options, start, stop)
        runs = options.cipher.transcript(keys, inputs, options.decrypt)
        traces = np.empty((stop - start, self.samples), np.int16)
        masks = (
            np.empty((0, runs.sent.shape[1] * options.shares), np.uint8)
            if options.profiling
            else None
        )
        if len(traces):
            masks = self.bench.acquire(start, runs, traces)
            if self.info.branch != self.bench.branch:
                self._take_setup()
        timestamp = np.full(len(traces), time.time())
        if options.plants_shares:
            # What ran is no encryption of these inputs, so they would only mislead.
            return Batch(traces, group=groups, timestamp=timestamp)
        nonce, ad = (
            np.tile(np.frombuffer(value, np.uint8), (len(traces), 1)) if value else None
            for value in (options.nonce, options.ad)
        )
        return Batch(
            traces,
            plaintext=_if_any(runs.plaintext),
            ciphertext=_if_any(runs.ciphertext),
            key=_if_any(keys),
            nonce=nonce,
            ad=ad,
            masks=masks,
            group=None if options.plan == "random" else groups,
            timestamp=timestamp,
        )

    def close(self) -> None:
        self.bench.close()
        self._connected = False


def _if_any(rows: Bytes) -> Bytes | None:
    return rows if rows.shape[1] else None


@lru_cache(maxsize=4)
def _emulated(options_json: str, elf: bytes) -> LiveCapture:
    """On a worker, which gets the same capture with each of its tasks."""
    options = CaptureOptions.model_validate_json(options_json)
    return LiveCapture(options, EmulatedBench(Elf(elf), options))
