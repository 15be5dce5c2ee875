//! The STM32F4 peripherals that the firmware uses (ST RM0090). All lanes share their state;
//! only the RNG's words differ between them.

use crate::fault::{Cause, Step};
use std::collections::VecDeque;

#[derive(Clone, Copy, PartialEq)]
pub enum RngFault {
    SeedError,
    ClockError,
    /// Never ready again.
    Silent,
    /// Ready, with the same word each time.
    Stuck,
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

const RCC_CR: u32 = 0x4002_3800;
const RCC_PLLCFGR: u32 = 0x4002_3804;
const RCC_CFGR: u32 = 0x4002_3808;
const RCC_AHB1ENR: u32 = 0x4002_3830;
const RCC_AHB2ENR: u32 = 0x4002_3834;
const RCC_APB2ENR: u32 = 0x4002_3844;
const FLASH_ACR: u32 = 0x4002_3c00;
const GPIOA_MODER: u32 = 0x4002_0000;
const GPIOA_ODR: u32 = 0x4002_0014;
const GPIOA_BSRR: u32 = 0x4002_0018;
const GPIOA_AFRH: u32 = 0x4002_0024;
const USART1_SR: u32 = 0x4001_1000;
const USART1_DR: u32 = 0x4001_1004;
const USART1_CR1: u32 = 0x4001_100c;
const RNG_CR: u32 = 0x5006_0800;
const RNG_SR: u32 = 0x5006_0804;
pub const RNG_DR: u32 = 0x5006_0808;
const DEMCR: u32 = 0xe000_edfc;
const DWT_CTRL: u32 = 0xe000_1000;
const DWT_CYCCNT: u32 = 0xe000_1004;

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

const TRIGGER_PIN: u32 = 12;
/// Sending reads the status once a byte, so this many reads in a row mean waiting for input.
const IDLE_POLLS: u32 = 4;

#[derive(Clone)]
pub struct Peripherals {
    pub hardware: Hardware,
    stored: [u32; STORED.len()],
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
        self.field(GPIOA_MODER, 2 * TRIGGER_PIN, 2) == 1 && self.bit(GPIOA_ODR, TRIGGER_PIN)
    }

    pub fn is_output_port(address: u32) -> bool {
        matches!(address & !3, GPIOA_ODR | GPIOA_BSRR)
    }

    /// True once for each stretch of polling an empty serial line.
    pub fn take_idle(&mut self) -> bool {
        self.empty_polls >= IDLE_POLLS && std::mem::take(&mut self.empty_polls) > 0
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
            Some(RngFault::Stuck) | None => u32::from(cycle >= self.rng_ready_at),
        }
    }

    /// A read before the word is ready gives zero.
    #[inline(always)]
    pub fn read_random(&mut self, cycle: u64) -> Step<RandomWord> {
        if self.rng_ready_at == u64::MAX {
            self.require_clock(RNG_DR)?;
            return Ok(RandomWord::Constant(0));
        }
        let word = match (self.rng_status(cycle), self.rng_fault()) {
            (1, None) => RandomWord::Fresh,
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
        if let (true, Some(slot)) = (self.bit(DEMCR, 24) && self.bit(DWT_CTRL, 0), slot(DWT_CYCCNT))
        {
            self.stored[slot] = self.stored[slot].wrapping_add(elapsed as u32);
        }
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
        let stored = slot(address).map(|slot| self.stored[slot]);
        Ok(match (address, stored) {
            (RCC_CR, Some(word)) => {
                let (external, pll) = (self.external_clock_ready(), self.pll_ready());
                word & !(1 << 17 | 1 << 25) | u32::from(external) << 17 | u32::from(pll) << 25
            }
            (RCC_CFGR, Some(word)) => {
                let ready = [true, self.external_clock_ready(), self.pll_ready(), false];
                word & !12 | if ready[word as usize & 3] { (word & 3) << 2 } else { 0 }
            }
            (USART1_SR, _) => {
                let received = self.serial_connected(2, 10) && !self.to_target.is_empty();
                self.empty_polls = if received { 0 } else { self.empty_polls + 1 };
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
                if self.serial_connected(3, 9) {
                    self.from_target.push(word as u8);
                }
            }
            (USART1_SR | RNG_SR, _) => {}
            (_, Some(slot)) => self.stored[slot] = self.stored[slot] & !mask | word,
            (_, None) => return Err(Cause::BadWrite(address)),
        }
        if !(self.bit(RNG_CR, 2) && self.bit(RCC_AHB2ENR, 6) && self.pll_ready()) {
            self.rng_ready_at = u64::MAX;
        } else if self.rng_ready_at == u64::MAX {
            self.rng_ready_at = cycle + u64::from(self.hardware.rng_period);
        }
        Ok(())
    }
}
