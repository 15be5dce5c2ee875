//! Proves that no d - 1 probes depend on a secret, for code made of ISW gadgets on d shares.

mod classes;
mod composition;
mod forms;
mod gadgets;
mod sharings;

use crate::{InputByte, Probe};
use classes::{Class, Classes};
use gadgets::Gadgets;
use indexmap::IndexMap;
use masklab_emulator::FlowGraph;
use sharings::Sources;

#[derive(Debug, PartialEq)]
pub enum Obstacle {
    /// This probe is no intermediate of a gadget or of share-wise code.
    Probe(usize),
    /// This node is multiplied, and is not one share of a linear map of uniform sharings.
    Operand(u32),
    /// The operands of this product may be related to each other, or through other products.
    Composition(u32),
}

pub struct Proof {
    pub multiplications: usize,
    pub refreshes: usize,
    /// None if the proof is whole.
    pub obstacle: Option<Obstacle>,
}

/// Each of the `sharings` is said to be the nodes of all shares of one word of input. That is
/// checked, and all must have the same number of shares, from 2 to 128.
pub fn prove(
    graph: &FlowGraph,
    inputs: &[InputByte],
    sharings: &[Vec<u32>],
    probes: &[Probe],
) -> Proof {
    let shares = sharings[0].len();
    assert!((2..=128).contains(&shares) && sharings.iter().all(|nodes| nodes.len() == shares));
    let sources = Sources { graph, inputs };
    let sharings = sources.uniform(sharings);
    let gadgets = Gadgets::find(&sources, &sharings, shares);
    let mut classes = Classes::new(&sources, &sharings, &gadgets, shares);
    let obstacle = probes
        .iter()
        .position(|&[word, other]| classes.of_sum(word, other) == Class::Other)
        .map(Obstacle::Probe)
        .or_else(|| irregular_operand(&gadgets, &classes).map(Obstacle::Operand))
        .or_else(|| compose(graph, &classes).err());
    let refreshes = gadgets.gadgets.iter().filter(|gadget| gadget.operands.is_empty()).count();
    Proof { multiplications: gadgets.gadgets.len() - refreshes, refreshes, obstacle }
}

/// An operand must be the same linear map in every share, or its shares would not add up.
fn irregular_operand(gadgets: &Gadgets, classes: &Classes) -> Option<u32> {
    let operands = gadgets.gadgets.iter().flat_map(|gadget| [(gadget, 0), (gadget, 1)]);
    operands.into_iter().find_map(|(gadget, side)| {
        let first = classes.sharing_form(gadget.operands.first()?[side]).map(|(_, form)| form);
        let form = first.filter(|&form| classes.is_of_sharings(form));
        let is_regular = |&(share, node): &(usize, u32)| {
            form.is_some_and(|form| classes.sharing_form(node) == Some((share as u8, form)))
        };
        let mut nodes = gadget.operands.iter().map(|nodes| nodes[side]).enumerate();
        nodes.find(|each| !is_regular(each)).map(|(_, node)| node)
    })
}

/// Every product of two shares counts, whether it is in a gadget or not.
fn compose(graph: &FlowGraph, classes: &Classes) -> Result<(), Obstacle> {
    let mut products = IndexMap::new();
    for (index, node) in (0..).zip(&graph.nodes) {
        if classes.of_nodes[index as usize] == Class::Product(index) {
            let [a, b] = [0, 1].map(|at| node.operands[at]).map(|operand| {
                classes
                    .sharing_form(operand)
                    .map(|(_, form)| form)
                    .ok_or(Obstacle::Operand(operand))
            });
            let (a, b) = (a?, b?);
            if !products.contains_key(&[b, a]) {
                products.entry([a, b]).or_insert(index);
            }
        }
    }
    let is_irregular = |forms: &[_; 2]| forms.iter().any(|&form| !classes.is_of_sharings(form));
    let forms: Vec<_> = products.keys().copied().collect();
    let failing = forms.iter().position(is_irregular);
    match failing.or_else(|| composition::find_attack(&classes.forms, &forms)) {
        Some(product) => Err(Obstacle::Composition(products[product])),
        None => Ok(()),
    }
}
