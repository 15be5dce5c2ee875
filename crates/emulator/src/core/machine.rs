//! The whole board over some number of lanes, and the loop that runs it.

use super::activity::{Activity, Observer};
use super::cpu::Cpu;
use super::decode::decode;
use super::fault::{Cause, Fault, Step};
use super::gate::Gate;
use super::instruction::{Instruction, LR, PC, SP};
use super::line::Line;
use super::program::Program;
use super::ram::Ram;
use super::stretch::Stretches;
use super::timing::Previous;
use crate::chip::Timing;
use crate::chip::peripherals::Peripherals;
use crate::word::Word;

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
    /// When the gate opens, and when it closes.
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

#[derive(Clone)]
pub struct Machine<W: Word, O> {
    pub cpu: Cpu<W>,
    pub ram: Ram<W>,
    pub peripherals: Peripherals,
    /// The chip's, at hand.
    pub timing: Timing,
    pub observer: O,
    pub supply: W::Supply,
    pub previous: Previous,
    pub cycles: u64,
    pub instructions: u64,
    pub gate: Gate,
    /// What each lane's cycle counter is ahead by, after they took different paths.
    pub counter_skew: W,
    /// Only for lanes that came from one-lane machines.
    pub line: Option<Line<W>>,
    /// After the lanes have diverged at a condition: all ones where it holds. The machine then
    /// stands before that instruction again.
    pub fork: Option<W>,
    /// The first instruction whose address operand differed between lanes.
    pub varying_address: Option<u32>,
    pub stack_floor: u32,
    /// Within one, the loop returns after each instruction.
    pub is_in_stretch: bool,
    pub stretches: Stretches,
    /// These three serve the one-lane machine alone. None if nobody wants the writes.
    pub port_writes: Option<Vec<PortWrite>>,
    pub accessed: Option<u32>,
    lowest_stack: u32,
    /// The register that the running instruction touched, if the loop must look at it.
    pub touched_peripheral: Option<u32>,
    /// Of the running instruction.
    pub address: u32,
}

impl<W: Word, O: Observer<W>> Machine<W, O> {
    pub const SINGLE: bool = W::LANES == 1;

    pub fn new(ram: Ram<W>, peripherals: Peripherals, supply: W::Supply, observer: O) -> Self {
        Self {
            cpu: Cpu::at_reset(),
            ram,
            timing: peripherals.hardware.chip.timing,
            peripherals,
            observer,
            supply,
            previous: Previous::default(),
            cycles: 0,
            instructions: 0,
            gate: Gate::shut(),
            counter_skew: W::filled(0),
            line: None,
            fork: None,
            varying_address: None,
            port_writes: None,
            accessed: None,
            stack_floor: 0,
            is_in_stretch: false,
            stretches: Stretches::default(),
            lowest_stack: u32::MAX,
            touched_peripheral: None,
            address: 0,
        }
    }

    /// All lanes take the state of the snapshot that the RAM was made from.
    pub fn go_back_to(&mut self, snapshot: &Machine<impl Word, impl Sized>, gate: &Gate) {
        self.cpu.spread(&snapshot.cpu);
        self.ram.restore();
        self.peripherals.clone_from(&snapshot.peripherals);
        (self.previous, self.cycles) = (snapshot.previous, snapshot.cycles);
        (self.gate, self.stack_floor) = (gate.clone(), snapshot.stack_floor);
        (self.varying_address, self.counter_skew) = (None, W::filled(0));
        (self.line, self.fork) = (None, None);
        (self.is_in_stretch, self.stretches) = (false, Stretches::default());
    }

    /// Whether a condition holds, for an instruction that has done nothing yet.
    #[inline(always)]
    pub fn side(&mut self, holds: W, it_state: u8) -> Step<bool> {
        holds.decide().map(|word| word != 0).ok_or_else(
            #[inline(always)]
            || self.fork_by(holds, it_state),
        )
    }

