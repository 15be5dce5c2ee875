//! The special registers of ARMv7-M, as thread mode sees them.

use super::agreed;
use crate::core::activity::Observer;
use crate::core::cpu::{Cpu, Place};
use crate::core::fault::Step;
use crate::core::instruction::{BASEPRI, Instruction, SP, Special};
use crate::core::machine::Machine;
use crate::word::Word;

/// The bits of BASEPRI that an STM32 has.
const PRIORITY_BITS: u32 = 0xf0;

impl<W: Word> Cpu<W> {
    #[inline(always)]
    pub(super) fn special(&self, special: Special) -> W {
        match special {
            Special::Status { .. } | Special::Conditions => self.status(),
            Special::Control => W::splat(self.place.control.into()),
            _ if !self.place.is_privileged() => W::splat(0),
            Special::Stack { process } if process == self.place.uses_process_stack() => self[SP],
            Special::Stack { .. } => self.other_stack,
            Special::Mask(mask) => self.interrupt_masks[usize::from(mask)],
            Special::HigherPriority => self.interrupt_masks[usize::from(BASEPRI)],
            Special::Zero => W::splat(0),
        }
    }
}

impl<W: Word, O: Observer<W>> Machine<W, O> {
    #[inline(always)]
    pub(super) fn write_special(&mut self, at: &Instruction, special: Special, value: W) -> Step {
        let uses_process_stack = self.cpu.place.uses_process_stack();
        match special {
            Special::Status { flags, ge } => self.cpu.set_status(value, flags, ge),
            Special::Conditions => {
                let status = value.or_else(W::splat(15 << 28), self.cpu.dsp_flags);
                self.cpu.set_status(status, true, false);
            }
            _ if !self.cpu.place.is_privileged() => {}
            Special::Stack { process } if process == uses_process_stack => {
                self.also_write(at, SP, value & W::splat(!3));
            }
            Special::Stack { .. } => self.cpu.other_stack = value & W::splat(!3),
            Special::Control => {
                self.cpu.place.control = agreed(&(value & W::splat(Place::CONTROL_BITS)))? as u8;
                if self.cpu.place.uses_process_stack() != uses_process_stack {
                    let left = self.cpu[SP];
                    let entered = std::mem::replace(&mut self.cpu.other_stack, left);
                    self.also_write(at, SP, entered);
                }
            }
            Special::Mask(mask) => {
                let kept = W::splat(if mask == BASEPRI { PRIORITY_BITS } else { 1 });
                self.cpu.interrupt_masks[usize::from(mask)] = value & kept;
            }
            Special::HigherPriority => {
                // A lower number is a higher priority, and zero masks nothing.
                let old = &mut self.cpu.interrupt_masks[usize::from(BASEPRI)];
                let new = value & W::splat(PRIORITY_BITS);
                let is_lower = new.add(!*old).add(W::splat(1)).sar(31);
                *old = new.or_else(!new.zero_mask() & (is_lower | old.zero_mask()), *old);
            }
            Special::Zero => {}
        }
        Ok(())
    }
}
