//! Looks at single runs an instruction at a time: who was called, and what depends on data.

use crate::core::fault::{Cause, Fault};
use crate::core::instruction::*;
use crate::core::machine::{Counts, Limits, Pause};
use crate::observe::recorder::Rows;
use crate::observe::samples::Single;
use crate::run::batch::Batch;
use crate::run::board::run_single;
use crate::run::rejoining::rejoin;
use crate::word::Word;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, HashSet};

/// These bound the memory that any firmware can make an inspection take.
const MOST_CHOICES: usize = 1 << 20;
const DEEPEST_CALL: usize = 1 << 12;
/// Chance passes this once in 10^10 comparisons.
const ADDRESS_THRESHOLD: f64 = 6.5;

/// An arrival at a watched address while the gate was open.
#[derive(Clone, Copy)]
pub struct Visit {
    pub address: u32,
    /// By a call, and not by a jump or by running on.
    pub is_called: bool,
    pub entered: Counts,
    /// When the run came to the address in the link register, with the stack as it was.
    pub returned: Option<Counts>,
    /// The cycles until the next arrival at a watched address, or the next return.
    pub stretch: u64,
}

/// The visits to one address that were too many to list.
#[derive(Clone, Copy, Default)]
pub struct Rest {
    pub visits: u64,
    /// From each arrival to its return, and of each one's stretch.
    pub cycles_to_return: u64,
    pub stretches: u64,
}

/// A visit that is under way.
#[derive(Clone, Copy)]
struct Stay {
    address: u32,
    /// Among the listed visits.
    index: Option<usize>,
    entered: u64,
    link: u32,
    stack: u32,
}

/// Of one run's recorded stretch.
#[derive(Default)]
pub struct Tour {
    pub bounds: Option<(Counts, Counts)>,
    pub lowest_stack: u32,
    pub visits: Vec<Visit>,
    pub rest: BTreeMap<u32, Rest>,
}

impl Tour {
    fn end_stretch(&mut self, stay: Stay, cycle: u64) {
        match stay.index {
            Some(index) => self.visits[index].stretch = cycle - stay.entered,
            None => self.rest.entry(stay.address).or_default().stretches += cycle - stay.entered,
        }
    }

