//! What each instruction does: to the state, to the clock and to the observer.
//!
//! Throughout, `at` is the instruction that is running.

mod alu;
mod bus;
mod fields;
mod predicate;
mod special;
mod transfer;

pub use alu::shifted_left;
pub use bus::low_bytes;

use crate::core::activity::*;
use crate::core::fault::{Cause, Step};
use crate::core::instruction::*;
use crate::core::machine::Machine;
use crate::core::program::Program;
use crate::core::timing::Previous;
use crate::word::Word;

impl<W: Word, O: Observer<W>> Machine<W, O> {
    #[inline(always)]
    pub fn execute(&mut self, program: &Program, at: &Instruction, in_it_block: bool) -> Step {
        let op = &at.op;
        let previous = std::mem::take(&mut self.previous);
        match op {
            Op::Alu(alu) => self.alu(program, at, alu, in_it_block),
            Op::Compute(compute) => self.compute(at, compute, in_it_block),
            Op::Load(transfer) | Op::LoadExclusive(transfer) => {
                if matches!(op, Op::LoadExclusive(_)) {
                    self.cpu.place.exclusive_address = Some(self.exclusive_address(transfer)?);
                }
                self.load(program, at, transfer, previous)
            }
            Op::Store(transfer) => self.store(at, transfer, previous),
            Op::Block(block) => self.block(program, at, block, previous),
            &Op::Branch { condition, target } => {
                let taken = condition == ALWAYS || self.side(self.cpu.holds(condition), 0)?;
                self.branch_if(program, at, taken, target)
            }
            &Op::BranchOnZero { register, if_zero, target } => {
                let is_zero = self.side(self.cpu[register].zero_mask(), 0)?;
                self.branch_if(program, at, is_zero == if_zero, target)
            }
            &Op::Call { target } => {
                self.link(at);
                self.jump(program, at, target);
                Ok(())
            }
            &Op::BranchRegister { register, link } => {
                let target = thumb_target(&self.cpu[register])?;
                if link {
                    self.link(at);
                } else {
                    self.idle(at, 1 + self.timing.refill);
                }
                self.jump(program, at, target);
                Ok(())
            }
            &Op::IfThen(state) => {
                self.cpu.place.it_state = state;
                self.idle(at, 1);
                Ok(())
            }
            _ => W::apart(
                #[inline(always)]
                || self.execute_rare(program, at, previous),
            ),
        }
    }

    #[inline(always)]
    fn execute_rare(&mut self, program: &Program, at: &Instruction, previous: Previous) -> Step {
        match at.op {
            Op::StoreExclusive { transfer, status } => {
                let address = self.exclusive_address(&transfer)?;
                let succeeds = self.cpu.place.exclusive_address.take() == Some(address);
                self.idle(at, 1);
                if succeeds {
                    self.store(at, &transfer, previous)?;
                } else {
                    self.idle(at, 1);
                }
                self.also_write(at, status, W::splat((!succeeds).into()));
            }
            Op::ClearExclusive => {
                self.cpu.place.exclusive_address = None;
                self.idle(at, 1);
            }
            Op::TableBranch { base, index, bytes } => {
                let offset = self.cpu[index].shl(u32::from(bytes) - 1);
                let address = self.cpu[base].add(offset);
                if address.decide().is_none() {
                    return Err(self.fork_by((address ^ W::splat(address.first())).zero_mask(), 0));
                }
                self.idle(at, 1 + self.timing.refill);
                let (entry, bus) = self.read(program, &address, bytes)?;
                self.cycles += 1;
                self.observer.cycle(&Activity {
                    result: Some(&entry),
                    unit: Unit::TableBranch,
                    first: Some(self.cpu.read(base)),
                    second: Some(Second {
                        register: Some(index),
                        unshifted: &self.cpu[index],
                        shifted: &offset,
                    }),
                    access: Some(Access { address: &address, bytes, bus: &bus, overwritten: None }),
                    ..Activity::quiet(at, &self.cpu)
                });
                self.jump(program, at, self.cpu.place.pc + 2 * agreed(&entry)?);
            }
            Op::ReadSpecial(register, special) => {
                let value = self.cpu.special(special);
                self.idle(at, 1);
                self.also_write(at, register, value);
            }
            Op::WriteSpecial(register, special) => {
                let value = self.cpu[register];
                self.cycles += 1;
                self.observer.cycle(&Activity {
                    first: Some(self.cpu.read(register)),
                    ..Activity::quiet(at, &self.cpu)
                });
                self.write_special(at, special, value)?;
            }
            Op::SetMasks { primask, faultmask, value } => {
                self.idle(at, 1);
                for (mask, chosen) in [(PRIMASK, primask), (FAULTMASK, faultmask)] {
                    if chosen {
                        self.write_special(at, Special::Mask(mask), W::splat(value.into()))?;
                    }
                }
            }
            Op::MovePair { dest, source } => {
                for (dest, source) in dest.into_iter().zip(source) {
                    let (second, flags) = (Operand::Plain(source), SetFlags::No);
                    self.alu(
                        program,
                        at,
                        &Alu { op: AluOp::Mov, dest: Some(dest), first: 0, second, flags },
                        false,
                    )?;
                }
            }
            Op::Nop => self.idle(at, 1),
            Op::Trap(name) => return Err(Cause::Trap(name)),
            Op::Unknown(encoding) => return Err(Cause::UnknownInstruction(encoding)),
            _ => unreachable!("execute handles the rest"),
        }
        Ok(())
    }

