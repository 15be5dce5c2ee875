import pytest

from masklab.bench.hardware import package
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

    return plug_in
