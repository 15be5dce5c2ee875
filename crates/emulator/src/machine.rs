//! The whole board over some number of lanes, and the loop that runs it.

use crate::cpu::Cpu;
use crate::fault::{Cause, Fault, Step};
use crate::instruction::{Instruction, Op, PC, SP};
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
    /// Also once the trigger has fallen, in a run that follows it.
    pub ends_with_trigger: bool,
}

/// A write to the port of the trigger pin, with the counts after it.
#[derive(Clone, Copy)]
pub struct PortWrite {
    pub address: u32,
    pub trigger: bool,
    pub cycles: u64,
    pub instructions: u64,
    pub random_words: u64,
    pub stack: u32,
    /// Since the previous write.
    pub lowest_stack: u32,
}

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
    /// Record only while the trigger is high for the first time.
    pub follows_trigger: bool,
    /// The first instruction whose address operand differed between lanes.
    pub varying_address: Option<u32>,
    /// Kept by the one-lane machine alone.
    pub port_writes: Vec<PortWrite>,
    lowest_stack: u32,
    /// The register that the running instruction touched, if the loop must look at it.
    pub touched_peripheral: Option<u32>,
    /// Of the running instruction.
    pub address: u32,
}

impl<V: Vector, const K: usize> Machine<V, K> {
    const SINGLE: bool = Lanes::<V, K>::COUNT == 1;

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
            follows_trigger: false,
            varying_address: None,
            port_writes: Vec::new(),
            lowest_stack: u32::MAX,
            touched_peripheral: None,
            address: 0,
        }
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
                Some(Err(cause)) => return Err(Fault { address: self.address, cause }),
                Some(Ok(())) if self.probe.recorder.is_empty() => return Ok(()),
                _ => self.probe.recorder.flush(rows),
            }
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
            if limits.until == Some(self.cpu.pc) {
                return Ok(Some(()));
            }
            if self.cycles > deadline {
                return Err(Cause::Endless(limits.cycles));
            }
            let instruction =
                program.instruction(self.cpu.pc).ok_or(Cause::BadJump(self.cpu.pc))?;
            self.step(program, instruction)?;
            if Self::SINGLE {
                self.lowest_stack = self.lowest_stack.min(self.cpu[SP].first());
            }
            if self.touched_peripheral.is_some() {
                if self.attend_to_peripherals() {
                    return if limits.until.is_some() { Err(Cause::Starved) } else { Ok(Some(())) };
                }
                if limits.ends_with_trigger && self.probe.mode == Mode::Off {
                    return Ok(Some(()));
                }
            }
        }
        Ok(None)
    }

    /// True if the firmware now waits for serial input.
    #[cold]
    fn attend_to_peripherals(&mut self) -> bool {
        if self.touched_peripheral.take().is_some_and(Peripherals::is_output_port) {
            let trigger = self.peripherals.trigger();
            if Self::SINGLE && !self.follows_trigger {
                self.port_writes.push(PortWrite {
                    address: self.address,
                    trigger,
                    cycles: self.cycles,
                    instructions: self.instructions,
                    random_words: self.peripherals.random_words,
                    stack: self.cpu[SP].first(),
                    lowest_stack: std::mem::replace(&mut self.lowest_stack, u32::MAX),
                });
            }
            if self.follows_trigger && trigger && self.probe.mode == Mode::Latching {
                self.probe.start_recording();
            } else if self.follows_trigger && !trigger && self.probe.is_recording() {
                self.probe.mode = Mode::Off;
            }
        }
        self.peripherals.take_idle()
    }

    #[inline(always)]
    fn step(&mut self, program: &Program, instruction: &Instruction) -> Step {
        self.address = self.cpu.pc;
        self.cpu.pc = self.address + u32::from(instruction.bytes);
        self.instructions += 1;
        if let Some(history) = self.probe.history() {
            history.address = self.address;
        }
        if instruction.reads_pc {
            self.cpu[PC] = Lanes::splat(self.address + 4);
        }

        let in_it_block = self.cpu.it_state != 0;
        let mut partial = None;
        if in_it_block {
            let condition = self.cpu.advance_it();
            let passing = self.cpu.holds(condition);
            match (passing.uniform(), &instruction.op) {
                (Some(0), op) => {
                    // Timed as if it ran, so that lanes on both sides stay in step.
                    let dest = if let Op::Alu(alu) = op { alu.dest } else { None };
                    self.previous = Previous::computed(dest);
                    self.quiet_cycle();
                    return Ok(());
                }
                (Some(_), _) => {}
                (None, Op::Alu(alu)) if alu.dest != Some(PC) => {
                    partial = Some(self.save_for_failing_lanes(alu.dest, &passing));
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
