//! Keeps runs in step with each other where their paths or their timing differ.
//!
//! A *site* is an instruction at which they may. The *stretch* from there to where all paths meet
//! again takes the same time in every run: a shorter one is padded, and a longer one is cut. So
//! whatever follows falls on the same cycle. Stretches may lie within each other.

use super::activity::Observer;
use super::fault::Step;
use super::instruction::{Instruction, Op};
use super::machine::{Limits, Machine};
use super::program::Program;
use super::timing::Previous;
use crate::chip::peripherals::Clocks;
use crate::word::Word;

/// No instruction has an odd address.
const NOWHERE: u32 = 1;
/// Deeper stretches count as part of the one around them, so that recursion takes no memory.
const DEEPEST: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub struct Site {
    pub address: u32,
    /// Where the paths meet; None if only on returning from the function.
    pub rejoin: Option<u32>,
    /// In cycles. With none, the stretch is left out of the trace.
    pub room: u32,
}

#[derive(Clone, Copy)]
pub struct Stretch {
    pub site: Site,
    pub start: u64,
    /// Its cycles from this one on are cut, by its own room or by that of a stretch around it.
    pub end: u64,
    depth: i32,
    clocks: Clocks,
}

/// The calls since the outermost stretch began.
#[derive(Clone, Default)]
pub struct Calls {
    returns: Vec<u32>,
    /// Below zero after returns from the function that it began in.
    depth: i32,
}

#[derive(Clone, Default)]
pub struct Stretches {
    /// The innermost last.
    pub open: Vec<Stretch>,
    pub calls: Calls,
    /// The cycle at which the last instruction began, and what it knew of the one before.
    pub stepped_from: u64,
    pub previous: Previous,
    /// That instruction touched the trigger or the serial line.
    pub was_eventful: bool,
    /// What the gate watches. It sees nothing within a stretch, since runs differ there.
    watched: u32,
}

impl<W: Word, O: Observer<W>> Machine<W, O> {
    /// Before each instruction that is a site, or lies within a stretch.
    #[cold]
    pub fn prepare_step(&mut self, program: &Program, instruction: &Instruction) {
        let stretches = &mut self.stretches;
        if instruction.is_site && stretches.open.len() < DEEPEST {
            let (site, outer) = (program.site(self.cpu.place.pc), stretches.open.last().copied());
            let depth = stretches.calls.depth;
            if outer.is_none() {
                stretches.watched = std::mem::replace(&mut self.gate.watched, NOWHERE);
            }
            if outer.is_none_or(|outer| (outer.site.rejoin, outer.depth) != (site.rejoin, depth)) {
                let (start, clocks) = (self.cycles, self.peripherals.clocks());
                let end = (start + u64::from(site.room)).min(outer.map_or(u64::MAX, |o| o.end));
                stretches.open.push(Stretch { site, start, end, depth, clocks });
            }
        }
        (stretches.stepped_from, stretches.was_eventful) = (self.cycles, false);
        stretches.previous = self.previous;
        let end = stretches.open.last().map_or(u64::MAX, |stretch| stretch.end);
        self.observer.leave_room(end.saturating_sub(self.cycles));
        self.is_in_stretch = true;
    }

    /// After each instruction within a stretch. Gives that instruction, unless it lies in RAM.
    pub fn follow_calls<'p>(&mut self, program: &'p Program) -> Option<&'p Instruction> {
        let (instruction, pc) = (program.instruction(self.address)?, self.cpu.place.pc);
        let (calls, following) =
            (&mut self.stretches.calls, self.address + u32::from(instruction.bytes));
        if pc == following {
            return Some(instruction);
        }
        if matches!(instruction.op, Op::Call { .. } | Op::BranchRegister { link: true, .. }) {
            calls.returns.push(following);
            calls.depth += 1;
        } else if calls.returns.pop_if(|address| *address == pc).is_some()
            || (calls.returns.is_empty() && instruction.op.may_return())
        {
            calls.depth -= 1;
        }
        Some(instruction)
    }

    /// Whether this path has come to the end of the innermost stretch.
    pub fn has_rejoined(&self) -> bool {
        let (depth, pc) = (self.stretches.calls.depth, self.cpu.place.pc);
        let has_ended =
            |s: &Stretch| depth < s.depth || (depth, Some(pc)) == (s.depth, s.site.rejoin);
        self.stretches.open.last().is_some_and(has_ended)
    }

    /// Ends the innermost stretch, in a state that does not tell which path was taken.
    pub fn close_stretch(&mut self) -> Stretch {
        let stretch = self.stretches.open.pop().expect("a stretch is open");
        self.observer.pad(stretch.end.saturating_sub(self.cycles));
        self.cycles = stretch.start + u64::from(stretch.site.room);
        self.peripherals.set_clocks(stretch.clocks.with_rng_ready_at(self.cycles));
        self.previous = Previous::default();
        stretch
    }

    /// Also if some have not ended, as when the trigger falls within one.
    pub fn leave_stretches(&mut self) {
        let stretches = &mut self.stretches;
        stretches.open.clear();
        (stretches.calls, self.is_in_stretch) = (Calls::default(), false);
        if !self.gate.is_over() && self.gate.watched == NOWHERE {
            self.gate.watched = stretches.watched;
        }
        self.observer.leave_room(u64::MAX);
    }

    /// Behind the outermost stretch. Whether the run ends or pauses here.
    pub fn arrive(&mut self, limits: Limits) -> Step<bool> {
        if self.cpu.place.pc == self.gate.watched { self.attend(limits) } else { Ok(false) }
    }
}
