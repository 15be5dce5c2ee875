//! Runs the lanes through a stretch in groups, one for each path, and records them all in step.
//!
//! While one group runs, the other lanes mirror one of its own, so that they raise no fault. Their
//! own registers wait in a copy, and what is written to their RAM meanwhile is taken back.

use super::samples::Sampler;
use crate::chip::peripherals::Clocks;
use crate::core::cpu::Place;
use crate::core::fault::{Cause, Step};
use crate::core::instruction::{Instruction, Op};
use crate::core::machine::{Limits, Pause};
use crate::core::program::Program;
use crate::core::stretch::Calls;
use crate::core::timing::Previous;
use crate::word::Word;
use crate::word::lanes::{Lanes, Vector};
use std::collections::{BTreeMap, HashSet};

/// For each site, the room that trial runs have shown it to need.
#[derive(Clone, Default)]
pub struct Needs {
    pub rooms: BTreeMap<u32, u32>,
    /// Sites, each with an instruction of its stretch.
    seen: HashSet<(u32, u32)>,
}

impl Needs {
    pub fn raise(&mut self, site: u32, cycles: u64) {
        let room = self.rooms.entry(site).or_default();
        *room = cycles.try_into().unwrap_or(u32::MAX).max(*room);
    }
}

/// Lanes that wait at a fork, with what they have in common.
#[derive(Clone)]
struct Waiting<L> {
    lanes: L,
    place: Place,
    previous: Previous,
    cycles: u64,
    clocks: Clocks,
    calls: Calls,
}

/// The lanes of one open stretch. A set of lanes is a word with all ones in those.
#[derive(Clone)]
struct Level<L> {
    lanes: L,
    running: L,
    waiting: Vec<Waiting<L>>,
    /// Once they have parted: the state of those that are not running.
    resting: Vec<L>,
    /// The first of the RAM's accesses that was made by the lanes now running.
    journal_from: usize,
    /// Where the first group came out, and the cycles that all lanes have taken so far.
    exit: Option<Place>,
    cycles: u64,
}

#[derive(Clone)]
pub struct Paths<V, const K: usize> {
    levels: Vec<Level<Lanes<V, K>>>,
    /// A running lane, if any others are not running.
    leader: Option<usize>,
    /// The samples of the outermost stretch, and how many of them the recorder has been given.
    samples: Vec<Lanes<V, K>>,
    given: usize,
    /// They are complete.
    is_due: bool,
    /// The run is over once the recorder has them.
    ends_run: bool,
    /// Before the last instruction: the samples that the recorder held, and whether it took any.
    pub before_step: (usize, bool),
    pub needs: Option<Needs>,
}

impl<V: Vector, const K: usize> Paths<V, K> {
    pub fn new() -> Self {
        let (levels, samples) = (Vec::new(), Vec::new());
        Self {
            levels,
            leader: None,
            samples,
            given: 0,
            is_due: false,
            ends_run: false,
            before_step: (0, false),
            needs: None,
        }
    }

    pub fn rewind(&mut self) {
        *self = Self { needs: self.needs.take(), ..Self::new() };
    }

    #[inline(always)]
    pub fn is_due(&self) -> bool {
        self.is_due
    }
}

#[inline(always)]
fn count<V: Vector, const K: usize>(lanes: &Lanes<V, K>) -> u64 {
    lanes.words().iter().filter(|&&word| word != 0).count() as u64
}

/// Lanes that are apart keep only the registers of the core, so the others must not change.
fn changes_more_than_the_core(instruction: &Instruction) -> bool {
    instruction.needs_fpu || matches!(instruction.op, Op::WriteSpecial(..) | Op::SetMasks { .. })
}

impl<V: Vector, const K: usize> Sampler<V, K> {
    /// Goes through all that differs between lanes, but for their RAM.
    #[inline(always)]
    fn each_word(&mut self, mut visit: impl FnMut(usize, &mut Lanes<V, K>)) {
        let mut index = 0;
        for word in self.cpu.core_values_mut().chain(self.observer.values_mut()) {
            visit(index, word);
            index += 1;
        }
        for part in 0..4 {
            let mut word = self.supply.state(part);
            visit(index + part, &mut word);
            self.supply.set_state(part, word);
        }
    }

