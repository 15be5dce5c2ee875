//! The registers and flags.

use crate::core::activity::Read;
use crate::core::instruction::{REGISTERS, Register};
use crate::word::Word;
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
    pub control: u8,
}

impl Place {
    /// Those of CONTROL. The third says that the FPU is in use, and here keeps what is written.
    pub const CONTROL_BITS: u32 = 7;

    pub fn is_privileged(&self) -> bool {
        self.control & 1 == 0
    }

    pub fn uses_process_stack(&self) -> bool {
        self.control & 2 != 0
    }
}

#[derive(Clone)]
pub struct Cpu<W> {
    registers: [W; REGISTERS],
    pub flags: Flags<W>,
    /// Q and GE, at their places in the APSR.
    pub dsp_flags: W,
    pub interrupt_masks: [W; 3],
    /// Of MSP and PSP, the one that SP is not.
    pub other_stack: W,
    pub place: Place,
}

pub const Q_FLAG: u32 = 1 << 27;
pub const GE_FLAGS: u32 = 15 << 16;

impl<W> Index<Register> for Cpu<W> {
    type Output = W;

    #[inline(always)]
    fn index(&self, register: Register) -> &W {
        &self.registers[usize::from(register) % REGISTERS]
    }
}

impl<W> IndexMut<Register> for Cpu<W> {
    #[inline(always)]
    fn index_mut(&mut self, register: Register) -> &mut W {
        &mut self.registers[usize::from(register) % REGISTERS]
    }
}

impl<W: Word> Cpu<W> {
    pub fn at_reset() -> Self {
        let (zero, nonzero) = (W::filled(0), W::filled(1));
        Self {
            registers: [zero; REGISTERS],
            flags: Flags { negative: zero, carry: zero, overflow: zero, nonzero },
            dsp_flags: zero,
            interrupt_masks: [zero; 3],
            other_stack: zero,
            place: Place::default(),
        }
    }

    /// Gives every lane the state of the other's first.
    pub fn spread(&mut self, other: &Cpu<impl Word>) {
        self.values_mut()
            .zip(other.values())
            .for_each(|(own, theirs)| *own = W::filled(theirs.first()));
        self.place = other.place;
    }

    pub fn values(&self) -> impl Iterator<Item = &W> {
        let Flags { negative, carry, overflow, nonzero } = &self.flags;
        let singles = [negative, carry, overflow, nonzero, &self.dsp_flags, &self.other_stack];
        self.registers.iter().chain(singles).chain(&self.interrupt_masks)
    }

    /// Without the FPU's registers and the special ones. The copy of the program counter is among
    /// them, since a discarded instruction may read it.
    #[inline(always)]
    pub fn core_values_mut(&mut self) -> impl Iterator<Item = &mut W> {
        let Flags { negative, carry, overflow, nonzero } = &mut self.flags;
        self.registers[..16].iter_mut().chain([
            negative,
            carry,
            overflow,
            nonzero,
            &mut self.dsp_flags,
        ])
    }

    /// In the order of `values`.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut W> {
        let Flags { negative, carry, overflow, nonzero } = &mut self.flags;
        let singles =
            [negative, carry, overflow, nonzero, &mut self.dsp_flags, &mut self.other_stack];
        self.registers.iter_mut().chain(singles).chain(&mut self.interrupt_masks)
    }

    #[inline(always)]
    pub fn read(&self, register: Register) -> Read<'_, W> {
        Read { register, word: &self[register] }
    }

    /// All ones in the lanes where the condition holds.
    #[inline(always)]
    pub fn holds(&self, condition: u8) -> W {
        let flags = &self.flags;
        let top_bit = match condition >> 1 {
            0 => flags.nonzero.zero_mask(),
            1 => flags.carry,
            2 => flags.negative,
            3 => flags.overflow,
            4 => flags.carry & !flags.nonzero.zero_mask(),
            5 => !(flags.negative ^ flags.overflow),
            6 => !((flags.negative ^ flags.overflow) | flags.nonzero.zero_mask()),
            _ => return W::splat(u32::MAX),
        };
        top_bit.sar(31) ^ W::splat(u32::from(condition & 1).wrapping_neg())
    }

    #[inline(always)]
    pub fn status(&self) -> W {
        let flags = &self.flags;
        let top_bits = [flags.negative, flags.nonzero.zero_mask(), flags.carry, flags.overflow];
        let mut status = self.dsp_flags;
        for (place, flag) in (0..).zip(top_bits) {
            status = status | flag.shr(31).shl(31 - place);
        }
        status
    }

    #[inline(always)]
    pub fn set_status(&mut self, status: W, flags: bool, ge: bool) {
        if flags {
            self.flags = Flags {
                negative: status,
                nonzero: (!status).shl(1).shr(31),
                carry: status.shl(2),
                overflow: status.shl(3),
            };
        }
        let written = u32::from(flags) * Q_FLAG + u32::from(ge) * GE_FLAGS;
        self.dsp_flags = status.or_else(W::splat(written), self.dsp_flags);
    }

    /// Moves to the next instruction of an IT block, and returns this one's condition.
    #[inline(always)]
    pub fn advance_it(&mut self) -> u8 {
        let state = self.place.it_state;
        self.place.it_state = if state & 7 == 0 { 0 } else { state & 0xe0 | state << 1 & 0x1f };
        state >> 4
    }
}
