//! Scores guesses at the parts of a key, and lists whole keys by their scores.

use masklab_stats::Compute;

const LANES: usize = 16;

/// For each target, a bit of a word: the sum over the traces of its odds, negated where that bit
/// is 1. `words` and `odds` have rows of `traces` values, and a target is its word and its bit.
pub fn agreements(
    words: &[u32],
    targets: &[[u32; 2]],
    odds: &[f32],
    traces: usize,
    compute: Compute,
) -> Vec<f64> {
    let mut sums = vec![0.0; targets.len()];
    compute.vectorised(
        #[inline(always)]
        || {
            for ((sum, &[word, bit]), odds) in sums.iter_mut().zip(targets).zip(odds.chunks(traces))
            {
                let words = &words[word as usize * traces..][..traces];
                let signed =
                    |odds: f32, word: u32| f32::from_bits(odds.to_bits() ^ word >> bit << 31);
                let ((words, last_words), (odds, last_odds)) =
                    (words.as_chunks::<LANES>(), odds.as_chunks::<LANES>());
                let mut lanes = [0.0f32; LANES];
                for (words, odds) in words.iter().zip(odds) {
                    for lane in 0..LANES {
                        lanes[lane] += signed(odds[lane], words[lane]);
                    }
                }
                let rest =
                    last_odds.iter().zip(last_words).map(|(&odds, &word)| signed(odds, word));
                *sum = lanes.into_iter().chain(rest).map(f64::from).sum();
            }
        },
    );
    sums
}

/// One part of a key: for each guess, from the best, how far its score is below the best, and the
/// bytes that it XORs into the key.
pub struct Part<'a> {
    pub deficits: &'a [f64],
    pub changes: &'a [u8],
}

/// Lists the keys whose deficits add up to more than `above` and at most `up_to`, but stops when
/// the list has `most_bytes`.
pub struct Listing {
    pub above: f64,
    pub up_to: f64,
    pub most_bytes: usize,
    pub keys: Vec<u8>,
}

impl Listing {
    pub fn add(&mut self, parts: &[Part], key: &mut [u8], deficit: f64) {
        let Some((part, later)) = parts.split_first() else {
            if deficit > self.above {
                self.keys.extend_from_slice(key);
            }
            return;
        };
        for (own, change) in part.deficits.iter().zip(part.changes.chunks(key.len())) {
            if deficit + own > self.up_to || self.keys.len() >= self.most_bytes {
                break;
            }
            let toggle = |key: &mut [u8]| key.iter_mut().zip(change).for_each(|(a, b)| *a ^= b);
            toggle(key);
            self.add(later, key, deficit + own);
            toggle(key);
        }
    }
}
