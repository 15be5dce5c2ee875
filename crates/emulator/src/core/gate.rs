//! Which stretch of a run is recorded: a list of events to wait for, one after another.

use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
pub enum Await {
    /// Of the trigger.
    Rise,
    Fall,
    /// Arriving at an address so many more times, at least once.
    Visit(u32, u32),
    /// Passes at once, and notes where the function that was just entered will return to.
    Enter,
    /// Of that function.
    Return,
}

/// No instruction has an odd address.
const NOWHERE: u32 = 1;

#[derive(Clone)]
pub struct Gate {
    events: Arc<[Await]>,
    opens_after: usize,
    passed: usize,
    visits: u32,
    /// Tell `arrive` when the program counter gets here.
    pub watched: u32,
    /// A recursive call returns to the same place, but with a deeper stack.
    stack: u32,
    /// The link register and the stack at the last `Enter`.
    frame: (u32, u32),
}

impl Gate {
    /// Opens once `before` has passed, and closes after `during`. A fall of the trigger ends a
    /// gate that waited for its rise.
    pub fn new(before: &[Await], during: &[Await]) -> Self {
        let events = [before, during].concat().into();
        let mut gate = Self {
            events,
            opens_after: before.len(),
            passed: 0,
            visits: 0,
            watched: NOWHERE,
            stack: 0,
            frame: (NOWHERE, 0),
        };
        gate.watch(NOWHERE, 0);
        gate
    }

    /// Waits for nothing, and is never open.
    pub fn shut() -> Self {
        Self::new(&[], &[])
    }

    pub fn is_open(&self) -> bool {
        self.passed >= self.opens_after && !self.is_over()
    }

    pub fn is_over(&self) -> bool {
        self.passed >= self.events.len()
    }

    pub fn is_in_step_with(&self, other: &Self) -> bool {
        let state = |gate: &Self| (gate.passed, gate.visits, gate.watched, gate.stack, gate.frame);
        state(self) == state(other)
    }

    fn watch(&mut self, link: u32, stack: u32) {
        if self.events.get(self.passed) == Some(&Await::Enter) {
            (self.frame, self.passed) = ((link & !1, stack), self.passed + 1);
        }
        (self.watched, self.stack) = match self.events.get(self.passed) {
            Some(&Await::Visit(address, _)) => (address, 0),
            Some(Await::Return) => self.frame,
            _ => (NOWHERE, 0),
        };
        self.visits = 0;
    }

    pub fn arrive(&mut self, link: u32, stack: u32) {
        self.visits += 1;
        let has_passed = match self.events.get(self.passed) {
            Some(&Await::Visit(_, count)) => self.visits >= count,
            _ => stack >= self.stack,
        };
        if has_passed {
            self.passed += 1;
            self.watch(link, stack);
        }
    }

    pub fn see_trigger(&mut self, is_high: bool) {
        if is_high && self.events.get(self.passed) == Some(&Await::Rise) {
            self.passed += 1;
        } else if !is_high && self.events[..self.passed].contains(&Await::Rise) {
            self.passed = self.events.len();
        } else {
            return;
        }
        self.watch(NOWHERE, 0);
    }
}
