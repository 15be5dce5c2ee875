//! Finds the word of ±1 bits x with the least energy xᵀJx / 2 - bᵀx, by annealing.

use crate::{BITS, tolerance};
use masklab_stats::Compute;

pub type Row = [f32; BITS];

pub struct Annealing {
    pub restarts: usize,
    pub sweeps: usize,
    pub hottest: f32,
    pub seed: u64,
}

#[derive(Clone, Copy)]
struct State {
    bits: Row,
    /// b - Jx
    fields: Row,
    energy: f32,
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

impl Annealing {
    /// Each word has `BITS` rows of `couplings`, which are symmetric and have zeros on the
    /// diagonal. Its row of `odds` gives the start by its signs. It returns, for each bit, how much
    /// worse the best word seen with -1 there is than the best with +1.
    pub fn run(&self, couplings: &[Row], fields: &[Row], odds: &mut [Row], compute: Compute) {
        let mut rng = fastrand::Rng::with_seed(self.seed);
        let tolerances: Vec<_> = (0..1 << 14).map(|_| tolerance(&mut rng)).collect();
        compute.vectorised(
            #[inline(always)]
            || {
                for ((couplings, fields), odds) in couplings.chunks(BITS).zip(fields).zip(odds) {
                    self.of_word(couplings, fields, odds, &tolerances, &mut rng);
                }
            },
        );
    }

    #[inline(always)]
    fn of_word(
        &self,
        couplings: &[Row],
        fields: &Row,
        odds: &mut Row,
        tolerances: &[f32],
        rng: &mut fastrand::Rng,
    ) {
        let mut start = State { bits: [1.0; BITS], fields: *fields, energy: 0.0 };
        for row in couplings {
            start.fields.iter_mut().zip(row).for_each(|(field, j)| *field -= j);
        }
        (0..BITS).filter(|&bit| odds[bit] < 0.0).for_each(|bit| start.flip(bit, couplings));
        let mut least = [[f32::INFINITY; BITS]; 2];
        for restart in 0..=self.restarts {
            let (mut state, sweeps) = (start, if restart == 0 { 0 } else { self.sweeps });
            // The last sweeps are cold, and end in a local minimum.
            for sweep in 0..sweeps + 3 {
                let cooled = self.hottest * (1.0 - 0.7 * sweep as f32 / sweeps as f32);
                let temperature = if sweep < sweeps { cooled } else { 0.0 };
                let tolerances = &tolerances[rng.usize(..tolerances.len() - BITS)..][..BITS];
                for (bit, tolerance) in tolerances.iter().enumerate() {
                    if state.cost_of_flip(bit) < temperature * tolerance {
                        state.flip(bit, couplings);
                    }
                }
            }
            for (bit, &value) in state.bits.iter().enumerate() {
                let own = usize::from(value < 0.0);
                least[own][bit] = least[own][bit].min(state.energy);
                let flipped = state.energy + state.cost_of_flip(bit);
                least[1 - own][bit] = least[1 - own][bit].min(flipped);
            }
        }
        *odds = std::array::from_fn(|bit| least[1][bit] - least[0][bit]);
    }
}
