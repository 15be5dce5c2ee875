//! Mends a rough guess at one word, by trying others until the exact model fits its samples.

use crate::BITS;
use crate::program::{LANES, Program, Words};
use crate::words::{Annealer, Quadratic, Row};
use masklab_stats::Compute;

/// All values of so many of the least certain bits are tried: more each time, while none fits.
const DOUBTFUL: [usize; 3] = [6, 10, 14];

struct Search<'a> {
    program: &'a Program,
    observed: &'a [f32],
    /// What other samples say of the word.
    prior: Option<&'a Quadratic<'a>>,
    slots: Vec<Words>,
    /// The best word, its energy, and the part of that which is not the prior's.
    best: (u32, f32, f32),
    /// For both values of each bit, the least energy that was seen.
    least: [Row; 2],
}

fn word_of(signs: &Row) -> u32 {
    (0..BITS).map(|bit| u32::from(signs[bit] < 0.0) << bit).sum()
}

impl<'a> Search<'a> {
    fn new(program: &'a Program, observed: &'a [f32], prior: Option<&'a Quadratic>) -> Self {
        let (best, least) = ((0, f32::INFINITY, f32::INFINITY), [[f32::INFINITY; BITS]; 2]);
        Self { program, observed, prior, slots: program.slots(), best, least }
    }

    #[inline(always)]
    fn visit(&mut self, words: Words) {
        self.slots[1] = words;
        let misfits = self.program.energies(&mut self.slots, self.observed);
        for (word, misfit) in words.into_iter().zip(misfits) {
            let mut energy = misfit;
            if let Some(prior) = self.prior {
                energy += prior.energy(word);
            }
            for bit in 0..BITS {
                let least = &mut self.least[(word >> bit & 1) as usize][bit];
                *least = least.min(energy);
            }
            if energy < self.best.1 {
                self.best = (word, energy, misfit);
            }
        }
    }

    /// Flips single bits while that helps. Each turn lowers the energy or is the last.
    #[inline(always)]
    fn descend(&mut self) {
        let mut centre = !self.best.0;
        while centre != self.best.0 {
            centre = self.best.0;
            for first in (0..BITS).step_by(LANES) {
                self.visit(std::array::from_fn(|lane| centre ^ 1 << (first + lane)));
            }
        }
    }

    /// The right word leaves half a χ², whose variance equals its mean.
    fn fits(&self, deviations: f32) -> bool {
        let expected = self.observed.len() as f32 / 2.0;
        self.best.2 < expected + deviations * expected.sqrt()
    }

    fn odds(&self) -> Row {
        std::array::from_fn(|bit| self.least[1][bit] - self.least[0][bit])
    }
}

/// `odds` are those of each bit being 0 and not 1, as logarithms, by a rough look at the same
/// samples. They leave as those of the exact model among the words that were tried.
pub fn decode(program: &Program, observed: &[f32], odds: &mut Row, compute: Compute) {
    let mut by_doubt: [usize; BITS] = std::array::from_fn(|bit| bit);
    by_doubt.sort_by(|&a, &b| odds[a].abs().total_cmp(&odds[b].abs()));
    let (guess, mut search) = (word_of(odds), Search::new(program, observed, None));
    let changed = |number: usize| {
        let flips = by_doubt.iter().enumerate().map(|(at, bit)| (number as u32 >> at & 1) << bit);
        guess ^ flips.sum::<u32>()
    };
    compute.vectorised(
        #[inline(always)]
        || {
            let mut tried = 0;
            for bits in DOUBTFUL {
                for first in (tried..1 << bits).step_by(LANES) {
                    search.visit(std::array::from_fn(|lane| changed(first + lane)));
                }
                search.descend();
                tried = 1 << bits;
                if search.fits(3.0) {
                    break;
                }
            }
        },
    );
    *odds = search.odds();
}

/// The same where other samples give the word a `prior` energy, and its `odds`. It tries up to
/// `most` words that are drawn from that.
pub fn decode_with_prior(
    program: &Program,
    observed: &[f32],
    prior: &Quadratic,
    odds: &mut Row,
    (annealer, most): (&mut Annealer, usize),
    compute: Compute,
) {
    let mut search = Search::new(program, observed, Some(prior));
    compute.vectorised(
        #[inline(always)]
        || {
            let mut state = prior.state(word_of(odds));
            search.visit([word_of(odds); LANES]);
            for turn in 0..most.div_ceil(LANES) {
                let mut words = [0; LANES];
                // It keeps heating and cooling one word, and takes that as it passes temperature 1.
                for word in &mut words {
                    annealer.cool(&mut state, prior, 8, 1.0);
                    *word = word_of(&state.bits);
                }
                search.visit(words);
                if (turn + 1) * LANES >= most / 4 && search.fits(2.0) {
                    break;
                }
            }
            search.descend();
        },
    );
    *odds = search.odds();
}
