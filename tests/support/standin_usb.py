"""Takes the place of chipwhisperer's USB class, with a model of the scope behind it.

It follows the package's code and NewAE's Verilog; it was not compared with a scope. Each
transaction takes some virtual time, and the board's pulses and answers come when they are due.
"""

import re
import struct
from collections import Counter, defaultdict, deque
from functools import cache, partial
from types import SimpleNamespace

import numpy as np
import usb1
from chipwhisperer.capture.scopes.cwhardware import ChipWhispererFWLoader as loaders
from chipwhisperer.hardware.naeusb import naeusb

from support.standin_board import StandInBoard
from support.standin_fifo import IDLE, Frame, HuskyFifo, OpenAdcFifo

#: Product ID, hardware type, the FIFO's depth, and the package's own list of registers.
MODELS = {
    "lite": (0xACE2, 8, 24_573, loaders.CWLite_Loader),
    "pro": (0xACE3, 9, 98_307, loaders.CW1200_Loader),
    "husky": (0xACE5, 10, 131_124, loaders.CWHusky_Loader),
    "husky-plus": (0xACE6, 11, 327_828, loaders.CWHuskyPlus_Loader),
}
FPGA_STATUS, FPGA_PROGRAM, SERIAL_DATA, SERIAL_SETUP, PLL = 0x15, 0x16, 0x1A, 0x1B, 0x29
ERASE_FPGA, SERIAL_INIT, BYTES_RECEIVED, BYTES_UNSENT = 0xA0, 0x10, 0x14, 0x18
RESET, ARM, TRIGGER_NOW = 0x01, 0x08, 0x40
SYSTEM_HERTZ = 96_000_000
TRANSACTION_SECONDS = 125e-6
#: One poll stands for all those that a host would make in vain within this time.
POLL_SECONDS = 0.05
#: Above this rate, the reset by which the package connects leaves a Husky's FIFO out of step.
SAFE_RESET_RATE = 150e6
#: At the amplifier's input.
VOLTS_PER_CODE, NOISE_VOLTS, RIPPLE_VOLTS = 5e-5, 5e-5, 1e-4


@cache
def _register_names(loader):
    defines = loader()._registers.getvalue().decode()
    pairs = re.findall(r"`define\s+(\w+)\s+(\d+)\s", defines)
    return {int(number): name for name, number in pairs if name != "REGISTER_VERSION"}


