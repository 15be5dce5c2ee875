"""Traces that a bench makes as they are read, and that nothing stores."""

import time
from dataclasses import asdict, fields, replace

import numpy as np

from masklab import _native
from masklab.bench import make_bench
from masklab.bench.base import Setup
from masklab.options import CaptureOptions
from masklab.traces import plan
from masklab.traces.base import ARRAYS, Batch, Info, TraceSet


class LiveCapture(TraceSet):
    """Reading a trace again repeats it: exactly on the emulator, with new masks on a board."""

    def __init__(self, options: CaptureOptions) -> None:
        self.options = options = plan.resolve(options)
        self.bench = bench = make_bench(options)
        self.name = bench.firmware.elf.stem
        self.arrays = frozenset(ARRAYS) - ({"group"} if options.plan == "random" else set())
        self.info = Info(
            origin=bench.origin,
            settings=options.settings(),
            seed=options.seed,
            model_version=_native.MODEL_VERSION if bench.origin == "simulated" else None,
            compiler=bench.firmware.compiler,
            retries=bench.retries,
            elf=bench.elf.content,
        )
        self._take_setup()
        self._connected = False

    def _take_setup(self) -> None:
        setup = asdict(self.bench.setup)
        self.samples = setup.pop("samples")
        self.info = replace(self.info, **setup)

    def follow(self, earlier: Info, samples: int) -> None:
        """Go on from an earlier capture, with the same setup."""
        names = (item.name for item in fields(Setup) if item.name != "samples")
        self.bench.setup = Setup(samples, **{name: getattr(earlier, name) for name in names})
        self.bench.retries.update(earlier.retries)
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
        options, cipher = self.options, self.options.cipher
        keys, inputs, groups = plan.draw(options, start, stop)
        traces = np.empty((stop - start, self.samples), np.int16)
        # With one key, the model runs one key schedule.
        model_keys = keys[:1] if options.vary == "plaintext" else keys
        outputs = (cipher.decrypt if options.decrypt else cipher.encrypt)(model_keys, inputs)
        if len(traces):
            self.bench.acquire(start, keys, inputs, outputs, traces)
        return Batch(
            traces,
            plaintext=outputs if options.decrypt else inputs,
            ciphertext=inputs if options.decrypt else outputs,
            key=keys,
            group=groups if "group" in self.arrays else None,
            timestamp=np.full(len(traces), time.time()),
        )

    def close(self) -> None:
        self.bench.close()
        self._connected = False
