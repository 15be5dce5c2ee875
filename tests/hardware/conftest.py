import numpy as np
import pytest

from masklab.bench.hardware import models, package
from support.standin_time import VirtualTime


@pytest.fixture
def plug_in(monkeypatch):
    """Replaces the package's USB class and its sense of time, and nothing else of it."""
    package.load()
    from support.standin_usb import StandInUsb

    time = VirtualTime()
    time.install(monkeypatch)

    def plug_in(model="lite", **board):
        usb = StandInUsb(model, time)
        vars(usb.board).update(board)
        monkeypatch.setattr(
            "chipwhisperer.capture.scopes.openadc_interface.naeusbchip.NAEUSB", lambda: usb
        )
        return usb

    # The package formats each trace for a log that is off.
    with np.printoptions(threshold=2, edgeitems=1):
        yield plug_in


@pytest.fixture
def shorten_windows(monkeypatch):
    """So that a short region is taken in windows. The scope's FIFO keeps its size."""

    def shorten_windows(model, samples):
        monkeypatch.setitem(models.MODELS, model, models.MODELS[model]._replace(buffer=samples))

    return shorten_windows
