//! The bias of the XOR of some bits, given the bias of each and of the XORs of some pairs.
//!
//! A star is a group of bits at its centre, and groups around it of which each bit has been seen
//! XORed with each bit of the centre. Given the centre, those bits are independent. So the sum over
//! all values of all bits takes only a sum over the values of the centre.

use masklab_stats::{Compute, in_parallel};

/// Traces are taken so many at a time.
pub const LANES: usize = 16;
type Lanes = [f32; LANES];
const ONES: Lanes = [1.0; LANES];

/// The sizes of the groups. A star is given as rows of biases: the centre's, and for each other
/// group its own and then, for each bit of the centre, those of its XORs with the group's bits.
pub struct Shape<'a> {
    pub centre: usize,
    pub others: &'a [usize],
}

impl Shape<'_> {
    pub fn rows(&self) -> usize {
        self.centre + (1 + self.centre) * self.others.iter().sum::<usize>()
    }
}

#[inline(always)]
fn zip(a: &Lanes, b: &Lanes, join: impl Fn(f32, f32) -> f32) -> Lanes {
    let mut result = ONES;
    for lane in 0..LANES {
        result[lane] = join(a[lane], b[lane]);
    }
    result
}

#[inline(always)]
fn times(a: &Lanes, b: &Lanes) -> Lanes {
    zip(a, b, |a, b| a * b)
}

/// `weights` has a level for each count of the centre's bits that are set so far. It holds their
/// own likelihood, and then for each other bit its likelihood as +1 and as -1.
#[inline(always)]
fn star(shape: &Shape, biases: &[Lanes], weights: &mut [Lanes], results: &mut [Lanes]) {
    let (centre, width) = (shape.centre, weights.len() / (shape.centre + 1));
    let groups = || {
        shape.others.iter().scan((centre, 1), move |(row, slot), &size| {
            let group = (*row, *slot, size);
            (*row, *slot) = (*row + (1 + centre) * size, *slot + 2 * size);
            Some(group)
        })
    };
    weights[0] = ONES;
    for (row, slot, size) in groups() {
        for j in 0..size {
            weights[slot + 2 * j] = zip(&biases[row + j], &ONES, |bias, _| 0.5 + 0.5 * bias);
            weights[slot + 2 * j + 1] = zip(&biases[row + j], &ONES, |bias, _| 0.5 - 0.5 * bias);
        }
    }
    results.fill([0.0; LANES]);
    let mut total = [0.0; LANES];
    for value in 0..1usize << centre {
        // Bit 0 of the centre is the highest of `value`, so counting changes few levels.
        let unchanged = centre - (value.trailing_zeros() as usize + 1).min(centre);
        for i in unchanged..centre {
            let sign = 1.0 - 2.0 * (value >> (centre - 1 - i) & 1) as f32;
            let (before, after) = weights[i * width..].split_at_mut(width);
            after[0] = zip(&before[0], &biases[i], |w, bias| w * (1.0 + sign * bias));
            for (row, slot, size) in groups() {
                for (j, bias) in biases[row + (1 + i) * size..][..size].iter().enumerate() {
                    let at = slot + 2 * j;
                    after[at] = zip(&before[at], bias, |w, bias| w * (1.0 + sign * bias));
                    after[at + 1] = zip(&before[at + 1], bias, |w, bias| w * (1.0 - sign * bias));
                }
            }
        }
        let last = &mut weights[centre * width..];
        let mut likelihood = last[0];
        for (_, slot, size) in groups() {
            let (mut sums, mut differences) = (ONES, ONES);
            for pair in last[slot..][..2 * size].chunks_exact(2) {
                sums = times(&sums, &zip(&pair[0], &pair[1], |a, b| a + b));
                differences = times(&differences, &zip(&pair[0], &pair[1], |a, b| a - b));
            }
            likelihood = times(&likelihood, &sums);
            last[slot] = zip(&differences, &sums, |a, b| a / b.max(f32::MIN_POSITIVE));
        }
        total = zip(&total, &likelihood, |a, b| a + b);
        let parity = 1.0 - 2.0 * (value.count_ones() % 2) as f32;
        results[0] = zip(&results[0], &likelihood, |sum, term| sum + parity * term);
        for (result, (_, slot, _)) in results[1..].iter_mut().zip(groups()) {
            *result = zip(result, &times(&likelihood, &last[slot]), |sum, t| sum + parity * t);
        }
    }
    for result in results {
        *result = zip(result, &total, |a, b| a / b.max(f32::MIN_POSITIVE));
    }
}

/// `biases` has rows of `traces` values, a multiple of `LANES`. Each star gets rows of `results`:
/// the bias of its centre's XOR, and then of that XORed with each other group's.
pub fn of_stars(
    shape: &Shape,
    stars: &[u32],
    biases: &[f32],
    traces: usize,
    results: &mut [f32],
    compute: Compute,
) {
    let (rows, outputs, blocks) = (shape.rows(), 1 + shape.others.len(), traces / LANES);
    let (biases, results) = (biases.as_chunks::<LANES>().0, results.as_chunks_mut::<LANES>().0);
    let each = (stars.len() / rows).div_ceil(compute.threads_for(stars.len() * traces)).max(1);
    let parts = stars.chunks(each * rows).zip(results.chunks_mut(each * outputs * blocks));
    in_parallel(parts, |(stars, results)| {
        let width = 1 + 2 * shape.others.iter().sum::<usize>();
        let mut weights = vec![ONES; (shape.centre + 1) * width];
        let (mut given, mut found) = (vec![ONES; rows], vec![ONES; outputs]);
        compute.vectorised(
            #[inline(always)]
            || {
                for (rows, results) in stars.chunks(rows).zip(results.chunks_mut(outputs * blocks))
                {
                    for block in 0..blocks {
                        for (bias, &row) in given.iter_mut().zip(rows) {
                            *bias = biases[row as usize * blocks + block];
                        }
                        if shape.others.is_empty() {
                            found[0] = ONES;
                            for bias in &given {
                                found[0] = times(&found[0], bias);
                            }
                        } else {
                            star(shape, &given, &mut weights, &mut found);
                        }
                        for (output, result) in found.iter().enumerate() {
                            results[output * blocks + block] = *result;
                        }
                    }
                }
            },
        )
    });
}
