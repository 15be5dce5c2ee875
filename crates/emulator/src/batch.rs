//! Many traces from one snapshot, in lockstep and on several cores.

use crate::board::{Board, run_single};
use crate::fault::{Cause, Fault};
use crate::lanes::{Lanes, Vector};
use crate::machine::{Limits, Machine};
use crate::probe::Mode;
use crate::program::Program;
use crate::ram::Ram;
use crate::random::{Purpose, Streams};
use crate::recorder::Rows;
use std::sync::{Arc, Mutex};

/// Traces that run in lockstep.
pub const LANES: usize = 64;

/// For each trace: go back to the snapshot, write its input to RAM, run, and read its output.
/// Samples are recorded while the trigger is high for the first time.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub snapshot: &'a Board,
    pub limits: Limits,
    /// Masks and noise depend on the seed and a trace's index, and on nothing else.
    pub first_index: u64,
    /// Addresses, and bytes for each trace; neither size is zero.
    pub input_at: (u32, usize),
    pub output_at: (u32, usize),
    pub samples: usize,
    pub threads: usize,
    /// Use no processor-specific code.
    pub portable: bool,
}

/// The addresses of the first instructions that behaved differently from lane to lane.
#[derive(Clone, Copy, Default)]
pub struct Outcome {
    pub varying_flow: Option<u32>,
    pub varying_address: Option<u32>,
}

/// Up to [`LANES`] traces.
struct Group<'a> {
    first_index: u64,
    inputs: &'a [u8],
    outputs: &'a mut [u8],
    codes: &'a mut [i16],
    lengths: &'a mut [u64],
}

type Engine<V, const K: usize> =
    fn(&mut Machine<V, K>, &Program, Limits, &mut Rows) -> Result<(), Fault>;
type Results = Vec<(u64, Result<Outcome, Fault>)>;

