"""A CW308-STM32F4 as a scope's pins see it: the emulator, with ST's serial bootloader (AN3155)."""

from functools import reduce
from operator import xor

import numpy as np

from masklab import _native

FLASH, ACK, NACK = 0x08000000, b"\x79", b"\x1f"
USART1_BRR, RCC_CFGR = 0x40011008, 0x40023808


class StandInBoard:
    def __init__(self, rng_period=8):
        self.flash, self.rng_period = bytearray(), rng_period
        self.has_clock_jumper = self.has_bootloader = True
        self.rng_fault = None
        self.erasures = self.resets = 0
        self.core = self.bootloader = None

    def reset(self, boot0, has_clock):
        self.core = self.bootloader = None
        self.resets += 1
        if boot0 and self.has_bootloader:
            self.bootloader, self.pending = self._bootloader(), bytearray()
            self.wanted, _ = next(self.bootloader)
        elif self.flash and not boot0:
            self.core = _native.Board(
                bytes(self.flash),
                weights=[1] * len(_native.COMPONENTS),
                noise=1,
                seed=self.resets,
                rng_period=self.rng_period,
                external_clock=has_clock and self.has_clock_jumper,
            )
            self.core.break_rng(self.rng_fault)
            self.core.run(10**7)
            self.core.take_port_writes()

    def receive(self, data, baud, parity, clock):
        """Returns the answer, and for each pulse of the trigger its length and the power from its rise."""
        if self.bootloader and parity == "even":
            self.pending += data
            answer = b""
            while len(self.pending) >= self.wanted:
                taken, self.pending = self.pending[: self.wanted], self.pending[self.wanted :]
                self.wanted, reply = self.bootloader.send(taken)
                answer += reply
            return answer, []
        if not self.core or parity != "none":
            return b"", []
        core_clock = clock if self.core.read_peripheral(RCC_CFGR) & 4 else 16e6
        if abs(core_clock / self.core.read_peripheral(USART1_BRR) / baud - 1) > 0.02:
            return b"", []
        self.core.send(data)
        start, power = self.core.cycles, np.zeros(1 << 24, np.int16)
        self.core.run(10**9, samples=power)
        pulses, rise = [], None
        for _, is_high, cycle, *_ in self.core.take_port_writes():
            if is_high and rise is None:
                rise = cycle
            elif not is_high and rise is not None:
                pulses.append((cycle - rise, power[rise - start :]))
                rise = None
        return self.core.receive(), pulses

    def _bootloader(self):
        """Yields how many bytes it waits for, and its answer to the last ones."""
        while (yield 1, b"") != b"\x7f":
            pass
        answer = ACK
        while True:
            command, complement = yield 2, answer
            if command ^ complement != 0xFF or command not in (0x00, 0x02, 0x44, 0x31, 0x11):
                answer = NACK
            elif command == 0x00:
                answer = ACK + bytes([5, 0x31, 0x00, 0x02, 0x11, 0x31, 0x44]) + ACK
            elif command == 0x02:
                answer = ACK + bytes([1, 0x04, 0x13]) + ACK
            elif command == 0x44:
                assert (yield 3, ACK) == b"\xff\xff\x00"
                self.flash, self.erasures, answer = bytearray(), self.erasures + 1, ACK
            else:
                start = int.from_bytes((yield 5, ACK)[:4]) - FLASH
                size = (yield 1 if command == 0x31 else 2, ACK)[0] + 1
                assert 0 <= start < 1 << 20
                if command == 0x11:
                    answer = ACK + self.flash[start : start + size]
                else:
                    *data, checksum = yield size + 1, b""
                    self.flash = self.flash.ljust(start + size, b"\xff")
                    self.flash[start : start + size] = data
                    answer = ACK if reduce(xor, data, size - 1) == checksum else NACK
