//! The whole board over some number of lanes, and the loop that runs it.

use crate::cpu::Cpu;
use crate::fault::{Cause, Fault, Step};
use crate::gate::Gate;
use crate::instruction::{Instruction, LR, PC, SP};
use crate::lanes::{Lanes, Vector};
use crate::peripherals::Peripherals;
use crate::probe::{Activity, Leakage, Mode, Probe};
use crate::program::Program;
use crate::ram::Ram;
use crate::random::{Purpose, Streams};
use crate::recorder::{Recorder, Rows};
use crate::timing::Previous;

/// When a run ends.
#[derive(Clone, Copy)]
pub struct Limits {
    /// On reaching this address. With none, once the firmware waits for serial input.
    pub until: Option<u32>,
    /// Any longer is an endless loop.
    pub cycles: u64,
    pub pause: Pause,
}

/// Where a run returns before its end.
#[derive(Clone, Copy, PartialEq)]
pub enum Pause {
    Never,
    /// Of the gate.
    AtOpening,
    AtClosing,
    /// After one instruction. Only the one-lane machine does that.
    AtOnce,
}

#[derive(Clone, Copy)]
pub struct Counts {
    pub cycles: u64,
    pub instructions: u64,
    pub random_words: u64,
    pub early_words: u64,
    pub stack: u32,
}

/// A write to the port of the trigger pin, with the counts after it.
#[derive(Clone, Copy)]
pub struct PortWrite {
    pub address: u32,
    pub trigger: bool,
    pub counts: Counts,
    /// Since the previous write.
    pub lowest_stack: u32,
}

/// Later ones are dropped, so that no loop can fill the host's memory.
const MOST_PORT_WRITES: usize = 1 << 20;

pub type Single = Machine<u32, 1>;

#[derive(Clone)]
pub struct Machine<V, const K: usize> {
    pub cpu: Cpu<V, K>,
    pub ram: Ram<V, K>,
    pub peripherals: Peripherals,
    pub probe: Probe<V, K>,
    pub masks: Streams<V, K>,
    pub previous: Previous,
    pub cycles: u64,
    pub instructions: u64,
    pub gate: Gate,
    /// What each lane's cycle counter is ahead by, after they took different paths.
    pub counter_skew: Lanes<V, K>,
    /// The first instruction whose address operand differed between lanes.
    pub varying_address: Option<u32>,
    pub stack_floor: u32,
    /// These three serve the one-lane machine alone. None if nobody wants the writes.
    pub port_writes: Option<Vec<PortWrite>>,
    pub accessed: Option<u32>,
    lowest_stack: u32,
    /// The register that the running instruction touched, if the loop must look at it.
    pub touched_peripheral: Option<u32>,
    /// Of the running instruction.
    pub address: u32,
}

impl<V: Vector, const K: usize> Machine<V, K> {
    pub const SINGLE: bool = Lanes::<V, K>::COUNT == 1;

    pub fn new(ram: Ram<V, K>, peripherals: Peripherals, leakage: &Leakage, seed: u64) -> Self {
        let noise = Streams::new(seed, Purpose::Noise, |_| 0);
        Self {
            cpu: Cpu::at_reset().spread(),
            ram,
            peripherals,
            probe: Probe::new(leakage, Recorder::new(leakage.noise, noise)),
            masks: Streams::new(seed, Purpose::Masks, |_| 0),
            previous: Previous::default(),
            cycles: 0,
            instructions: 0,
            gate: Gate::shut(),
            counter_skew: Lanes::zero(),
            varying_address: None,
            port_writes: None,
            accessed: None,
            stack_floor: 0,
            lowest_stack: u32::MAX,
            touched_peripheral: None,
            address: 0,
        }
    }

    pub fn counts(&self) -> Counts {
        let Peripherals { random_words, early_words, .. } = self.peripherals;
        let (cycles, instructions, stack) = (self.cycles, self.instructions, self.cpu[SP].first());
        Counts { cycles, instructions, random_words, early_words, stack }
    }

    pub fn has_ended(&self, limits: Limits) -> bool {
        limits.until == Some(self.cpu.place.pc) || self.peripherals.is_waiting_for_input()
    }

    #[inline(always)]
    pub fn idle(&mut self, cycles: u32) {
        self.cycles += u64::from(cycles);
        self.probe.idle(cycles);
    }

    #[inline(always)]
    pub fn quiet_cycle(&mut self) {
        self.cycles += 1;
        self.probe.cycle(Activity::NONE);
    }

