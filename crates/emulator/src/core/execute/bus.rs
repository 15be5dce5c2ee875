//! Routes an access to RAM, flash or a peripheral.
//!
//! The bus moves whole words: an access to a byte shows its neighbours too.

use super::agreed;
use super::alu::{shifted_by, shifted_left};
use crate::chip::peripherals::RandomWord;
use crate::chip::registers::DWT_CYCCNT;
use crate::chip::{FIRST_PERIPHERAL, bit_band};
use crate::core::activity::Observer;
use crate::core::fault::{Cause, Step};
use crate::core::instruction::{SP, Shift};
use crate::core::machine::Machine;
use crate::core::program::Program;
use crate::core::ram::Ram;
use crate::word::{Cells, Supply, Word};

/// What an access can reach whose address differs between runs.
struct Memory<'a, W> {
    ram: &'a mut Ram<W>,
    /// None for a store.
    program: Option<&'a Program>,
}

impl<W: Word> Cells<W> for Memory<'_, W> {
    #[inline(always)]
    fn ram(&mut self, address: u32) -> Option<&mut W> {
        Some(self.ram.word(self.ram.index(address)?))
    }

    #[inline(always)]
    fn flash(&self, address: u32) -> Option<u32> {
        self.program?.word(address)
    }
}

/// The word around a store.
pub struct Written<L> {
    pub after: L,
    /// The same as `after` for a peripheral, which has no cell to overwrite.
    pub before: L,
}

pub fn low_bytes(bytes: u8) -> u32 {
    u32::MAX >> (32 - 8 * u32::from(bytes))
}

fn fits_one_word(address: u32, bytes: u8) -> bool {
    address % 4 + u32::from(bytes) <= 4
}

impl<W: Word, O: Observer<W>> Machine<W, O> {
    /// The value, zero-extended, and the word on the bus.
    #[inline(always)]
    pub(super) fn read(&mut self, program: &Program, addresses: &W, bytes: u8) -> Step<(W, W)> {
        self.note_access(addresses);
        let single = addresses.as_address();
        let Some(address) = single.filter(|&at| fits_one_word(at, bytes)) else {
            return W::apart(
                #[inline(always)]
                || self.gather(program, single.map_or(*addresses, W::splat), bytes),
            );
        };
        let word = if let Some(index) = self.ram.index(address) {
            *self.ram.word(index)
        } else if address & !3 == self.peripherals.registers().rng.data {
            match self.peripherals.read_random(self.cycles)? {
                RandomWord::Fresh => self.supply.random(),
                RandomWord::Constant(word) => W::splat(word),
            }
        } else if let Some(word) = self.peripherals.read_quickly(address, self.cycles) {
            W::splat(word)
        } else if let Some(word) = program.word(address) {
            W::splat(word)
        } else if let Some((word, bit)) = bit_band(address) {
            return W::apart(
                #[inline(always)]
                || self.read_bit(word, bit),
            );
        } else {
            self.read_peripheral(address & !3)?
        };
        Ok(match bytes {
            4 => (word, word),
            _ => (word.shr(8 * (address % 4)) & W::splat(low_bytes(bytes)), word),
        })
    }

    #[inline(always)]
    pub(super) fn write(&mut self, addresses: &W, value: &W, bytes: u8) -> Step<Written<W>> {
        self.note_access(addresses);
        let single = addresses.as_address();
        let Some(address) = single.filter(|&at| fits_one_word(at, bytes)) else {
            return W::apart(
                #[inline(always)]
                || self.scatter(single.map_or(*addresses, W::splat), *value, bytes),
            );
        };
        let shift = 8 * (address % 4);
        let mask = low_bytes(bytes) << shift;
        let Some(index) = self.ram.index(address) else {
            if let Some((word, bit)) = bit_band(address) {
                return W::apart(
                    #[inline(always)]
                    || self.write_bit(word, bit, value),
                );
            }
            let word = match &mut self.line {
                Some(line) if !self.gate.is_open() && self.peripherals.sends_byte_at(address) => {
                    line.outgoing.push((self.peripherals.from_target.len(), *value));
                    self.peripherals.write(address, value.first(), mask, self.cycles)?;
                    self.touched_peripheral = Some(address);
                    return Ok(Written { after: *value, before: *value });
                }
                _ => agreed(value)? << shift,
            };
            self.peripherals.write(address & !3, word, mask, self.cycles)?;
            self.touched_peripheral = Some(address);
            if address == DWT_CYCCNT {
                self.counter_skew = W::splat(0);
            }
            return Ok(Written { after: W::splat(word), before: W::splat(word) });
        };
        let cell = self.ram.word(index);
        let before = *cell;
        let after = match bytes {
            4 => *value,
            _ => value.shl(shift).or_else(W::splat(mask), before),
        };
        *cell = after;
        Ok(Written { after, before })
    }

