//! An instruction whose condition holds in some lanes only. It takes one cycle either way,
//! so the lanes stay in step: it runs in all of them and is then undone in the others.

use crate::core::activity::Observer;
use crate::core::cpu::Flags;
use crate::core::instruction::{Op, PC, Register};
use crate::core::machine::Machine;
use crate::word::Word;

pub struct Saved<W, O> {
    passing: W,
    written: [(Register, W); 2],
    dsp_flags: W,
    flags: Flags<W>,
    observer: O,
}

impl<W: Word, O: Observer<W>> Machine<W, O> {
    #[inline(never)]
    pub fn save_for_failing_lanes(&self, op: &Op, passing: &W) -> Box<Saved<W, O::Saved>> {
        // Where it writes no register, the program counter's slot is free to restore.
        let written =
            op.written().map(|dest| dest.unwrap_or(PC)).map(|dest| (dest, self.cpu[dest]));
        let (flags, dsp_flags, observer) =
            (self.cpu.flags, self.cpu.dsp_flags, self.observer.save());
        Box::new(Saved { passing: *passing, written, dsp_flags, flags, observer })
    }

    #[inline(always)]
    pub fn undo_in_failing_lanes(&mut self, saved: &Saved<W, O::Saved>) {
        W::apart(
            #[inline(always)]
            || {
                let (passing, cpu) = (saved.passing, &mut self.cpu);
                for &(register, before) in &saved.written {
                    cpu[register] = cpu[register].or_else(passing, before);
                }
                for (now, before) in [
                    (&mut cpu.dsp_flags, &saved.dsp_flags),
                    (&mut cpu.flags.negative, &saved.flags.negative),
                    (&mut cpu.flags.nonzero, &saved.flags.nonzero),
                    (&mut cpu.flags.carry, &saved.flags.carry),
                    (&mut cpu.flags.overflow, &saved.flags.overflow),
                ] {
                    *now = now.or_else(passing, *before);
                }
                self.observer.undo(&saved.observer, &passing);
            },
        );
    }
}
