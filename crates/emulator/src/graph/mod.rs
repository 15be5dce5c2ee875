//! The flow graph of a run: each word that depends on an input or a mask, how it was computed,
//! and in which cycle it leaks. docs/flow-graph.md describes it for those who use it.

mod bounds;
pub mod builder;
mod evaluate;
mod redraw;
mod unmask;

pub use evaluate::Evaluation;

use crate::core::instruction::{Function, Register};

/// In place of a node or a frame.
pub const NONE: u32 = u32::MAX;

/// What a node's `parameter` means is said with each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    /// The value.
    Constant,
    /// Four bytes of the run's input, little-endian, or one: where they lie in its row.
    Input,
    InputByte,
    /// Which of the RNG's words it is.
    Random,
    And,
    Or,
    Xor,
    Add,
    /// The count of bits. A rotation is to the right.
    ShiftLeft,
    ShiftRight,
    ShiftSigned,
    Rotate,
    /// All ones if its operand is zero, and otherwise zero.
    ZeroMask,
    /// The table, in which it finds the word around the address that is its operand.
    Lookup,
    /// The call.
    Function,
}

impl Operation {
    /// In the order of their numbers and of `NAMES`.
    pub const ALL: [Self; 15] = {
        use Operation::*;
        [
            Constant,
            Input,
            InputByte,
            Random,
            And,
            Or,
            Xor,
            Add,
            ShiftLeft,
            ShiftRight,
            ShiftSigned,
            Rotate,
            ZeroMask,
            Lookup,
            Function,
        ]
    };
    pub const NAMES: [&str; 15] = [
        "constant",
        "input",
        "input_byte",
        "random",
        "and",
        "or",
        "xor",
        "add",
        "shift_left",
        "shift_right",
        "shift_signed",
        "rotate",
        "zero_mask",
        "lookup",
        "function",
    ];
}

/// Its operands come before it.
#[derive(Clone, Copy)]
pub struct Node {
    pub operation: Operation,
    pub parameter: u32,
    pub operands: [u32; 4],
    /// Of the instruction that computed it.
    pub address: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Output {
    Low,
    High,
    Flags,
}

/// One result of a function. Its operands are both sources, the accumulator, and last the upper
/// half of a long accumulator or else the DSP flags.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Call {
    pub function: Function,
    pub is_long: bool,
    pub output: Output,
}

impl Call {
    pub fn is_written(&self) -> bool {
        match self.output {
            Output::Low => true,
            Output::High => self.is_long,
            Output::Flags => !self.is_long && self.function.sets_dsp_flags(),
        }
    }

    pub fn result(self, operands: [u32; 4]) -> u32 {
        crate::word::functions::evaluate(self, operands)
    }

    pub fn reads_last_operand(&self) -> bool {
        self.is_long || self.output == Output::Flags || self.function == Function::Select
    }
}

/// Memory as it was when a secret address read it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Table {
    pub first_address: u32,
    /// A node for each word.
    pub cells: Vec<u32>,
}

/// The Hamming weight of `word`, or of its XOR with `other`, in one cycle.
#[derive(Clone, Copy)]
pub struct Term {
    /// An index into [`Cycles`].
    pub cycle: u32,
    pub component: u8,
    /// The one that is overwritten, if that is what leaks.
    pub register: Option<Register>,
    pub word: u32,
    pub other: u32,
    /// The address of the instruction that left `other` there, or 0.
    pub earlier: u32,
}

/// A call that has not returned.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Frame {
    /// The address of the instruction that made it.
    pub call: u32,
    pub caller: u32,
}

/// A node that steered the run. The graph holds for the inputs that give it this value.
#[derive(Clone, Copy)]
pub struct Assumption {
    pub node: u32,
    pub value: u32,
    pub address: u32,
}

/// The cycles that were kept.
#[derive(Default)]
pub struct Cycles {
    /// Counted from the start of the window.
    pub numbers: Vec<u32>,
    pub addresses: Vec<u32>,
    pub frames: Vec<u32>,
    /// For each cycle and component: the sum of the terms that are the same in every run.
    pub public_weights: Vec<u8>,
}