    /// An aligned register.
    #[inline(always)]
    fn read_peripheral(&mut self, address: u32) -> Step<W> {
        self.touched_peripheral = Some(0);
        let waiting = self.peripherals.to_target.len();
        let word = self.peripherals.read(address, self.cycles)?;
        Ok(match &self.line {
            _ if address == DWT_CYCCNT => W::splat(word).add(self.counter_skew),
            _ if self.peripherals.to_target.len() == waiting => W::splat(word),
            Some(line) => line.incoming[waiting - 1],
            None => self.supply.received(word),
        })
    }

    /// Through a bit-band alias. The bus moves the whole word.
    #[inline(always)]
    fn read_bit(&mut self, address: u32, bit: u32) -> Step<(W, W)> {
        let word = match self.ram.index(address) {
            Some(index) => *self.ram.word(index),
            None => self.read_peripheral(address)?,
        };
        Ok((word.shr(bit) & W::splat(1), word))
    }

    #[inline(always)]
    fn write_bit(&mut self, address: u32, bit: u32, value: &W) -> Step<Written<W>> {
        let (placed, mask) = ((*value & W::splat(1)).shl(bit), 1 << bit);
        let Some(index) = self.ram.index(address) else {
            self.peripherals.write(address, agreed(&placed)?, mask, self.cycles)?;
            self.touched_peripheral = Some(address);
            return Ok(Written { after: placed, before: placed });
        };
        let cell = self.ram.word(index);
        let before = *cell;
        *cell = placed.or_else(W::splat(mask), before);
        Ok(Written { after: *cell, before })
    }

    #[inline(always)]
    fn note_access(&mut self, addresses: &W) {
        if Self::SINGLE {
            self.accessed = Some(addresses.first());
        }
    }

    /// Notes addresses that differ between lanes. Peripherals have one state for all lanes, so
    /// lanes that reach them apart must run apart. So must those that reach single bits.
    #[inline(always)]
    fn check_lane_addresses(&mut self, addresses: &W) -> Step {
        let varies = addresses.uniform().is_none();
        if varies {
            self.varying_address.get_or_insert(self.address);
            // Elsewhere only the first lane's stack is watched.
            self.check_stack(!(!self.cpu[SP]).highest())?;
        }
        let highest = addresses.highest();
        let is_alias = bit_band(highest).is_some() && self.ram.index(highest).is_none();
        match highest {
            _ if highest < FIRST_PERIPHERAL && !is_alias => Ok(()),
            _ if varies => Err(Cause::Diverged),
            address => Err(Cause::Unaligned(address)),
        }
    }

    /// For addresses that differ between lanes or span two words. The bus shows the last word.
    #[inline(always)]
    fn gather(&mut self, program: &Program, addresses: W, bytes: u8) -> Step<(W, W)> {
        self.check_lane_addresses(&addresses)?;
        let memory = &mut Memory { ram: &mut self.ram, program: Some(program) };
        let first = W::gather(&addresses, memory).map_err(Cause::BadRead)?;
        let (mut value, mut last) = (shifted_by(first, Shift::Right, offset_of(addresses)), first);
        if let Some(end) = end_in_next_word(addresses, bytes) {
            last = W::gather(&end, memory).map_err(Cause::BadRead)?;
            value = value | shifted_left(last, bits_left(addresses));
        }
        Ok((value & W::splat(low_bytes(bytes)), last))
    }

    #[inline(always)]
    fn scatter(&mut self, addresses: W, value: W, bytes: u8) -> Step<Written<W>> {
        self.check_lane_addresses(&addresses)?;
        let memory = &mut Memory { ram: &mut self.ram, program: None };
        let (end, mask) = (end_in_next_word(addresses, bytes), W::splat(low_bytes(bytes)));
        let last = end.unwrap_or(addresses);
        let before = W::gather(&last, memory).map_err(Cause::BadWrite)?;
        let offset = offset_of(addresses);
        let (low, low_mask) = (shifted_left(value, offset), shifted_left(mask, offset));
        W::scatter(&addresses, &low, &low_mask, memory).map_err(Cause::BadWrite)?;
        if end.is_some() {
            let high = shifted_by(value, Shift::Right, bits_left(addresses));
            let high_mask = shifted_by(mask, Shift::Right, bits_left(addresses));
            W::scatter(&last, &high, &high_mask, memory).map_err(Cause::BadWrite)?;
        }
        Ok(Written { after: W::gather(&last, memory).map_err(Cause::BadWrite)?, before })
    }
}

/// The bits of its word that lie below an address.
#[inline(always)]
fn offset_of<W: Word>(addresses: W) -> W {
    (addresses & W::splat(3)).shl(3)
}

/// And those from there on.
#[inline(always)]
fn bits_left<W: Word>(addresses: W) -> W {
    (offset_of(addresses) ^ W::splat(24)).add(W::splat(8))
}

/// The address of an access's last byte, unless it is aligned and so lies in one word.
#[inline(always)]
fn end_in_next_word<W: Word>(addresses: W, bytes: u8) -> Option<W> {
    let more = W::splat(u32::from(bytes) - 1);
    if (addresses & more).uniform() == Some(0) { None } else { Some(addresses.add(more)) }
}
