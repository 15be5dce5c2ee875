//! Runs one trace on traced words, for its flow graph.

use super::batch::Batch;
use crate::core::activity::Observer;
use crate::core::fault::{Cause, Fault, Step};
use crate::core::machine::{Limits, Machine, Pause};
use crate::core::program::Program;
use crate::core::ram::Ram;
use crate::graph::{FlowGraph, Operation};
use crate::leakage::{Model, Stock};
use crate::observe::graph::GraphWriter;
use crate::random::{Purpose, Streams};
use crate::word::Word;
use crate::word::traced::{Graph, Sources, Traced};

/// Words of RAM whose nodes are wanted, as they are when the run first comes to an address.
pub struct Watch {
    pub address: u32,
    pub words: Vec<u32>,
}

pub struct GraphRequest<'a> {
    /// The cycles of the window to keep, rising; None for all.
    pub cycles: Option<&'a [u32]>,
    /// Without this all is public, and the graph tells only which instructions ran.
    pub follows_data: bool,
    pub watch: Option<Watch>,
    pub most_bytes: usize,
}

type Tracer<'g, M> = Machine<Traced<'g>, GraphWriter<'g, M>>;

impl<M: Model> Tracer<'_, M> {
    /// As `run_until_full`, and through stretches.
    fn run_through(
        &mut self,
        program: &Program,
        limits: Limits,
        deadline: u64,
    ) -> Step<Option<()>> {
        loop {
            let (was_open, ended) =
                (self.gate.is_open(), self.run_until_full(program, limits, deadline)?);
            if !self.is_in_stretch || self.observer.is_full() {
                return Ok(ended);
            }
            self.follow_calls(program);
            let is_broken_off =
                ended.is_some() || (self.stretches.was_eventful && was_open != self.gate.is_open());
            while !is_broken_off && self.has_rejoined() {
                self.close_stretch();
            }
            if is_broken_off || self.stretches.open.is_empty() {
                self.leave_stretches();
                if ended.is_some() || self.arrive(limits)? {
                    return Ok(Some(()));
                }
            }
        }
    }
}