    #[inline(always)]
    fn branch_if(&mut self, program: &Program, at: &Instruction, taken: bool, target: u32) -> Step {
        self.idle(at, if taken { 1 + self.timing.refill } else { 1 });
        if taken {
            self.jump(program, at, target);
        }
        Ok(())
    }

    /// The cycles that every jump takes are the caller's to count.
    #[inline(always)]
    fn jump(&mut self, program: &Program, at: &Instruction, target: u32) {
        if self.observer.sees_discarded() {
            W::apart(
                #[inline(always)]
                || self.discard(program, at),
            );
        }
        self.cpu.place.pc = target;
        if self.timing.waits_for_split_target
            && target % 4 == 2
            && program.instruction(target).is_some_and(|next| next.bytes == 4)
        {
            self.idle(at, 1);
        }
    }

    /// The pipeline has fetched two instructions behind a jump.
    #[inline(always)]
    fn discard(&mut self, program: &Program, at: &Instruction) {
        let mut address = self.address + u32::from(at.bytes);
        for _ in 0..2 {
            let Some(fetched) = program.instruction(address) else { return };
            address += u32::from(fetched.bytes);
            let [first, second] = fetched.op.read().map(|port| port.map(|n| self.cpu.read(n)));
            self.observer.same_cycle(&Activity {
                unit: Unit::Discarded,
                first,
                second: second.map(|Read { register, word }| Second {
                    register: Some(register),
                    unshifted: word,
                    shifted: word,
                }),
                ..Activity::quiet(at, &self.cpu)
            });
        }
    }

    #[inline(always)]
    fn link(&mut self, at: &Instruction) {
        self.idle(at, 1 + self.timing.refill);
        self.also_write(at, LR, W::splat(self.cpu.place.pc | 1));
    }

    /// Writes a register in the cycle just gone, beside whatever that cycle did.
    #[inline(always)]
    fn also_write(&mut self, at: &Instruction, register: Register, value: W) {
        self.observer.same_cycle(&Activity {
            result: Some(&value),
            unit: Unit::SecondWrite,
            destination: Some(register),
            ..Activity::quiet(at, &self.cpu)
        });
        self.cpu[register] = value;
    }
}

/// A value that steers control flow or timing, on which the lanes must agree to stay in step.
#[inline(always)]
fn agreed<W: Word>(lanes: &W) -> Step<u32> {
    lanes.decide().ok_or(Cause::Diverged)
}

#[inline(always)]
fn thumb_target<W: Word>(lanes: &W) -> Step<u32> {
    match agreed(lanes)? {
        target if target & 1 == 1 => Ok(target - 1),
        target => Err(Cause::BadJump(target)),
    }
}
