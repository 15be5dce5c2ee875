//! The linear model of a trace: each sample is a constant plus a weighted sum of bits, taken as ±1.
//!
//! Bits that enter all samples alike, up to their sign, cannot be told apart. They form one class,
//! and the model has one unknown for each class.

use crate::BITS;
use rustc_hash::FxHashMap;

/// In place of a class: the bit never varies.
pub const CONSTANT: i32 = -1;

/// Each entry adds `weight` times the ±1 bits of `word ^ mask` to a sample. Samples rise.
pub struct Entries<'a> {
    pub sample: &'a [u32],
    pub word: &'a [u32],
    pub mask: &'a [u32],
    pub weight: &'a [f32],
}

pub struct Words<'a> {
    /// For each word: its value in one run, and the bits that differ from that in some other.
    pub example: &'a [u32],
    pub varying: &'a [u32],
    /// The first words have these: for each bit, the runs in which it differs from the example.
    /// Bits with one signature are one bit. Those of the other words are taken to be their own.
    pub signatures: &'a [u64],
}

#[derive(Default)]
pub struct Design {
    /// Samples x classes, in compressed rows.
    pub row_ends: Vec<u32>,
    pub classes: Vec<u32>,
    pub weights: Vec<f32>,
    /// What the bits that never vary add to each sample.
    pub offsets: Vec<f32>,
    /// The number of bits in each class.
    pub sizes: Vec<u32>,
    /// Words x bits, and for each word the bits that enter their class negated.
    pub class_of_bits: Vec<i32>,
    pub negated: Vec<u32>,
}

fn sign(word: u32, bit: usize) -> i64 {
    1 - 2 * i64::from(word >> bit & 1)
}

/// For each bit of each word, less its example: a hash of how it enters the samples. It is linear,
/// so a bit's hashes add up over the words that hold it.
fn column_hashes(entries: &Entries, words: &Words) -> Vec<[i64; BITS]> {
    let mut hashes = vec![[0i64; BITS]; words.example.len()];
    for at in 0..entries.word.len() {
        let word = entries.word[at] as usize;
        let of_sample = fastrand::Rng::with_seed(entries.sample[at].into()).i64(..);
        let step = of_sample.wrapping_mul((f64::from(entries.weight[at]) * 65536.0) as i64);
        let flips = entries.mask[at] ^ words.example[word];
        for (bit, hash) in hashes[word].iter_mut().enumerate() {
            *hash = hash.wrapping_add(step.wrapping_mul(sign(flips, bit)));
        }
    }
    hashes
}

impl Design {
    pub fn new(entries: &Entries, words: &Words, samples: usize) -> Self {
        let mut design = Self::default();
        let standing_in = design.find_classes(column_hashes(entries, words), words);
        design.offsets = vec![0.0; samples];
        let (mut at, mut row) = (0, Vec::new());
        for sample in 0..samples {
            while entries.sample.get(at) == Some(&(sample as u32)) {
                let (word, weight) = (entries.word[at] as usize, entries.weight[at]);
                let (fixed, mask) = (!words.varying[word], entries.mask[at]);
                let ones = ((words.example[word] ^ mask) & fixed).count_ones() as f32;
                design.offsets[sample] += weight * (fixed.count_ones() as f32 - 2.0 * ones);
                let mut left = standing_in[word];
                while left != 0 {
                    let bit = left.trailing_zeros() as usize;
                    let signed = weight * sign(mask ^ design.negated[word], bit) as f32;
                    row.push((design.class_of_bits[BITS * word + bit] as u32, signed));
                    left &= left - 1;
                }
                at += 1;
            }
            design.add_row(&mut row);
        }
        design
    }

    /// Returns, for each word, the bits that are the one chosen to stand for their class.
    fn find_classes(&mut self, hashes: Vec<[i64; BITS]>, words: &Words) -> Vec<u32> {
        // For each signature: its hash, and once it has a class, that and whether it stands in.
        let mut of_signatures = FxHashMap::<u64, (i64, Option<(i32, bool)>)>::default();
        for (&signature, &hash) in words.signatures.iter().zip(hashes.as_flattened()) {
            let sum = &mut of_signatures.entry(signature).or_default().0;
            *sum = sum.wrapping_add(hash);
        }
        let (mut classes, mut latest) = (FxHashMap::default(), [(0, CONSTANT); 4]);
        let mut join_class = |hash: i64| {
            let key = hash.unsigned_abs();
            // Most words have very few classes, so this spares most look-ups.
            let recent = &mut latest[(key >> 40) as usize % 4];
            if recent.0 != key || recent.1 == CONSTANT {
                let next = classes.len() as i32;
                *recent = (key, *classes.entry(key).or_insert(next));
                self.sizes.resize(classes.len(), 0);
            }
            self.sizes[recent.1 as usize] += 1;
            (recent.1, self.sizes[recent.1 as usize] == 1)
        };
        let mut standing_in = vec![0; hashes.len()];
        self.class_of_bits = vec![CONSTANT; BITS * hashes.len()];
        self.negated = words.example.to_vec();
        for (word, own_hashes) in hashes.iter().enumerate() {
            for bit in (0..BITS).filter(|bit| words.varying[word] >> bit & 1 == 1) {
                let (hash, (class, stands_in)) = match words.signatures.get(BITS * word + bit) {
                    Some(signature) => {
                        let (hash, place) = of_signatures.get_mut(signature).expect("it was added");
                        (*hash, *place.get_or_insert_with(|| join_class(*hash)))
                    }
                    None => (own_hashes[bit], join_class(own_hashes[bit])),
                };
                self.class_of_bits[BITS * word + bit] = class;
                self.negated[word] ^= u32::from(hash < 0) << bit;
                standing_in[word] |= u32::from(stands_in) << bit;
            }
        }
        standing_in
    }

    fn add_row(&mut self, row: &mut Vec<(u32, f32)>) {
        row.sort_unstable_by_key(|&(class, _)| class);
        for same in row.chunk_by(|a, b| a.0 == b.0) {
            let weight: f32 = same.iter().map(|&(_, weight)| weight).sum();
            if weight != 0.0 {
                self.classes.push(same[0].0);
                self.weights.push(weight);
            }
        }
        self.row_ends.push(self.classes.len() as u32);
        row.clear();
    }
}
