//! A word of one run that knows how it was computed.
//!
//! A word that depends on no input and no random word is public, and is only a value. So addresses
//! and counters never reach the graph.

use super::functions::evaluate;
use super::{Cells, Operands, Supply, Word};
use crate::chip::{FIRST_PERIPHERAL, bit_band};
use crate::core::instruction::Function;
use crate::graph::builder::Builder;
use crate::graph::{Call, NONE, Operation, Output};
use crate::random::Streams;
use std::cell::RefCell;
use std::ops::{BitAnd, BitOr, BitXor, Not};

/// A secret address that may reach more bytes than this is taken to stay as it is in this run.
const WIDEST_TABLE: u32 = 8 << 10;

pub type Graph = RefCell<Builder>;

#[derive(Clone, Copy)]
pub struct Traced<'g> {
    value: u32,
    /// Unless the word is public: its node, and the graph that holds it.
    node: u32,
    graph: Option<&'g Graph>,
}

impl<'g> Traced<'g> {
    /// A word that the run is given.
    pub fn source(graph: &'g Graph, operation: Operation, number: u32, value: u32) -> Self {
        let node = graph.borrow_mut().add(operation, number, [NONE; 4]);
        Self { value, node: node.expect("a source varies"), graph: Some(graph) }
    }

    pub fn node(&self) -> Option<u32> {
        self.graph.map(|_| self.node)
    }

    /// Its node, which for a public word is a constant.
    pub fn node_in(&self, graph: &mut Builder) -> u32 {
        self.node().unwrap_or_else(|| graph.constant(self.value))
    }

    /// `value` is what the operation gives in this run.
    fn derived<const N: usize>(
        operation: Operation,
        parameter: impl FnOnce(&mut Builder) -> u32,
        operands: [Self; N],
        value: u32,
    ) -> Self {
        let Some(graph) = operands.iter().find_map(|operand| operand.graph) else {
            return Self::splat(value);
        };
        let (builder, mut nodes) = (&mut graph.borrow_mut(), [NONE; 4]);
        for (node, operand) in nodes.iter_mut().zip(&operands) {
            *node = operand.node_in(builder);
        }
        let parameter = parameter(builder);
        match builder.add(operation, parameter, nodes) {
            Some(node) => Self { value, node, graph: Some(graph) },
            None => Self::splat(value),
        }
    }

    /// `neutral` is the public operand that leaves the other as it is.
    fn combined(self, other: Self, operation: Operation, neutral: u32, value: u32) -> Self {
        match (self.uniform(), other.uniform()) {
            (Some(_), Some(_)) => Self::splat(value),
            (Some(public), None) if public == neutral => other,
            (None, Some(public)) if public == neutral => self,
            (None, None) if self.node == other.node && operation == Operation::Xor => {
                Self::splat(0)
            }
            (None, None) if self.node == other.node && operation != Operation::Add => self,
            _ => Self::derived(operation, |_| 0, [self, other], value),
        }
    }

    fn shifted(self, operation: Operation, count: u32, value: u32) -> Self {
        if count == 0 { self } else { Self::derived(operation, |_| count, [self], value) }
    }

    /// The lowest and the highest value that any input could give it.
    fn range(&self) -> (u32, u32) {
        self.graph.map_or((self.value, self.value), |graph| graph.borrow().range(self.node))
    }

    /// The aligned addresses that it may reach.
    fn reach(&self) -> impl Iterator<Item = u32> + use<> {
        let (lowest, highest) = self.range();
        (lowest & !3..=highest).step_by(4)
    }
}

impl BitAnd for Traced<'_> {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.combined(other, Operation::And, u32::MAX, self.value & other.value)
    }
}

impl BitOr for Traced<'_> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.combined(other, Operation::Or, 0, self.value | other.value)
    }
}

impl BitXor for Traced<'_> {
    type Output = Self;

    fn bitxor(self, other: Self) -> Self {
        self.combined(other, Operation::Xor, 0, self.value ^ other.value)
    }
}

impl Not for Traced<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ Self::splat(u32::MAX)
    }
}

impl<'g> Word for Traced<'g> {
    const LANES: usize = 1;
    type Supply = Sources<'g>;

    fn splat(value: u32) -> Self {
        Self { value, node: NONE, graph: None }
    }

    fn add(self, other: Self) -> Self {
        self.combined(other, Operation::Add, 0, self.value.wrapping_add(other.value))
    }

    fn shl(self, count: u32) -> Self {
        self.shifted(Operation::ShiftLeft, count, self.value << count)
    }

    fn shr(self, count: u32) -> Self {
        self.shifted(Operation::ShiftRight, count, self.value >> count)
    }