    /// Copies the state of some lanes into `resting`.
    #[inline(always)]
    fn set_aside(&mut self, lanes: Lanes<V, K>, resting: &mut Vec<Lanes<V, K>>) {
        self.each_word(
            #[inline(always)]
            |index, word| match resting.get_mut(index) {
                Some(kept) => *kept = word.or_else(lanes, *kept),
                None => resting.push(*word),
            },
        );
    }

    #[inline(always)]
    fn mirror(&mut self, running: Lanes<V, K>) {
        if let Some(leader) = self.observer.paths.leader {
            for word in self.cpu.core_values_mut() {
                *word = word.or_else(running, Lanes::splat(word.words()[leader]));
            }
        }
    }

    /// From here on, these of the level's lanes run.
    #[inline(always)]
    fn switch(&mut self, level: &mut Level<Lanes<V, K>>, running: Lanes<V, K>) {
        self.ram.take_back(level.journal_from, level.lanes & !level.running);
        let is_apart = running.uniform().is_none();
        level.journal_from = self.ram.keep_journal(is_apart);
        level.running = running;
        self.observer.paths.leader = running.words().iter().position(|&w| is_apart && w != 0);
        self.mirror(running);
    }

    /// The lanes for which a condition does not hold wait, and the others go on.
    #[inline(always)]
    fn part(&mut self, level: &mut Level<Lanes<V, K>>, holds: Lanes<V, K>) {
        let staying = level.running & !holds.zero_mask();
        let lanes = level.running & !staying;
        self.set_aside(lanes, &mut level.resting);
        level.waiting.push(Waiting {
            lanes,
            place: self.cpu.place,
            previous: self.previous,
            cycles: self.cycles,
            clocks: self.peripherals.clocks(),
            calls: self.stretches.calls.clone(),
        });
        self.switch(level, staying);
    }

    /// The running lanes have come through. False if others have yet to, and those run next.
    #[inline(always)]
    fn finish_group(&mut self, level: &mut Level<Lanes<V, K>>) -> Step<bool> {
        let start = self.stretches.open.last().expect("a stretch for each level").start;
        level.cycles += count(&level.running) * (self.cycles - start);
        if *level.exit.get_or_insert(self.cpu.place) != self.cpu.place {
            return Err(Cause::Diverged);
        }
        if level.resting.is_empty() {
            return Ok(true);
        }
        self.set_aside(level.running, &mut level.resting);
        self.each_word(
            #[inline(always)]
            |index, word| *word = level.resting[index],
        );
        let Some(next) = level.waiting.pop() else {
            self.switch(level, level.lanes);
            return Ok(true);
        };
        (self.cpu.place, self.previous, self.cycles) = (next.place, next.previous, next.cycles);
        self.peripherals.set_clocks(next.clocks);
        self.stretches.calls = next.calls;
        self.switch(level, next.lanes);
        Ok(false)
    }

    /// Moves the last instruction's samples from the recorder to their place in the stretch.
    #[inline(always)]
    fn collect(&mut self, running: Lanes<V, K>, recorded: usize) {
        let (open, from) = (&self.stretches.open, self.stretches.stepped_from);
        let (outermost, end) = (open[0], open[open.len() - 1].end);
        let (recorder, paths) = (&mut self.observer.recorder, &mut self.observer.paths);
        for (cycle, sample) in (from..end).zip(recorder.take_since(recorded)) {
            let place = (cycle - outermost.start) as usize;
            if paths.samples.len() <= place {
                paths.samples.resize(place + 1, Lanes::splat(0));
            }
            paths.samples[place] = sample.or_else(running, paths.samples[place]);
        }
    }