    #[inline(always)]
    pub fn run(&mut self, program: &Program, limits: Limits, rows: &mut Rows) -> Result<(), Fault> {
        let deadline = self.cycles.saturating_add(limits.cycles);
        let mut ended = None;
        // One call of each large function, since all of them are inlined.
        loop {
            if ended.is_none() {
                ended = self.run_until_full(program, limits, deadline).transpose();
            }
            match ended {
                Some(Err(cause)) => return Err(self.fault(cause)),
                Some(Ok(())) if self.probe.recorder.is_empty() => return Ok(()),
                _ => self.probe.recorder.flush(rows),
            }
        }
    }

    /// Only the one-lane machine watches its stack all the time.
    #[cold]
    fn fault(&self, cause: Cause) -> Fault {
        let stack = self.cpu[SP].first();
        let is_overflow = stack < self.stack_floor && cause != Cause::Diverged;
        Fault {
            address: self.address,
            cause: if is_overflow { Cause::StackOverflow(stack) } else { cause },
        }
    }

    /// `Some` when the run is over, `None` when the recorder needs flushing.
    #[inline(always)]
    fn run_until_full(
        &mut self,
        program: &Program,
        limits: Limits,
        deadline: u64,
    ) -> Step<Option<()>> {
        while !self.probe.recorder.is_full() {
            if limits.until == Some(self.cpu.place.pc) {
                return Ok(Some(()));
            }
            if self.cycles > deadline {
                return Err(Cause::Endless(limits.cycles));
            }
            let pc = self.cpu.place.pc;
            self.step(program, program.instruction(pc).ok_or(Cause::BadJump(pc))?)?;
            if Self::SINGLE {
                let stack = self.cpu[SP].first();
                self.lowest_stack = self.lowest_stack.min(stack);
                if stack < self.stack_floor {
                    return Err(Cause::StackOverflow(stack));
                }
            }
            let is_eventful =
                self.touched_peripheral.is_some() || self.cpu.place.pc == self.gate.watched;
            if is_eventful && self.attend(limits)? || Self::SINGLE && limits.pause == Pause::AtOnce
            {
                return Ok(Some(()));
            }
        }
        Ok(None)
    }

    /// To the trigger, the gate and the serial line. True if the run ends or pauses here.
    #[cold]
    fn attend(&mut self, limits: Limits) -> Step<bool> {
        let (touched, was_open) = (self.touched_peripheral.take(), self.gate.is_open());
        if touched.is_some_and(Peripherals::is_output_port) {
            let (trigger, counts) = (self.peripherals.trigger(), self.counts());
            if let Some(writes) = &mut self.port_writes
                && writes.len() < MOST_PORT_WRITES
            {
                let lowest_stack = std::mem::replace(&mut self.lowest_stack, u32::MAX);
                writes.push(PortWrite { address: self.address, trigger, counts, lowest_stack });
            }
            self.gate.see_trigger(trigger);
        }
        if self.cpu.place.pc == self.gate.watched {
            self.gate.arrive(self.cpu[LR].first(), self.cpu[SP].first());
        }
        let mut pause = None;
        if self.gate.is_open() && !was_open {
            self.probe.start_recording();
            pause = Some(Pause::AtOpening);
        } else if was_open && !self.gate.is_open() {
            self.probe.mode = Mode::Off;
            pause = Some(Pause::AtClosing);
        }
        match touched.is_some() && self.peripherals.is_waiting_for_input() {
            true if limits.until.is_some() => Err(Cause::Starved),
            is_waiting => Ok(is_waiting || pause == Some(limits.pause)),
        }
    }

    #[inline(always)]
    fn step(&mut self, program: &Program, instruction: &Instruction) -> Step {
        self.address = self.cpu.place.pc;
        self.cpu.place.pc = self.address + u32::from(instruction.bytes);
        self.instructions += 1;
        if let Some(history) = self.probe.history() {
            history.address = self.address;
        }
        if instruction.reads_pc {
            self.cpu[PC] = Lanes::splat(self.address + 4);
        }

        let in_it_block = self.cpu.place.it_state != 0;
        let mut partial = None;
        if in_it_block {
            let condition = self.cpu.advance_it();
            let passing = self.cpu.holds(condition);
            match (passing.uniform(), &instruction.op) {
                (Some(0), op) => {
                    // Timed as if it ran, so that lanes on both sides stay in step.
                    let [dest, _] = op.written();
                    self.previous = Previous::computed(dest);
                    self.quiet_cycle();
                    return Ok(());
                }
                (Some(_), _) => {}
                (None, op) if op.takes_one_cycle() => {
                    partial = Some(self.save_for_failing_lanes(op, &passing));
                }
                (None, _) => return Err(Cause::Diverged),
            }
        }
        self.execute(program, &instruction.op, in_it_block)?;
        if let Some(saved) = partial {
            self.undo_in_failing_lanes(&saved);
        }
        Ok(())
    }
}
