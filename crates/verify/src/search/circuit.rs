//! A flow graph as gates on single bits. Shifts, masks and packed fields become mere wiring.

use crate::{InputByte, Probe};
use masklab_emulator::{FlowGraph, NONE, Node, Operation};
use rustc_hash::FxHashMap;
use std::array::from_fn;

/// Twice the number of a gate, plus one if it is inverted.
pub type Bit = u32;
pub type Word = [Bit; 32];
const ZERO: Bit = 0;
const ONE: Bit = 1;

/// About 500 MB. The nodes beyond are left out.
const MOST_GATES: usize = 10_000_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Gate {
    Zero,
    Secret,
    Random,
    /// Its operands are never inverted.
    Xor(Bit, Bit),
    And(Bit, Bit),
    /// One bit of the result of `functions[function]`.
    Output {
        function: u32,
        bit: u8,
    },
}

/// A table or an instruction that is only ever evaluated, and never taken apart.
pub struct Function {
    node: Node,
    /// For a table these are the address and then its words.
    operands: Vec<Word>,
    /// The bits of the operands that vary, not inverted, each once and rising.
    pub inputs: Vec<Bit>,
}

pub struct Circuit<'g> {
    graph: &'g FlowGraph,
    pub gates: Vec<Gate>,
    /// For each gate, the newest random bit that it depends on. Random bits count from 1 in the
    /// order of their first use, which is not always that in which they were drawn.
    pub newest_random: Vec<u32>,
    /// For each gate, the longest chain of gates that leads to it.
    pub depths: Vec<u32>,
    pub functions: Vec<Function>,
    words: Vec<Word>,
    known: FxHashMap<Gate, Bit>,
    used_randoms: u32,
}

impl<'g> Circuit<'g> {
    pub fn new(graph: &'g FlowGraph, inputs: &[InputByte]) -> Self {
        let mut circuit = Self {
            graph,
            gates: vec![Gate::Zero],
            newest_random: vec![0],
            depths: vec![0],
            functions: Vec::new(),
            words: Vec::new(),
            known: FxHashMap::default(),
            used_randoms: 0,
        };
        let bytes = circuit.input_bytes(inputs);
        for node in &graph.nodes {
            if circuit.gates.len().max(8 * circuit.words.len()) > MOST_GATES {
                break;
            }
            let word = circuit.word(node, &bytes);
            circuit.words.push(word);
        }
        circuit.known = FxHashMap::default();
        circuit
    }

    /// Each bit of the probe as the XOR of two gates, the larger first, without inversions.
    /// None if the circuit ends before the probe.
    pub fn observe(&self, probe: Probe) -> Option<[[Bit; 2]; 32]> {
        let word = |node: u32| match node {
            NONE => Some(&[ZERO; 32]),
            _ => self.words.get(node as usize),
        };
        let (one, other) = (word(probe[0])?, word(probe[1])?);
        Some(from_fn(|at| {
            let (high, low) = (one[at].max(other[at]) & !1, one[at].min(other[at]) & !1);
            match self.gates[high as usize / 2] {
                _ if high == low => [ZERO; 2],
                // A register that is updated in place shows only what was added to it.
                Gate::Xor(kept, added) | Gate::Xor(added, kept) if kept == low => [added, ZERO],
                _ => [high, low],
            }
        }))
    }

    /// The function's result, given the value of each of its `inputs` by its place there.
    pub fn evaluate(&self, function: &Function, input: impl Fn(usize) -> bool) -> u32 {
        let is_set = |bit: Bit| function.inputs.binary_search(&(bit & !1)).is_ok_and(&input);
        let value = |word: &Word| {
            word.iter().rev().fold(0, |value, &bit| value << 1 | u32::from(is_set(bit)) ^ bit & 1)
        };
        let (operands, number) = (&function.operands, function.node.parameter as usize);
        if function.node.operation == Operation::Function {
            return self.graph.calls[number].result(from_fn(|at| value(&operands[at])));
        }
        let offset = value(&operands[0]).wrapping_sub(self.graph.tables[number].first_address);
        operands.get(1 + offset as usize / 4).map_or(0, value)
    }

    fn input_bytes(&mut self, inputs: &[InputByte]) -> Vec<[Bit; 8]> {
        let source = |input: &InputByte| match input {
            InputByte::Zero => [ZERO; 8],
            InputByte::Random => from_fn(|_| self.push(Gate::Random, &[])),
            InputByte::Secret | InputByte::Masked(_) => from_fn(|_| self.push(Gate::Secret, &[])),
        };
        let mut bytes: Vec<_> = inputs.iter().map(source).collect();
        for (at, input) in inputs.iter().enumerate() {
            if let InputByte::Masked(masks) = input {
                for &mask in masks {
                    bytes[at] = from_fn(|bit| self.xor(bytes[at][bit], bytes[mask][bit]));
                }
            }
        }
        bytes
    }