    /// Every instruction that trials reach in a stretch is to have room once.
    fn note_need(&mut self) {
        let Some(needs) = &mut self.observer.paths.needs else { return };
        for stretch in self.stretches.open.iter().filter(|stretch| stretch.site.room > 0) {
            if needs.seen.insert((stretch.site.address, self.address)) {
                needs.raise(stretch.site.address, self.cycles - stretch.start);
            }
        }
    }

    /// After each instruction of a stretch, with what came of it.
    #[inline(always)]
    pub fn follow_stretch(
        &mut self,
        program: &Program,
        limits: Limits,
        result: Step<Option<()>>,
    ) -> Step<Option<()>> {
        let (recorded, was_recording) = self.observer.paths.before_step;
        let mut levels = std::mem::take(&mut self.observer.paths.levels);
        let outermost = self.stretches.open[0];
        if levels.len() < self.stretches.open.len() {
            let lanes = levels.last().map_or(Lanes::splat(u32::MAX), |outer| outer.running);
            let journal_from = self.ram.keep_journal(self.observer.paths.leader.is_some());
            let (running, waiting, resting) = (lanes, Vec::new(), Vec::new());
            levels.push(Level {
                lanes,
                running,
                waiting,
                resting,
                journal_from,
                exit: None,
                cycles: 0,
            });
        }
        let level = levels.last_mut().expect("a level for each stretch");
        let is_site = program.instruction(self.address).is_some_and(|each| each.is_site);
        if let (Err(Cause::Diverged), true, Some(holds)) = (&result, is_site, self.fork.take()) {
            self.previous = self.stretches.previous;
            self.part(level, holds);
            self.observer.paths.levels = levels;
            return Ok(None);
        }
        let ends_run = result?.is_some();
        self.collect(level.running, recorded);
        self.note_need();
        let instruction = self.follow_calls(program);
        if self.observer.paths.leader.is_some() {
            if self.stretches.was_eventful || instruction.is_none_or(changes_more_than_the_core) {
                self.address = outermost.site.address;
                return Err(Cause::Diverged);
            }
            if instruction.is_some_and(|each| !each.op.takes_one_cycle()) {
                self.mirror(level.running);
            }
        }
        let is_broken_off = was_recording != self.observer.is_recording()
            || (ends_run && limits.pause != Pause::AtOnce);
        let mut end = self.cycles.min(outermost.end);
        while !is_broken_off && self.has_rejoined() {
            let level = levels.last_mut().expect("a level for each stretch");
            if !self.finish_group(level).inspect_err(|_| self.address = outermost.site.address)? {
                break;
            }
            let stretch = self.close_stretch();
            if let Some(needs) =
                self.observer.paths.needs.as_mut().filter(|_| stretch.site.room > 0)
            {
                needs.raise(stretch.site.address, level.cycles.div_ceil(count(&level.lanes)));
            }
            end = stretch.end;
            levels.pop();
        }
        if !is_broken_off && !levels.is_empty() {
            self.observer.paths.levels = levels;
            return Ok(ends_run.then_some(()));
        }
        self.leave_stretches();
        let paths = &mut self.observer.paths;
        let length = if was_recording { (end - outermost.start) as usize } else { 0 };
        paths.samples.resize(length, Lanes::splat(0));
        (paths.is_due, paths.ends_run) = (true, ends_run);
        Ok(None)
    }

    /// Hands the recorder as many of a finished stretch's samples as it has room for.
    #[inline(always)]
    pub fn give_samples(&mut self, limits: Limits) -> Step<Option<()>> {
        let (recorder, paths) = (&mut self.observer.recorder, &mut self.observer.paths);
        while let Some(&sample) = paths.samples.get(paths.given) {
            if recorder.is_full() {
                return Ok(None);
            }
            recorder.push(sample);
            paths.given += 1;
        }
        paths.samples.clear();
        (paths.given, paths.is_due) = (0, false);
        let ends_run = paths.ends_run;
        Ok((self.arrive(limits)? || ends_run).then_some(()))
    }
}
