"""Takes the place of chipwhisperer's USB class, with a model of the scope behind it.

It follows what the package's code expects of the hardware; it was not compared with a scope.
"""

import re
import struct
from collections import Counter, defaultdict

import numpy as np
import usb1
from chipwhisperer.capture.scopes.cwhardware import ChipWhispererFWLoader as loaders

from support.standin_board import StandInBoard

#: Product ID, hardware type, buffer, and the package's own list of registers.
MODELS = {
    "lite": (0xACE2, 8, 24_573, loaders.CWLite_Loader),
    "pro": (0xACE3, 9, 98_119, loaders.CW1200_Loader),
    "husky": (0xACE5, 10, 131_124, loaders.CWHusky_Loader),
    "husky-plus": (0xACE6, 11, 327_828, loaders.CWHuskyPlus_Loader),
}
FPGA_STATUS, SERIAL_DATA, SERIAL_SETUP, PLL = 0x15, 0x1A, 0x1B, 0x29
SYSTEM_HERTZ, SERIAL_BUFFER = 96_000_000, 200


class StandInUsb:
    stream, snum = False, "standin-1"

    def __init__(self, model, board=None):
        self.product, self.kind, self.buffer, loader = MODELS[model]
        self.is_husky, self.board = model.startswith("husky"), board or StandInBoard()
        defines = loader()._registers.getvalue().decode()
        self.names = {
            int(n): name
            for name, n in re.findall(r"`define\s+(\w+)\s+(\d+)\s", defines)
            if name != "REGISTER_VERSION"
        }
        self.registers, self.pll = defaultdict(lambda: bytearray(8)), defaultdict(int)
        self.registers["SAMPLES_ADDR"][:4] = struct.pack("<I", self.buffer + 45)
        self.received, self.segments = bytearray(), []
        self.baud, self.parity, self.trigger_samples, self.is_in_reset = 0, "none", 0, False
        self.transactions = 0
        #: Wiring and amplitude, for tests to spoil.
        self.is_plugged_in = self.is_locked = self.can_lock = self.has_trigger_wire = True
        self.amplitude, self.segment_slip = 1.0, 0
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

    def con(self, idProduct, serial_number=None, **others):
        if not self.is_plugged_in:
            raise OSError("Could not find ChipWhisperer. Is it connected?")
        if serial_number not in (None, self.snum):
            raise Warning(f"Unable to find ChipWhisperer with serial number {serial_number}.")
        self.registers["SAMPLES_ADDR"][:4] = struct.pack("<I", self.buffer + 45)
        return self.product

    def close(self): ...
    def set_cdc_settings(self, port): ...

    def set_smc_speed(self, speed):
        self._transact()

    def get_cdc_settings(self):
        return [0, 0, 0, 0]

    def check_feature(self, name, raise_exception=False):
        return True

    def readFwVersion(self):
        return [1, 5, 0]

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

    def sendCtrl(self, request, value=0, data=b""):
        self._transact()
        data = bytes(data)
        if request == SERIAL_DATA:
            self._send_serial(data)
        elif request == SERIAL_SETUP and value == 0x10:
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
        first = 1 if request == FPGA_STATUS else len(self.received) if value == 0x14 else 0
        return bytearray([first, 0, 0, 0][:dlen])

    def _send_serial(self, data):
        if self.registers["CW_IOROUTE_ADDR"][:2] != b"\x02\x01":
            return
        if len(data) > 40 and self._strikes("damaged request"):
            data = data[:20] + bytes([data[20] % 255 + 1]) + data[21:]
        answer, pulses = self.board.receive(data, self.baud, self.parity, self.clock)
        if len(answer) == 15 and self._strikes("damaged reply"):
            answer = answer[:4] + bytes([answer[4] % 255 + 1]) + answer[5:]
        self.received = (self.received + answer)[:SERIAL_BUFFER]
        if pulses and self._strikes("lost lock"):
            self.is_locked = False
        for cycles, power in pulses:
            if self.has_trigger_wire and not self._strikes("missed trigger"):
                self._trigger(cycles, power)

    # The sample buffer.

    @property
    def _is_segmented(self):
        return not self.is_husky and self.registers["ADVCLOCK_ADDR"][3] & 0x30 == 0x20

    @property
    def _is_full(self):
        if self._is_segmented:
            return sum(map(len, self.segments)) >= self.buffer + 45
        return len(self.segments) >= (self._number("NUM_SEGMENTS", 2) if self.is_husky else 1)

    def _gain_db(self):
        steps = self.registers["GAIN_ADDR"][0]
        if self.is_husky:
            return (15 if self.registers["CW_VMAG_CTRL"][0] else -15) + 50 * steps / 109
        return (5.5 if self.registers["SETTINGS_ADDR"][0] & 2 else -6.5) + 50 * 3.3 * steps / 256

    def _trigger(self, cycles, power):
        self.trigger_samples = cycles * self.samples_per_cycle
        if not self.registers["SETTINGS_ADDR"][0] & 8 or self._is_full:
            return
        count = min(self._number("SAMPLES_ADDR"), self.buffer) - self._is_segmented * (
            1 + self.segment_slip
        )
        cycle, phase = np.divmod(
            self._number("OFFSET_ADDR") + np.arange(count), self.samples_per_cycle
        )
        # The current peaks at the clock's edge, and the voltage drops with it.
        volts = (
            -(power[cycle] - 300.0)
            * 0.5**phase
            * self.amplitude
            * 5e-5
            * 10 ** (self._gain_db() / 20)
        )
        levels = 4096 if self.is_husky else 1024
        codes = np.clip(np.rint((volts + 0.5) * levels), 0, levels - 1).astype(np.uint32)
        self.segments.append(codes if self.is_locked else codes[::-1])

    def _packed_samples(self, size):
        codes = np.concatenate([*self.segments, np.zeros(size + 6, np.uint32)])
        codes = codes[: len(codes) // 6 * 6]
        if self.is_husky:
            return (
                (codes[::2] << 12 | codes[1::2])
                .astype(">u4")
                .view(np.uint8)
                .reshape(-1, 4)[:, 1:]
                .tobytes()[:size]
            )
        return (
            b"\xac" + (codes[::3] | codes[1::3] << 10 | codes[2::3] << 20).astype(">u4").tobytes()
        )[:size]

    # The FPGA's registers.

    def cmdWriteMem(self, address, data):
        self._transact()
        name = self.names.get(address, address)
        was_armed = self.registers["SETTINGS_ADDR"][0] & 8
        self.registers[name][: len(data)] = bytes(data)
        if name == "SETTINGS_ADDR" and data[0] & 8 and not was_armed:
            self.segments = []
        elif name == "ADVCLOCK_ADDR" and data[3] & 4 and not self.is_husky:
            self.is_locked = self.can_lock
        elif name == "CW_IOROUTE_ADDR":
            pins = self.registers[name][6]
            was_in_reset, self.is_in_reset = self.is_in_reset, pins & 3 == 1
            if was_in_reset and not self.is_in_reset:
                self.board.reset(
                    boot0=pins >> 4 & 3 == 3,
                    has_clock=self.registers["CW_EXTCLK_ADDR"][0] >> 5 & 3 == 2,
                )

    def cmdReadMem(self, address, size):
        self._transact()
        name, size = self.names.get(address, address), int(size)
        if name == "ADCREAD_ADDR":
            return bytearray(self._packed_samples(size))
        value = bytearray(self.registers[name])
        if name == "ADVCLOCK_ADDR":
            value[0], value[3] = value[0] & 0x1F | (0xE0 if self.is_locked else 0x80), value[3] | 2
        # A Husky leaves the armed state at its first trigger, the others once they are full.
        has_triggered = bool(self.segments) if self.is_husky else self._is_full
        numbers = {
            "VERSION_ADDR": lambda: 1 | self.kind << 11,
            "STATUS_ADDR": lambda: 2 if has_triggered else 1,
            "CAPTURE_DONE": lambda: self._is_full,
            "SYSTEMCLK_ADDR": lambda: SYSTEM_HERTZ,
            "ADCFREQ_ADDR": lambda: self.clock * self.samples_per_cycle * 2**23 / SYSTEM_HERTZ,
            "RETSAMPLES_ADDR": lambda: sum(map(len, self.segments)) * 4 // 3 + 8,
            "TRIGGER_DUR_ADDR": lambda: self.trigger_samples,
            "MAX_SAMPLES_ADDR": lambda: self.buffer,
            "MAX_SEGMENT_SAMPLES_ADDR": lambda: self.buffer * 3 // 4,
            "FIFO_STAT": lambda: 0,
            "RECONFIG_REG": lambda: 0,
            "SAD_BITS_PER_SAMPLE": lambda: 8,
            "SAD_REF_SAMPLES": lambda: 192,
            "SAD_COUNTER_WIDTH": lambda: 8,
        }
        if name in numbers:
            value = bytearray(int(numbers[name]()).to_bytes(8, "little"))
        return value.ljust(size, b"\0")[:size]
