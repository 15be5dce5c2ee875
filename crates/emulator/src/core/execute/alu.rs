//! The shifter, the adder and the logic unit.

use super::{agreed, fields};
use crate::core::activity::*;
use crate::core::cpu::Cpu;
use crate::core::fault::{Cause, Step};
use crate::core::instruction::*;
use crate::core::machine::Machine;
use crate::core::program::Program;
use crate::core::timing::{self, Previous};
use crate::word::{Operands, Word};

impl<W: Word, O: Observer<W>> Machine<W, O> {
    #[inline(always)]
    fn shifter(&self, operand: Operand) -> W {
        match operand {
            Operand::Immediate(value) | Operand::RotatedImmediate(value) => W::splat(value),
            Operand::Plain(register) => self.cpu[register],
            Operand::Shifted(register, shift, amount) => {
                shifted(self.cpu[register], shift, amount.into())
            }
            Operand::ShiftedByRegister(register, shift, amount) => W::apart(
                #[inline(always)]
                || shifted_by(self.cpu[register], shift, self.cpu[amount]),
            ),
            Operand::RotatedThroughCarry(register) => {
                self.cpu[register].shr(1) | self.cpu.flags.carry.shr(31).shl(31)
            }
        }
    }

    #[inline(always)]
    fn set_shifter_carry(&mut self, operand: Operand) {
        self.cpu.flags.carry = match operand {
            Operand::Immediate(_) | Operand::Plain(_) => return,
            Operand::RotatedImmediate(value) => W::splat(value),
            Operand::Shifted(register, Shift::Left, amount) => {
                self.cpu[register].shl(u32::from(amount) - 1)
            }
            Operand::Shifted(register, _, amount) => self.cpu[register].shl(32 - u32::from(amount)),
            Operand::ShiftedByRegister(register, shift, amount) => {
                let carry = Function::ShiftCarry(shift);
                result_of(carry, &self.cpu[register], &self.cpu[amount], self.cpu.flags.carry)
            }
            Operand::RotatedThroughCarry(register) => self.cpu[register].shl(31),
        }
    }

    /// The second operand, as the observer sees it.
    #[inline(always)]
    fn second<'a>(cpu: &'a Cpu<W>, operand: Operand, shifted: &'a W) -> Second<'a, W> {
        let register = operand.register();
        Second { register, unshifted: register.map_or(shifted, |register| &cpu[register]), shifted }
    }

    /// `first + second + carry`, where `carry` is 0 or 1.
    #[inline(always)]
    fn adder(&mut self, first: W, second: W, carry: W, sets_flags: bool) -> W {
        let sum = first.add(second).add(carry);
        if sets_flags {
            let overflow = (first ^ sum) & (second ^ sum);
            self.cpu.flags.overflow = overflow;
            self.cpu.flags.carry = first ^ second ^ sum ^ overflow;
        }
        sum
    }

