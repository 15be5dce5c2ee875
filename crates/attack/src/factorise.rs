//! Looks for words whose inner products are known roughly, with their bits relaxed to [-1, 1].
//!
//! The bits move as particles with friction and heat (Langevin dynamics), and bounce off the walls.
//! The energy is the weighted squared error of the products, less a term that pulls to the walls.

use crate::BITS;
use masklab_stats::Compute;

/// Groups of words are padded to a multiple of this, with products that have no weight.
pub const PADDING: usize = 16;
const ROWS: usize = 4;

type Row = [f32; BITS];

/// Inner products one by one, of words and of `pairs`: bitwise products of two words, which are
/// numbered after the words. It is fastest if products with the same first row follow each other.
pub struct Scattered<'a> {
    pub pairs: &'a [[u32; 2]],
    pub rows: &'a [[u32; 2]],
    pub values: &'a [f32],
    pub weights: &'a [f32],
}

#[inline(always)]
fn multiply_add<const FUSED: bool>(a: f32, b: f32, sum: f32) -> f32 {
    if FUSED { a.mul_add(b, sum) } else { a * b + sum }
}

#[inline(always)]
fn inner_product<const FUSED: bool>(a: &Row, b: &Row) -> f32 {
    let mut sums = [0.0; 8];
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        for at in 0..8 {
            sums[at] = multiply_add::<FUSED>(a[at], b[at], sums[at]);
        }
    }
    // Otherwise the compiler splits the loop above to suit the last additions.
    let sums = std::hint::black_box(sums);
    ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
}

#[inline(always)]
fn add_scaled<const FUSED: bool>(sum: &mut Row, scale: f32, term: &Row) {
    for at in 0..BITS {
        sum[at] = multiply_add::<FUSED>(scale, term[at], sum[at]);
    }
}

impl Scattered<'_> {
    /// `bits` and `forces` have room for the pairs.
    #[inline(always)]
    fn add_forces<const FUSED: bool>(
        &self,
        bits: &mut [Row],
        forces: &mut [Row],
        errors: &mut [f32],
    ) {
        let words = bits.len() - self.pairs.len();
        for (row, &[a, b]) in (words..).zip(self.pairs) {
            let (mut product, other) = (bits[a as usize], bits[b as usize]);
            product.iter_mut().zip(other).for_each(|(bit, other)| *bit *= other);
            bits[row] = product;
        }
        for (at, (error, &[a, b])) in errors.iter_mut().zip(self.rows).enumerate() {
            let product = inner_product::<FUSED>(&bits[a as usize], &bits[b as usize]);
            *error = self.weights[at] * (self.values[at] - product);
        }
        let mut errors = errors.iter();
        for rows in self.rows.chunk_by(|one, other| one[0] == other[0]) {
            let (first, mut force) = (bits[rows[0][0] as usize], [0.0; BITS]);
            for (&[_, b], &error) in rows.iter().zip(&mut errors) {
                add_scaled::<FUSED>(&mut force, error, &bits[b as usize]);
                add_scaled::<FUSED>(&mut forces[b as usize], error, &first);
            }
            add_scaled::<FUSED>(&mut forces[rows[0][0] as usize], 1.0, &force);
        }
        for (row, &[a, b]) in (words..).zip(self.pairs) {
            for (word, partner) in [(a, b), (b, a)] {
                let (force, partner) = (forces[row], &bits[partner as usize]);
                for (at, sum) in forces[word as usize].iter_mut().enumerate() {
                    *sum += force[at] * partner[at];
                }
            }
        }
    }
}

/// Groups of `size` words each, matrices of the products between two groups, and other products.
pub struct Products<'a> {
    pub scattered: Scattered<'a>,
    pub size: usize,
    pub groups: &'a [[u32; 2]],
    pub values: &'a [f32],
    pub weights: &'a [f32],
}

pub struct Dynamics<'a> {
    /// For each word, how hard its bits are pulled to the walls.
    pub pulls: &'a [f32],
    pub temperature: f32,
    pub friction: f32,
    pub time_step: f32,
}

/// A matrix with the steps from one row, and from one column, to the next.
#[derive(Clone, Copy)]
struct Strided<'a>(&'a [f32], usize, usize);

