//! What is left of a graph when every mask is zero: the cipher itself, at any share count.

use super::evaluate::plain;
use super::{FlowGraph, NONE, Node, Operation};
use crate::word::Word;
use crate::word::lanes::Lanes;

/// What a node comes down to.
enum Folded {
    Value(u32),
    Operand(u32),
    Itself,
}

impl FlowGraph {
    /// A graph with no terms and no assumptions, which watches these nodes. In it the random words
    /// are zero, and so are the bytes of input that `is_mask` marks.
    pub fn unmasked(&self, nodes: &[u32], is_mask: &[bool]) -> Self {
        let mut graph = Self {
            calls: self.calls.clone(),
            tables: self.tables.clone(),
            input_bytes: self.input_bytes,
            ..Self::default()
        };
        let mut renamed = Vec::<u32>::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let operands = node.operands.map(|at| *renamed.get(at as usize).unwrap_or(&NONE));
            let node = match graph.fold(&Node { operands, ..*node }, is_mask) {
                Folded::Operand(operand) => {
                    renamed.push(operand);
                    continue;
                }
                Folded::Value(parameter) => {
                    Node { operation: Operation::Constant, parameter, operands: [NONE; 4], ..*node }
                }
                Folded::Itself => Node { operands, ..*node },
            };
            renamed.push(graph.nodes.len() as u32);
            graph.nodes.push(node);
        }
        graph.watched = nodes.to_vec();
        let cells = graph.tables.iter_mut().flat_map(|table| &mut table.cells);
        cells.chain(&mut graph.watched).for_each(|node| *node = renamed[*node as usize]);
        graph.prune();
        graph
    }

    fn fold(&self, node: &Node, is_mask: &[bool]) -> Folded {
        use Operation::*;
        let [a, b, ..] = node.operands;
        let value = |at: u32| match self.nodes.get(at as usize) {
            Some(operand) => (operand.operation == Constant).then_some(operand.parameter),
            None => Some(0),
        };
        let are_masks =
            |bytes: usize| is_mask[node.parameter as usize..][..bytes] == [true; 4][..bytes];
        match (node.operation, value(a), value(b)) {
            (Random, ..) => Folded::Value(0),
            (Input, ..) if are_masks(4) => Folded::Value(0),
            (InputByte, ..) if are_masks(1) => Folded::Value(0),
            (Constant | Input | InputByte | Lookup | Function, ..) => Folded::Itself,
            (operation, Some(a), Some(b)) => {
                let [a, b] = [a, b].map(Lanes::<u32, 1>::splat);
                Folded::Value(plain(operation, node.parameter, a, b).0[0])
            }
            (And, Some(0), _) | (And, _, Some(0)) => Folded::Value(0),
            (Or | Xor | Add, Some(0), _) => Folded::Operand(b),
            (Or | Xor | Add, _, Some(0)) => Folded::Operand(a),
            _ => Folded::Itself,
        }
    }
}
