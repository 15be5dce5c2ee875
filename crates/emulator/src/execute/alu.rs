//! The shifter, the adder and the logic unit.

use super::{agreed, functions};
use crate::fault::Step;
use crate::instruction::*;
use crate::lanes::{Lanes, Vector};
use crate::machine::Machine;
use crate::probe::Activity;
use crate::timing::{self, Previous};

impl<V: Vector, const K: usize> Machine<V, K> {
    #[inline(always)]
    fn shifter(&self, operand: Operand) -> Lanes<V, K> {
        match operand {
            Operand::Immediate(value) | Operand::RotatedImmediate(value) => Lanes::splat(value),
            Operand::Plain(register) => self.cpu[register],
            Operand::Shifted(register, shift, amount) => {
                let (value, amount) = (self.cpu[register], u32::from(amount));
                match shift {
                    Shift::Left => value.shl(amount),
                    Shift::Right if amount == 32 => Lanes::zero(),
                    Shift::Right => value.shr(amount),
                    Shift::Arithmetic => value.sar(amount.min(31)),
                    Shift::Rotate => value.ror(amount),
                }
            }
            Operand::ShiftedByRegister(register, shift, amount) => {
                self.shift_each_lane(register, shift, amount).0
            }
            Operand::RotatedThroughCarry(register) => {
                self.cpu[register].shr(1) | self.cpu.flags.carry.shr(31).shl(31)
            }
        }
    }

    #[inline(always)]
    fn set_shifter_carry(&mut self, operand: Operand) {
        self.cpu.flags.carry = match operand {
            Operand::Immediate(_) | Operand::Plain(_) => return,
            Operand::RotatedImmediate(value) => Lanes::splat(value),
            Operand::Shifted(register, Shift::Left, amount) => {
                self.cpu[register].shl(u32::from(amount) - 1)
            }
            Operand::Shifted(register, _, amount) => self.cpu[register].shl(32 - u32::from(amount)),
            Operand::ShiftedByRegister(register, shift, amount) => {
                self.shift_each_lane(register, shift, amount).1
            }
            Operand::RotatedThroughCarry(register) => self.cpu[register].shl(31),
        }
    }

    /// The value and the carry.
    #[inline(never)]
    fn shift_each_lane(
        &self,
        register: Register,
        shift: Shift,
        amount: Register,
    ) -> (Lanes<V, K>, Lanes<V, K>) {
        let (mut values, mut carries) = (self.cpu[register], self.cpu.flags.carry);
        let lanes = values.words_mut().iter_mut().zip(carries.words_mut());
        for ((value, carry), amount) in lanes.zip(self.cpu[amount].words()) {
            // Each is done in 64 bits, so that the last bit to leave is still at hand.
            let (wide, count) = (u64::from(*value), (amount & 0xff).min(63));
            let right = |shifted: u64| ((shifted >> 32) as u32, shifted as u32);
            (*value, *carry) = match shift {
                _ if count == 0 => continue,
                Shift::Left => ((wide << count) as u32, (wide << count >> 1) as u32),
                Shift::Right => right(wide << 32 >> count),
                Shift::Arithmetic => right(((wide << 32) as i64 >> count) as u64),
                Shift::Rotate => (value.rotate_right(*amount), value.rotate_right(*amount)),
            };
        }
        (values, carries)
    }

    /// `first + second + carry`, where `carry` is 0 or 1.
    #[inline(always)]
    fn adder(
        &mut self,
        first: Lanes<V, K>,
        second: Lanes<V, K>,
        carry: Lanes<V, K>,
        sets_flags: bool,
    ) -> Lanes<V, K> {
        let sum = first.add(second).add(carry);
        if sets_flags {
            let overflow = (first ^ sum) & (second ^ sum);
            self.cpu.flags.overflow = overflow;
            self.cpu.flags.carry = first ^ second ^ sum ^ overflow;
        }
        sum
    }

    #[inline(always)]
    pub(super) fn alu(&mut self, alu: &Alu, in_it_block: bool) -> Step {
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
            Add => self.adder(*first, second, Lanes::zero(), sets_flags),
            Adc => self.adder(*first, second, self.cpu.flags.carry.shr(31), sets_flags),
            Sub => self.adder(*first, !second, Lanes::splat(1), sets_flags),
            Sbc => self.adder(*first, !second, self.cpu.flags.carry.shr(31), sets_flags),
            Rsb => self.adder(!*first, second, Lanes::splat(1), sets_flags),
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
            self.cpu.place.pc = agreed(&result)? & !1;
            self.idle(timing::REFILL);
            dest = None;
        }
        let is_move = matches!(alu.op, Mov | Mvn);
        // A constant is not assumed to clear a latch: silicon may not drive it.
        let is_constant =
            is_move && matches!(alu.second, Operand::Immediate(_) | Operand::RotatedImmediate(_));
        self.cycles += 1;
        self.probe.cycle(Activity {
            value: Some(&result),
            overwritten: dest.map(|dest| (dest, &self.cpu[dest])),
            latch_a: (!is_move).then_some(&self.cpu[alu.first]),
            latch_b: (!is_constant).then_some(&second),
            alu: Some(&result),
            ..Activity::NONE
        });
        if let Some(dest) = dest {
            self.cpu[dest] = result;
        }
        self.previous = Previous::computed(dest);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn compute(&mut self, compute: &Compute, in_it_block: bool) -> Step {
        let zero = Lanes::zero();
        let second = match compute.second {
            Some(operand) => self.shifter(operand),
            None => zero,
        };
        let first = *compute.first.map_or(&zero, |register| &self.cpu[register]);
        let accumulator = compute.high.map_or(compute.third, |_| Some(compute.dest));
        let mut low = *accumulator.map_or(&zero, |register| &self.cpu[register]);
        let mut high = *compute.high.map_or(&zero, |register| &self.cpu[register]);
        let operands = functions::Operands {
            first: first.words(),
            second: second.words(),
            low: low.words_mut(),
            high: high.words_mut(),
            dsp_flags: self.cpu.dsp_flags.words_mut(),
        };
        functions::apply(compute.function, compute.high.is_some(), operands);

        if let Function::Divide { signed } = compute.function {
            let mut cycles = first;
            for (word, &divisor) in cycles.words_mut().iter_mut().zip(second.words()) {
                *word = timing::divide(*word, divisor, signed);
            }
            self.idle(agreed(&cycles)? - 1);
        } else if let Function::Float(float) = compute.function {
            self.idle(timing::float(float) - 1);
        }
        if sets_flags(compute.flags, in_it_block) {
            self.cpu.flags.negative = low;
            self.cpu.flags.nonzero = low;
        }
        self.cycles += 1;
        self.probe.cycle(Activity {
            value: Some(&low),
            overwritten: Some((compute.dest, &self.cpu[compute.dest])),
            latch_a: compute.first.and(Some(&first)),
            latch_b: compute.second.and(Some(&second)),
            alu: Some(&low),
            ..Activity::NONE
        });
        self.cpu[compute.dest] = low;
        if let Some(register) = compute.high {
            self.also_write(register, high);
        }
        self.previous = Previous::computed(Some(compute.dest));
        Ok(())
    }
}

#[inline(always)]
fn sets_flags(flags: SetFlags, in_it_block: bool) -> bool {
    flags == SetFlags::Yes || (flags == SetFlags::OutsideIt && !in_it_block)
}