    fn end_call(&mut self, stay: Stay, now: Counts) {
        match stay.index {
            Some(index) => self.visits[index].returned = Some(now),
            None => {
                let rest = self.rest.entry(stay.address).or_default();
                rest.cycles_to_return += now.cycles - stay.entered;
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum HazardKind {
    /// The path or the timing differs between traces.
    Flow,
    /// It also differs between the two groups.
    TellingFlow,
    /// The address is distributed differently in the two groups; or it differs, and alike in both.
    Address,
    MaskedAddress,
    EarlyRandom,
}

pub struct Hazard {
    pub kind: HazardKind,
    pub address: u32,
    /// Of the recorded stretch, in some trace; None outside it.
    pub cycle: Option<u64>,
}

/// What all traces chose at one execution of an instruction.
struct Choice {
    first: u32,
    cycle: u64,
    counts: [u16; 2],
    /// Once they differ: for each group, how often each bit of `features` was set.
    ones: Option<Box<[[u16; 32]; 2]>>,
}

/// The low bits, and a hash for what shows in no single bit.
fn features(value: u32) -> [u16; 32] {
    let mixed = value.wrapping_mul(0x9e37_79b9);
    let word = value & 0xffff | (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b) & !0xffff;
    std::array::from_fn(|bit| (word >> bit & 1) as u16)
}

impl Choice {
    fn add(&mut self, value: u32, group: usize) {
        if value != self.first && self.ones.is_none() {
            let so_far = self.counts.map(|count| features(self.first).map(|bit| bit * count));
            self.ones = Some(Box::new(so_far));
        }
        if let Some(ones) = &mut self.ones {
            ones[group].iter_mut().zip(features(value)).for_each(|(sum, bit)| *sum += bit);
        }
        self.counts[group] += 1;
    }

    /// A masked table's index varies too, but alike in both groups.
    fn tells_groups_apart(&self) -> bool {
        let [n0, n1] = self.counts.map(f64::from);
        let differs = |(&a, &b): (&u16, &u16)| {
            let (a, b) = (f64::from(a), f64::from(b));
            let pooled = (a + b) / (n0 + n1);
            let deviation = (pooled * (1.0 - pooled) * (1.0 / n0 + 1.0 / n1)).sqrt();
            (a / n0 - b / n1).abs() > ADDRESS_THRESHOLD * deviation
        };
        self.ones.as_ref().is_some_and(|ones| ones[0].iter().zip(&ones[1]).any(differs))
    }
}

/// One instruction that has just run.
struct Passed {
    op: Op,
    was_conditional: bool,
    was_skipped: bool,
    /// The next in memory.
    following: u32,
    before: Counts,
    was_recorded: bool,
}

impl Passed {
    fn is_call(&self) -> bool {
        !self.was_skipped
            && matches!(self.op, Op::Call { .. } | Op::BranchRegister { link: true, .. })
    }

    /// What tells its path and timing, if it has a choice of them. A return has none of its own.
    fn flow(&self, machine: &Single) -> Option<u32> {
        let next = machine.cpu.place.pc;
        match self.op {
            Op::Compute(Compute { function: Function::Divide { .. }, .. }) => {
                Some((machine.cycles - self.before.cycles) as u32)
            }
            Op::Alu(Alu { dest: Some(PC), .. })
            | Op::Branch { condition: ..ALWAYS, .. }
            | Op::BranchOnZero { .. }
            | Op::TableBranch { .. }
            | Op::BranchRegister { link: true, .. } => Some(next),
            op if self.was_conditional && !op.takes_one_cycle() => Some(self.was_skipped.into()),
            Op::Load(Transfer { register: PC, address, .. }) if address.base != SP => Some(next),
            _ => None,
        }
    }
}

impl Batch<'_> {
    fn loaded(&self, input: &[u8]) -> Result<Single, Fault> {
        let mut machine = self.machine(&self.snapshot.machine.ram.flatten());
        self.load(&mut machine, (self.first_index, 1), input)?;
        Ok(machine)
    }

    /// Runs until the gate has closed, and shows each instruction.
    fn walk(
        &self,
        machine: &mut Single,
        mut see: impl FnMut(&mut Single, Passed),
    ) -> Result<(), Fault> {
        let (program, start) = (&self.snapshot.program, machine.cycles);
        let one_step = Limits { pause: Pause::AtOnce, ..self.limits };
        while !machine.gate.is_over() && !machine.has_ended(self.limits) {
            let place = machine.cpu.place;
            if machine.cycles - start > self.limits.cycles {
                return Err(Fault { address: place.pc, cause: Cause::Endless(self.limits.cycles) });
            }
            let (before, was_recorded) = (machine.counts(), machine.gate.is_open());
            let was_conditional = place.it_state != 0;
            let was_skipped =
                was_conditional && machine.cpu.holds(place.it_state >> 4).first() == 0;
            machine.accessed = None;
            let in_flash = program.instruction(place.pc).copied();
            let instruction = in_flash.or_else(|| machine.fetch_from_ram().ok());
            run_single(machine, program, one_step, &mut Rows::none())?;
            if let Some(Instruction { op, bytes, .. }) = instruction {
                let following = place.pc + u32::from(bytes);
                see(
                    machine,
                    Passed { op, was_conditional, was_skipped, following, before, was_recorded },
                );
            }
        }
        Ok(())
    }

    /// Lists the first `each` visits to every watched address, up to `most` in all, and sums up
    /// the rest.
    pub fn tour(
        &self,
        input: &[u8],
        watched: &[u32],
        each: usize,
        most: usize,
    ) -> Result<Tour, Fault> {
        let mut left: FxHashMap<u32, usize> =
            watched.iter().map(|&address| (address, each)).collect();
        let mut tour = Tour { lowest_stack: u32::MAX, ..Tour::default() };
        // The visits that have not returned, and the one whose stretch goes on.
        let (mut open, mut latest) = (Vec::<Stay>::new(), None);
        self.walk(&mut self.loaded(input)?, |machine, passed| {
            let (now, pc) = (machine.counts(), machine.cpu.place.pc);
            if !passed.was_recorded && !machine.gate.is_open() {
                return;
            }
            tour.bounds.get_or_insert((now, now)).1 = now;
            tour.lowest_stack = tour.lowest_stack.min(now.stack);
            if machine.is_in_stretch {
                return; // the gate does not see these arrivals either
            }
            let has_returned = |stay: &Stay| stay.link == pc && now.stack >= stay.stack;
            let oldest_returned = open.iter().position(has_returned);
            if oldest_returned.is_some() || left.contains_key(&pc) || machine.gate.is_over() {
                latest.take().into_iter().for_each(|stay| tour.end_stretch(stay, now.cycles));
            }
            if let Some(oldest) = oldest_returned {
                open.drain(oldest..).filter(has_returned).for_each(|stay| tour.end_call(stay, now));
            }
            let Some(left) = left.get_mut(&pc).filter(|_| machine.gate.is_open()) else { return };
            let index = (*left > 0 && tour.visits.len() < most).then_some(tour.visits.len());
            if index.is_some() {
                *left -= 1;
                let is_called = passed.is_call();
                let visit =
                    Visit { address: pc, is_called, entered: now, returned: None, stretch: 0 };
                tour.visits.push(visit);
            } else {
                tour.rest.entry(pc).or_default().visits += 1;
            }
            let link = machine.cpu[LR].first() & !1;
            let stay = Stay { address: pc, index, entered: now.cycles, link, stack: now.stack };
            latest = Some(stay);
            // The later turns of a loop return with its first, and need no place of their own.
            let is_in_loop = index.is_none()
                && open.last().is_some_and(|last| (last.link, last.stack) == (link, now.stack))
                && !passed.is_call();
            if !is_in_loop && open.len() < DEEPEST_CALL {
                open.push(stay);
            }
        })?;
        if let (Some(stay), Some((_, end))) = (latest, tour.bounds) {
            tour.end_stretch(stay, end.cycles);
        }
        Ok(tour)
    }

    /// Where the paths from some instructions meet again, going by what these runs execute.
    pub fn rejoins(
        &self,
        inputs: &[u8],
        runs: usize,
        addresses: &[u32],
    ) -> Result<Vec<Option<u32>>, Fault> {
        let mut machine: Single = self.machine(&self.snapshot.machine.ram.flatten());
        // Most instructions run many times, and a table is far quicker to ask than the set.
        let (mut executed, mut recent) = (HashSet::new(), vec![1; 1 << 16]);
        for run in 0..runs {
            self.load(&mut machine, (run as u64, 1), &inputs[run * self.input.bytes..])?;
            self.walk(&mut machine, |machine, _| {
                let address = machine.address;
                if std::mem::replace(&mut recent[address as usize / 2 % (1 << 16)], address)
                    != address
                {
                    executed.insert(address);
                }
            })?;
        }
        Ok(addresses.iter().map(|&at| rejoin(&self.snapshot.program, at, &executed)).collect())
    }

    /// What depends on data, over fewer than 2^16 traces in two groups.
    ///
    /// Traces are compared at the same execution of an instruction within the same chain of
    /// calls, so that they can be matched up again after they have branched apart.
    pub fn hazards(&self, inputs: &[u8], groups: &[u8]) -> Result<Vec<Hazard>, Fault> {
        let mut machine: Single = self.machine(&self.snapshot.machine.ram.flatten());
        // By kind, instruction and chain of calls: its executions in this trace, and their choices.
        let mut sites = FxHashMap::<(bool, u32, u32), (usize, Vec<Choice>)>::default();
        let (mut found, mut room, mut early) = (BTreeMap::new(), MOST_CHOICES, HashSet::new());
        for (trace, &group) in groups.iter().enumerate() {
            let input = &inputs[trace * self.input.bytes..];
            self.load(&mut machine, (self.first_index + trace as u64, 1), input)?;
            sites.values_mut().for_each(|site| site.0 = 0);
            // Return addresses, each with a hash of those before it.
            let (mut calls, mut opened) = (Vec::<(u32, u32)>::new(), None);
            self.walk(&mut machine, |machine, passed| {
                let (address, chain) = (machine.address, calls.last().map_or(0, |call| call.1));
                let cycle = passed
                    .was_recorded
                    .then(|| machine.cycles - 1 - *opened.get_or_insert(passed.before.cycles));
                if machine.peripherals.early_words > passed.before.early_words
                    && early.insert(address)
                {
                    found.insert((HazardKind::EarlyRandom, address), cycle);
                }
                let choices = [(true, passed.flow(machine)), (false, machine.accessed)];
                for (is_flow, value) in choices {
                    let (Some(cycle), Some(value)) = (cycle, value) else { continue };
                    if room == 0 && !sites.contains_key(&(is_flow, address, chain)) {
                        continue;
                    }
                    let (seen, choices) = sites.entry((is_flow, address, chain)).or_default();
                    if *seen == choices.len() && room > 0 {
                        room -= 1;
                        choices.push(Choice { first: value, cycle, counts: [0; 2], ones: None });
                    }
                    if let Some(choice) = choices.get_mut(*seen) {
                        choice.add(value, usize::from(group != 0));
                    }
                    *seen += 1;
                }
                if passed.is_call() && calls.len() < DEEPEST_CALL {
                    calls.push((
                        passed.following,
                        (chain ^ address).wrapping_mul(0x9e37_79b9).rotate_left(13),
                    ));
                } else if calls.last().is_some_and(|call| call.0 == machine.cpu.place.pc) {
                    calls.pop();
                }
            })?;
        }
        for (&(is_flow, address, _), (_, choices)) in &sites {
            let (varying, telling) = match is_flow {
                true => (HazardKind::Flow, HazardKind::TellingFlow),
                false => (HazardKind::MaskedAddress, HazardKind::Address),
            };
            let first_varying = choices.iter().find(|choice| choice.ones.is_some());
            let first_telling = choices.iter().find(|choice| choice.tells_groups_apart());
            for (kind, choice) in [(varying, first_varying), (telling, first_telling)] {
                if let Some(choice) = choice {
                    let earliest = found.entry((kind, address)).or_insert(Some(choice.cycle));
                    *earliest = Some(choice.cycle).min(*earliest);
                }
            }
        }
        Ok(found
            .into_iter()
            .map(|((kind, address), cycle)| Hazard { kind, address, cycle })
            .collect())
    }
}