/// `sum` += `left` · `right`. The last two have rows of `width` values.
#[inline(always)]
fn add_product<const FUSED: bool>(left: Strided, right: &[f32], sum: &mut [f32], width: usize) {
    let Strided(left, row_step, column_step) = left;
    for (block, sum) in sum.chunks_exact_mut(ROWS * width).enumerate() {
        let left = &left[block * ROWS * row_step..];
        for first in (0..width).step_by(PADDING) {
            let mut tile = [[0.0f32; PADDING]; ROWS];
            for (k, right) in right.chunks_exact(width).enumerate() {
                let right: &[f32; PADDING] = right[first..].first_chunk().expect("it is padded");
                let left = &left[k * column_step..][..(ROWS - 1) * row_step + 1];
                for (row, tile) in tile.iter_mut().enumerate() {
                    let factor = left[row * row_step];
                    for at in 0..PADDING {
                        tile[at] = multiply_add::<FUSED>(factor, right[at], tile[at]);
                    }
                }
            }
            for (row, tile) in tile.iter().enumerate() {
                let sum = &mut sum[row * width + first..][..PADDING];
                sum.iter_mut().zip(tile).for_each(|(sum, term)| *sum += term);
            }
        }
    }
}

impl Products<'_> {
    #[inline(always)]
    fn add_forces<const FUSED: bool>(
        &self,
        bits: &mut [f32],
        forces: &mut [f32],
        room: &mut [f32],
    ) {
        let (singly, room) = room.split_at_mut(self.scattered.rows.len());
        self.scattered.add_forces::<FUSED>(
            bits.as_chunks_mut().0,
            forces.as_chunks_mut().0,
            singly,
        );
        let (size, span) = (self.size, BITS * self.size);
        let (transposed, errors) = room.split_at_mut(span);
        for (matrix, groups) in self.groups.iter().enumerate() {
            let [a, b] = groups.map(|group| group as usize * span..(group as usize + 1) * span);
            for (word, bits) in bits[b.clone()].chunks_exact(BITS).enumerate() {
                for (bit, value) in bits.iter().enumerate() {
                    transposed[bit * size + word] = -value;
                }
            }
            let entries = matrix * size * size..(matrix + 1) * size * size;
            errors.copy_from_slice(&self.values[entries.clone()]);
            add_product::<FUSED>(Strided(&bits[a.clone()], BITS, 1), transposed, errors, size);
            errors.iter_mut().zip(&self.weights[entries]).for_each(|(error, w)| *error *= w);
            let (by_rows, by_columns) = (Strided(errors, size, 1), Strided(errors, 1, size));
            add_product::<FUSED>(by_rows, &bits[b.clone()], &mut forces[a.clone()], BITS);
            add_product::<FUSED>(by_columns, &bits[a], &mut forces[b], BITS);
        }
    }

    /// `state` has the bits of all words, and then their speeds. Words beyond the pulls stay.
    pub fn run(&self, how: &Dynamics, state: &mut [f32], steps: usize, seed: u64, with: Compute) {
        let (words, speeds) = state.split_at_mut(state.len() / 2);
        let mut forces = vec![0.0; words.len() + BITS * self.scattered.pairs.len()];
        let bits = &mut forces.clone()[..];
        bits[..words.len()].copy_from_slice(words);
        let mut room = vec![0.0; self.scattered.rows.len() + (BITS + self.size) * self.size];
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut dice: [u32; BITS] = std::array::from_fn(|_| rng.u32(1..));
        let is_fused = with.has_fused_multiply();
        with.vectorised(
            #[inline(always)]
            || {
                for _ in 0..steps {
                    forces.fill(0.0);
                    match is_fused {
                        true => self.add_forces::<true>(bits, &mut forces, &mut room),
                        false => self.add_forces::<false>(bits, &mut forces, &mut room),
                    }
                    how.advance(bits, speeds, &forces, &mut dice);
                }
            },
        );
        words.copy_from_slice(&bits[..speeds.len()]);
    }
}

impl Dynamics<'_> {
    #[inline(always)]
    fn advance(
        &self,
        bits: &mut [f32],
        speeds: &mut [f32],
        forces: &[f32],
        dice: &mut [u32; BITS],
    ) {
        let (step, kept) = (self.time_step, 1.0 - self.friction * self.time_step);
        // A uniform kick in [-1, 1] has variance 1/3.
        let heat = (6.0 * self.friction * self.temperature * step).sqrt() / i32::MAX as f32;
        let words = bits.as_chunks_mut::<BITS>().0.iter_mut().zip(speeds.as_chunks_mut::<BITS>().0);
        for (((bits, speeds), forces), pull) in
            words.zip(forces.as_chunks::<BITS>().0).zip(self.pulls)
        {
            for at in 0..BITS {
                // Marsaglia's xorshift, which unlike better generators fits a vector's lanes.
                dice[at] ^= dice[at] << 13;
                dice[at] ^= dice[at] >> 17;
                dice[at] ^= dice[at] << 5;
                let force = forces[at] + pull * bits[at];
                let speed = kept * speeds[at] + step * force + heat * dice[at] as i32 as f32;
                let moved = bits[at] + step * speed;
                let beyond = moved - moved.clamp(-1.0, 1.0);
                bits[at] = (moved - 2.0 * beyond).clamp(-1.0, 1.0);
                speeds[at] = if beyond == 0.0 { speed } else { -speed };
            }
        }
    }
}