    /// Goes back to before the running instruction, on which these lanes differ from the others.
    #[inline(always)]
    pub fn fork_by(&mut self, lanes: W, it_state: u8) -> Cause {
        (self.cpu.place.pc, self.cpu.place.it_state) = (self.address, it_state);
        self.fork = Some(lanes);
        Cause::Diverged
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
    pub fn idle(&mut self, instruction: &Instruction, cycles: u32) {
        self.cycles += u64::from(cycles);
        for _ in 0..cycles {
            self.observer.cycle(&Activity::quiet(instruction, &self.cpu));
        }
    }

    /// The floor is the main stack's. The process stack may lie anywhere.
    #[inline(always)]
    pub fn check_stack(&self, stack: u32) -> Step {
        match stack < self.stack_floor && !self.cpu.place.uses_process_stack() {
            true => Err(Cause::StackOverflow(stack)),
            false => Ok(()),
        }
    }

    /// The next instruction, where the firmware has copied code into RAM.
    #[cold]
    pub fn fetch_from_ram(&mut self) -> Step<Instruction> {
        let pc = self.cpu.place.pc;
        let mut halfword = |address: u32| {
            let word = *self.ram.word(self.ram.index(address).ok_or(Cause::BadJump(pc))?);
            let half = word.shr(8 * (address % 4)) & W::splat(0xffff);
            half.decide().map(|half| half as u16).ok_or(Cause::Diverged)
        };
        match halfword(pc)? {
            // It would be a move that does nothing, and is RAM that nobody has written.
            0 => Err(Cause::BadJump(pc)),
            first if decode(pc, first, 0).bytes == 2 => Ok(decode(pc, first, 0)),
            first => Ok(decode(pc, first, halfword(pc + 2)?)),
        }
    }

    /// An instruction that overflows the stack may meet another fault first.
    #[cold]
    pub fn fault(&self, cause: Cause) -> Fault {
        let overflow = self.check_stack(self.cpu[SP].first()).err();
        let cause = overflow.filter(|_| cause != Cause::Diverged).unwrap_or(cause);
        Fault { address: self.address, cause }
    }

    /// `Some` when the run is over, `None` when the observer is full or a stretch is open.
    #[inline(always)]
    pub fn run_until_full(
        &mut self,
        program: &Program,
        limits: Limits,
        deadline: u64,
    ) -> Step<Option<()>> {
        while !self.observer.is_full() {
            if limits.until == Some(self.cpu.place.pc) {
                return Ok(Some(()));
            }
            if self.cycles > deadline {
                return Err(Cause::Endless(limits.cycles));
            }
            let from_ram;
            let instruction = match program.instruction(self.cpu.place.pc) {
                Some(instruction) => instruction,
                None => {
                    from_ram = self.fetch_from_ram()?;
                    &from_ram
                }
            };
            if instruction.is_site | self.is_in_stretch {
                self.prepare_step(program, instruction);
            }
            self.step(program, instruction)?;
            let stack = self.cpu[SP].first();
            if Self::SINGLE {
                self.lowest_stack = self.lowest_stack.min(stack);
            }
            self.check_stack(stack)?;
            let is_eventful =
                self.touched_peripheral.is_some() || self.cpu.place.pc == self.gate.watched;
            if is_eventful && self.attend(limits)? || Self::SINGLE && limits.pause == Pause::AtOnce
            {
                return Ok(Some(()));
            }
            if self.is_in_stretch {
                break;
            }
        }
        Ok(None)
    }

    /// To the trigger, the gate and the serial line. True if the run ends or pauses here.
    #[cold]
    pub fn attend(&mut self, limits: Limits) -> Step<bool> {
        self.stretches.was_eventful = true;
        let (touched, was_open) = (self.touched_peripheral.take(), self.gate.is_open());
        if touched.is_some_and(|address| self.peripherals.is_output_port(address)) {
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
            self.observer.set_recording(true);
            pause = Some(Pause::AtOpening);
        } else if was_open && !self.gate.is_open() {
            self.observer.set_recording(false);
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
        self.observer.begin(self.address, instruction);
        if instruction.reads_pc {
            self.cpu[PC] = W::splat(self.address + 4);
        }

        let it_state = self.cpu.place.it_state;
        let in_it_block = it_state != 0;
        let mut partial = None;
        if in_it_block {
            let condition = self.cpu.advance_it();
            let passing = self.cpu.holds(condition);
            if passing.uniform().is_none() && instruction.op.takes_one_cycle() {
                partial = Some(self.save_for_failing_lanes(&instruction.op, &passing));
            } else if !self.side(passing, it_state)? {
                // Timed as if it ran, so that lanes on both sides stay in step.
                let [dest, _] = instruction.op.written();
                self.previous = Previous::computed(dest);
                self.idle(instruction, 1);
                return Ok(());
            }
        }
        if instruction.needs_fpu && !self.peripherals.is_fpu_on {
            return Err(Cause::FpuOff);
        }
        self.execute(program, instruction, in_it_block)?;
        if let Some(saved) = partial {
            self.undo_in_failing_lanes(&saved);
        }
        Ok(())
    }
}