class StandInUsb:
    stream, snum = False, "standin-1"
    check_feature = naeusb.NAEUSB.check_feature

    def __init__(self, model, time):
        self.product, self.kind, self.depth, loader = MODELS[model]
        self.is_husky, self.board, self.time = model.startswith("husky"), StandInBoard(), time
        self.names, self.rng = _register_names(loader), np.random.default_rng(0)
        self.firmware = naeusb.NEWAE_PIDS[self.product]["fwver"]
        #: "package", None, or "foreign": another design, which has no trigger input.
        self.bitstream = "package"
        self.registers, self.pll = defaultdict(lambda: bytearray(8)), defaultdict(int)
        self.baud, self.parity, self.received = 0, "none", bytearray()
        #: What the board is yet to do, as times and actions in order.
        self.due = deque()
        self.sending_until = self.board_busy_until = 0.0
        self.is_in_reset = self.is_out_of_step = False
        #: What a Lite or Pro stores in a segment beyond what the package expects.
        self.extra_segment_samples = 0
        self.fifo = self._new_fifo(Frame(0, 0, 1, 1.0))
        self.transactions = 0
        #: Wiring and amplitude, for tests to spoil.
        self.is_plugged_in = self.is_locked = self.can_lock = self.has_trigger_wire = True
        #: The taps of what lies between the chip and the scope. Leading zeros are a delay.
        self.filter = [1.0]
        self.amplitude = self.noise = 1.0
        #: Called whenever PDIC is driven high.
        self.on_pdic_high = lambda: None
        #: For each fault, which of its occasions it strikes, counted from `inject`.
        self.faults, self.occasions = {}, Counter()

    def inject(self, fault, *occasions):
        self.faults[fault], self.occasions[fault] = occasions, 0

    def _strikes(self, fault):
        self.occasions[fault] += 1
        return self.occasions[fault] in self.faults.get(fault, ())

    def _transact(self):
        self.transactions += 1
        self.is_plugged_in &= not self._strikes("pulled cable")
        if not self.is_plugged_in:
            raise usb1.USBErrorNoDevice
        self._advance(self.time.now + TRANSACTION_SECONDS)

    def _advance(self, time):
        self.time.now = max(self.time.now, time)
        while self.due and self.due[0][0] <= self.time.now:
            self.due.popleft()[1]()

    def _poll(self, is_ready):
        """Returns at the first moment that it can, which is the worst for a host that hurries."""
        limit = self.time.now + POLL_SECONDS
        while not is_ready() and self.time.now < limit:
            times = [limit, self.fifo.ends_at, self.due[0][0] if self.due else limit]
            self._advance(min(time for time in times if time > self.time.now))

    def con(self, idProduct, serial_number=None, **others):
        if not self.is_plugged_in:
            raise OSError("Could not find ChipWhisperer. Is it connected?")
        if serial_number not in (None, self.snum):
            raise Warning(f"Unable to find ChipWhisperer with serial number {serial_number}.")
        self.usbtx = SimpleNamespace(
            open=lambda **choice: None,
            sn=self.snum,
            pid=self.product,
            device=SimpleNamespace(getProductID=lambda: self.product),
        )
        return naeusb.NAEUSB.con(self)

    def close(self): ...
    def set_cdc_settings(self, port): ...

    def set_smc_speed(self, speed):
        self._transact()

    def get_cdc_settings(self):
        return [0, 0, 0, 0]

    def readFwVersion(self):
        return [int(part) for part in self.firmware.split(".")]

    def writeBulkEP(self, data):
        self._transact()
        self.bitstream = "package"

    def _number(self, name, size=4):
        return int.from_bytes(self.registers[name][:size], "little")

    # The clocks.

    def _dividers(self):
        """The Husky's, to the target and to the ADC."""
        return self.pll[0x25] & 0x3FFF, self.pll[0x31] & 0x3FFF

    @property
    def clock(self):
        if self.is_husky:
            return self.husky_clock()
        _, multiplier, divider, *_ = self.registers["ADVCLOCK_ADDR"]
        return SYSTEM_HERTZ * (multiplier + 1) / (divider + 1)

    def husky_clock(self):
        source, feedback, prescalers = self.pll[0x1B] & 0xFF, self.pll[0x1D], self.pll[0x1E]
        vco = 12e6 / (source or 0.5) * (feedback & 0x3FFF) * (4 + (feedback >> 14))
        return vco / (4 + (prescalers >> 2 & 3)) / max(self._dividers()[0], 1)

    @property
    def samples_per_cycle(self):
        if self.is_husky:
            return self._dividers()[0] // self._dividers()[1]
        return 1 if self.registers["ADVCLOCK_ADDR"][0] & 2 else 4

    # Control requests.

    @property
    def _serial_buffer(self):
        return 200 if self.check_feature("SERIAL_200_BUFFER") else 128

    def sendCtrl(self, request, value=0, data=b""):
        self._transact()
        data = bytes(data)
        if request == SERIAL_DATA:
            self._send_serial(data)
        elif request == FPGA_PROGRAM and value == ERASE_FPGA:
            self.bitstream = None
            self.registers.clear()
        elif request == SERIAL_SETUP and value == SERIAL_INIT:
            self.baud, self.parity = (
                int.from_bytes(data[:4], "little"),
                ["none", "odd", "even"][data[5]],
            )
        elif request == PLL:
            is_write, self.pll_address = data[:2]
            if is_write:
                word = int.from_bytes(data[3:5], "little")
                self.is_locked |= self.can_lock and self.pll_address == 0 and bool(word & 4)
                self.pll[self.pll_address] = word & ~0x24 if self.pll_address == 0 else word

    def readCtrl(self, request, value=0, dlen=0):
        self._transact()
        if request == SERIAL_DATA:
            data, self.received = self.received[:dlen], self.received[dlen:]
            return data
        if request == PLL:
            word = self.is_locked << 11 if self.pll_address == 7 else self.pll[self.pll_address]
            return bytearray(struct.pack("<BH", 2, word))
        first = 0
        if request == FPGA_STATUS:
            first = self.bitstream is not None
        elif value == BYTES_RECEIVED:
            self._poll(lambda: not self.due)
            first = len(self.received)
        elif value == BYTES_UNSENT:
            self._advance(self.sending_until)
        return bytearray([first, 0, 0, 0][:dlen])

    def _send_serial(self, data):
        if self.registers["CW_IOROUTE_ADDR"][:2] != b"\x02\x01":
            return
        byte_seconds, clock = 10 / self.baud, self.clock
        start = max(self.sending_until, self.time.now)
        data = data[: max(self._serial_buffer - round((start - self.time.now) / byte_seconds), 0)]
        self.sending_until = start + len(data) * byte_seconds
        if len(data) > 40 and self._strikes("damaged request"):
            data = data[:20] + bytes([data[20] % 255 + 1]) + data[21:]
        answer, pulses, cycles = self.board.receive(data, self.baud, self.parity, clock)
        if len(answer) == 15 and self._strikes("damaged reply"):
            answer = answer[:4] + bytes([answer[4] % 255 + 1]) + answer[5:]
        if pulses and self._strikes("lost lock"):
            self.is_locked = False
        start = max(self.sending_until, self.board_busy_until)
        if self.has_trigger_wire and self.bitstream == "package":
            for pulse in pulses:
                if not self._strikes("missed trigger"):
                    rise = start + pulse.rise / clock
                    self.due.append((rise, partial(self._trigger, rise, pulse)))
        self.board_busy_until = start + cycles / clock + len(answer) * byte_seconds
        if answer:
            self.due.append((self.board_busy_until, partial(self._receive_serial, answer)))

    def _receive_serial(self, answer):
        self.received = (self.received + answer)[: self._serial_buffer]

    # The samples.

    def _gain_db(self):
        steps = self.registers["GAIN_ADDR"][0]
        if self.is_husky:
            return (15 if self.registers["CW_VMAG_CTRL"][0] else -15) + 50 * steps / 109
        return (5.5 if self.registers["SETTINGS_ADDR"][0] & 2 else -6.5) + 50 * 3.3 * steps / 256

    def _new_fifo(self, frame):
        if self.is_husky:
            return HuskyFifo(frame)
        return OpenAdcFifo(frame, self.depth - 134, self.extra_segment_samples)

    def _arm(self):
        if self.is_husky:
            segments = self._number("NUM_SEGMENTS", 2)
        else:
            segments = 2 if self.registers["ADVCLOCK_ADDR"][3] & 0x30 == 0x20 else 1
        samples, offset = self._number("SAMPLES_ADDR"), self._number("OFFSET_ADDR")
        frame = Frame(samples, offset, segments, self.clock * self.samples_per_cycle)
        self.fifo = self._new_fifo(frame)

    def _trigger(self, time, pulse):
        signal = partial(self._codes, pulse.power, self.is_locked)
        self.fifo.pulse(time, pulse.cycles * self.samples_per_cycle, signal)

    def _codes(self, power, is_locked, offset, count):
        if self.is_out_of_step:
            offset += int(self.rng.integers(64))
        per_cycle = self.samples_per_cycle
        # A filter needs the cycles before the first, too.
        earlier = min(len(self.filter) // per_cycle + 1, offset // per_cycle)
        first, skipped = divmod(offset, per_cycle)
        first, skipped = first - earlier, skipped + earlier * per_cycle
        current = np.zeros(count // per_cycle + 2 + earlier, np.float32)
        running = power[first : first + len(current)]
        current[: len(running)] = running - 300.0
        # The current peaks at the clock's edge, and the voltage drops with it. The clock also
        # reaches the amplifier by itself, with no cable.
        shape = 0.5 ** np.arange(per_cycle, dtype=np.float32)
        volts = np.outer(
            self.noise * RIPPLE_VOLTS - self.amplitude * VOLTS_PER_CODE * current, shape
        )
        volts = np.convolve(volts.ravel(), np.float32(self.filter))[skipped : skipped + count]
        volts += self.noise * NOISE_VOLTS * self.rng.standard_normal(count, np.float32)
        levels = 4096 if self.is_husky else 1024
        codes = np.rint((volts * 10 ** (self._gain_db() / 20) + 0.5) * levels)
        return np.clip(codes, 0, levels - 1).astype(np.uint32)[:: 1 if is_locked else -1]

    # The FPGA's registers.

    def _change_settings(self, before, after):
        if after & RESET:
            self.registers["SAMPLES_ADDR"][:4] = struct.pack("<I", self.depth - 128)
            if self.is_husky and all(self._dividers()):
                self.is_out_of_step = self.clock * self.samples_per_cycle > SAFE_RESET_RATE
        if after & ~before & ARM:
            self._arm()
        elif before & ~after & ARM:
            self.fifo.disarm(self.time.now)
        if after & TRIGGER_NOW:
            self.fifo.force(self.time.now)

    def _change_pins(self, pins):
        boot0 = pins >> 4 & 3 == 3
        if boot0:
            self.on_pdic_high()
        was_in_reset, self.is_in_reset = self.is_in_reset, pins & 3 == 1
        if was_in_reset and not self.is_in_reset:
            self.due.clear()
            self.board_busy_until = self.time.now
            self.board.reset(boot0, has_clock=self.registers["CW_EXTCLK_ADDR"][0] >> 5 & 3 == 2)

    def cmdWriteMem(self, address, data):
        self._transact()
        name, settings = self.names.get(address, address), self.registers["SETTINGS_ADDR"][0]
        self.registers[name][: len(data)] = bytes(data)
        if name == "SETTINGS_ADDR":
            self._change_settings(settings, data[0])
        elif name == "RESET" and data[0] and self.is_husky:
            self.registers.clear()
            self.is_out_of_step = False
        elif name == "ADVCLOCK_ADDR" and data[3] & 4 and not self.is_husky:
            self.is_locked = self.can_lock
        elif name == "CW_IOROUTE_ADDR":
            self._change_pins(self.registers[name][6])

    def _status(self):
        self._poll(lambda: self.fifo.status(self.time.now) == IDLE)
        return self.fifo.status(self.time.now)

    def _is_done(self):
        self._poll(lambda: self.time.now >= self.fifo.ends_at)
        return self.time.now >= self.fifo.ends_at

    def cmdReadMem(self, address, size):
        self._transact()
        name, size = self.names.get(address, address), int(size)
        if name == "ADCREAD_ADDR":
            return bytearray(self.fifo.read(size))
        value = bytearray(self.registers[name])
        if name == "ADVCLOCK_ADDR":
            value[0], value[3] = value[0] & 0x1F | (0xE0 if self.is_locked else 0x80), value[3] | 2
        numbers = {
            "VERSION_ADDR": lambda: 1 | self.kind << 11,
            "STATUS_ADDR": self._status,
            "CAPTURE_DONE": self._is_done,
            "SYSTEMCLK_ADDR": lambda: SYSTEM_HERTZ,
            "ADCFREQ_ADDR": lambda: self.clock * self.samples_per_cycle * 2**23 / SYSTEM_HERTZ,
            "RETSAMPLES_ADDR": lambda: self.fifo.stored_bytes(),
            "TRIGGER_DUR_ADDR": lambda: self.fifo.trigger_samples(self.time.now),
            "MAX_SAMPLES_ADDR": lambda: self.depth,
            "MAX_SEGMENT_SAMPLES_ADDR": lambda: self.depth * 3 // 4,
            "FIFO_STAT": lambda: self.fifo.errors,
            "RECONFIG_REG": lambda: 0,
            "SAD_BITS_PER_SAMPLE": lambda: 8,
            "SAD_REF_SAMPLES": lambda: 192,
            "SAD_COUNTER_WIDTH": lambda: 8,
        }
        if name in numbers:
            value = bytearray(int(numbers[name]()).to_bytes(8, "little"))
        return value.ljust(size, b"\0")[:size]
