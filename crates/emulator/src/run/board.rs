//! One board, as a host sees it: flash it, talk to it, look inside.

use crate::chip::peripherals::{Hardware, Peripherals};
use crate::core::activity::Observer;
use crate::core::fault::Fault;
use crate::core::instruction::{LR, PC, Register, SP};
use crate::core::machine::{Limits, Machine, PortWrite};
use crate::core::program::Program;
use crate::core::ram::{Contents, Ram};
use crate::core::stretch::Site;
use crate::leakage::Leakage;
use crate::observe::recorder::Rows;
use crate::observe::samples::{Samples, Single};
use crate::random::{Purpose, Streams};
use crate::word::lanes::Lanes;
use crate::word::{Supply, Word};
use std::sync::Arc;

/// What the chip holds.
pub struct Memory {
    /// Addresses and bytes. The first starts with the vector table.
    pub code: Vec<(u32, Vec<u8>)>,
    /// Addresses and sizes.
    pub ram: Vec<(u32, u32)>,
}

#[derive(Clone)]
pub struct Board {
    pub(crate) program: Arc<Program>,
    pub(crate) machine: Single,
    pub(crate) leakage: Leakage,
    pub(crate) seed: u64,
}

/// The one copy of the one-lane engine.
#[inline(never)]
pub(crate) fn run_single(
    machine: &mut Single,
    program: &Program,
    limits: Limits,
    rows: &mut Rows,
) -> Result<(), Fault> {
    machine.run(program, limits, rows)
}

impl Board {
    /// A board just out of reset. Its masks and noise are those of trace 0 of a batch.
    pub fn new(
        memory: &Memory,
        hardware: Hardware,
        leakage: Leakage,
        seed: u64,
    ) -> Result<Self, String> {
        let (program, ram) = (
            Program::new(&memory.code, hardware.chip.flash)?,
            Ram::new(Contents::zeroed(&memory.ram)?),
        );
        let (masks, observer) =
            (Streams::new(seed, Purpose::Masks, |_| 0), Samples::new(&leakage, seed));
        let mut machine: Single = Machine::new(ram, Peripherals::new(hardware), masks, observer);
        machine.port_writes = Some(Vec::new());
        let vector = |index: u32| program.word(memory.code[0].0 + 4 * index).unwrap_or(0);
        machine.cpu[SP] = Lanes::splat(vector(0) & !3);
        machine.cpu[LR] = Lanes::splat(u32::MAX);
        machine.cpu.place.pc = vector(1) & !1;
        Ok(Self { program: Arc::new(program), machine, leakage, seed })
    }

    /// Runs, recording a sample a cycle for as long as `samples` has room. Returns the cycles.
    pub fn run(&mut self, limits: Limits, samples: &mut [i16]) -> Result<u64, Fault> {
        let machine = &mut self.machine;
        let start = machine.cycles;
        if !samples.is_empty() {
            machine.observer.set_recording(true);
        }
        let mut rows = Rows { samples: samples.len(), codes: samples };
        let result = run_single(machine, &self.program, limits, &mut rows);
        machine.observer.await_recording();
        machine.observer.recorder.rewind();
        result.map(|()| machine.cycles - start)
    }

    /// A stack pointer below this is an overflow.
    pub fn set_stack_floor(&mut self, floor: u32) {
        self.machine.stack_floor = floor;
    }

    pub fn set_sites(&mut self, sites: &[Site]) {
        if !sites.is_empty() {
            Arc::make_mut(&mut self.program).set_sites(sites);
        }
    }

    pub fn send(&mut self, bytes: &[u8]) {
        self.machine.peripherals.send(bytes);
    }

    pub fn receive(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.machine.peripherals.from_target)
    }

    pub fn take_port_writes(&mut self) -> Vec<PortWrite> {
        self.machine.port_writes.replace(Vec::new()).unwrap_or_default()
    }

    pub fn hardware(&mut self) -> &mut Hardware {
        &mut self.machine.peripherals.hardware
    }

    pub fn cycles(&self) -> u64 {
        self.machine.cycles
    }

    pub fn instructions(&self) -> u64 {
        self.machine.instructions
    }

    pub fn random_words(&self) -> u64 {
        self.machine.peripherals.random_words
    }

    pub fn early_random_words(&self) -> u64 {
        self.machine.peripherals.early_words
    }

    /// Takes the word that the RNG would give next.
    pub fn next_random_word(&mut self) -> u32 {
        self.machine.supply.random().first()
    }

    /// r0 to r15, then the APSR.
    pub fn registers(&self) -> Vec<u32> {
        let cpu = &self.machine.cpu;
        let general = (0..PC).map(|register: Register| cpu[register].first());
        general.chain([cpu.place.pc, cpu.status().first()]).collect()
    }

    /// None unless all of it is RAM.
    pub fn read_ram(&mut self, address: u32, count: u32) -> Option<Vec<u8>> {
        (address..address.checked_add(count)?).map(|at| self.machine.ram.byte(at, 0)).collect()
    }

    /// None unless all of it is RAM.
    pub fn write_ram(&mut self, address: u32, bytes: &[u8]) -> Option<()> {
        (address..).zip(bytes).try_for_each(|(at, &byte)| self.machine.ram.set_byte(at, 0, byte))
    }

    pub fn write_peripheral(&mut self, address: u32, word: u32) -> Option<()> {
        self.machine.peripherals.write(address, word, u32::MAX, self.machine.cycles).ok()
    }

    pub fn read_peripheral(&mut self, address: u32) -> Option<u32> {
        self.machine.peripherals.read(address, self.machine.cycles).ok()
    }
}
