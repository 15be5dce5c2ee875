//! Many traces from one snapshot, in lockstep and on several cores.

use crate::core::fault::{Cause, Fault};
use crate::core::gate::Gate;
use crate::core::machine::{Limits, Machine};
use crate::core::ram::{Contents, Ram};
use crate::observe::paths::Needs;
use crate::observe::samples::{Sampler, Samples};
use crate::random::{Purpose, Streams};
use crate::run::board::Board;
use crate::run::worker::{Engine, Group, Worker};
use crate::word::Word;
use crate::word::lanes::{Lanes, Vector};
use std::sync::Mutex;

/// Traces that run in lockstep.
pub const LANES: usize = 64;

/// Where a trace's row of bytes goes to or comes from: RAM, and then the serial line for the rest.
/// A shorter answer is padded with zeros, and a longer one cut.
pub struct Port<'a> {
    /// Addresses and sizes, one part after another.
    pub parts: &'a [(u32, u32)],
    pub bytes: usize,
}

impl Port<'_> {
    pub(crate) fn addresses(&self) -> impl Iterator<Item = u32> {
        self.parts.iter().flat_map(|&(start, size)| start..start.saturating_add(size))
    }

    pub(crate) fn ram_bytes(&self) -> usize {
        self.parts.iter().map(|&(_, size)| size as usize).sum::<usize>().min(self.bytes)
    }
}

/// For each trace: go back to the snapshot, give it its input, run, and take its output.
/// Samples are recorded while the gate is open.
pub struct Batch<'a> {
    pub snapshot: &'a Board,
    pub limits: Limits,
    pub gate: Gate,
    /// Masks and noise depend on the seed and a trace's index, and on nothing else.
    pub first_index: u64,
    pub input: Port<'a>,
    pub output: Port<'a>,
    pub samples: usize,
    pub threads: usize,
    /// Use no processor-specific code.
    pub portable: bool,
    /// For trial runs: where to note the room that stretches need. Lanes that part at no site then
    /// go no further, and only the outcome counts.
    pub needs: Option<&'a Mutex<Needs>>,
}

/// The addresses of the first instructions that behaved differently from lane to lane.
#[derive(Clone, Copy, Default)]
pub struct Outcome {
    pub varying_flow: Option<u32>,
    pub varying_address: Option<u32>,
    /// Like the first, but only while the gate was open.
    pub recorded_varying_flow: Option<u32>,
}

type Results = Vec<(u64, Result<Outcome, Fault>)>;

