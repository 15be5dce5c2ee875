//! Runs one group of traces: in lockstep as far as they keep to one path, and otherwise one by one.

use crate::core::fault::{Cause, Fault};
use crate::core::machine::{Limits, Pause};
use crate::core::program::Program;
use crate::core::ram::Contents;
use crate::observe::paths::Needs;
use crate::observe::recorder::Rows;
use crate::observe::samples::{Sampler, Single};
use crate::run::batch::{Batch, LANES, Outcome};
use crate::run::board::run_single;
use crate::word::lanes::Vector;

/// Fewer traces are quicker one by one.
const FEWEST_IN_LOCKSTEP: usize = 8;

/// Up to [`LANES`] traces.
pub struct Group<'a> {
    pub first_index: u64,
    pub inputs: &'a [u8],
    pub outputs: &'a mut [u8],
    pub codes: &'a mut [i16],
    pub lengths: &'a mut [u64],
}

pub type Engine<V, const K: usize> =
    fn(&mut Sampler<V, K>, &Program, Limits, &mut Rows) -> Result<(), Fault>;

/// One thread's machines.
pub struct Worker<'a, V: Vector, const K: usize> {
    batch: &'a Batch<'a>,
    ram: &'a Contents,
    engine: Engine<V, K>,
    wide: Box<Sampler<V, K>>,
    singles: Vec<Single>,
}

/// Where the lanes branched apart, if they did.
fn divergence(result: Result<(), Fault>) -> Result<Option<u32>, Fault> {
    match result {
        Err(Fault { address, cause: Cause::Diverged }) => Ok(Some(address)),
        other => other.map(|()| None),
    }
}

impl<'a, V: Vector, const K: usize> Worker<'a, V, K> {
    pub fn new(batch: &'a Batch<'a>, ram: &'a Contents, engine: Engine<V, K>) -> Self {
        Self { batch, ram, engine, wide: Box::new(batch.machine(ram)), singles: Vec::new() }
    }

    pub fn run(&mut self, mut group: Group) -> Result<Outcome, Fault> {
        let (batch, traces) = (self.batch, (group.first_index, group.lengths.len()));
        let (mut outcome, mut is_lockstep) = (Outcome::default(), false);
        if batch.input.ram_bytes() == batch.input.bytes {
            batch.load(&mut self.wide, traces, group.inputs)?;
            outcome.varying_flow = self.run_wide(&mut group, batch.limits)?;
            outcome.varying_address = self.wide.varying_address;
            is_lockstep = outcome.varying_flow.is_none();
            if self.ends_trial(outcome.varying_flow) {
                return Ok(outcome);
            }
        }
        if !is_lockstep {
            outcome.recorded_varying_flow = self.run_apart(&mut group)?;
            outcome.varying_address = outcome.varying_address.or(self.wide.varying_address);
        }
        for (lane, &length) in group.lengths.iter().enumerate() {
            let row = &mut group.codes[lane * batch.samples..][..batch.samples];
            let recorded = length as usize * batch.snapshot.leakage.samples_per_cycle();
            row[batch.samples.min(recorded)..].fill(0);
            let output = &mut group.outputs[lane * batch.output.bytes..][..batch.output.bytes];
            match is_lockstep {
                true => batch.unload(&mut self.wide, lane, output)?,
                false => batch.unload(&mut self.singles[lane], 0, output)?,
            }
        }
        Ok(outcome)
    }

    fn ends_trial(&self, parted_at: Option<u32>) -> bool {
        let instruction = parted_at.and_then(|at| self.batch.snapshot.program.instruction(at));
        self.batch.needs.is_some() && instruction.is_some_and(|each| !each.is_site)
    }

    pub fn report(&self, all: &mut Needs) {
        let of_singles = self.singles.iter().map(|single| &single.observer.paths.needs);
        for needs in of_singles.chain([&self.wide.observer.paths.needs]).flatten() {
            needs.rooms.iter().for_each(|(&site, &room)| all.raise(site, room.into()));
        }
    }

