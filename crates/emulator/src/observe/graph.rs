//! Writes down, for each cycle, the model's terms, the instruction and its callers.

use crate::core::activity::{Activity, Observer};
use crate::core::instruction::{Instruction, Op, REGISTERS};
use crate::graph::{Cycles, Frame, NONE, Term};
use crate::leakage::{COMPONENTS, Cell, DISCARDED, LATCHES, Leakage, Model, Terms};
use crate::word::Word;
use crate::word::traced::{Graph, Traced};
use std::collections::HashMap;
use std::marker::PhantomData;

/// Deeper calls are counted as part of their caller, so that endless recursion takes no memory.
const DEEPEST_CALL: usize = 256;

/// A term, before its words are known to matter.
#[derive(Clone, Copy)]
struct Pending<'g> {
    component: usize,
    words: [Traced<'g>; 2],
    cell: Option<Cell>,
    earlier: u32,
}

/// The calls that have not returned.
#[derive(Default)]
struct Calls {
    /// The address that each returns to, and its frame.
    open: Vec<(u32, u32)>,
    known: HashMap<Frame, u32>,
    /// The address of the last instruction and of the one behind it, if that was a call.
    last_call: Option<(u32, u32)>,
}

impl Calls {
    fn frame(&self) -> u32 {
        self.open.last().map_or(NONE, |&(_, frame)| frame)
    }

    fn follow(&mut self, address: u32, instruction: &Instruction, frames: &mut Vec<Frame>) {
        match self.last_call.take() {
            // A call that an IT block skipped runs on behind itself.
            Some((call, behind)) if behind != address && self.open.len() < DEEPEST_CALL => {
                let frame = Frame { call, caller: self.frame() };
                let index = *self.known.entry(frame).or_insert_with(|| {
                    frames.push(frame);
                    frames.len() as u32 - 1
                });
                self.open.push((behind, index));
            }
            _ if self.open.last().is_some_and(|&(behind, _)| behind == address) => {
                self.open.pop();
            }
            _ => {}
        }
        if matches!(instruction.op, Op::Call { .. } | Op::BranchRegister { link: true, .. }) {
            self.last_call = Some((address, address + u32::from(instruction.bytes)));
        }
    }
}

/// Who last wrote each place: the instruction's address, or 0.
struct Writers {
    latches: [u32; LATCHES],
    registers: [u32; REGISTERS],
    memory: HashMap<u32, u32>,
}

pub struct GraphWriter<'g, M> {
    graph: &'g Graph,
    pub cycles: Cycles,
    pub terms: Vec<Term>,
    pub frames: Vec<Frame>,
    /// The cycles of the window that are kept, falling, so that the next is the last; None for all.
    wanted: Option<Vec<u32>>,
    /// The cycles of the window so far.
    pub length: u32,
    is_recording: bool,
    /// How many more cycles of a stretch are recorded.
    room: u64,
    /// Whether the cycle just gone is kept, and its terms, which may still change.
    is_kept: bool,
    pending: Vec<Pending<'g>>,
    is_weighed: [bool; COMPONENTS.len()],
    latches: [Traced<'g>; LATCHES],
    writers: Writers,
    calls: Calls,
    address: u32,
    most_bytes: usize,
    model: PhantomData<M>,
}

impl<'g, M: Model> GraphWriter<'g, M> {
    /// `wanted` rises.
    pub fn new(
        graph: &'g Graph,
        leakage: &Leakage,
        latches: [u32; LATCHES],
        wanted: Option<&[u32]>,
        most_bytes: usize,
    ) -> Self {
        Self {
            graph,
            cycles: Cycles::default(),
            terms: Vec::new(),
            frames: Vec::new(),
            wanted: wanted.map(|cycles| cycles.iter().rev().copied().collect()),
            length: 0,
            is_recording: false,
            room: u64::MAX,
            is_kept: false,
            pending: Vec::new(),
            is_weighed: std::array::from_fn(|component| leakage.weighs(component)),
            latches: latches.map(Traced::splat),
            writers: Writers { latches: [0; _], registers: [0; _], memory: HashMap::new() },
            calls: Calls::default(),
            address: 0,
            most_bytes,
            model: PhantomData,
        }
    }

    /// Whether every cycle that is wanted has passed.
    pub fn has_all(&self) -> bool {
        self.wanted.as_ref().is_some_and(Vec::is_empty)
    }

