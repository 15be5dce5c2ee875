//! Finds the word of ±1 bits x with the least energy xᵀJx / 2 - bᵀx, by annealing.

use crate::{BITS, tolerance};
use masklab_stats::Compute;

pub type Row = [f32; BITS];
const SWEEPS: usize = 40;

pub struct Quadratic<'a> {
    /// J: symmetric, with zeros on its diagonal.
    pub couplings: &'a [Row],
    pub fields: &'a Row,
}

#[derive(Clone, Copy)]
pub struct State {
    pub bits: Row,
    /// b - Jx
    fields: Row,
    energy: f32,
}

impl Quadratic<'_> {
    /// A bit that is set in `word` is -1.
    #[inline(always)]
    pub fn state(&self, word: u32) -> State {
        let (mut bits, mut fields, mut energy) = ([0.0; BITS], *self.fields, 0.0);
        for (bit, row) in self.couplings.iter().enumerate() {
            let sign = 1.0 - 2.0 * (word >> bit & 1) as f32;
            energy -= sign * fields[bit];
            bits[bit] = sign;
            fields.iter_mut().zip(row).for_each(|(field, coupling)| *field -= sign * coupling);
        }
        State { bits, fields, energy }
    }

    #[inline(always)]
    pub fn energy(&self, word: u32) -> f32 {
        self.state(word).energy
    }
}

impl State {
    #[inline(always)]
    fn cost_of_flip(&self, bit: usize) -> f32 {
        2.0 * self.bits[bit] * self.fields[bit]
    }

    #[inline(always)]
    fn flip(&mut self, bit: usize, couplings: &[Row]) {
        self.energy += self.cost_of_flip(bit);
        let change = 2.0 * self.bits[bit];
        self.fields.iter_mut().zip(&couplings[bit]).for_each(|(field, j)| *field += change * j);
        self.bits[bit] = -self.bits[bit];
    }
}

pub struct Annealer {
    hottest: f32,
    rng: fastrand::Rng,
    /// Drawn once, since a logarithm takes longer than a step.
    tolerances: Vec<f32>,
}

impl Annealer {
    pub fn new(hottest: f32, seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let tolerances = (0..1 << 12).map(|_| tolerance(&mut rng)).collect();
        Self { hottest, rng, tolerances }
    }

    #[inline(always)]
    fn sweep(&mut self, state: &mut State, problem: &Quadratic, temperature: f32) {
        let tolerances = &self.tolerances[self.rng.usize(..self.tolerances.len() - BITS)..];
        for (bit, tolerance) in tolerances[..BITS].iter().enumerate() {
            if state.cost_of_flip(bit) < temperature * tolerance {
                state.flip(bit, problem.couplings);
            }
        }
    }

    /// From the hottest temperature down to `coldest`.
    #[inline(always)]
    pub fn cool(&mut self, state: &mut State, problem: &Quadratic, sweeps: usize, coldest: f32) {
        for left in (0..sweeps).rev() {
            let temperature = coldest + (self.hottest - coldest) * left as f32 / sweeps as f32;
            self.sweep(state, problem, temperature);
        }
    }

    /// `odds` give the start by their signs. They return, for each bit, how much worse the best
    /// word seen with -1 there is than the best with +1.
    pub fn fit(&mut self, problem: &Quadratic, odds: &mut Row, restarts: usize, compute: Compute) {
        let start = (0..BITS).map(|bit| u32::from(odds[bit] < 0.0) << bit).sum();
        let mut least = [[f32::INFINITY; BITS]; 2];
        compute.vectorised(
            #[inline(always)]
            || {
                let start = problem.state(start);
                for restart in 0..=restarts {
                    let mut state = start;
                    self.cool(&mut state, problem, SWEEPS * restart.min(1), 0.3 * self.hottest);
                    for _ in 0..3 {
                        self.sweep(&mut state, problem, 0.0);
                    }
                    for (bit, &value) in state.bits.iter().enumerate() {
                        let own = usize::from(value < 0.0);
                        least[own][bit] = least[own][bit].min(state.energy);
                        let flipped = state.energy + state.cost_of_flip(bit);
                        least[1 - own][bit] = least[1 - own][bit].min(flipped);
                    }
                }
            },
        );
        *odds = std::array::from_fn(|bit| least[1][bit] - least[0][bit]);
    }
}