impl Batch<'_> {
    /// None if it would take more than `most_bytes`.
    pub fn graph(&self, input: &[u8], request: &GraphRequest) -> Result<Option<FlowGraph>, Fault> {
        self.graph_under::<Stock>(input, request)
    }

    fn graph_under<M: Model>(
        &self,
        input: &[u8],
        request: &GraphRequest,
    ) -> Result<Option<FlowGraph>, Fault> {
        let graph = Graph::default();
        let mut machine = self.tracer::<M>(&graph, input, request)?;
        let (program, deadline) =
            (&self.snapshot.program, machine.cycles.saturating_add(self.limits.cycles));
        let limits = Limits { pause: Pause::AtClosing, ..self.limits };
        let mut watched = Vec::new();
        if let Some(Watch { address, words }) = &request.watch {
            let until = Limits { until: Some(*address), pause: Pause::Never, ..limits };
            machine.run_through(program, until, deadline).map_err(|cause| machine.fault(cause))?;
            for &at in words.iter().filter(|_| machine.cpu.place.pc == *address) {
                let index = machine.ram.index(at).ok_or(self.fault(Cause::BadRead(at)))?;
                watched.push(machine.ram.word(index).node_in(&mut graph.borrow_mut()));
            }
        }
        if !machine.gate.is_over() {
            let ended = machine.run_through(program, limits, deadline);
            if ended.map_err(|cause| machine.fault(cause))?.is_none() && !machine.observer.has_all()
            {
                return Ok(None);
            }
        }
        machine.observer.settle();
        let GraphWriter { cycles, terms, frames, .. } = machine.observer;
        let (seed, input_bytes) = (self.snapshot.seed, input.len());
        let mut whole = FlowGraph {
            cycles,
            terms,
            frames,
            watched,
            seed,
            input_bytes,
            ..graph.take().finish()
        };
        whole.prune();
        Ok(Some(whole))
    }

    /// At the snapshot, with its input in place.
    fn tracer<'g, M: Model>(
        &self,
        graph: &'g Graph,
        input: &[u8],
        request: &GraphRequest,
    ) -> Result<Tracer<'g, M>, Fault> {
        let (snapshot, in_ram) = (&self.snapshot.machine, self.input.ram_bytes());
        let sources = Sources {
            graph: request.follows_data.then_some(graph),
            masks: Streams::new(self.snapshot.seed, Purpose::Masks, |_| self.first_index),
            random_words: 0,
            next_byte: in_ram as u32,
        };
        let latches = snapshot.observer.latches.map(|latch| latch.first());
        let observer = GraphWriter::new(
            graph,
            &self.snapshot.leakage,
            latches,
            request.cycles,
            request.most_bytes,
        );
        let ram = Ram::new(snapshot.ram.flatten());
        let mut machine = Machine::new(ram, snapshot.peripherals.clone(), sources, observer);
        machine.go_back_to(snapshot, &self.gate);
        machine.peripherals.send(&input[in_ram..]);

        let (addresses, mut offset): (Vec<_>, _) =
            (self.input.addresses().take(in_ram).collect(), 0);
        while let Some(&at) = addresses.get(offset) {
            let index = machine.ram.index(at).ok_or(self.fault(Cause::BadWrite(at)))?;
            let (cell, number) = (machine.ram.word(index), offset as u32);
            if at % 4 == 0 && addresses[offset..].starts_with(&[at, at + 1, at + 2, at + 3]) {
                let value = u32::from_le_bytes([0, 1, 2, 3].map(|byte| input[offset + byte]));
                *cell = machine.supply.word(Operation::Input, number, value);
                offset += 4;
            } else {
                let byte = machine.supply.word(Operation::InputByte, number, input[offset].into());
                let shift = 8 * (at % 4);
                *cell = byte.shl(shift).or_else(Traced::splat(0xff << shift), *cell);
                offset += 1;
            }
        }
        Ok(machine)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::activity::Activity;
    use crate::leakage::Terms;
    use crate::*;

    /// What the stock model leaves out: the opcode, the operand before the shifter, an address and
    /// the lanes of the bus.
    struct Other;

    impl Model for Other {
        fn cycle<W: Word>(activity: &Activity<W>, terms: &mut impl Terms<W>) {
            terms.weight(0, &W::splat(activity.instruction.encoding));
            if let Some(second) = &activity.second {
                terms.weight(1, second.unshifted);
            }
            if let Some(access) = &activity.access {
                terms.weight(2, access.address);
                terms.weight(3, &(access.lanes() & *access.bus));
            }
        }
    }

    #[test]
    fn a_new_model_needs_nothing_but_its_own_terms() {
        let (flash, ram) = (CHIPS[0].flash.base, CHIPS[0].ram[0].base);
        // nop; ldr r0, [sp]; lsls r1, r0, #28; mov r2, sp; ldrb r1, [r2, #1]; b .
        let code: [u16; 6] = [0xbf00, 0x9800, 0x0701, 0x466a, 0x7851, 0xe7fe];
        let vectors = [ram, flash + 9].map(u32::to_le_bytes).concat();
        let image = [vectors, code.map(u16::to_le_bytes).concat()].concat();
        let memory = Memory { code: vec![(flash, image)], ram: vec![(ram, 64)] };
        let hardware =
            Hardware { chip: CHIPS[0], rng_period: 0, rng_fault: None, external_clock: true };
        let board = Board::new(
            &memory,
            hardware,
            Leakage { weights: [[0.0; _]; _], noise: 0.0, response: None },
            0,
        );
        let batch = Batch {
            snapshot: &board.unwrap(),
            limits: Limits { until: None, cycles: 100, pause: Pause::Never },
            gate: Gate::new(&[Await::Visit(flash + 10, 1)], &[Await::Visit(flash + 18, 1)]),
            first_index: 0,
            input: Port { parts: &[(ram, 4)], bytes: 4 },
            output: Port { parts: &[], bytes: 0 },
            samples: 0,
            threads: 1,
            portable: true,
            needs: None,
        };
        let request =
            GraphRequest { cycles: None, follows_data: true, watch: None, most_bytes: 1 << 20 };
        let graph = batch.graph_under::<Other>(&[0; 4], &request).unwrap().unwrap();

        let mut weights = vec![0; graph.terms.len()];
        let results = Evaluation { holds: &mut [false], weights: &mut weights, values: &mut [] };
        graph.evaluate(&[0xff, 0x07, 0, 0x80], &[0], &[], false, results);
        let components: Vec<_> = graph.terms.iter().map(|term| term.component).collect();
        assert_eq!((components, weights), (vec![3, 1, 3], vec![12, 12, 3]));
        // The second cycle is that of the load: its opcode has 3 bits set, and its address one.
        assert_eq!(graph.cycles.public_weights[COMPONENTS.len()..][..3], [3, 0, 1]);
    }
}
