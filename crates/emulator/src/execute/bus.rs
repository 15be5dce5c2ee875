//! Routes an access to RAM, flash or a peripheral.
//!
//! The bus moves whole words: an access to a byte shows its neighbours too.

use super::agreed;
use crate::fault::{Cause, Step};
use crate::lanes::{Lanes, Vector};
use crate::machine::Machine;
use crate::peripherals::{DWT_CYCCNT, FIRST_PERIPHERAL, RNG_DR, RandomWord};
use crate::program::Program;

/// The word around a store.
pub struct Written<L> {
    pub after: L,
    /// The same as `after` for a peripheral, which has no cell to overwrite.
    pub before: L,
}

fn low_bytes(bytes: u8) -> u32 {
    u32::MAX >> (32 - 8 * u32::from(bytes))
}

fn fits_one_word(address: u32, bytes: u8) -> bool {
    address % 4 + u32::from(bytes) <= 4
}

impl<V: Vector, const K: usize> Machine<V, K> {
    /// The value, zero-extended, and the word on the bus.
    #[inline(always)]
    pub(super) fn read(
        &mut self,
        program: &Program,
        addresses: &Lanes<V, K>,
        bytes: u8,
    ) -> Step<(Lanes<V, K>, Lanes<V, K>)> {
        self.note_access(addresses);
        let Some(address) = addresses.uniform().filter(|&at| fits_one_word(at, bytes)) else {
            return self.gather(program, addresses, bytes);
        };
        let word = if let Some(index) = self.ram.index(address) {
            *self.ram.word(index)
        } else if address & !3 == RNG_DR {
            match self.peripherals.read_random(self.cycles)? {
                RandomWord::Fresh => self.masks.next(),
                RandomWord::Constant(word) => Lanes::splat(word),
            }
        } else if let Some(word) = self.peripherals.read_quickly(address, self.cycles) {
            Lanes::splat(word)
        } else if let Some(word) = program.word(address) {
            Lanes::splat(word)
        } else {
            self.touched_peripheral = Some(0);
            let word = Lanes::splat(self.peripherals.read(address & !3, self.cycles)?);
            if address == DWT_CYCCNT { word.add(self.counter_skew) } else { word }
        };
        Ok(match bytes {
            4 => (word, word),
            _ => (word.shr(8 * (address % 4)) & Lanes::splat(low_bytes(bytes)), word),
        })
    }

    #[inline(always)]
    pub(super) fn write(
        &mut self,
        addresses: &Lanes<V, K>,
        value: &Lanes<V, K>,
        bytes: u8,
    ) -> Step<Written<Lanes<V, K>>> {
        self.note_access(addresses);
        let Some(address) = addresses.uniform().filter(|&at| fits_one_word(at, bytes)) else {
            return self.scatter(addresses, value, bytes);
        };
        let shift = 8 * (address % 4);
        let mask = low_bytes(bytes) << shift;
        let Some(index) = self.ram.index(address) else {
            let word = agreed(value)? << shift;
            self.peripherals.write(address & !3, word, mask, self.cycles)?;
            self.touched_peripheral = Some(address);
            if address == DWT_CYCCNT {
                self.counter_skew = Lanes::zero();
            }
            return Ok(Written { after: Lanes::splat(word), before: Lanes::splat(word) });
        };
        let cell = self.ram.word(index);
        let before = *cell;
        let after = match bytes {
            4 => *value,
            _ => value.shl(shift).or_else(Lanes::splat(mask), before),
        };
        *cell = after;
        Ok(Written { after, before })
    }

    #[inline(always)]
    fn note_access(&mut self, addresses: &Lanes<V, K>) {
        if Self::SINGLE {
            self.accessed = Some(addresses.first());
        }
    }

    /// Notes addresses that differ between lanes. Peripherals have one state for all lanes, so
    /// lanes that reach them apart must run apart.
    fn check_lane_addresses(&mut self, addresses: &Lanes<V, K>) -> Step {
        let words = addresses.words();
        let varies = words.iter().any(|&address| address != words[0]);
        if varies {
            self.varying_address.get_or_insert(self.address);
        }
        match words.iter().find(|&&address| address >= FIRST_PERIPHERAL) {
            Some(_) if varies => Err(Cause::Diverged),
            Some(&address) => Err(Cause::Unaligned(address)),
            None => Ok(()),
        }
    }

    /// For addresses that differ between lanes or span two words. The bus shows the last word.
    #[inline(never)]
    fn gather(
        &mut self,
        program: &Program,
        addresses: &Lanes<V, K>,
        bytes: u8,
    ) -> Step<(Lanes<V, K>, Lanes<V, K>)> {
        self.check_lane_addresses(addresses)?;
        let (mut values, mut bus) = (*addresses, *addresses);
        for (lane, &address) in addresses.words().iter().enumerate() {
            let mut word = |at: u32| match self.ram.index(at) {
                Some(index) => Ok(self.ram.word(index).words()[lane]),
                None => program.word(at).ok_or(Cause::BadRead(at)),
            };
            let (first, last) = (word(address)?, word(address + u32::from(bytes) - 1)?);
            let both = u64::from(last) << 32 | u64::from(first);
            values.words_mut()[lane] = (both >> (8 * (address % 4))) as u32 & low_bytes(bytes);
            bus.words_mut()[lane] = last;
        }
        Ok((values, bus))
    }

    #[inline(never)]
    fn scatter(
        &mut self,
        addresses: &Lanes<V, K>,
        values: &Lanes<V, K>,
        bytes: u8,
    ) -> Step<Written<Lanes<V, K>>> {
        self.check_lane_addresses(addresses)?;
        let mut written = Written { after: *values, before: *values };
        for (lane, (&address, value)) in addresses.words().iter().zip(values.words()).enumerate() {
            let last =
                self.ram.index(address + u32::from(bytes) - 1).ok_or(Cause::BadWrite(address))?;
            written.before.words_mut()[lane] = self.ram.word(last).words()[lane];
            for (at, &byte) in (address..).zip(&value.to_le_bytes()[..bytes.into()]) {
                self.ram.set_byte(at, lane, byte).ok_or(Cause::BadWrite(at))?;
            }
            written.after.words_mut()[lane] = self.ram.word(last).words()[lane];
        }
        Ok(written)
    }
}
