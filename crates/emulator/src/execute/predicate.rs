//! An instruction whose condition holds in some lanes only. It takes one cycle either way,
//! so the lanes stay in step: it runs in all of them and is then undone in the others.

use crate::cpu::Flags;
use crate::instruction::{Op, PC, Register};
use crate::lanes::{Lanes, Vector};
use crate::machine::Machine;
use crate::probe::LATCHES;

pub struct Saved<L> {
    passing: L,
    written: [(Register, L); 2],
    dsp_flags: L,
    flags: Flags<L>,
    latches: [L; LATCHES],
}

impl<V: Vector, const K: usize> Machine<V, K> {
    #[inline(never)]
    pub fn save_for_failing_lanes(
        &self,
        op: &Op,
        passing: &Lanes<V, K>,
    ) -> Box<Saved<Lanes<V, K>>> {
        // Where it writes no register, the program counter's slot is free to restore.
        let written =
            op.written().map(|dest| dest.unwrap_or(PC)).map(|dest| (dest, self.cpu[dest]));
        let (flags, dsp_flags, latches) = (self.cpu.flags, self.cpu.dsp_flags, self.probe.latches);
        Box::new(Saved { passing: *passing, written, dsp_flags, flags, latches })
    }

    #[inline(never)]
    pub fn undo_in_failing_lanes(&mut self, saved: &Saved<Lanes<V, K>>) {
        let undo = |now: &mut Lanes<V, K>, before: &Lanes<V, K>| {
            let lanes = now.words_mut().iter_mut().zip(before.words());
            for ((now, &before), &passing) in lanes.zip(saved.passing.words()) {
                *now = *now & passing | before & !passing;
            }
        };
        for (register, value) in &saved.written {
            undo(&mut self.cpu[*register], value);
        }
        undo(&mut self.cpu.dsp_flags, &saved.dsp_flags);
        undo(&mut self.cpu.flags.negative, &saved.flags.negative);
        undo(&mut self.cpu.flags.nonzero, &saved.flags.nonzero);
        undo(&mut self.cpu.flags.carry, &saved.flags.carry);
        undo(&mut self.cpu.flags.overflow, &saved.flags.overflow);
        for (now, before) in self.probe.latches.iter_mut().zip(&saved.latches) {
            undo(now, before);
        }
        if self.probe.is_recording() {
            undo(self.probe.recorder.last(), &Lanes([V::zeroed(); K]));
        }
    }
}
