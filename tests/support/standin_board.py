"""A CW308-STM32F4 as a scope's pins see it: the emulator, with ST's serial bootloader (AN3155)."""

import math
from functools import cache, reduce
from operator import xor
from typing import NamedTuple

import numpy as np

from masklab import _native
from support.assembly import unit_weights

FLASH, ACK, NACK = 0x08000000, b"\x79", b"\x1f"
RCC_PLLCFGR = 0x40023804
#: By a chip's ID: its name, USART1_BRR and RCC_CFGR.
CHIPS = {0x413: ("stm32f405", 0x40011008, 0x40023808), 0x422: ("stm32f303", 0x4001380C, 0x40021004)}
#: ST's manuals give 40 for this chip, and 42 for a later one.
RNG_CLOCKS_PER_WORD = 42
_power = np.zeros(1 << 24, np.int16)


class Pulse(NamedTuple):
    #: In cycles, from the end of the command.
    rise: int
    cycles: int
    #: From the rise until the firmware waits again.
    power: np.ndarray


class Response(NamedTuple):
    answer: bytes = b""
    pulses: tuple[Pulse, ...] = ()
    cycles: int = 0


class Pll(NamedTuple):
    input_divider: int
    multiplier: int
    rng_divider: int


def _booted(flash, seed=0, rng_period=0, has_clock=True, rng_fault=None, **others):
    core = _native.Board(
        flash,
        **{"weights": unit_weights(), "noise": 1} | others,
        seed=seed,
        rng_period=rng_period,
        external_clock=has_clock,
    )
    core.break_rng(rng_fault)
    core.run(10**7)
    core.take_port_writes()
    return core


@cache
def pll_of(flash):
    """As the firmware sets it up."""
    word = _booted(flash).read_peripheral(RCC_PLLCFGR)
    return Pll(word & 0x3F, word >> 6 & 0x1FF, word >> 24 & 0xF)


def rng_period_of(flash):
    pll = pll_of(flash)
    return math.ceil(RNG_CLOCKS_PER_WORD * pll.input_divider * pll.rng_divider / pll.multiplier)


class StandInBoard:
    def __init__(self):
        self.flash, self.chip_id = bytearray(), 0x413
        #: Only a chip with this ID runs what its flash holds.
        self.runs_as = 0x413
        self.has_clock_jumper = self.has_bootloader = True
        #: Without a period, the generator is as fast as the firmware's PLL makes it.
        self.rng_period = self.rng_fault = None
        #: Other `weights` or `noise` than the default model's.
        self.leakage = {}
        self.erasures = self.resets = 0
        self.core = self.bootloader = None

    def reset(self, boot0, has_clock):
        self.core = self.bootloader = None
        self.resets += 1
        if boot0 and self.has_bootloader:
            self.bootloader, self.pending = self._bootloader(), bytearray()
            self.wanted, _ = next(self.bootloader)
        elif self.flash and not boot0 and self.chip_id == self.runs_as:
            flash = bytes(self.flash)
            name = CHIPS[self.chip_id][0]
            period = self.rng_period or (rng_period_of(flash) if name == "stm32f405" else 0)
            has_clock = has_clock and self.has_clock_jumper
            self.core = _booted(
                flash, self.resets, period, has_clock, self.rng_fault, chip=name, **self.leakage
            )

    def receive(self, data, baud, parity, clock):
        if self.bootloader and parity == "even":
            self.pending += data
            answer = b""
            while len(self.pending) >= self.wanted:
                taken, self.pending = self.pending[: self.wanted], self.pending[self.wanted :]
                self.wanted, reply = self.bootloader.send(taken)
                answer += reply
            return Response(answer)
        if not self.core or parity != "none":
            return Response()
        _, baud_rate, clock_configuration = CHIPS[self.chip_id]
        core_clock = clock if self.core.read_peripheral(clock_configuration) & 4 else 16e6
        if abs(core_clock / self.core.read_peripheral(baud_rate) / baud - 1) > 0.02:
            return Response()
        self.core.send(data)
        start = self.core.cycles
        self.core.run(10**9, samples=_power)
        cycles, writes = self.core.cycles - start, self.core.take_port_writes()
        pulses, rise, power = [], None, _power[: cycles if writes else 0].copy()
        for _, is_high, cycle, *_ in writes:
            if is_high and rise is None:
                rise = cycle - start
            elif not is_high and rise is not None:
                pulses.append(Pulse(rise, cycle - start - rise, power[rise:]))
                rise = None
        return Response(self.core.receive(), tuple(pulses), cycles)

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
                answer = ACK + b"\x01" + self.chip_id.to_bytes(2) + ACK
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
