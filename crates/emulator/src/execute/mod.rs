//! What each instruction does: to the state, to the clock and to the probe.

mod alu;
mod bus;
mod float;
mod functions;
mod predicate;
mod transfer;

use crate::fault::{Cause, Step};
use crate::instruction::*;
use crate::lanes::{Lanes, Vector};
use crate::machine::Machine;
use crate::probe::Activity;
use crate::program::Program;
use crate::timing::{self, Previous};

impl<V: Vector, const K: usize> Machine<V, K> {
    #[inline(always)]
    pub fn execute(&mut self, program: &Program, op: &Op, in_it_block: bool) -> Step {
        let previous = std::mem::take(&mut self.previous);
        match op {
            Op::Alu(alu) => self.alu(alu, in_it_block),
            Op::Compute(compute) => self.compute(compute, in_it_block),
            Op::Load(transfer) | Op::LoadExclusive(transfer) => {
                if matches!(op, Op::LoadExclusive(_)) {
                    self.cpu.place.exclusive_address = Some(self.exclusive_address(transfer)?);
                }
                self.load(program, transfer, previous)
            }
            Op::Store(transfer) => self.store(transfer, previous),
            Op::Block(block) => self.block(program, block, previous),
            &Op::Branch { condition, target } => {
                let taken = condition == ALWAYS || agreed(&self.cpu.holds(condition))? != 0;
                self.branch_if(taken, target)
            }
            &Op::BranchOnZero { register, if_zero, target } => {
                let is_zero = agreed(&self.cpu[register].zero_mask())? != 0;
                self.branch_if(is_zero == if_zero, target)
            }
            &Op::Call { target } => {
                self.link();
                self.cpu.place.pc = target;
                Ok(())
            }
            &Op::BranchRegister { register, link } => {
                let target = thumb_target(&self.cpu[register])?;
                if link {
                    self.link();
                } else {
                    self.idle(1 + timing::REFILL);
                }
                self.cpu.place.pc = target;
                Ok(())
            }
            &Op::IfThen(state) => {
                self.cpu.place.it_state = state;
                self.idle(1);
                Ok(())
            }
            _ => self.execute_rare(program, op, previous),
        }
    }

    #[inline(never)]
    fn execute_rare(&mut self, program: &Program, op: &Op, previous: Previous) -> Step {
        match *op {
            Op::StoreExclusive { transfer, status } => {
                let address = self.exclusive_address(&transfer)?;
                let succeeds = self.cpu.place.exclusive_address.take() == Some(address);
                self.idle(1);
                if succeeds {
                    self.store(&transfer, previous)?;
                } else {
                    self.idle(1);
                }
                self.also_write(status, Lanes::splat((!succeeds).into()));
            }
            Op::ClearExclusive => {
                self.cpu.place.exclusive_address = None;
                self.idle(1);
            }
            Op::TableBranch { base, index, bytes } => {
                let address = self.cpu[base].add(self.cpu[index].shl(u32::from(bytes) - 1));
                self.idle(1 + timing::REFILL);
                let (entry, bus) = self.read(program, &address, bytes)?;
                self.cycles += 1;
                self.probe.cycle(Activity {
                    value: Some(&entry),
                    latch_a: Some(&self.cpu[base]),
                    latch_b: Some(&self.cpu[index]),
                    load_bus: Some(&bus),
                    ..Activity::NONE
                });
                self.cpu.place.pc += 2 * agreed(&entry)?;
            }
            Op::ReadSpecial(register, special) => {
                let value = match special {
                    Special::Status { .. } | Special::Conditions => self.cpu.status(),
                    Special::Stack => self.cpu[SP],
                    Special::Mask(index) => self.cpu.interrupt_masks[usize::from(index)],
                    Special::Zero => Lanes::zero(),
                };
                self.idle(1);
                self.also_write(register, value);
            }
            Op::WriteSpecial(register, special) => {
                let value = self.cpu[register];
                self.cycles += 1;
                self.probe.cycle(Activity { latch_a: Some(&value), ..Activity::NONE });
                match special {
                    Special::Status { flags, ge } => self.cpu.set_status(value, flags, ge),
                    Special::Conditions => {
                        let status = value.or_else(Lanes::splat(15 << 28), self.cpu.dsp_flags);
                        self.cpu.set_status(status, true, false);
                    }
                    Special::Stack => self.also_write(SP, value & Lanes::splat(!3)),
                    Special::Mask(index) => {
                        let kept = Lanes::splat(if index == 1 { 0xf0 } else { 1 });
                        self.cpu.interrupt_masks[usize::from(index)] = value & kept;
                    }
                    Special::Zero => {}
                }
            }
            Op::SetMasks { primask, faultmask, value } => {
                for (index, chosen) in [(0, primask), (2, faultmask)] {
                    if chosen {
                        self.cpu.interrupt_masks[index] = Lanes::splat(value.into());
                    }
                }
                self.idle(1);
            }
            Op::MovePair { dest, source } => {
                for (dest, source) in dest.into_iter().zip(source) {
                    let (second, flags) = (Operand::Plain(source), SetFlags::No);
                    self.alu(
                        &Alu { op: AluOp::Mov, dest: Some(dest), first: 0, second, flags },
                        false,
                    )?;
                }
            }
            Op::Nop => self.idle(1),
            Op::Trap(name) => return Err(Cause::Trap(name)),
            Op::Unknown(encoding) => return Err(Cause::UnknownInstruction(encoding)),
            _ => unreachable!("execute handles the rest"),
        }
        Ok(())
    }

    #[inline(always)]
    fn branch_if(&mut self, taken: bool, target: u32) -> Step {
        if taken {
            self.cpu.place.pc = target;
        }
        self.idle(if taken { 1 + timing::REFILL } else { 1 });
        Ok(())
    }

    #[inline(always)]
    fn link(&mut self) {
        self.idle(1 + timing::REFILL);
        self.also_write(LR, Lanes::splat(self.cpu.place.pc | 1));
    }

    /// Writes a register in the cycle just gone, beside whatever that cycle did.
    #[inline(always)]
    fn also_write(&mut self, register: Register, value: Lanes<V, K>) {
        self.probe.also_writes(register, &self.cpu[register], &value);
        self.cpu[register] = value;
    }
}

/// A value that steers control flow or timing, on which the lanes must agree to stay in step.
#[inline(always)]
fn agreed<V: Vector, const K: usize>(lanes: &Lanes<V, K>) -> Step<u32> {
    lanes.uniform().ok_or(Cause::Diverged)
}

#[inline(always)]
fn thumb_target<V: Vector, const K: usize>(lanes: &Lanes<V, K>) -> Step<u32> {
    match agreed(lanes)? {
        target if target & 1 == 1 => Ok(target - 1),
        target => Err(Cause::BadJump(target)),
    }
}
