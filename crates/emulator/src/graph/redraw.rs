//! Draws random words that keep a run on the graph's path, where they alone decide it.
//!
//! Code that draws its masks by rejection takes another path in nearly every run. With these words
//! one graph serves for any number of runs, whose masks are distributed as they are on its path.

use super::evaluate::{RUNS, Words};
use super::{Assumption, FlowGraph, NONE, Operation};
use crate::random::Streams;
use crate::word::{Supply, Word};
use std::collections::{BTreeSet, HashMap};

/// A larger puzzle, or one that so many tries do not solve, is left to chance.
const MOST_NODES: usize = 512;
const MOST_TRIES: usize = 2048;

/// Assumptions that share random words, with all the nodes that they are computed from.
#[derive(Default)]
pub(super) struct Puzzle {
    nodes: BTreeSet<u32>,
    assumptions: Vec<Assumption>,
}

impl FlowGraph {
    /// None unless it is computed from a few random words, and nothing else.
    fn few_random_sources(&self, node: u32) -> Option<BTreeSet<u32>> {
        let (mut found, mut waiting) = (BTreeSet::new(), vec![node]);
        while let Some(at) = waiting.pop() {
            if at != NONE && found.insert(at) {
                use Operation::{Input, InputByte, Lookup};
                let node = &self.nodes[at as usize];
                if found.len() > MOST_NODES || matches!(node.operation, Input | InputByte | Lookup)
                {
                    return None;
                }
                waiting.extend(node.operands);
            }
        }
        Some(found)
    }

    fn is_random(&self, node: u32) -> bool {
        self.nodes[node as usize].operation == Operation::Random
    }

    pub(super) fn puzzles(&self) -> Vec<Puzzle> {
        let (mut puzzles, mut puzzle_of) = (Vec::<Puzzle>::new(), HashMap::<u32, usize>::new());
        for &assumption in &self.assumptions {
            let Some(nodes) = self.few_random_sources(assumption.node) else { continue };
            let earlier: BTreeSet<_> =
                nodes.iter().filter_map(|node| puzzle_of.get(node)).copied().collect();
            let mut puzzle = Puzzle { nodes, assumptions: vec![assumption] };
            if earlier.iter().map(|&index| puzzles[index].nodes.len()).sum::<usize>() > MOST_NODES {
                continue;
            }
            for index in earlier {
                let Puzzle { nodes, assumptions } = std::mem::take(&mut puzzles[index]);
                puzzle.nodes.extend(nodes);
                puzzle.assumptions.extend(assumptions);
            }
            let random = puzzle.nodes.iter().filter(|&&node| self.is_random(node));
            puzzle_of.extend(random.map(|&node| (node, puzzles.len())));
            puzzles.push(puzzle);
        }
        puzzles.retain(|puzzle| !puzzle.nodes.is_empty());
        puzzles
    }

    /// The values of the puzzles' random words.
    pub(super) fn solve(
        &self,
        puzzles: &[Puzzle],
        mut dice: Streams<u32, RUNS>,
    ) -> HashMap<u32, Words> {
        let mut solution = HashMap::new();
        for puzzle in puzzles {
            let nodes = Vec::from_iter(puzzle.nodes.iter().copied());
            let (mut values, mut solved) = (vec![Words::splat(0); nodes.len()], Words::splat(0));
            let value = |values: &[Words], node: u32| {
                nodes.binary_search(&node).map_or(Words::splat(0), |place| values[place])
            };
            for _ in 0..MOST_TRIES {
                for (place, &at) in nodes.iter().enumerate() {
                    let node = &self.nodes[at as usize];
                    values[place] = match node.operation {
                        Operation::Random => values[place].or_else(solved, dice.random()),
                        _ => self.derived(node, |at| value(&values, node.operands[at])),
                    };
                }
                let errors = puzzle
                    .assumptions
                    .iter()
                    .map(|each| value(&values, each.node) ^ Words::splat(each.value));
                solved = errors.fold(Words::splat(0), |all, error| all | error).zero_mask();
                if solved.uniform() == Some(u32::MAX) {
                    break;
                }
            }
            solution.extend(
                nodes.iter().copied().zip(values).filter(|&(node, _)| self.is_random(node)),
            );
        }
        solution
    }
}