    fn run_wide(&mut self, group: &mut Group, limits: Limits) -> Result<Option<u32>, Fault> {
        let mut rows = Rows { codes: group.codes, samples: self.batch.samples };
        let result = (self.engine)(&mut self.wide, &self.batch.snapshot.program, limits, &mut rows);
        group.lengths.fill(self.wide.observer.recorder.rewind() as u64);
        divergence(result)
    }

    /// For traces that may not keep to one path. Returns where they part while the gate is open.
    fn run_apart(&mut self, group: &mut Group) -> Result<Option<u32>, Fault> {
        let (batch, count) = (self.batch, group.lengths.len());
        let (program, limits) = (&batch.snapshot.program, batch.limits);
        let until = |pause| Limits { pause, ..limits };
        while self.singles.len() < count {
            self.singles.push(batch.machine(self.ram));
        }
        for (lane, single) in self.singles[..count].iter_mut().enumerate() {
            let index = group.first_index + lane as u64;
            batch.load(single, (index, 1), &group.inputs[lane * batch.input.bytes..])?;
        }
        self.run_unrecorded(count, until(Pause::AtOpening))?;

        batch.rewind(&mut self.wide, group.first_index, count);
        let singles = &mut self.singles[..count];
        let is_joined = singles[0].gate.is_open() && self.wide.join(singles);
        let parted_at =
            if is_joined { self.run_wide(group, until(Pause::AtClosing))? } else { None };
        if self.ends_trial(parted_at) {
            return Ok(parted_at);
        }
        let is_recorded = is_joined && parted_at.is_none();
        for (lane, single) in self.singles[..count].iter_mut().enumerate() {
            if is_recorded {
                self.wide.hand_back(lane, single);
            } else {
                let codes = &mut group.codes[lane * batch.samples..][..batch.samples];
                run_single(single, program, limits, &mut Rows { codes, samples: batch.samples })?;
                group.lengths[lane] = single.observer.recorder.rewind() as u64;
            }
        }
        if is_recorded && limits.pause != Pause::AtClosing {
            self.run_unrecorded(count, limits)?;
        }
        Ok(parted_at)
    }

    /// Takes the one-lane machines up to the gate, or on from it. Where they disagree on a
    /// condition, the larger part stays in lockstep and the rest go on alone.
    fn run_unrecorded(&mut self, count: usize, limits: Limits) -> Result<(), Fault> {
        let (program, wide) = (&*self.batch.snapshot.program, &mut *self.wide);
        let singles = &mut self.singles[..count];
        let alone = |single: &mut Single| run_single(single, program, limits, &mut Rows::none());
        let (mut together, varying_address) = (Vec::from_iter(0..count), wide.varying_address);
        let is_joined = count >= FEWEST_IN_LOCKSTEP && wide.join(singles);
        while is_joined && together.len() >= FEWEST_IN_LOCKSTEP {
            if (self.engine)(wide, program, limits, &mut Rows::none()).is_ok() {
                together.drain(..).for_each(|lane| wide.hand_back(lane, &mut singles[lane]));
                break;
            }
            // After any other fault they start over alone, and meet it again if it is real.
            let Some(fork) = wide.fork.take().filter(|_| !wide.is_in_stretch) else { break };
            let (held, failed) = together.iter().partition(|&&lane| fork.words()[lane] != 0);
            let mut sides: [Vec<usize>; 2] = [held, failed];
            sides.sort_by_key(Vec::len);
            let [leaving, staying] = sides;
            if staying.len() < FEWEST_IN_LOCKSTEP {
                together.iter().for_each(|&lane| wide.hand_back(lane, &mut singles[lane]));
                break;
            }
            for lane in leaving {
                wide.hand_back(lane, &mut singles[lane]);
                alone(&mut singles[lane])?;
            }
            // Spare lanes and those that left earlier are among these too.
            let kept = fork.words()[staying[0]];
            for lane in (0..LANES).filter(|&lane| fork.words()[lane] != kept) {
                wide.repeat_lane(lane, staying[0]);
            }
            together = staying;
        }
        wide.varying_address = varying_address;
        together.into_iter().try_for_each(|lane| alone(&mut singles[lane]))
    }
}