impl Batch<'_> {
    /// `lengths` gets the cycles for which each trace's gate was open. A shorter trace is
    /// padded with zeros, and a longer one cut.
    pub fn run(
        &self,
        mut inputs: &[u8],
        mut outputs: &mut [u8],
        mut codes: &mut [i16],
        lengths: &mut [u64],
    ) -> Result<Outcome, Fault> {
        let threads = self.threads.clamp(1, lengths.len().div_ceil(LANES).max(1));
        let starts = (self.first_index..).step_by(LANES);
        let queue =
            Mutex::new(starts.zip(lengths.chunks_mut(LANES)).map(|(first_index, lengths)| {
                const ROWS: &str = "a row for each trace";
                let count = lengths.len();
                Group {
                    first_index,
                    inputs: inputs.split_off(..count * self.input.bytes).expect(ROWS),
                    outputs: outputs.split_off_mut(..count * self.output.bytes).expect(ROWS),
                    codes: codes.split_off_mut(..count * self.samples).expect(ROWS),
                    lengths,
                }
            }));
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
                recorded_varying_flow: all.recorded_varying_flow.or(group.recorded_varying_flow),
            })
        })
    }

    fn work<'g>(&self, ram: &Contents, next: &impl Fn() -> Option<Group<'g>>) -> Results {
        #[cfg(target_arch = "x86_64")]
        if !self.portable && is_x86_feature_detected!("avx2") {
            type Wide = Sampler<crate::word::avx2::Avx2, { LANES / 8 }>;
            #[target_feature(enable = "avx2")]
            fn run(
                machine: &mut Wide,
                program: &crate::core::program::Program,
                limits: Limits,
                rows: &mut crate::observe::recorder::Rows,
            ) -> Result<(), Fault> {
                machine.run(program, limits, rows)
            }
            // SAFETY: AVX2 was detected just above.
            return self.work_with(ram, next, |a, b, c, d| unsafe { run(a, b, c, d) });
        }
        self.work_with::<u32, LANES>(ram, next, Sampler::run)
    }

    fn work_with<'g, V: Vector, const K: usize>(
        &self,
        ram: &Contents,
        next: &impl Fn() -> Option<Group<'g>>,
        engine: Engine<V, K>,
    ) -> Results {
        let mut worker = Worker::new(self, ram, engine);
        let mut results = Results::new();
        while let Some(group) = next() {
            results.push((group.first_index, worker.run(group)));
            if results.last().is_some_and(|(_, result)| result.is_err()) {
                break;
            }
        }
        if let Some(needs) = self.needs {
            worker.report(&mut needs.lock().expect("no worker panics with the lock"));
        }
        results
    }

    pub(crate) fn machine<V: Vector, const K: usize>(&self, ram: &Contents) -> Sampler<V, K> {
        let Board { machine, leakage, seed, .. } = self.snapshot;
        let (masks, mut observer) =
            (Streams::new(*seed, Purpose::Masks, |_| 0), Samples::new(leakage, *seed));
        observer.paths.needs = self.needs.map(|_| Needs::default());
        Machine::new(Ram::new(ram.clone()), machine.peripherals.clone(), masks, observer)
    }

    /// Back to the snapshot, with the masks and noise of `count` traces.
    pub(crate) fn rewind<V: Vector, const K: usize>(
        &self,
        machine: &mut Sampler<V, K>,
        first: u64,
        count: usize,
    ) {
        let Board { machine: snapshot, seed, .. } = self.snapshot;
        // Spare lanes repeat the last trace, so that they never branch apart by themselves.
        let trace = |lane: usize| first + lane.min(count - 1) as u64;
        machine.go_back_to(snapshot, &self.gate);
        machine.supply = Streams::new(*seed, Purpose::Masks, trace);
        machine.observer.await_recording();
        machine.observer.latches =
            snapshot.observer.latches.map(|latch| Lanes::filled(latch.first()));
        machine.observer.recorder.rewind();
        machine.observer.recorder.reseed(Streams::new(*seed, Purpose::Noise, trace));
    }

    /// Readies `count` traces. Only a one-lane machine has a serial line of its own.
    pub(crate) fn load<V: Vector, const K: usize>(
        &self,
        machine: &mut Sampler<V, K>,
        (first_index, count): (u64, usize),
        inputs: &[u8],
    ) -> Result<(), Fault> {
        self.rewind(machine, first_index, count);
        let size = self.input.bytes;
        machine.peripherals.send(&inputs[self.input.ram_bytes()..size]);
        for lane in 0..Lanes::<V, K>::LANES {
            for (at, &byte) in
                self.input.addresses().zip(&inputs[lane.min(count - 1) * size..][..size])
            {
                machine.ram.set_byte(at, lane, byte).ok_or(self.fault(Cause::BadWrite(at)))?;
            }
        }
        Ok(())
    }

    pub(crate) fn unload<V: Vector, const K: usize>(
        &self,
        machine: &mut Sampler<V, K>,
        lane: usize,
        output: &mut [u8],
    ) -> Result<(), Fault> {
        let (output, answer) = output.split_at_mut(self.output.ram_bytes());
        let sent = machine.peripherals.from_target.iter().chain(std::iter::repeat(&0));
        answer.iter_mut().zip(sent).for_each(|(byte, &sent)| *byte = sent);
        for (at, byte) in self.output.addresses().zip(output) {
            *byte = machine.ram.byte(at, lane).ok_or(self.fault(Cause::BadRead(at)))?;
        }
        Ok(())
    }

    pub(crate) fn fault(&self, cause: Cause) -> Fault {
        Fault { address: self.snapshot.machine.cpu.place.pc, cause }
    }
}