    /// Turns the last cycle's terms into those of the graph. Public ones are only counted.
    pub fn settle(&mut self) {
        if !std::mem::take(&mut self.is_kept) {
            return;
        }
        let (mut public, graph) = ([0; COMPONENTS.len()], &mut self.graph.borrow_mut());
        for Pending { component, words: [new, old], cell, earlier } in self.pending.drain(..) {
            if new.node() == old.node() {
                let ones = (new.first() ^ old.first()).count_ones() as u8;
                public[component] = ones.saturating_add(public[component]);
                continue;
            }
            let register =
                if let Some(Cell::Register(register)) = cell { Some(register) } else { None };
            self.terms.push(Term {
                cycle: self.cycles.numbers.len() as u32 - 1,
                component: component as u8,
                register,
                word: new.node_in(graph),
                other: if old.uniform() == Some(0) { NONE } else { old.node_in(graph) },
                earlier,
            });
        }
        self.cycles.public_weights.extend(public);
    }

    fn next_cycle(&mut self) {
        self.settle();
        if self.is_recording && self.room > 0 {
            let number = self.length;
            (self.length, self.room) = (number + 1, self.room - 1);
            let wanted = self.wanted.as_mut();
            self.is_kept = wanted.is_none_or(|left| left.pop_if(|next| *next == number).is_some());
            if self.is_kept {
                self.cycles.numbers.push(number);
                self.cycles.addresses.push(self.address);
                self.cycles.frames.push(self.calls.frame());
            }
        }
    }

    fn note(&mut self, term: Pending<'g>) {
        if self.is_kept {
            self.pending.push(term);
        }
    }
}

impl<'g, M: Model> Terms<Traced<'g>> for GraphWriter<'g, M> {
    fn wants(&self, component: usize) -> bool {
        self.is_weighed[component]
    }

    fn held(&self, latch: usize) -> Traced<'g> {
        self.latches[latch]
    }

    fn weight(&mut self, component: usize, word: &Traced<'g>) {
        self.note(Pending { component, words: [*word, Traced::splat(0)], cell: None, earlier: 0 });
    }

    fn overwrite(&mut self, component: usize, cell: Cell, old: &Traced<'g>, new: &Traced<'g>) {
        let writer = match cell {
            Cell::Register(register) => &mut self.writers.registers[usize::from(register)],
            Cell::Memory(address) => self.writers.memory.entry(address).or_default(),
        };
        let earlier = std::mem::replace(writer, self.address);
        self.note(Pending { component, words: [*new, *old], cell: Some(cell), earlier });
    }

    fn drive(&mut self, component: usize, latch: usize, new: &Traced<'g>) {
        let old = std::mem::replace(&mut self.latches[latch], *new);
        let earlier = std::mem::replace(&mut self.writers.latches[latch], self.address);
        self.note(Pending { component, words: [*new, old], cell: None, earlier });
    }
}

impl<'g, M: Model> Observer<Traced<'g>> for GraphWriter<'g, M> {
    type Saved = [Traced<'g>; LATCHES];

    fn begin(&mut self, address: u32, instruction: &Instruction) {
        self.address = address;
        self.graph.borrow_mut().address = address;
        self.calls.follow(address, instruction, &mut self.frames);
    }

    fn cycle(&mut self, activity: &Activity<Traced<'g>>) {
        self.next_cycle();
        M::cycle(activity, self);
    }

    fn same_cycle(&mut self, activity: &Activity<Traced<'g>>) {
        M::cycle(activity, self);
    }

    fn sees_discarded(&self) -> bool {
        self.is_weighed[DISCARDED]
    }

    fn leave_room(&mut self, cycles: u64) {
        self.room = cycles;
    }

    fn pad(&mut self, cycles: u64) {
        self.room = cycles;
        while self.is_recording && self.room > 0 && !self.is_full() {
            self.next_cycle();
        }
    }

    fn set_recording(&mut self, is_recording: bool) {
        self.settle();
        self.is_recording = is_recording;
    }

    fn is_full(&self) -> bool {
        let bytes = self.graph.borrow().bytes() + size_of_val(&*self.terms) + self.cycles.bytes();
        bytes > self.most_bytes || self.has_all()
    }

    fn save(&self) -> Self::Saved {
        self.latches
    }

    fn undo(&mut self, saved: &Self::Saved, passing: &Traced<'g>) {
        for (now, before) in self.latches.iter_mut().zip(saved) {
            *now = now.or_else(*passing, *before);
        }
        for word in self.pending.iter_mut().flat_map(|term| &mut term.words) {
            *word = *word & *passing;
        }
    }
}
