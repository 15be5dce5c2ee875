//! Anneals the order of the columns of some words, so that a program fits its samples.

use crate::program::{LANES, Program, Words};
use crate::{BITS, tolerance};
use fastrand::Rng;
use masklab_stats::Compute;

/// For each place in a word, the column that stands there.
pub type Order = [u32; BITS];

pub struct Ordering<'a> {
    pub program: &'a Program,
    pub observed: &'a [f32],
    /// The program's free words, with their columns in any one order.
    pub words: &'a [u32],
    /// Places x columns: an energy that is added to the program's.
    pub costs: &'a [[f32; BITS]],
    /// The program joins each place most directly to the one so much further on.
    pub stride: usize,
}

impl Ordering<'_> {
    /// The moves are those of a travelling salesman's tours, along the places that `stride` joins.
    fn changed(&self, order: &Order, rng: &mut Rng) -> Order {
        let (mut new, [a, b]) = (*order, [0; 2].map(|_| rng.usize(..BITS)));
        let cycle = BITS >> self.stride.trailing_zeros();
        let length = 2 + rng.usize(..cycle - 1);
        let along = |first: usize, steps: usize| (first + self.stride * steps) % BITS;
        match rng.usize(..16) {
            0..6 => new.swap(a, b),
            6..9 => (0..length).for_each(|k| new[along(a, k)] = order[along(a, length - 1 - k)]),
            9..13 => {
                let turn = rng.usize(1..length);
                (0..length).for_each(|k| new[along(a, k)] = order[along(a, (k + turn) % length)]);
            }
            13..15 => (0..1 + length / 2).for_each(|k| new.swap(along(a, k), along(b, k))),
            _ => new.rotate_left(a),
        }
        new
    }

    fn cost(&self, order: &Order) -> f32 {
        self.costs.iter().zip(order).map(|(costs, &column)| costs[column as usize]).sum()
    }

    #[inline(always)]
    fn energies(&self, orders: &[Order; LANES], slots: &mut [Words]) -> [f32; LANES] {
        let columns: [Words; BITS] = std::array::from_fn(|place| orders.map(|order| order[place]));
        for (slot, &word) in slots[1..].iter_mut().zip(self.words) {
            let mut ordered = [0; LANES];
            for columns in columns.iter().rev() {
                for lane in 0..LANES {
                    ordered[lane] = ordered[lane] << 1 | word.wrapping_shr(columns[lane]) & 1;
                }
            }
            *slot = ordered;
        }
        self.program.energies(slots, self.observed)
    }

    /// Takes one step at each temperature, and returns the program's energy at the end.
    pub fn anneal(&self, order: &mut Order, temperatures: &[f32], seed: u64, with: Compute) -> f32 {
        let (mut rng, mut slots, mut energy) = (Rng::with_seed(seed), self.program.slots(), 0.0);
        with.vectorised(
            #[inline(always)]
            || {
                energy = self.energies(&[*order; LANES], &mut slots)[0];
                for &temperature in temperatures {
                    // The costs are quick to add up, so they judge each move first.
                    let cost = self.cost(order);
                    let tried = [0; LANES].map(|_| {
                        let passes = |_| {
                            let new = self.changed(order, &mut rng);
                            let rise = self.cost(&new) - cost;
                            (new != *order && rise <= temperature * tolerance(&mut rng))
                                .then_some(new)
                        };
                        (0..8).find_map(passes).unwrap_or(*order)
                    });
                    let energies = self.energies(&tried, &mut slots);
                    let passes = |&lane: &usize| {
                        tried[lane] != *order
                            && energies[lane] - energy <= temperature * tolerance(&mut rng)
                    };
                    if let Some(lane) = (0..LANES).find(passes) {
                        (*order, energy) = (tried[lane], energies[lane]);
                    }
                }
            },
        );
        energy
    }
}
