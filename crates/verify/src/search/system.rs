//! Probed bits as a system of equations, from which masks remove what they hide.
//!
//! A row is the XOR of some variables, and a variable is stored as the set of rows that hold it.
//! The first rows are observed. The others are the operands of non-linear gates, and every gate's
//! operands lie above all rows that hold its result.
//!
//! So nothing in the highest row that holds a random bit can depend on that bit. The bit may then
//! be replaced by the whole of that row, which is just as uniform. That is all that `simplify` does,
//! and it leaves the distribution of the observed rows as it was.

use super::rows::{Basis, Rows};
use std::ops::Range;

/// An AND, or a function of the circuit.
#[derive(Clone)]
pub struct Nonlinear<const N: usize> {
    pub function: Option<u32>,
    pub operands: Range<usize>,
    /// Bits of its result, each with the rows that hold it.
    pub results: Vec<(u8, Rows<N>)>,
}

pub struct System<const N: usize> {
    pub observed: Rows<N>,
    /// The rows that hold the constant 1.
    pub ones: Rows<N>,
    pub randoms: Vec<Rows<N>>,
    pub secrets: Vec<Rows<N>>,
    /// Their operands rise.
    pub gates: Vec<Nonlinear<N>>,
}

impl<const N: usize> System<N> {
    /// Removes the observed rows that are uniform whatever the rest is, and all that only they need.
    pub fn simplify(&mut self) {
        let mut earlier = None;
        while !self.secrets.is_empty() {
            let masks = Basis::of(self.randoms.drain(..));
            self.randoms.extend(masks.pivots.without(self.observed).iter().map(|p| masks.set(p)));
            self.observed = self.observed.without(masks.pivots);
            self.ones = masks.reduce(self.ones);
            self.secrets.iter_mut().for_each(|rows| *rows = masks.reduce(*rows));
            let mut needed = self.observed;
            for gate in &mut self.gates {
                gate.results.iter_mut().for_each(|(_, rows)| *rows = masks.reduce(*rows));
                if gate.results.iter().any(|(_, rows)| rows.meets(needed)) {
                    needed = needed | Rows::range(gate.operands.clone());
                }
            }
            *self = self.within(needed);
            if earlier.replace(needed) == Some(needed) {
                break;
            }
        }
    }

    /// Parts that share no random bit and no gate, and that hold a secret. For given secrets they
    /// are independent, so the whole depends on a secret exactly if one of them does.
    pub fn parts(&self) -> Vec<Self> {
        let of_gate = |gate: &Nonlinear<N>| {
            let operands = Rows::range(gate.operands.clone());
            gate.results.iter().fold(operands, |all, &(_, rows)| all | rows)
        };
        let links = self.observed.iter().map(Rows::one).chain(self.randoms.iter().copied());
        let mut groups: Vec<Rows<N>> = Vec::new();
        for link in links.chain(self.gates.iter().map(of_gate)) {
            let joined = groups.extract_if(.., |group| group.meets(link)).fold(link, |a, b| a | b);
            groups.push(joined);
        }
        groups.retain(|&group| self.secrets.iter().any(|secret| secret.meets(group)));
        groups.into_iter().map(|group| self.within(group)).collect()
    }

    fn within(&self, kept: Rows<N>) -> Self {
        let cut = |sets: &[Rows<N>]| {
            sets.iter().map(|&rows| rows & kept).filter(|rows| !rows.is_empty()).collect()
        };
        let cut_gate = |gate: &Nonlinear<N>| {
            let results = gate.results.iter().map(|&(bit, rows)| (bit, rows & kept));
            let results: Vec<_> = results.filter(|(_, rows)| !rows.is_empty()).collect();
            let (function, operands) = (gate.function, gate.operands.clone());
            (!results.is_empty()).then_some(Nonlinear { function, operands, results })
        };
        Self {
            observed: self.observed & kept,
            ones: self.ones & kept,
            randoms: cut(&self.randoms),
            secrets: cut(&self.secrets),
            gates: self.gates.iter().filter_map(cut_gate).collect(),
        }
    }
}