impl Cycles {
    pub fn bytes(&self) -> usize {
        3 * size_of_val(&*self.numbers) + self.public_weights.len()
    }
}

#[derive(Default)]
pub struct FlowGraph {
    pub nodes: Vec<Node>,
    pub calls: Vec<Call>,
    pub tables: Vec<Table>,
    pub assumptions: Vec<Assumption>,
    pub cycles: Cycles,
    /// In the order of their cycles.
    pub terms: Vec<Term>,
    pub frames: Vec<Frame>,
    /// The node of each word that was watched.
    pub watched: Vec<u32>,
    /// The seed of the random words, and the bytes of a row of input.
    pub seed: u64,
    pub input_bytes: usize,
}

impl FlowGraph {
    /// The nodes that this one is computed from, with the words of its table.
    pub fn sources<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = usize> + 'a {
        let is_lookup = node.operation == Operation::Lookup;
        let cells = if is_lookup { &self.tables[node.parameter as usize].cells[..] } else { &[] };
        node.operands.iter().chain(cells).filter(|&&node| node != NONE).map(|&node| node as usize)
    }

    /// For each node, whether it is one of these or is computed from one.
    pub fn descendants(&self, ancestors: &[u32]) -> Vec<bool> {
        let mut is_marked = vec![false; self.nodes.len()];
        ancestors.iter().for_each(|&node| is_marked[node as usize] = true);
        for (index, node) in self.nodes.iter().enumerate() {
            is_marked[index] |= self.sources(node).any(|source| is_marked[source]);
        }
        is_marked
    }

    /// A graph with no terms, which watches these nodes and has only what they and the path need.
    pub fn part(&self, nodes: &[u32]) -> Self {
        let mut part = Self {
            nodes: self.nodes.clone(),
            calls: self.calls.clone(),
            tables: self.tables.clone(),
            assumptions: self.assumptions.clone(),
            watched: nodes.to_vec(),
            seed: self.seed,
            input_bytes: self.input_bytes,
            ..Self::default()
        };
        part.prune();
        part
    }

    /// The nodes that anything but another node refers to.
    fn roots(&mut self) -> impl Iterator<Item = &mut u32> {
        let terms = self.terms.iter_mut().flat_map(|term| [&mut term.word, &mut term.other]);
        let assumed = self.assumptions.iter_mut().map(|assumption| &mut assumption.node);
        terms.chain(assumed).chain(&mut self.watched).filter(|node| **node != NONE)
    }

    /// Drops what no term, assumption or watched word depends on, such as flags that nothing reads.
    pub fn prune(&mut self) {
        let (mut is_live, mut is_read) =
            (vec![false; self.nodes.len()], vec![false; self.tables.len()]);
        self.roots().for_each(|node| is_live[*node as usize] = true);
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if is_live[index] {
                let table = node.parameter as usize;
                let is_new = node.operation == Operation::Lookup
                    && !std::mem::replace(&mut is_read[table], true);
                let cells = if is_new { &self.tables[table].cells[..] } else { &[] };
                for &operand in node.operands.iter().chain(cells).filter(|&&node| node != NONE) {
                    is_live[operand as usize] = true;
                }
            }
        }
        let (nodes, tables) = (keep(&mut self.nodes, &is_live), keep(&mut self.tables, &is_read));
        let renumber = |node: &mut u32| *node = nodes.get(*node as usize).copied().unwrap_or(NONE);
        for node in &mut self.nodes {
            node.operands.iter_mut().for_each(renumber);
            if node.operation == Operation::Lookup {
                node.parameter = tables[node.parameter as usize];
            }
        }
        self.tables.iter_mut().flat_map(|table| &mut table.cells).for_each(renumber);
        self.roots().for_each(renumber);
    }
}

/// Keeps the chosen items, and returns each one's new index.
fn keep<T>(items: &mut Vec<T>, is_kept: &[bool]) -> Vec<u32> {
    let mut flags = is_kept.iter();
    items.retain(|_| flags.next() == Some(&true));
    items.shrink_to_fit();
    let index = |count: &mut u32, &is_kept: &bool| {
        Some(std::mem::replace(count, *count + u32::from(is_kept)))
    };
    is_kept.iter().scan(0, index).collect()
}
