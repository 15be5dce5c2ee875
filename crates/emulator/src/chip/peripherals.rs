//! How the peripherals behave that firmware for these boards uses. All lanes share their state; only
//! the RNG's words differ between them.

use super::Chip;
use super::registers::*;
use crate::core::fault::{Cause, Step};
use std::collections::VecDeque;

#[derive(Clone, Copy, PartialEq)]
pub enum RngFault {
    SeedError,
    ClockError,
    /// Never ready again.
    Silent,
    /// Ready, with the same word each time.
    Stuck,
    /// The same with zero: no fault, but the control that turns masks off.
    Zero,
}

/// How the board behaves, faults included.
#[derive(Clone, Copy)]
pub struct Hardware {
    pub chip: &'static Chip,
    /// Cycles from reading one word until the next is ready.
    pub rng_period: u32,
    /// Begins once this many words have been read.
    pub rng_fault: Option<(RngFault, u64)>,
    pub external_clock: bool,
}

/// More is dropped, so that no loop can fill the host's memory.
const MOST_SENT_BYTES: usize = 1 << 16;
/// Sending reads the status once a byte, so this many reads in a row mean waiting for input.
const IDLE_POLLS: u32 = 4;

#[derive(Clone)]
pub struct Peripherals {
    pub hardware: Hardware,
    /// The registers that are not zero, by address. They are few, and copied for each trace.
    stored: Vec<(u32, u32)>,
    /// These follow from `stored`, and are asked for often.
    pub is_fpu_on: bool,
    is_receiving: bool,
    is_sending: bool,
    is_counting: bool,
    has_usart_clock: bool,
    counter: u32,
    pub to_target: VecDeque<u8>,
    pub from_target: Vec<u8>,
    empty_polls: u32,
    /// The cycle from which the RNG has a word; never, while it is not running.
    rng_ready_at: u64,
    pub random_words: u64,
    /// Of those, the ones that were read before they were ready.
    pub early_words: u64,
    /// The cycle up to which `counter` is current.
    counted_until: u64,
}

/// What of the peripherals follows the time.
#[derive(Clone, Copy)]
pub struct Clocks {
    counter: u32,
    counted_until: u64,
    rng_ready_at: u64,
}

impl Clocks {
    /// If it is running at all.
    pub fn with_rng_ready_at(self, cycle: u64) -> Self {
        Self { rng_ready_at: if self.rng_ready_at == u64::MAX { u64::MAX } else { cycle }, ..self }
    }
}

/// What a read of the RNG's data gives.
pub enum RandomWord {
    Fresh,
    Constant(u32),
}

impl Peripherals {
    pub fn new(hardware: Hardware) -> Self {
        let mut stored = hardware.chip.registers.at_reset.to_vec();
        stored.sort_unstable();
        Self {
            hardware,
            stored,
            is_fpu_on: false,
            is_receiving: false,
            is_sending: false,
            is_counting: false,
            has_usart_clock: false,
            counter: 0,
            to_target: VecDeque::new(),
            from_target: Vec::new(),
            empty_polls: 0,
            rng_ready_at: u64::MAX,
            random_words: 0,
            early_words: 0,
            counted_until: 0,
        }
    }

