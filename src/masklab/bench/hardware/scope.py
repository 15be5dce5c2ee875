"""One interface to the Lite, the Pro and both Huskies."""

import math
import time
from contextlib import closing, suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab.bench.hardware import models, package
from masklab.bench.protocol import Glitch
from masklab.errors import BenchError, warn
from masklab.options import BenchOptions

MISSED_TRIGGER, LOST_LOCK = "missed trigger", "lost clock lock"
#: The Husky's error flags that leave a trace valid.
HARMLESS_FLAGS = {"ADC clipped", "gain too low error", ""}
#: The Husky's error flags for a pulse that came during a segment, or after the last one.
EXTRA_PULSE_FLAGS = {"segmenting error", "trigger too soon error"}
UPDATE_FIRMWARE = "Update it with the chipwhisperer package: `cw.scope().upgrade_firmware()`."


def _open(serial_number: str | None, reload_fpga: bool) -> Any:
    cw = package.load()
    package.complaints.clear()
    try:
        return cw.scope(scope_type=cw.scopes.OpenADC, sn=serial_number, force=reload_fpga)
    except Exception as error:  # it raises Warning too, and AttributeError while it retries
        cause = error.__context__ or error
        raise BenchError(
            f"Cannot open a ChipWhisperer Lite, Pro or Husky: {' '.join(str(cause).split())} "
            "Check the USB cable, close other programs that use the scope, and on Linux install "
            "the udev rule of docs/hardware.md. Choose among several with --serial-number."
        ) from None


def plugged_in(options: BenchOptions) -> models.Model:
    """It leaves the scope's FPGA and settings as they are."""
    with closing(Scope(options, reload_fpga=False)) as scope:
        return scope.model


