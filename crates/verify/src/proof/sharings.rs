//! Checks that the words which are said to share the inputs really are uniform sharings.

use crate::InputByte;
use masklab_emulator::{FlowGraph, Node, Operation};
use rustc_hash::FxHashSet;

pub struct Sources<'a> {
    pub graph: &'a FlowGraph,
    pub inputs: &'a [InputByte],
}

impl Sources<'_> {
    /// The bytes of the row that a node takes in.
    pub fn bytes(&self, node: &Node) -> &[InputByte] {
        let count = match node.operation {
            Operation::Input => 4,
            Operation::InputByte => 1,
            _ => return &[],
        };
        &self.inputs[node.parameter as usize..][..count]
    }

    pub fn is_random_word(&self, node: &Node) -> bool {
        let is_random = |byte: &InputByte| *byte == InputByte::Random;
        node.operation == Operation::Random
            || node.operation == Operation::Input && self.bytes(node).iter().all(is_random)
    }

    /// Whether the node takes in a secret, masked or not.
    pub fn is_secret(&self, node: &Node) -> bool {
        self.bytes(node).iter().any(|byte| matches!(byte, InputByte::Secret | InputByte::Masked(_)))
    }

    /// Those of the sharings in which all shares but the first are random words of their own, and
    /// the first is their XOR with something that depends on the secrets alone.
    pub fn uniform<'s>(&self, sharings: &'s [Vec<u32>]) -> Vec<&'s [u32]> {
        let nodes = &self.graph.nodes;
        let has_mask = |&index: &u32| {
            let node = &nodes[index as usize];
            let is_masked = |byte: &InputByte| !matches!(byte, InputByte::Secret | InputByte::Zero);
            node.operation == Operation::Random || self.bytes(node).iter().any(is_masked)
        };
        let masks: Vec<_> = (0..nodes.len() as u32).filter(has_mask).collect();
        let (is_masked, mut taken) = (self.graph.descendants(&masks), FxHashSet::default());
        let is_uniform = |shares: &&[u32]| {
            let (first, masks) = (shares[0], &shares[1..]);
            masks.iter().all(|&mask| self.is_random_word(&nodes[mask as usize]))
                && (self.is_shared_by_host(first, masks) || self.adds(first, masks, &is_masked))
                && shares.iter().all(|&share| taken.insert(share))
        };
        sharings.iter().map(Vec::as_slice).filter(is_uniform).collect()
    }

    fn is_shared_by_host(&self, first: u32, masks: &[u32]) -> bool {
        let node = |index: u32| &self.graph.nodes[index as usize];
        let expected = |byte: usize| {
            InputByte::Masked(masks.iter().map(|&m| node(m).parameter as usize + byte).collect())
        };
        masks.iter().all(|&mask| node(mask).operation == Operation::Input)
            && self.bytes(node(first)) == [0, 1, 2, 3].map(expected)
    }

    /// Whether `sum` is a tree of XORs that has each of the masks once, and no other random bit.
    fn adds(&self, sum: u32, masks: &[u32], is_masked: &[bool]) -> bool {
        let (mut missing, mut open) = (FxHashSet::from_iter(masks), vec![sum]);
        while let Some(index) = open.pop() {
            let node = &self.graph.nodes[index as usize];
            if !is_masked[index as usize] || missing.remove(&index) {
                continue;
            }
            if node.operation != Operation::Xor {
                return false;
            }
            open.extend(&node.operands[..2]);
        }
        missing.is_empty()
    }
}
