//! Who ran in a cycle, and whose values it met: what ties a leak to its instructions.

use crate::instruction::{REGISTERS, Register};
use crate::probe::{Activity, COMPONENTS, LATCHES};
use std::collections::HashMap;

/// One cycle. An address of 0 means that there is none.
#[derive(Clone, Copy, Default)]
pub struct Event {
    /// Of the instruction.
    pub address: u32,
    /// The register that it overwrote.
    pub register: Option<Register>,
    /// For each component that it drove, the instruction that drove it last before.
    pub earlier: [u32; COMPONENTS.len()],
    /// A second register that it overwrote, and the instruction that wrote that before.
    pub second: Option<(Register, u32)>,
}

#[derive(Clone)]
pub struct History {
    /// Of the running instruction.
    pub address: u32,
    /// One for each wanted cycle that has passed.
    pub events: Vec<Event>,
    wanted: Vec<u64>,
    cycle: u64,
    /// Whether the last event is of the cycle just gone.
    is_fresh: bool,
    latches: [u32; LATCHES],
    registers: [u32; REGISTERS],
    memory: HashMap<u32, u32>,
}

impl History {
    /// `wanted` rises, and counts recorded cycles.
    pub fn new(wanted: Vec<u64>) -> Self {
        let (latches, registers, memory) = ([0; _], [0; _], HashMap::new());
        let events = Vec::new();
        Self { address: 0, events, wanted, cycle: 0, is_fresh: false, latches, registers, memory }
    }

    #[inline(never)]
    pub fn cycle<L>(&mut self, activity: &Activity<L>, is_recorded: bool) {
        let address = self.address;
        let register = activity.overwritten.map(|(register, _)| register);
        let mut event = Event { address, register, ..Event::default() };
        let [_, in_register, in_memory, in_latches @ ..] = &mut event.earlier;
        if let Some(register) = register {
            *in_register = std::mem::replace(&mut self.registers[usize::from(register)], address);
        }
        if let Some((cell, _)) = activity.memory {
            *in_memory = self.memory.insert(cell & !3, address).unwrap_or(0);
        }
        let Activity { latch_a, latch_b, alu, load_bus, store_bus, .. } = *activity;
        let driven = [latch_a, latch_b, alu, load_bus, store_bus, load_bus.or(store_bus)];
        for ((earlier, last), driven) in in_latches.iter_mut().zip(&mut self.latches).zip(driven) {
            if driven.is_some() {
                *earlier = std::mem::replace(last, address);
            }
        }
        self.is_fresh = is_recorded && self.wanted.get(self.events.len()) == Some(&self.cycle);
        if self.is_fresh {
            self.events.push(event);
        }
        self.cycle += u64::from(is_recorded);
    }

    pub fn also_writes(&mut self, register: Register) {
        let earlier = std::mem::replace(&mut self.registers[usize::from(register)], self.address);
        if let Some(event) = self.events.last_mut().filter(|_| self.is_fresh) {
            event.second = Some((register, earlier));
        }
    }
}