    fn word(&mut self, node: &Node, bytes: &[[Bit; 8]]) -> Word {
        let operand = |at| self.words.get(node.operands[at] as usize).copied();
        let operands: [Word; 4] = from_fn(|at: usize| operand(at).unwrap_or([ZERO; 32]));
        let ([a, b, ..], number) = (operands, node.parameter as usize);
        match node.operation {
            Operation::Constant => from_fn(|at| node.parameter >> at & 1),
            Operation::Input => from_fn(|at| bytes[number + at / 8][at % 8]),
            Operation::InputByte => from_fn(|at| *bytes[number].get(at).unwrap_or(&ZERO)),
            Operation::Random => from_fn(|_| self.push(Gate::Random, &[])),
            Operation::And => from_fn(|at| self.and(a[at], b[at])),
            Operation::Or => from_fn(|at| self.and(a[at] ^ 1, b[at] ^ 1) ^ 1),
            Operation::Xor => from_fn(|at| self.xor(a[at], b[at])),
            Operation::Add => self.sum(a, b),
            Operation::ShiftLeft => from_fn(|at| at.checked_sub(number).map_or(ZERO, |at| a[at])),
            Operation::ShiftRight => from_fn(|at| *a.get(at + number).unwrap_or(&ZERO)),
            Operation::ShiftSigned => from_fn(|at| a[(at + number).min(31)]),
            Operation::Rotate => from_fn(|at| a[(at + number) % 32]),
            Operation::ZeroMask => [a.iter().fold(ONE, |all, bit| self.and(all, bit ^ 1)); 32],
            Operation::Lookup => {
                let words = self.graph.sources(node).map(|source| self.words[source]);
                self.function(node, words.collect())
            }
            Operation::Function => self.function(node, operands.to_vec()),
        }
    }

    fn sum(&mut self, a: Word, b: Word) -> Word {
        let mut carry = ZERO;
        from_fn(|at| {
            let differs = self.xor(a[at], b[at]);
            let sum = self.xor(differs, carry);
            let (generated, passed) = (self.and(a[at], b[at]), self.and(differs, carry));
            carry = self.xor(generated, passed);
            sum
        })
    }

    fn function(&mut self, node: &Node, operands: Vec<Word>) -> Word {
        let mut inputs: Vec<_> = operands.as_flattened().iter().map(|bit| bit & !1).collect();
        inputs.retain(|&bit| bit != ZERO);
        inputs.sort_unstable();
        inputs.dedup();
        let function = self.functions.len() as u32;
        let word = from_fn(|bit| self.push(Gate::Output { function, bit: bit as u8 }, &inputs));
        self.functions.push(Function { node: *node, operands, inputs });
        word
    }

    fn xor(&mut self, a: Bit, b: Bit) -> Bit {
        let (low, high) = (a.min(b) & !1, a.max(b) & !1);
        let plain = match low {
            _ if low == high => ZERO,
            ZERO => high,
            _ => self.shared(Gate::Xor(low, high), [low, high]),
        };
        plain ^ (a ^ b) & 1
    }

    fn and(&mut self, a: Bit, b: Bit) -> Bit {
        match (a.min(b), a.max(b)) {
            (ZERO, _) => ZERO,
            (low, high) if low == high ^ 1 => ZERO,
            (low, high) if low == ONE || low == high => high,
            (low, high) => self.shared(Gate::And(low, high), [low, high]),
        }
    }

    /// What is computed twice gets one gate, so that it cancels in an XOR with itself.
    fn shared(&mut self, gate: Gate, operands: [Bit; 2]) -> Bit {
        if let Some(&bit) = self.known.get(&gate) {
            return bit;
        }
        let bit = self.push(gate, &operands);
        self.known.insert(gate, bit);
        bit
    }

    fn push(&mut self, gate: Gate, operands: &[Bit]) -> Bit {
        let (mut newest, mut depth) = (0, 0);
        for operand in operands.iter().map(|&bit| bit as usize / 2) {
            if self.gates[operand] == Gate::Random && self.newest_random[operand] == 0 {
                self.used_randoms += 1;
                self.newest_random[operand] = self.used_randoms;
            }
            newest = newest.max(self.newest_random[operand]);
            depth = depth.max(self.depths[operand] + 1);
        }
        self.gates.push(gate);
        self.newest_random.push(newest);
        self.depths.push(depth);
        2 * (self.gates.len() as u32 - 1)
    }
}
