//! Mends a rough guess at one word, by flipping bits until the exact model fits its samples.

use crate::BITS;
use crate::program::{LANES, Program};
use masklab_stats::Compute;

/// Candidates differ from the guess in any two of so many of its least certain bits.
const DOUBTFUL: usize = 12;

/// `odds` are those of each bit being 0 and not 1, as logarithms. They come from a linear estimate,
/// and leave as those of the exact model among the words that were tried.
pub fn decode(program: &Program, observed: &[f32], odds: &mut [f32; BITS], compute: Compute) {
    let mut by_doubt: [usize; BITS] = std::array::from_fn(|bit| bit);
    by_doubt.sort_by(|&a, &b| odds[a].abs().total_cmp(&odds[b].abs()));
    let mut changes: Vec<u32> = [0].into_iter().chain((0..BITS).map(|bit| 1 << bit)).collect();
    for (place, &one) in by_doubt[..DOUBTFUL].iter().enumerate() {
        changes.extend(by_doubt[..place].iter().map(|&other| 1 << one | 1 << other));
    }
    changes.resize(changes.len().next_multiple_of(LANES), 0);

    let guess = (0..BITS).map(|bit| u32::from(odds[bit] < 0.0) << bit).sum::<u32>();
    let (mut best, mut least) = ((guess, f32::INFINITY), [[f32::INFINITY; BITS]; 2]);
    let mut slots = program.slots();
    compute.vectorised(
        #[inline(always)]
        || {
            // Each turn lowers the energy or is the last, so this ends.
            loop {
                let centre = best.0;
                for changes in changes.as_chunks::<LANES>().0 {
                    let words = changes.map(|change| centre ^ change);
                    slots[1] = words;
                    for (word, energy) in
                        words.into_iter().zip(program.energies(&mut slots, observed))
                    {
                        for bit in 0..BITS {
                            let least = &mut least[(word >> bit & 1) as usize][bit];
                            *least = least.min(energy);
                        }
                        best = if energy < best.1 { (word, energy) } else { best };
                    }
                }
                if best.0 == centre {
                    break;
                }
            }
        },
    );
    *odds = std::array::from_fn(|bit| least[1][bit] - least[0][bit]);
}
