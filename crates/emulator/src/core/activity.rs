//! What a cycle does, and who is told of it. The core knows nothing of what leaks.

use super::cpu::Cpu;
use super::instruction::{Instruction, Register};
use crate::word::Word;

/// The part of the core that is at work.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    /// A stall, a branch, or a move to or from a special register.
    None,
    /// The adder and the logic unit, with moves.
    Alu,
    /// Multiplies, divides, bit fields, the DSP extension and the FPU.
    Function,
    Load,
    Store,
    TableBranch,
    /// A second register is written in the cycle just gone.
    SecondWrite,
    /// An instruction behind a taken branch has read its registers, and does not run.
    Discarded,
}

/// A register that is read, and what it gives.
#[derive(Clone, Copy)]
pub struct Read<'a, W> {
    pub register: Register,
    pub word: &'a W,
}

/// The second operand, or the index of an address.
#[derive(Clone, Copy)]
pub struct Second<'a, W> {
    /// None for a constant.
    pub register: Option<Register>,
    pub unshifted: &'a W,
    pub shifted: &'a W,
}

/// An access to memory. The bus moves whole words: that to a byte shows its neighbours too.
#[derive(Clone, Copy)]
pub struct Access<'a, W> {
    pub address: &'a W,
    pub bytes: u8,
    /// The word that is loaded, or the one in memory after a store.
    pub bus: &'a W,
    /// Of a store: the word that was there before.
    pub overwritten: Option<&'a W>,
}

impl<W: Word> Access<'_, W> {
    /// All ones in the bytes of the bus that the access asks for.
    #[inline(always)]
    pub fn lanes(&self) -> W {
        let offset = (*self.address & W::splat(3)).shl(3);
        super::execute::shifted_left(W::splat(super::execute::low_bytes(self.bytes)), offset)
    }
}

#[derive(Clone, Copy)]
pub struct Activity<'a, W> {
    /// With its encoding, from which the fields that name registers can be read.
    pub instruction: &'a Instruction,
    /// All registers, before `result` is written.
    pub cpu: &'a Cpu<W>,
    pub unit: Unit,
    /// The first operand, or the base of an address. A move has none.
    pub first: Option<Read<'a, W>>,
    pub second: Option<Second<'a, W>>,
    /// An accumulator, or the register that is stored.
    pub third: Option<Read<'a, W>>,
    /// What is computed, loaded or stored.
    pub result: Option<&'a W>,
    pub destination: Option<Register>,
    pub access: Option<Access<'a, W>>,
}

impl<'a, W> Activity<'a, W> {
    /// Of a cycle in which no data moves.
    #[inline(always)]
    pub fn quiet(instruction: &'a Instruction, cpu: &'a Cpu<W>) -> Self {
        Self {
            instruction,
            cpu,
            unit: Unit::None,
            first: None,
            second: None,
            third: None,
            result: None,
            destination: None,
            access: None,
        }
    }
}

pub trait Observer<W> {
    /// What it must be able to go back to, in the lanes that skip an instruction.
    type Saved;

    /// An instruction is about to run, or to be skipped.
    #[inline(always)]
    fn begin(&mut self, _address: u32, _instruction: &Instruction) {}
    fn cycle(&mut self, activity: &Activity<W>);
    /// More happens in the cycle just gone.
    fn same_cycle(&mut self, activity: &Activity<W>);

    /// Whether `same_cycle` is also to be told of discarded instructions.
    fn sees_discarded(&self) -> bool;

    /// The gate has opened or closed.
    fn set_recording(&mut self, is_recording: bool);
    /// Whether it must be emptied before the next instruction.
    fn is_full(&self) -> bool;

    /// Only so many of the cycles to come are part of the recording.
    fn leave_room(&mut self, _cycles: u64) {}
    /// So many cycles pass, in which nothing runs.
    fn pad(&mut self, _cycles: u64) {}

    fn save(&self) -> Self::Saved;
    /// Takes back the cycle since `save`, but for the lanes in which `passing` has ones.
    fn undo(&mut self, saved: &Self::Saved, passing: &W);
}