    #[inline(always)]
    pub(super) fn alu(
        &mut self,
        program: &Program,
        at: &Instruction,
        alu: &Alu,
        in_it_block: bool,
    ) -> Step {
        use AluOp::*;
        let sets_flags = sets_flags(alu.flags, in_it_block);
        let second = self.shifter(alu.second);
        let first = &self.cpu[alu.first];
        let result = match alu.op {
            And => *first & second,
            Bic => *first & !second,
            Orr => *first | second,
            Orn => *first | !second,
            Eor => *first ^ second,
            Mov => second,
            Mvn => !second,
            Add => self.adder(*first, second, W::splat(0), sets_flags),
            Adc => self.adder(*first, second, self.cpu.flags.carry.shr(31), sets_flags),
            Sub => self.adder(*first, !second, W::splat(1), sets_flags),
            Sbc => self.adder(*first, !second, self.cpu.flags.carry.shr(31), sets_flags),
            Rsb => self.adder(!*first, second, W::splat(1), sets_flags),
        };
        if sets_flags {
            if !matches!(alu.op, Add | Adc | Sub | Sbc | Rsb) {
                self.set_shifter_carry(alu.second);
            }
            self.cpu.flags.negative = result;
            self.cpu.flags.nonzero = result;
        }

        let mut dest = alu.dest;
        if dest == Some(PC) {
            self.idle(at, self.timing.refill);
            self.jump(program, at, agreed(&result)? & !1);
            dest = None;
        }
        let is_move = matches!(alu.op, Mov | Mvn);
        self.cycles += 1;
        self.observer.cycle(&Activity {
            result: Some(&result),
            unit: Unit::Alu,
            first: (!is_move).then_some(self.cpu.read(alu.first)),
            second: Some(Self::second(&self.cpu, alu.second, &second)),
            destination: dest,
            ..Activity::quiet(at, &self.cpu)
        });
        if let Some(dest) = dest {
            self.cpu[dest] = result;
        }
        self.previous = Previous::computed(dest);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn compute(
        &mut self,
        at: &Instruction,
        compute: &Compute,
        in_it_block: bool,
    ) -> Step {
        let zero = W::splat(0);
        let second = match compute.second {
            Some(operand) => self.shifter(operand),
            None => zero,
        };
        let first = *compute.first.map_or(&zero, |register| &self.cpu[register]);
        let accumulator = compute.high.map_or(compute.third, |_| Some(compute.dest));
        let mut low = *accumulator.map_or(&zero, |register| &self.cpu[register]);
        let mut high = *compute.high.map_or(&zero, |register| &self.cpu[register]);
        if let Function::MultiplyLong { accumulate: false, .. } = compute.function {
            (low, high) = (zero, zero); // or a graph would trace the product to what it replaces
        }
        if let Some(moved) = W::apart(
            #[inline(always)]
            || fields::moved(compute.function, first, second),
        ) {
            low = moved;
        } else {
            let (low, high, dsp_flags) = (&mut low, &mut high, &mut self.cpu.dsp_flags);
            let operands = Operands { first: &first, second: &second, low, high, dsp_flags };
            W::apply(compute.function, compute.high.is_some(), operands);
        }

        if let Function::Divide { signed } = compute.function {
            let cycles = result_of(Function::DivideCycles { signed }, &first, &second, zero);
            let Some(agreed) = cycles.decide() else {
                let as_first = (cycles ^ W::splat(cycles.first())).zero_mask();
                return Err(if in_it_block { Cause::Diverged } else { self.fork_by(as_first, 0) });
            };
            self.idle(at, agreed - 1);
        } else if let Function::Float(float) = compute.function {
            self.idle(at, timing::float(float) - 1);
        }
        if sets_flags(compute.flags, in_it_block) {
            self.cpu.flags.negative = low;
            self.cpu.flags.nonzero = low;
        }
        self.cycles += 1;
        self.observer.cycle(&Activity {
            result: Some(&low),
            unit: Unit::Function,
            first: compute.first.map(|register| self.cpu.read(register)),
            second: compute.second.map(|operand| Self::second(&self.cpu, operand, &second)),
            third: accumulator.map(|register| self.cpu.read(register)),
            destination: Some(compute.dest),
            ..Activity::quiet(at, &self.cpu)
        });
        self.cpu[compute.dest] = low;
        if let Some(register) = compute.high {
            self.also_write(at, register, high);
        }
        self.previous = Previous::computed(Some(compute.dest));
        Ok(())
    }
}

#[inline(always)]
fn sets_flags(flags: SetFlags, in_it_block: bool) -> bool {
    flags == SetFlags::Yes || (flags == SetFlags::OutsideIt && !in_it_block)
}

/// By 1 to 32 bits.
#[inline(always)]
fn shifted<W: Word>(value: W, shift: Shift, count: u32) -> W {
    match shift {
        Shift::Left | Shift::Right if count == 32 => W::splat(0),
        Shift::Left => value.shl(count),
        Shift::Right => value.shr(count),
        Shift::Arithmetic => value.sar(count.min(31)),
        Shift::Rotate => value.ror(count),
    }
}

/// By the low byte of `amount`. Usually that is the same in every run, and the shift a plain one.
#[inline(always)]
pub fn shifted_by<W: Word>(value: W, shift: Shift, amount: W) -> W {
    let count = match (amount.uniform(), shift) {
        (None, _) => return result_of(Function::ShiftBy(shift), &value, &amount, W::splat(0)),
        (Some(amount), Shift::Rotate) => amount % 32,
        (Some(amount), _) => (amount & 0xff).min(32),
    };
    if count == 0 { value } else { shifted(value, shift, count) }
}

#[inline(always)]
pub fn shifted_left<W: Word>(value: W, amount: W) -> W {
    shifted_by(value, Shift::Left, amount)
}

/// Of a function that has one, and leaves the flags alone.
#[inline(always)]
fn result_of<W: Word>(function: Function, first: &W, second: &W, mut low: W) -> W {
    let (high, dsp_flags) = (&mut W::splat(0), &mut W::splat(0));
    W::apply(function, false, Operands { first, second, low: &mut low, high, dsp_flags });
    low
}
