//! How well the samples of a program determine its one free word, whatever search is used.

use crate::BITS;
use crate::program::{LANES, Program};
use crate::words::Row;
use masklab_stats::Compute;

/// The samples of `word`. `noise` has a standard normal value for each.
fn simulate(program: &Program, word: u32, noise: &[f32]) -> Vec<f32> {
    let (mut slots, mut observed) = (program.slots(), noise.to_vec());
    slots[1] = [word; LANES];
    program.predict(&mut slots, |number, values| {
        observed[number] = values[0] + noise[number] / program.samples[number].1.sqrt();
    });
    observed
}

/// The bias of each bit towards 0, given the samples of `word` with this `noise`.
///
/// Each lane is a Gibbs sampler, and the first third of its `sweeps` are not counted. It starts
/// from the true word, which is itself a draw from the posterior. So one that mixes badly errs in
/// the attacker's favour.
pub fn biases(
    program: &Program,
    (word, noise): (u32, &[f32]),
    sweeps: usize,
    compute: Compute,
) -> Row {
    let observed = simulate(program, word, noise);
    let (mut slots, mut rng) = (program.slots(), fastrand::Rng::with_seed(word.into()));
    let (mut words, mut sums, uncounted) = ([word; LANES], [0.0; BITS], sweeps / 3);
    compute.vectorised(
        #[inline(always)]
        || {
            slots[1] = words;
            let mut energies = program.energies(&mut slots, &observed);
            for turn in 0..sweeps * BITS {
                let bit = turn % BITS;
                slots[1] = words.map(|word| word ^ 1 << bit);
                let flipped = program.energies(&mut slots, &observed);
                for lane in 0..LANES {
                    let to_stay = ((flipped[lane] - energies[lane]) / 2.0).tanh();
                    if turn >= uncounted * BITS {
                        // The bias given the other bits varies less than the bit itself.
                        sums[bit] += if words[lane] >> bit & 1 == 0 { to_stay } else { -to_stay };
                    }
                    if 2.0 * rng.f32() - 1.0 > to_stay {
                        (words[lane], energies[lane]) = (slots[1][lane], flipped[lane]);
                    }
                }
            }
        },
    );
    sums.map(|sum| sum / (LANES * (sweeps - uncounted)) as f32)
}