    #[inline(always)]
    pub fn registers(&self) -> &'static Registers {
        &self.hardware.chip.registers
    }

    fn place_of(&self, address: u32) -> Result<usize, usize> {
        self.stored.binary_search_by_key(&address, |&(stored, _)| stored)
    }

    fn word(&self, address: u32) -> u32 {
        self.place_of(address).map_or(0, |place| self.stored[place].1)
    }

    fn store(&mut self, address: u32, word: u32) {
        match (self.place_of(address), word) {
            (Ok(place), 0) => drop(self.stored.remove(place)),
            (Ok(place), _) => self.stored[place].1 = word,
            (Err(_), 0) => {}
            (Err(place), _) => self.stored.insert(place, (address, word)),
        }
    }

    fn is_set(&self, Bit(address, position): Bit) -> bool {
        self.word(address) >> position & 1 != 0
    }

    /// A field of one of GPIOA's registers, which have `width` bits for each pin.
    fn of_pin(&self, register: u32, width: u32, pin: u32) -> u32 {
        self.word(self.registers().gpioa.base + register) >> (width * pin) & ((1 << width) - 1)
    }

    pub fn trigger(&self) -> bool {
        let pin = self.hardware.chip.trigger_pin;
        self.of_pin(Port::MODE, 2, pin) == 1 && self.of_pin(Port::OUTPUT, 1, pin) == 1
    }

    pub fn is_output_port(&self, address: u32) -> bool {
        let Port { base, bit_reset, .. } = self.registers().gpioa;
        [base + Port::OUTPUT, base + Port::SET_AND_RESET, bit_reset].contains(&(address & !3))
    }

    pub fn is_waiting_for_input(&self) -> bool {
        self.empty_polls >= IDLE_POLLS
    }

    /// Whether a write to that address puts a byte on the line.
    pub fn sends_byte_at(&self, address: u32) -> bool {
        address == self.registers().usart1.sent
            && self.is_sending
            && self.from_target.len() < MOST_SENT_BYTES
    }

    pub fn send(&mut self, bytes: &[u8]) {
        self.to_target.extend(bytes);
        self.empty_polls = 0;
    }

    /// Whether the two will behave alike from these cycles on, but for their cycle counters and
    /// the values of the bytes that they have yet to receive.
    pub fn is_in_step_with(&self, cycle: u64, other: &Self, other_cycle: u64) -> bool {
        let wait = |of: &Self, cycle| of.rng_ready_at.saturating_sub(cycle).min(u32::MAX.into());
        let line = |of: &Self| (of.to_target.len(), of.empty_polls);
        (&self.stored, line(self), wait(self, cycle))
            == (&other.stored, line(other), wait(other, other_cycle))
    }

    /// Takes the other's state, but keeps what it has sent itself.
    pub fn follow(&mut self, other: &Self) {
        *self = Self { from_target: std::mem::take(&mut self.from_target), ..other.clone() };
    }

    pub fn clocks(&self) -> Clocks {
        let &Self { counter, counted_until, rng_ready_at, .. } = self;
        Clocks { counter, counted_until, rng_ready_at }
    }

    /// An RNG that has been started or stopped meanwhile stays so.
    pub fn set_clocks(&mut self, clocks: Clocks) {
        (self.counter, self.counted_until) = (clocks.counter, clocks.counted_until);
        if self.rng_ready_at != u64::MAX {
            self.rng_ready_at =
                if clocks.rng_ready_at == u64::MAX { 0 } else { clocks.rng_ready_at };
        }
    }

    pub fn counter(&mut self, cycle: u64) -> u32 {
        self.count_cycles(cycle);
        self.counter
    }

    pub fn add_to_counter(&mut self, cycles: u32) {
        self.counter = self.counter.wrapping_add(cycles);
    }

    fn external_clock_ready(&self) -> bool {
        // The board has no crystal, so the oscillator must be bypassed.
        let control = self.registers().clocks.control;
        self.hardware.external_clock
            && self.is_set(Bit(control, 16))
            && self.is_set(Bit(control, 18))
    }

    fn pll_ready(&self) -> bool {
        let clocks = &self.registers().clocks;
        self.is_set(Bit(clocks.control, 24))
            && (!self.is_set(clocks.pll_takes_external) || self.external_clock_ready())
    }

    /// Whether USART1 is enabled in one direction, and routed to that direction's pin.
    fn serial_connected(&self, enable_bit: u32, pin: u32) -> bool {
        let enable = self.registers().usart1.enable;
        self.is_set(enable)
            && self.is_set(Bit(enable.0, enable_bit))
            && self.of_pin(Port::MODE, 2, pin) == 2
            && self.of_pin(Port::HIGH_FUNCTIONS, 4, pin - 8) == 7
    }

    /// Silicon would ignore such an access; saying so is more use.
    fn require_clock(&self, address: u32) -> Step {
        let (Registers { gpioa, usart1, rng, .. }, block) = (self.registers(), address & !0x3ff);
        if block == usart1.base && !self.has_usart_clock {
            Err(Cause::ClockOff("USART1"))
        } else if block == gpioa.base && !self.is_set(gpioa.clock) {
            Err(Cause::ClockOff("GPIOA"))
        } else if block == rng.control && !self.is_set(rng.clock) {
            Err(Cause::ClockOff("RNG"))
        } else {
            Ok(())
        }
    }

    #[inline(always)]
    fn rng_fault(&self) -> Option<RngFault> {
        let (fault, after) = self.hardware.rng_fault?;
        (self.random_words >= after).then_some(fault)
    }

    #[inline(always)]
    fn rng_status(&self, cycle: u64) -> u32 {
        match self.rng_fault() {
            Some(RngFault::SeedError) => 0x44,
            Some(RngFault::ClockError) => 0x22,
            Some(RngFault::Silent) => 0,
            Some(RngFault::Stuck | RngFault::Zero) | None => u32::from(cycle >= self.rng_ready_at),
        }
    }

    /// A read before the word is ready gives zero.
    #[inline(always)]
    pub fn read_random(&mut self, cycle: u64) -> Step<RandomWord> {
        if self.rng_ready_at == u64::MAX {
            self.require_clock(self.registers().rng.data)?;
            self.early_words += 1;
            return Ok(RandomWord::Constant(0));
        }
        let word = match (self.rng_status(cycle), self.rng_fault()) {
            (1, None) => RandomWord::Fresh,
            (1, Some(RngFault::Zero)) => RandomWord::Constant(0),
            (1, Some(_)) => RandomWord::Constant(0x5555_aaaa),
            _ => {
                self.early_words += 1;
                RandomWord::Constant(0)
            }
        };
        self.rng_ready_at = cycle + u64::from(self.hardware.rng_period);
        self.random_words += 1;
        Ok(word)
    }

    fn count_cycles(&mut self, cycle: u64) {
        let elapsed = cycle - std::mem::replace(&mut self.counted_until, cycle);
        if self.is_counting {
            self.add_to_counter(elapsed as u32);
        }
    }

    /// The RNG's status, which masked code polls all the time, without the general path's cost.
    #[inline(always)]
    pub fn read_quickly(&self, address: u32, cycle: u64) -> Option<u32> {
        (address == self.registers().rng.status && self.rng_ready_at != u64::MAX)
            .then(|| self.rng_status(cycle))
    }

    /// Any aligned register but the RNG's data.
    pub fn read(&mut self, address: u32, cycle: u64) -> Step<u32> {
        self.require_clock(address)?;
        let registers @ Registers { clocks, usart1, rng, .. } = self.registers();
        Ok(match address {
            _ if address == usart1.status => {
                let received = self.is_receiving && !self.to_target.is_empty();
                self.empty_polls = if received { 0 } else { self.empty_polls.saturating_add(1) };
                usart1.ready | u32::from(received) << 5
            }
            _ if address == usart1.received => self.to_target.pop_front().unwrap_or(0).into(),
            _ if address == rng.status => self.rng_status(cycle),
            _ if address == clocks.control => {
                let word = self.word(address);
                // The internal oscillator and the audio PLL are ready once they are on.
                let others = (word & (1 | 1 << 26)) << 1;
                word & !(1 << 1 | 1 << 17 | 1 << 25 | 1 << 27)
                    | others
                    | u32::from(self.external_clock_ready()) << 17
                    | u32::from(self.pll_ready()) << 25
            }
            _ if address == clocks.configuration => {
                let word = self.word(address);
                let ready = [true, self.external_clock_ready(), self.pll_ready(), false];
                word & !12 | if ready[word as usize & 3] { (word & 3) << 2 } else { 0 }
            }
            _ if clocks.low_speed.contains(&address) => {
                self.word(address) & !2 | (self.word(address) & 1) << 1
            }
            _ if address == clocks.regulator.0 => 1 << clocks.regulator.1,
            DWT_CYCCNT => self.counter(cycle),
            // SysTick keeps no time, but whoever waits for it does not hang.
            SYSTICK_CTRL => self.word(address) | (self.word(address) & 1) << 16,
            SYSTICK_VAL => {
                let reload = u64::from(self.word(SYSTICK_LOAD));
                (reload - cycle % (reload + 1)) as u32
            }
            _ if registers.keeps(address) => self.word(address),
            _ => return Err(Cause::BadRead(address)),
        })
    }

    /// Writes the bits of `word` under `mask` to an aligned register.
    pub fn write(&mut self, address: u32, word: u32, mask: u32, cycle: u64) -> Step {
        self.require_clock(address)?;
        let registers @ Registers { gpioa, usart1, rng, .. } = self.registers();
        let (word, output) = (word & mask, gpioa.base + Port::OUTPUT);
        match address {
            _ if address == usart1.sent => {
                self.empty_polls = 0;
                if self.sends_byte_at(address) {
                    self.from_target.push(word as u8);
                }
            }
            _ if address == gpioa.base + Port::SET_AND_RESET => {
                self.store(output, self.word(output) & !(word >> 16) | word & 0xffff);
            }
            _ if address == gpioa.bit_reset => self.store(output, self.word(output) & !word),
            _ if address == usart1.status || address == rng.status => {}
            DWT_CYCCNT => self.counter = self.counter(cycle) & !mask | word,
            _ if registers.keeps(address) => {
                self.count_cycles(cycle);
                self.store(address, self.word(address) & !mask | word);
                self.apply_settings(cycle);
            }
            _ => return Err(Cause::BadWrite(address)),
        }
        Ok(())
    }

    fn apply_settings(&mut self, cycle: u64) {
        let Registers { usart1, rng, .. } = self.registers();
        self.is_fpu_on = self.is_set(Bit(CPACR, 20)) && self.is_set(Bit(CPACR, 22));
        self.is_receiving = self.serial_connected(2, 10);
        self.is_sending = self.serial_connected(3, 9);
        self.is_counting = self.is_set(Bit(DEMCR, 24)) && self.is_set(Bit(DWT_CTRL, 0));
        self.has_usart_clock = self.is_set(usart1.clock);
        if !(self.is_set(Bit(rng.control, 2)) && self.is_set(rng.clock) && self.pll_ready()) {
            self.rng_ready_at = u64::MAX;
        } else if self.rng_ready_at == u64::MAX {
            self.rng_ready_at = cycle + u64::from(self.hardware.rng_period);
        }
    }
}
