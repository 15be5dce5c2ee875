//! How the peripherals behave that firmware for this board uses (ST RM0090). All lanes share their
//! state; only the RNG's words differ between them.

use super::CHIP;
use crate::core::fault::{Cause, Step};
use std::collections::{BTreeMap, VecDeque};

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
    /// Cycles from reading one word until the next is ready.
    pub rng_period: u32,
    /// Begins once this many words have been read.
    pub rng_fault: Option<(RngFault, u64)>,
    pub external_clock: bool,
}

const RCC_CR: u32 = CHIP.blocks.rcc;
const RCC_PLLCFGR: u32 = CHIP.blocks.rcc + 0x04;
const RCC_CFGR: u32 = CHIP.blocks.rcc + 0x08;
const RCC_AHB1ENR: u32 = CHIP.blocks.rcc + 0x30;
const RCC_AHB2ENR: u32 = CHIP.blocks.rcc + 0x34;
const RCC_APB2ENR: u32 = CHIP.blocks.rcc + 0x44;
const RCC_BDCR: u32 = CHIP.blocks.rcc + 0x70;
const RCC_CSR: u32 = CHIP.blocks.rcc + 0x74;
const PWR_CSR: u32 = CHIP.blocks.power + 0x04;
const FLASH_ACR: u32 = CHIP.blocks.flash_interface;
const GPIOA_MODER: u32 = CHIP.blocks.gpioa;
const GPIOA_ODR: u32 = CHIP.blocks.gpioa + 0x14;
const GPIOA_BSRR: u32 = CHIP.blocks.gpioa + 0x18;
const GPIOA_AFRH: u32 = CHIP.blocks.gpioa + 0x24;
const USART1_SR: u32 = CHIP.blocks.usart1;
pub const USART1_DR: u32 = CHIP.blocks.usart1 + 0x04;
const USART1_CR1: u32 = CHIP.blocks.usart1 + 0x0c;
const RNG_CR: u32 = CHIP.blocks.rng;
const RNG_SR: u32 = CHIP.blocks.rng + 0x04;
pub const RNG_DR: u32 = CHIP.blocks.rng + 0x08;
// Every Cortex-M4 has these at the same place.
const DEMCR: u32 = 0xe000_edfc;
const DWT_CTRL: u32 = 0xe000_1000;
pub const DWT_CYCCNT: u32 = 0xe000_1004;
const SYSTICK_CTRL: u32 = 0xe000_e010;
const SYSTICK_LOAD: u32 = 0xe000_e014;
const SYSTICK_VAL: u32 = 0xe000_e018;

/// The registers that keep what is written, with their values at reset.
const STORED: [(u32, u32); 20] = [
    (RCC_CR, 0x83),
    (RCC_PLLCFGR, 0x2400_3010),
    (RCC_CFGR, 0),
    (RCC_AHB1ENR, 0x10_0000),
    (RCC_AHB2ENR, 0),
    (RCC_APB2ENR, 0),
    (FLASH_ACR, 0),
    (GPIOA_MODER, 0xa800_0000),
    (GPIOA_MODER + 0x04, 0),           // OTYPER
    (GPIOA_MODER + 0x08, 0x0c00_0000), // OSPEEDR
    (GPIOA_MODER + 0x0c, 0x6400_0000), // PUPDR
    (GPIOA_ODR, 0),
    (GPIOA_MODER + 0x20, 0), // AFRL
    (GPIOA_AFRH, 0),
    (USART1_SR + 0x08, 0), // BRR
    (USART1_CR1, 0),
    (RNG_CR, 0),
    (DEMCR, 0),
    (DWT_CTRL, 0x4000_0000),
    (DWT_CYCCNT, 0),
];

/// What start-up code would write: the clocks of GPIOA, USART1 and the RNG, the PLL, the RNG, and
/// the cycle counter.
pub const START_UP: [(u32, u32); 7] = [
    (RCC_AHB1ENR, 0x10_0001),
    (RCC_APB2ENR, 1 << 4),
    (RCC_AHB2ENR, 1 << 6),
    (RCC_CR, 1 << 24 | 0x83),
    (RNG_CR, 1 << 2),
    (DEMCR, 1 << 24),
    (DWT_CTRL, 1),
];

/// More is dropped, so that no loop can fill the host's memory.
const MOST_SENT_BYTES: usize = 1 << 16;
/// Sending reads the status once a byte, so this many reads in a row mean waiting for input.
const IDLE_POLLS: u32 = 4;