impl Batch<'_> {
    /// `lengths` gets the cycles for which each trace's trigger was high. A shorter trace is
    /// padded with zeros, and a longer one cut.
    pub fn run(
        &self,
        inputs: &[u8],
        outputs: &mut [u8],
        codes: &mut [i16],
        lengths: &mut [u64],
    ) -> Result<Outcome, Fault> {
        let threads = self.threads.clamp(1, lengths.len().div_ceil(LANES).max(1));
        let all = Group { first_index: self.first_index, inputs, outputs, codes, lengths };
        let queue = Mutex::new(self.split(all, LANES));
        let next = || queue.lock().expect("no worker panics with the lock").next();
        let ram = self.snapshot.machine.ram.flatten();
        let mut results = std::thread::scope(|scope| {
            let helpers: Vec<_> =
                (1..threads).map(|_| scope.spawn(|| self.work(&ram, &next))).collect();
            let mut results = self.work(&ram, &next);
            results.extend(helpers.into_iter().flat_map(|helper| helper.join().unwrap()));
            results
        });
        // In order, so that the same finding is reported whatever the thread count.
        results.sort_by_key(|&(first_index, _)| first_index);
        results.into_iter().try_fold(Outcome::default(), |all, (_, result)| {
            let group = result?;
            Ok(Outcome {
                varying_flow: all.varying_flow.or(group.varying_flow),
                varying_address: all.varying_address.or(group.varying_address),
            })
        })
    }

    fn split<'g>(&self, group: Group<'g>, size: usize) -> impl Iterator<Item = Group<'g>> {
        let Group { first_index, inputs, outputs, mut codes, lengths } = group;
        let samples = self.samples;
        (first_index..)
            .step_by(size)
            .zip(inputs.chunks(size * self.input_at.1))
            .zip(outputs.chunks_mut(size * self.output_at.1))
            .zip(lengths.chunks_mut(size))
            .map(move |(((first_index, inputs), outputs), lengths)| {
                let codes = codes.split_off_mut(..lengths.len() * samples).expect("a row a trace");
                Group { first_index, inputs, outputs, codes, lengths }
            })
    }

    fn work<'g>(&self, ram: &Arc<[u32]>, next: &impl Fn() -> Option<Group<'g>>) -> Results {
        #[cfg(target_arch = "x86_64")]
        if !self.portable && is_x86_feature_detected!("avx2") {
            type Wide = Machine<crate::avx2::Avx2, { LANES / 8 }>;
            #[target_feature(enable = "avx2")]
            fn run(
                machine: &mut Wide,
                program: &Program,
                limits: Limits,
                rows: &mut Rows,
            ) -> Result<(), Fault> {
                machine.run(program, limits, rows)
            }
            // SAFETY: AVX2 was detected just above.
            return self.work_with(ram, next, |a, b, c, d| unsafe { run(a, b, c, d) });
        }
        self.work_with::<u32, LANES>(ram, next, Machine::run)
    }

    fn work_with<'g, V: Vector, const K: usize>(
        &self,
        ram: &Arc<[u32]>,
        next: &impl Fn() -> Option<Group<'g>>,
        engine: Engine<V, K>,
    ) -> Results {
        let (mut wide, mut single) = (self.machine(ram), self.machine(ram));
        let mut results = Results::new();
        while let Some(mut group) = next() {
            let first_index = group.first_index;
            let result = match self.run_group(&mut wide, engine, &mut group) {
                Ok(()) => Ok(None),
                Err(Fault { address, cause: Cause::Diverged }) => self
                    .split(group, 1)
                    .try_for_each(|mut lane| self.run_group(&mut single, run_single, &mut lane))
                    .map(|()| Some(address)),
                Err(fault) => Err(fault),
            };
            let varying_address = wide.varying_address;
            results.push((
                first_index,
                result.map(|varying_flow| Outcome { varying_flow, varying_address }),
            ));
            if result.is_err() {
                break;
            }
        }
        results
    }

    fn machine<V: Vector, const K: usize>(&self, ram: &Arc<[u32]>) -> Box<Machine<V, K>> {
        let Board { machine, leakage, seed, .. } = self.snapshot;
        Box::new(Machine::new(Ram::new(ram.clone()), machine.peripherals.clone(), leakage, *seed))
    }

    fn run_group<V: Vector, const K: usize>(
        &self,
        machine: &mut Machine<V, K>,
        engine: Engine<V, K>,
        group: &mut Group,
    ) -> Result<(), Fault> {
        let Board { machine: snapshot, program, seed, .. } = self.snapshot;
        // Spare lanes repeat the last trace, so that they never branch apart by themselves.
        let last = group.lengths.len() - 1;
        let trace = |lane: usize| group.first_index + lane.min(last) as u64;
        machine.cpu = snapshot.cpu.spread();
        machine.ram.restore();
        machine.peripherals.clone_from(&snapshot.peripherals);
        machine.masks = Streams::new(*seed, Purpose::Masks, trace);
        machine.probe.mode = Mode::Latching;
        machine.probe.latches = snapshot.probe.latches.map(|latch| Lanes::splat(latch.first()));
        machine.probe.recorder.rewind();
        machine.probe.recorder.reseed(Streams::new(*seed, Purpose::Noise, trace));
        (machine.previous, machine.cycles) = (snapshot.previous, snapshot.cycles);
        (machine.follows_trigger, machine.varying_address) = (true, None);

        let outside_ram = |cause| Fault { address: snapshot.cpu.pc, cause };
        let (address, size) = self.input_at;
        for lane in 0..Lanes::<V, K>::COUNT {
            for (at, &byte) in (address..).zip(&group.inputs[lane.min(last) * size..][..size]) {
                machine.ram.set_byte(at, lane, byte).ok_or(outside_ram(Cause::BadWrite(at)))?;
            }
        }

        let mut rows = Rows { codes: group.codes, samples: self.samples };
        engine(machine, program, self.limits, &mut rows)?;

        let length = machine.probe.recorder.rewind();
        group.lengths.fill(length as u64);
        if length < self.samples {
            group.codes.chunks_mut(self.samples).for_each(|row| row[length..].fill(0));
        }
        let (address, size) = self.output_at;
        for (lane, output) in group.outputs.chunks_mut(size).enumerate() {
            for (at, byte) in (address..).zip(output) {
                *byte = machine.ram.byte(at, lane).ok_or(outside_ram(Cause::BadRead(at)))?;
            }
        }
        Ok(())
    }
}
