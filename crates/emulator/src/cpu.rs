//! The registers and flags.

use crate::instruction::{REGISTERS, Register};
use crate::lanes::{Lanes, Vector};
use std::ops::{Index, IndexMut};

/// Kept in the form in which an instruction has them at hand.
#[derive(Clone, Copy)]
pub struct Flags<L> {
    /// In bit 31; the other bits mean nothing.
    pub negative: L,
    pub carry: L,
    pub overflow: L,
    /// Z is set where this is zero.
    pub nonzero: L,
}

/// What lanes in step have in common.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Place {
    pub pc: u32,
    pub it_state: u8,
    pub exclusive_address: Option<u32>,
}

#[derive(Clone)]
pub struct Cpu<V, const K: usize> {
    registers: [Lanes<V, K>; REGISTERS],
    pub flags: Flags<Lanes<V, K>>,
    /// Q and GE, at their places in the APSR.
    pub dsp_flags: Lanes<V, K>,
    pub interrupt_masks: [Lanes<V, K>; 3],
    pub place: Place,
}

pub const Q_FLAG: u32 = 1 << 27;
pub const GE_FLAGS: u32 = 15 << 16;

impl<V, const K: usize> Index<Register> for Cpu<V, K> {
    type Output = Lanes<V, K>;

    #[inline(always)]
    fn index(&self, register: Register) -> &Lanes<V, K> {
        &self.registers[usize::from(register) % REGISTERS]
    }
}

impl<V, const K: usize> IndexMut<Register> for Cpu<V, K> {
    #[inline(always)]
    fn index_mut(&mut self, register: Register) -> &mut Lanes<V, K> {
        &mut self.registers[usize::from(register) % REGISTERS]
    }
}

impl Cpu<u32, 1> {
    pub fn at_reset() -> Self {
        let (zero, nonzero) = (Lanes::zero(), Lanes::splat(1));
        Self {
            registers: [zero; REGISTERS],
            flags: Flags { negative: zero, carry: zero, overflow: zero, nonzero },
            dsp_flags: zero,
            interrupt_masks: [zero; 3],
            place: Place::default(),
        }
    }

    pub fn spread<V: Vector, const K: usize>(&self) -> Cpu<V, K> {
        let spread = |lanes: Lanes<u32, 1>| Lanes::splat(lanes.first());
        Cpu {
            registers: self.registers.map(spread),
            flags: Flags {
                negative: spread(self.flags.negative),
                carry: spread(self.flags.carry),
                overflow: spread(self.flags.overflow),
                nonzero: spread(self.flags.nonzero),
            },
            dsp_flags: spread(self.dsp_flags),
            interrupt_masks: self.interrupt_masks.map(spread),
            place: self.place,
        }
    }
}

impl<V: Vector, const K: usize> Cpu<V, K> {
    pub fn values(&self) -> impl Iterator<Item = &Lanes<V, K>> {
        let Flags { negative, carry, overflow, nonzero } = &self.flags;
        let flags = [negative, carry, overflow, nonzero, &self.dsp_flags];
        self.registers.iter().chain(flags).chain(&self.interrupt_masks)
    }

    /// In the same order.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Lanes<V, K>> {
        let Flags { negative, carry, overflow, nonzero } = &mut self.flags;
        let flags = [negative, carry, overflow, nonzero, &mut self.dsp_flags];
        self.registers.iter_mut().chain(flags).chain(&mut self.interrupt_masks)
    }

    /// All ones in the lanes where the condition holds.
    #[inline(always)]
    pub fn holds(&self, condition: u8) -> Lanes<V, K> {
        let flags = &self.flags;
        let top_bit = match condition >> 1 {
            0 => flags.nonzero.zero_mask(),
            1 => flags.carry,
            2 => flags.negative,
            3 => flags.overflow,
            4 => flags.carry & !flags.nonzero.zero_mask(),
            5 => !(flags.negative ^ flags.overflow),
            6 => !((flags.negative ^ flags.overflow) | flags.nonzero.zero_mask()),
            _ => return Lanes::splat(u32::MAX),
        };
        top_bit.sar(31) ^ Lanes::splat(u32::from(condition & 1).wrapping_neg())
    }

    pub fn status(&self) -> Lanes<V, K> {
        let flags = &self.flags;
        let top_bits = [flags.negative, flags.nonzero.zero_mask(), flags.carry, flags.overflow];
        (0..4).fold(self.dsp_flags, |status, place| {
            status | top_bits[place as usize].shr(31).shl(31 - place)
        })
    }

    pub fn set_status(&mut self, status: Lanes<V, K>, flags: bool, ge: bool) {
        if flags {
            self.flags = Flags {
                negative: status,
                nonzero: (!status).shl(1).shr(31),
                carry: status.shl(2),
                overflow: status.shl(3),
            };
        }
        let written = u32::from(flags) * Q_FLAG + u32::from(ge) * GE_FLAGS;
        self.dsp_flags = status.or_else(Lanes::splat(written), self.dsp_flags);
    }

    /// Moves to the next instruction of an IT block, and returns this one's condition.
    #[inline(always)]
    pub fn advance_it(&mut self) -> u8 {
        let state = self.place.it_state;
        self.place.it_state = if state & 7 == 0 { 0 } else { state & 0xe0 | state << 1 & 0x1f };
        state >> 4
    }
}
