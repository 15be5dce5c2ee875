import time

import pytest

from masklab.bench.hardware import package


@pytest.fixture
def plug_in(monkeypatch):
    """Replaces the package's USB class, and nothing else of it. Waits are cut short."""
    package.load()
    from support.standin_usb import StandInUsb

    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    monkeypatch.setattr("masklab.bench.hardware.line.SLACK_SECONDS", 0.02)
    monkeypatch.setattr("masklab.bench.hardware.line.SLOWDOWN", 0)

    def plug_in(model="lite", **board):
        usb = StandInUsb(model)
        vars(usb.board).update(board)
        monkeypatch.setattr(
            "chipwhisperer.capture.scopes.openadc_interface.naeusbchip.NAEUSB", lambda: usb
        )
        return usb

    return plug_in