    fn sar(self, count: u32) -> Self {
        self.shifted(Operation::ShiftSigned, count, (self.value as i32 >> count) as u32)
    }

    fn ror(self, count: u32) -> Self {
        self.shifted(Operation::Rotate, count, self.value.rotate_right(count))
    }

    fn zero_mask(self) -> Self {
        let value = if self.value == 0 { u32::MAX } else { 0 };
        Self::derived(Operation::ZeroMask, |_| 0, [self], value)
    }

    fn apply(function: Function, is_long: bool, operands: Operands<Self>) {
        let Operands { first, second, low, high, dsp_flags } = operands;
        let before = [*first, *second, *low, if is_long { *high } else { *dsp_flags }];
        for (output, word) in [(Output::Low, low), (Output::High, high), (Output::Flags, dsp_flags)]
        {
            let call = Call { function, is_long, output };
            if call.is_written() {
                // The flags come and go with every function, but few results depend on them.
                let last = if call.reads_last_operand() { before[3] } else { Self::splat(0) };
                let operands = [before[0], before[1], before[2], last];
                let value = evaluate(call, operands.map(|operand| operand.value));
                let number = |graph: &mut Builder| graph.call(call);
                *word = Self::derived(Operation::Function, number, operands, value);
            }
        }
    }

    fn first(&self) -> u32 {
        self.value
    }

    fn uniform(&self) -> Option<u32> {
        self.graph.is_none().then_some(self.value)
    }

    /// The graph follows this run, and notes what another must have in common with it.
    fn decide(&self) -> Option<u32> {
        if let Some(graph) = self.graph {
            graph.borrow_mut().assume(self.node, self.value);
        }
        Some(self.value)
    }

    fn as_address(&self) -> Option<u32> {
        let (lowest, highest) = self.range();
        let is_table = (1..WIDEST_TABLE).contains(&(highest - lowest));
        let is_memory = highest < FIRST_PERIPHERAL && bit_band(highest).is_none();
        if is_table && is_memory { None } else { self.decide() }
    }

    fn or_else(self, mask: Self, other: Self) -> Self {
        let is_same = (self.node, self.value) == (other.node, other.value);
        if is_same { self } else { self & mask | other & !mask }
    }

    fn highest(&self) -> u32 {
        self.range().1
    }

    fn gather(addresses: &Self, memory: &mut impl Cells<Self>) -> Result<Self, u32> {
        let mut cell =
            |at: u32| memory.ram(at).copied().or_else(|| memory.flash(at).map(Self::splat));
        let found = cell(addresses.value).ok_or(addresses.value)?;
        let cells: Vec<_> =
            addresses.reach().map(|at| cell(at).unwrap_or(Self::splat(0))).collect();
        if cells.len() == 1 {
            return Ok(found);
        }
        let first = addresses.range().0 & !3;
        let table = |graph: &mut Builder| {
            let nodes = cells.iter().map(|cell| cell.node_in(graph)).collect();
            graph.table(first, nodes)
        };
        Ok(Self::derived(Operation::Lookup, table, [*addresses], found.value))
    }

    fn scatter(
        addresses: &Self,
        values: &Self,
        masks: &Self,
        memory: &mut impl Cells<Self>,
    ) -> Result<(), u32> {
        memory.ram(addresses.value).ok_or(addresses.value)?;
        let aligned = *addresses & Self::splat(!3);
        for at in addresses.reach() {
            if let Some(cell) = memory.ram(at) {
                let is_hit = (aligned ^ Self::splat(at)).zero_mask();
                *cell = values.or_else(*masks & is_hit, *cell);
            }
        }
        Ok(())
    }
}

/// Gives each random word and each byte of the serial line a node of its own.
pub struct Sources<'g> {
    /// None if all is to be public, so that the graph tells only what ran.
    pub graph: Option<&'g Graph>,
    pub masks: Streams<u32, 1>,
    pub random_words: u32,
    /// The place in the run's row of input of the serial line's next byte.
    pub next_byte: u32,
}

impl<'g> Sources<'g> {
    pub fn word(&self, operation: Operation, number: u32, value: u32) -> Traced<'g> {
        self.graph.map_or(Traced::splat(value), |g| Traced::source(g, operation, number, value))
    }
}

impl<'g> Supply<Traced<'g>> for Sources<'g> {
    fn random(&mut self) -> Traced<'g> {
        let value = self.masks.random().first();
        self.random_words += 1;
        self.word(Operation::Random, self.random_words - 1, value)
    }

    fn received(&mut self, byte: u32) -> Traced<'g> {
        self.next_byte += 1;
        self.word(Operation::InputByte, self.next_byte - 1, byte)
    }
}
