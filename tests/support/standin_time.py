"""A virtual clock, so that waits and time-outs keep their meaning and take no time."""

import datetime
import sys
import time
from types import SimpleNamespace

WAITING_CODE = ("chipwhisperer.", "masklab.bench.hardware.")


class VirtualTime:
    def __init__(self):
        self.now = 0.0

    def sleep(self, seconds):
        self.now += seconds

    def monotonic(self):
        return self.now

    time = monotonic

    def _date(self):
        return datetime.datetime.min + datetime.timedelta(seconds=self.now)

    def install(self, monkeypatch):
        """In the package and in our capture code only: the rest of Python keeps the real time."""
        dates = SimpleNamespace(datetime=SimpleNamespace(now=self._date))
        for name, module in list(sys.modules.items()):
            if name.startswith(WAITING_CODE):
                if vars(module).get("time") is time:
                    monkeypatch.setattr(module, "time", self)
                if vars(module).get("datetime") is datetime:
                    monkeypatch.setattr(module, "datetime", dates)
