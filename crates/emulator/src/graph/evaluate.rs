//! Computes a graph's words for other inputs and masks, several runs at a time.

use super::{FlowGraph, NONE, Node, Operation};
use crate::random::{Purpose, Streams};
use crate::word::functions::evaluate;
use crate::word::lanes::Lanes;
use crate::word::{Supply, Word};
use std::collections::HashMap;

pub(super) const RUNS: usize = 16;
pub(super) type Words = Lanes<u32, RUNS>;

/// Each has a row for each run.
pub struct Evaluation<'a> {
    /// Whether the run takes the graph's path. If not, its other rows mean nothing.
    pub holds: &'a mut [bool],
    /// The Hamming weight of each term.
    pub weights: &'a mut [u8],
    /// The value of each node that was asked for.
    pub values: &'a mut [u32],
}

/// An operation on one or two words.
pub(super) fn plain<W: Word>(operation: Operation, count: u32, a: W, b: W) -> W {
    match operation {
        Operation::And => a & b,
        Operation::Or => a | b,
        Operation::Xor => a ^ b,
        Operation::Add => a.add(b),
        Operation::ShiftLeft => a.shl(count),
        Operation::ShiftRight => a.shr(count),
        Operation::ShiftSigned => a.sar(count),
        Operation::Rotate => a.ror(count),
        Operation::ZeroMask => a.zero_mask(),
        _ => unreachable!("the others need more than their operands"),
    }
}

impl FlowGraph {
    /// A run has a row of `inputs`, and the masks of the trace with its index. If it `redraws`,
    /// the words that alone decide the path are others: see [`super::redraw`].
    pub fn evaluate(
        &self,
        inputs: &[u8],
        indices: &[u64],
        nodes: &[u32],
        redraws: bool,
        results: Evaluation,
    ) {
        let puzzles = if redraws { self.puzzles() } else { Vec::new() };
        let mut words = Vec::with_capacity(self.nodes.len());
        for (group, indices) in indices.chunks(RUNS).enumerate() {
            let (first, last) = (RUNS * group, indices.len() - 1);
            let rows =
                std::array::from_fn(|run| &inputs[(first + run.min(last)) * self.input_bytes..]);
            let stream = |purpose| Streams::new(self.seed, purpose, |run| indices[run.min(last)]);
            let redrawn = self.solve(&puzzles, stream(Purpose::Redrawn));
            self.compute(rows, stream(Purpose::Masks), &redrawn, &mut words);
            let word =
                |node: u32| if node == NONE { Words::splat(0) } else { words[node as usize] };
            for run in 0..indices.len() {
                let mut assumptions = self.assumptions.iter();
                results.holds[first + run] =
                    assumptions.all(|each| word(each.node).0[run] == each.value);
                for (column, &node) in nodes.iter().enumerate() {
                    results.values[(first + run) * nodes.len() + column] = word(node).0[run];
                }
            }
            for (column, term) in self.terms.iter().enumerate() {
                let bits = word(term.word) ^ word(term.other);
                for run in 0..indices.len() {
                    results.weights[(first + run) * self.terms.len() + column] =
                        bits.0[run].count_ones() as u8;
                }
            }
        }
    }

    /// A node that follows from its operands alone.
    #[inline(always)]
    pub(super) fn derived(&self, node: &Node, operand: impl Fn(usize) -> Words) -> Words {
        match node.operation {
            Operation::Constant => Words::splat(node.parameter),
            Operation::Function => {
                let (call, operands) =
                    (self.calls[node.parameter as usize], [0, 1, 2, 3].map(operand));
                Lanes(std::array::from_fn(|run| evaluate(call, operands.map(|each| each.0[run]))))
            }
            operation => plain(operation, node.parameter, operand(0), operand(1)),
        }
    }

    fn compute(
        &self,
        rows: [&[u8]; RUNS],
        mut masks: Streams<u32, RUNS>,
        redrawn: &HashMap<u32, Words>,
        words: &mut Vec<Words>,
    ) {
        words.clear();
        let mut random_words = 0;
        for node @ &Node { operation, parameter, operands, .. } in &self.nodes {
            let operand =
                |at: usize| words.get(operands[at] as usize).copied().unwrap_or(Words::splat(0));
            let each = |value: &dyn Fn(usize) -> u32| Lanes(std::array::from_fn(value));
            let at = parameter as usize;
            words.push(match operation {
                Operation::Input => {
                    each(&|run| u32::from_le_bytes([0, 1, 2, 3].map(|byte| rows[run][at + byte])))
                }
                Operation::InputByte => each(&|run| rows[run][at].into()),
                Operation::Random => {
                    // They come in order, but those that nothing depends on are gone.
                    (random_words..parameter).for_each(|_| _ = masks.random());
                    random_words = parameter + 1;
                    let drawn = masks.random();
                    redrawn.get(&(words.len() as u32)).copied().unwrap_or(drawn)
                }
                Operation::Lookup => {
                    let (table, addresses) = (&self.tables[at], operand(0));
                    let index = |run: usize| {
                        addresses.0[run].wrapping_sub(table.first_address) as usize / 4
                    };
                    each(&|run| {
                        table.cells.get(index(run)).map_or(0, |&cell| words[cell as usize].0[run])
                    })
                }
                _ => self.derived(node, operand),
            });
        }
    }
}