class Scope:
    def __init__(self, options: BenchOptions, reload_fpga: bool = True) -> None:
        """Unless told to reload, the package keeps whatever design the last program loaded."""
        self.device = _open(options.serial_number, reload_fpga)
        self._is_outdated = any("is outdated" in text for text in package.complaints)
        self._wanted_clock = options.clock
        name = self.device.get_name().removeprefix("ChipWhisperer ")
        self.model = models.MODELS[name.lower().replace(" ", "-")]
        self._frame = (0, 0, 0)

    def check_firmware(self) -> None:
        version = self.device.fw_version_str
        if not self.device.check_feature("TX_IN_WAITING"):
            raise BenchError(
                f"The scope's firmware {version} cannot tell when its serial buffer is full, so "
                f"long commands would lose bytes. {UPDATE_FIRMWARE}"
            )
        if self._is_outdated:
            self._is_outdated = False  # one warning is enough
            warn(f"The scope's firmware {version} is outdated. {UPDATE_FIRMWARE}")

    @property
    def serial_buffer_bytes(self) -> int:
        return 200 if self.device.check_feature("SERIAL_200_BUFFER") else 128

    def set_up(self, samples_per_cycle: int = 4) -> None:
        device, model = self.device, self.model
        model.require_rates(self._wanted_clock, samples_per_cycle)
        self.check_firmware()
        if model.is_husky:
            # If the last program left the ADC above some 150 MS/s, the reset by which the package
            # connects can leave traces misaligned. NewAE's remedy is this other reset.
            device.reset_fpga()
        try:
            device.default_setup(verbose=False)
        except OSError as error:
            if "Could not lock" not in str(error):
                raise
        # The default setup leaves these as the last program had them.
        device.adc.decimate, device.adc.presamples = 1, 0
        if model.name != "lite":
            device.adc.stream_mode = False
        device.clock.clkgen_freq = self._wanted_clock
        if model.is_husky:
            device.clock.adc_mul = samples_per_cycle
            device.adc.segment_cycles, device.adc.segment_cycle_counter_en = 0, False
        else:
            device.clock.adc_src = f"clkgen_x{samples_per_cycle}"
        # No glitch is wanted, and arming the glitcher costs USB transactions at every capture.
        device.advancedSettings.enableGlitch = False
        self.relock()
        time.sleep(0.5)  # for the frequency counter, whose first reading the package keeps
        self.clock_hertz = float(device.clock.clkgen_freq)
        self.adc_hertz = float(device.clock.adc_freq)
        is_off = not math.isclose(self.clock_hertz, self._wanted_clock, rel_tol=0.02)
        if is_off or not math.isclose(
            self.adc_hertz, samples_per_cycle * self.clock_hertz, rel_tol=0.01
        ):
            raise BenchError(
                f"The scope gives a clock of {self.clock_hertz:,.0f} Hz and {self.adc_hertz:,.0f} "
                "samples a second, not what was asked. Plug it in again, or try another --clock."
            )

    def settings(self) -> dict[str, Any]:
        return {
            "model": self.model.name,
            "serial_number": str(self.device.sn),
            "firmware": self.device.fw_version_str,
            "clock_hertz": round(self.clock_hertz),
            "adc_hertz": round(self.adc_hertz),
            "bits": self.model.bits,
            "gain_db": self.gain_db,
        }

    @property
    def gain_db(self) -> float:
        return round(float(self.device.gain.db), 3)

    @gain_db.setter
    def gain_db(self, gain: float) -> None:
        self.device.gain.db = float(np.clip(gain, *self.model.gain_db))

    def _is_locked(self) -> bool:
        return bool(self.device.clock.clkgen_locked and self.device.clock.adc_locked)

    def require_lock(self) -> None:
        if not self._is_locked():
            raise Glitch(LOST_LOCK, "The scope's clock lost its lock. Use a powered USB port.")

    def relock(self) -> None:
        for _ in range(5):
            if self._is_locked():
                return
            self.device.clock.reset_dcms()
            time.sleep(0.1)
        raise BenchError(
            "The scope's clock does not lock. Plug the scope in again, on a powered USB port, "
            "or try another --clock."
        )

    def reset_target(self) -> None:
        self.device.io.pdic = "low"  # BOOT0
        for level in ("low", "high_z"):
            self.device.io.nrst = level
            time.sleep(0.05)

    def _stride(self, samples: int) -> int:
        return self.model.segment_samples(samples, self.device.adc.oa.hwMaxSamples)

    def segment_room(self, samples: int) -> tuple[int, int]:
        """The segments that a capture gives, and how many triggers should end it."""
        interface, stride = self.device.adc.oa, self._stride(samples)
        if self.model.is_husky:
            return (interface.hwMaxSegmentSamples // stride,) * 2
        read = interface.hwMaxSamples - models.UNREAD_SAMPLES
        counted = interface.hwMaxSamples + models.COUNTED_BEYOND_MOST
        return read // stride, -(-counted // (stride + models.SEGMENT_GAP))

    def frame(self, samples: int, offset: int = 0, segments: int = 1) -> None:
        """What the following captures take."""
        if (samples, offset, segments) == self._frame:
            return
        adc = self.device.adc
        if self.model.is_husky:
            adc.segments, asked = segments, self._stride(samples)
        elif segments > 1:
            # A segment is one sample shorter than asked.
            adc.fifo_fill_mode, asked = "segment", self._stride(samples) + 1
        elif offset:
            # The FPGA always fills its whole FIFO, and looks finished during the offset. So the
            # package waits only for the samples asked, and disarming any sooner loses them all.
            adc.fifo_fill_mode, asked = "normal", adc.oa.hwMaxSamples
        else:
            # A plain capture may lose two samples at its start.
            adc.fifo_fill_mode, asked = "normal", models.in_whole_words(samples) + 3
        adc.samples, adc.offset = asked, offset
        self._frame = samples, offset, segments

    def arm(self, timeout: float) -> None:
        self.device.adc.timeout = timeout
        package.complaints.clear()
        self.device.arm()

    def read(self) -> NDArray[np.int16]:
        """Segments x samples, in raw codes."""
        device, (samples, _, segments) = self.device, self._frame
        is_lite_batch = segments > 1 and not self.model.is_husky
        failed = (
            device.capture_segmented() if is_lite_batch else device.capture(self.model.is_husky)
        )
        # A Husky that misses a later segment's trigger only logs it, and returns stale samples.
        failed |= any(
            "Timeout" in text or "Trigger not found" in text for text in package.complaints
        )
        flags = set((device.adc.errors or "").split(", ")) if self.model.is_husky else {""}
        if flags != {""}:
            device.adc.errors = 0
        if failed:
            raise Glitch(
                MISSED_TRIGGER,
                "The scope saw no trigger. Check the 20-pin cable: PA12 must reach TIO4.",
            )
        if flags - HARMLESS_FLAGS:
            problems = ", ".join(sorted(flags - HARMLESS_FLAGS))
            remedy = "Plug it in again."
            if flags & EXTRA_PULSE_FLAGS:
                remedy = "Let the firmware raise the trigger once in a run, and check TIO4's wire."
            raise Glitch("scope error", f"The scope reports {problems}. {remedy}")
        if is_lite_batch:  # the package gives segments only as fractions of the range
            codes = np.rint((device.get_last_trace_segmented() + 0.5) * 2**self.model.bits)
        else:
            codes = device.get_last_trace(as_int=True).reshape(segments, -1)
        return codes[:segments, :samples].astype(np.int16)

    def trigger_samples(self) -> int:
        """How long the trigger was high. Valid once it has dropped."""
        return int(self.device.adc.trig_count)

    def close(self) -> None:
        with suppress(Exception):  # the cable may be out
            self.device.dis()
