//! Writes probed bits as a system, by going back through the circuit from them.
//!
//! Gates are taken in the order of the newest random bit that they depend on. So a mask is reached
//! before the older gates that it hides, and those are never visited.

use super::circuit::{Bit, Circuit, Gate};
use super::rows::{Basis, Rows};
use super::system::{Nonlinear, System};
use rustc_hash::FxHashMap;
use std::collections::BinaryHeap;

pub struct Unfolding<'c, const N: usize> {
    circuit: &'c Circuit<'c>,
    /// The gates still to visit, and the rows that hold each.
    queue: BinaryHeap<u64>,
    pending: FxHashMap<u32, Rows<N>>,
    masks: Basis<N>,
    rows: usize,
    observed: Rows<N>,
    ones: Rows<N>,
    secrets: Vec<Rows<N>>,
    gates: Vec<Nonlinear<N>>,
}

impl<'c, const N: usize> Unfolding<'c, N> {
    pub fn new(circuit: &'c Circuit, observed: &[[Bit; 2]]) -> Self {
        let mut unfolding = Self {
            circuit,
            queue: BinaryHeap::with_capacity(256),
            pending: FxHashMap::with_capacity_and_hasher(256, Default::default()),
            masks: Basis::of([]),
            rows: observed.len(),
            observed: Rows::range(0..observed.len()),
            ones: Rows::NONE,
            secrets: Vec::new(),
            gates: Vec::new(),
        };
        for (row, bits) in observed.iter().enumerate() {
            bits.iter().for_each(|&bit| unfolding.add(bit, Rows::one(row)));
        }
        unfolding
    }

    /// None if it takes more rows than there are.
    pub fn finish(&mut self) -> Option<System<N>> {
        while let Some(key) = self.queue.pop() {
            let gate = key as u32;
            let rows = self.masks.reduce(self.pending.remove(&gate).expect("it was queued"));
            match self.circuit.gates[gate as usize] {
                _ if rows.is_empty() => {}
                Gate::Zero => {}
                Gate::Secret => self.secrets.push(rows),
                Gate::Random => self.masks.insert(rows),
                Gate::Xor(a, b) => {
                    self.add(a, rows);
                    self.add(b, rows);
                }
                Gate::And(a, b) => self.open(None, &[a, b], (0, rows))?,
                Gate::Output { function, bit } => match self.gates.last_mut() {
                    // The bits of one result follow each other, with no other gate between them.
                    Some(last) if last.function == Some(function) => last.results.push((bit, rows)),
                    _ => {
                        let inputs = &self.circuit.functions[function as usize].inputs;
                        self.open(Some(function), inputs, (bit, rows))?;
                    }
                },
            }
        }
        // Without a secret in it, the system need not be written out.
        let pivots = if self.secrets.is_empty() { Rows::NONE } else { self.masks.pivots };
        Some(System {
            observed: self.observed,
            ones: self.ones,
            randoms: pivots.iter().map(|pivot| self.masks.set(pivot)).collect(),
            secrets: std::mem::take(&mut self.secrets),
            gates: std::mem::take(&mut self.gates),
        })
    }

    /// XORs of observed rows that no mask was found to hide. A leak is most likely to show there.
    pub fn unmasked_sums(&self) -> Vec<Vec<usize>> {
        let hidden = (self.masks.pivots & self.observed).iter();
        let hidden: Vec<_> = hidden.map(|pivot| (pivot, self.masks.set(pivot))).collect();
        let sum = |row: usize| {
            let sharing_a_mask = hidden.iter().filter(|(_, rows)| rows.has(row));
            sharing_a_mask.map(|&(pivot, _)| pivot).chain([row]).collect()
        };
        self.observed.without(self.masks.pivots).iter().map(sum).collect()
    }

    fn open(&mut self, function: Option<u32>, bits: &[Bit], result: (u8, Rows<N>)) -> Option<()> {
        let operands = self.rows..self.rows + bits.len();
        if operands.end > Rows::<N>::CAPACITY {
            return None;
        }
        self.rows = operands.end;
        operands.clone().zip(bits).for_each(|(row, &bit)| self.add(bit, Rows::one(row)));
        self.gates.push(Nonlinear { function, operands, results: vec![result] });
        Some(())
    }

    fn add(&mut self, bit: Bit, rows: Rows<N>) {
        if bit & 1 == 1 {
            self.ones = self.ones ^ rows;
        }
        let gate = bit / 2;
        let held = self.pending.entry(gate).or_insert_with(|| {
            let newest_random = self.circuit.newest_random[gate as usize];
            self.queue.push(u64::from(newest_random) << 32 | u64::from(gate));
            Rows::NONE
        });
        *held = *held ^ rows;
    }
}