#[derive(Clone)]
pub struct Peripherals {
    pub hardware: Hardware,
    stored: [u32; STORED.len()],
    inert: BTreeMap<u32, u32>,
    pub to_target: VecDeque<u8>,
    pub from_target: Vec<u8>,
    empty_polls: u32,
    /// The cycle from which the RNG has a word; never, while it is not running.
    rng_ready_at: u64,
    pub random_words: u64,
    /// Of those, the ones that were read before they were ready.
    pub early_words: u64,
    /// The cycle up to which the stored cycle counter is current.
    counted_until: u64,
}

/// What a read of the RNG's data gives.
pub enum RandomWord {
    Fresh,
    Constant(u32),
}

#[inline(always)]
fn slot(address: u32) -> Option<usize> {
    STORED.iter().position(|&(stored, _)| stored == address)
}

impl Peripherals {
    pub fn new(hardware: Hardware) -> Self {
        Self {
            hardware,
            stored: STORED.map(|(_, at_reset)| at_reset),
            inert: BTreeMap::new(),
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
    fn field(&self, address: u32, lowest: u32, width: u32) -> u32 {
        slot(address).map_or(0, |slot| self.stored[slot] >> lowest & u32::MAX >> (32 - width))
    }

    #[inline(always)]
    fn bit(&self, address: u32, position: u32) -> bool {
        self.field(address, position, 1) != 0
    }

    pub fn trigger(&self) -> bool {
        self.field(GPIOA_MODER, 2 * CHIP.trigger_pin, 2) == 1
            && self.bit(GPIOA_ODR, CHIP.trigger_pin)
    }

    pub fn is_output_port(address: u32) -> bool {
        matches!(address & !3, GPIOA_ODR | GPIOA_BSRR)
    }

    pub fn is_waiting_for_input(&self) -> bool {
        self.empty_polls >= IDLE_POLLS
    }

    pub fn send(&mut self, bytes: &[u8]) {
        self.to_target.extend(bytes);
        self.empty_polls = 0;
    }

    /// Whether the two will behave alike from these cycles on, but for their cycle counters.
    pub fn is_in_step_with(&self, cycle: u64, other: &Self, other_cycle: u64) -> bool {
        let settings = |of: &Self| {
            let mut stored = of.stored;
            stored[slot(DWT_CYCCNT).expect("it is stored")] = 0;
            stored
        };
        let wait = |of: &Self, cycle| of.rng_ready_at.saturating_sub(cycle).min(u32::MAX.into());
        (settings(self), &self.inert, &self.to_target, wait(self, cycle))
            == (settings(other), &other.inert, &other.to_target, wait(other, other_cycle))
    }

    /// Takes the other's state, but keeps what it has sent itself.
    pub fn follow(&mut self, other: &Self) {
        *self = Self { from_target: std::mem::take(&mut self.from_target), ..other.clone() };
    }

    pub fn counter(&mut self, cycle: u64) -> u32 {
        self.count_cycles(cycle);
        self.field(DWT_CYCCNT, 0, 32)
    }

    pub fn add_to_counter(&mut self, cycles: u32) {
        let counter = &mut self.stored[slot(DWT_CYCCNT).expect("it is stored")];
        *counter = counter.wrapping_add(cycles);
    }

    fn external_clock_ready(&self) -> bool {
        // The board has no crystal, so the oscillator must be bypassed.
        self.hardware.external_clock && self.bit(RCC_CR, 16) && self.bit(RCC_CR, 18)
    }

    fn pll_ready(&self) -> bool {
        self.bit(RCC_CR, 24) && (!self.bit(RCC_PLLCFGR, 22) || self.external_clock_ready())
    }

    /// Whether USART1 is enabled in one direction, and routed to that direction's pin.
    fn serial_connected(&self, enable_bit: u32, pin: u32) -> bool {
        self.bit(USART1_CR1, 13)
            && self.bit(USART1_CR1, enable_bit)
            && self.field(GPIOA_MODER, 2 * pin, 2) == 2
            && self.field(GPIOA_AFRH, 4 * (pin - 8), 4) == 7
    }

    /// Silicon would ignore such an access; saying so is more use.
    fn require_clock(&self, address: u32) -> Step {
        match address & !0x3ff {
            GPIOA_MODER if !self.bit(RCC_AHB1ENR, 0) => Err(Cause::ClockOff("GPIOA")),
            USART1_SR if !self.bit(RCC_APB2ENR, 4) => Err(Cause::ClockOff("USART1")),
            RNG_CR if !self.bit(RCC_AHB2ENR, 6) => Err(Cause::ClockOff("RNG")),
            _ => Ok(()),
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
            self.require_clock(RNG_DR)?;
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
        if self.bit(DEMCR, 24) && self.bit(DWT_CTRL, 0) {
            self.add_to_counter(elapsed as u32);
        }
    }

    fn inert(&self, address: u32) -> Option<u32> {
        let is_inert = CHIP.inert.iter().any(|range| range.contains(&address));
        is_inert.then(|| self.inert.get(&address).copied().unwrap_or(0))
    }

    /// The RNG's status, which masked code polls all the time, without the general path's cost.
    #[inline(always)]
    pub fn read_quickly(&self, address: u32, cycle: u64) -> Option<u32> {
        (address == RNG_SR && self.rng_ready_at != u64::MAX).then(|| self.rng_status(cycle))
    }

    /// Any aligned register but the RNG's data.
    pub fn read(&mut self, address: u32, cycle: u64) -> Step<u32> {
        self.require_clock(address)?;
        self.count_cycles(cycle);
        let stored = slot(address).map(|slot| self.stored[slot]).or_else(|| self.inert(address));
        Ok(match (address, stored) {
            (RCC_CR, Some(word)) => {
                let (external, pll) = (self.external_clock_ready(), self.pll_ready());
                // The internal oscillator and the audio PLL are ready once they are on.
                let others = (word & (1 | 1 << 26)) << 1;
                word & !(1 << 1 | 1 << 17 | 1 << 25 | 1 << 27)
                    | others
                    | u32::from(external) << 17
                    | u32::from(pll) << 25
            }
            (RCC_BDCR | RCC_CSR, Some(word)) => word & !2 | (word & 1) << 1,
            (PWR_CSR, _) => 1 << 14,
            // SysTick keeps no time, but whoever waits for it does not hang.
            (SYSTICK_CTRL, Some(word)) => word | (word & 1) << 16,
            (SYSTICK_VAL, _) => {
                let reload = u64::from(self.inert(SYSTICK_LOAD).unwrap_or(0));
                (reload - cycle % (reload + 1)) as u32
            }
            (RCC_CFGR, Some(word)) => {
                let ready = [true, self.external_clock_ready(), self.pll_ready(), false];
                word & !12 | if ready[word as usize & 3] { (word & 3) << 2 } else { 0 }
            }
            (USART1_SR, _) => {
                let received = self.serial_connected(2, 10) && !self.to_target.is_empty();
                self.empty_polls = if received { 0 } else { self.empty_polls.saturating_add(1) };
                0xc0 | u32::from(received) << 5
            }
            (USART1_DR, _) => self.to_target.pop_front().unwrap_or(0).into(),
            (RNG_SR, _) => self.rng_status(cycle),
            (GPIOA_BSRR, _) => 0,
            (_, Some(word)) => word,
            (_, None) => return Err(Cause::BadRead(address)),
        })
    }

    /// Writes the bits of `word` under `mask` to an aligned register.
    pub fn write(&mut self, address: u32, word: u32, mask: u32, cycle: u64) -> Step {
        self.require_clock(address)?;
        self.count_cycles(cycle);
        let word = word & mask;
        match (address, slot(address)) {
            (GPIOA_BSRR, _) => {
                return self.write(GPIOA_ODR, word & 0xffff, (word | word >> 16) & 0xffff, cycle);
            }
            (USART1_DR, _) => {
                self.empty_polls = 0;
                if self.serial_connected(3, 9) && self.from_target.len() < MOST_SENT_BYTES {
                    self.from_target.push(word as u8);
                }
            }
            (USART1_SR | RNG_SR, _) => {}
            (_, Some(slot)) => self.stored[slot] = self.stored[slot] & !mask | word,
            (_, None) => {
                let old = self.inert(address).ok_or(Cause::BadWrite(address))?;
                self.inert.insert(address, old & !mask | word);
            }
        }
        if !(self.bit(RNG_CR, 2) && self.bit(RCC_AHB2ENR, 6) && self.pll_ready()) {
            self.rng_ready_at = u64::MAX;
        } else if self.rng_ready_at == u64::MAX {
            self.rng_ready_at = cycle + u64::from(self.hardware.rng_period);
        }
        Ok(())
    }
}
