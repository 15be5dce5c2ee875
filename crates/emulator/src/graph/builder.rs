//! The nodes of a graph, while its run goes on.

use super::bounds::Bounds;
use super::{Assumption, Call, FlowGraph, NONE, Node, Operation, Table};
use std::collections::HashMap;

#[derive(Default)]
pub struct Builder {
    /// Of the running instruction.
    pub address: u32,
    graph: FlowGraph,
    /// For each node, and for the words of each table.
    bounds: Vec<Bounds>,
    table_bounds: Vec<Bounds>,
    constants: HashMap<u32, u32>,
    tables: HashMap<Table, u32>,
    table_bytes: usize,
}

impl Builder {
    /// The new node; None if its value is the same whatever the inputs.
    pub fn add(&mut self, operation: Operation, parameter: u32, operands: [u32; 4]) -> Option<u32> {
        let of = |at: usize| self.bounds.get(operands[at] as usize).copied().unwrap_or(Bounds::ANY);
        let bounds = match operation {
            Operation::Lookup => self.table_bounds[parameter as usize],
            Operation::Function => {
                Bounds::of_call(self.graph.calls[parameter as usize], [0, 1, 2].map(of))
            }
            _ => Bounds::of(operation, parameter, of(0), of(1)),
        };
        if bounds.is_constant() && operation != Operation::Constant {
            return None;
        }
        self.bounds.push(bounds);
        self.graph.nodes.push(Node { operation, parameter, operands, address: self.address });
        Some(self.graph.nodes.len() as u32 - 1)
    }

    pub fn constant(&mut self, value: u32) -> u32 {
        if let Some(&node) = self.constants.get(&value) {
            return node;
        }
        let node = self.add(Operation::Constant, value, [NONE; 4]).expect("a constant is kept");
        self.constants.insert(value, node);
        node
    }

    pub fn call(&mut self, call: Call) -> u32 {
        let calls = &mut self.graph.calls;
        let index = calls.iter().position(|&known| known == call).unwrap_or(calls.len());
        if index == calls.len() {
            calls.push(call);
        }
        index as u32
    }

    pub fn table(&mut self, first_address: u32, cells: Vec<u32>) -> u32 {
        let next = self.tables.len() as u32;
        *self.tables.entry(Table { first_address, cells }).or_insert_with_key(|table| {
            let cells = table.cells.iter().map(|&cell| self.bounds[cell as usize]);
            self.table_bounds.push(cells.reduce(Bounds::or).expect("a table has words"));
            self.table_bytes += size_of_val(&*table.cells);
            next
        })
    }

    pub fn assume(&mut self, node: u32, value: u32) {
        self.graph.assumptions.push(Assumption { node, value, address: self.address });
    }

    /// The lowest and the highest value that any input could give the node.
    pub fn range(&self, node: u32) -> (u32, u32) {
        let Bounds { lowest, highest, .. } = self.bounds[node as usize];
        (lowest, highest)
    }

    pub fn bytes(&self) -> usize {
        let FlowGraph { nodes, assumptions, .. } = &self.graph;
        size_of_val(&**nodes)
            + size_of_val(&*self.bounds)
            + size_of_val(&**assumptions)
            + self.table_bytes
    }

    pub fn finish(self) -> FlowGraph {
        let mut tables: Vec<_> = self.tables.into_iter().collect();
        tables.sort_by_key(|&(_, index)| index);
        FlowGraph { tables: tables.into_iter().map(|(table, _)| table).collect(), ..self.graph }
    }
}
