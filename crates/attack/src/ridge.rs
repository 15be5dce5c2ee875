//! Solves (AᵀA + ridge · I) x = Aᵀy for a sparse A and several y, by conjugate gradients.

use masklab_stats::{Compute, in_parallel};
use std::array::from_fn;

/// So many right-hand sides are solved at once, or else so few.
pub const MANY_SIDES: usize = 8;
pub const FEW_SIDES: usize = 2;

/// Compressed rows. `starts` has one entry more than there are rows.
pub struct Sparse<'a> {
    pub starts: &'a [i32],
    pub columns: &'a [i32],
    pub values: &'a [f32],
}

impl Sparse<'_> {
    #[inline(always)]
    fn row(&self, row: usize) -> impl Iterator<Item = (usize, f32)> {
        let span = self.starts[row] as usize..self.starts[row + 1] as usize;
        let columns = self.columns[span.clone()].iter().map(|&column| column as usize);
        columns.zip(self.values[span].iter().copied())
    }

    fn multiply<const SIDES: usize>(
        &self,
        factor: &[[f32; SIDES]],
        product: &mut [[f32; SIDES]],
        compute: Compute,
    ) {
        let each = product.len().div_ceil(compute.threads_for(self.values.len())).max(1);
        in_parallel(product.chunks_mut(each).enumerate(), |(index, part)| {
            compute.vectorised(
                #[inline(always)]
                || {
                    for (row, result) in (index * each..).zip(part) {
                        let mut sum = [0.0; SIDES];
                        for (column, value) in self.row(row) {
                            add_scaled(&mut sum, &[value; SIDES], &factor[column]);
                        }
                        *result = sum;
                    }
                },
            )
        });
    }
}

#[inline(always)]
fn add_scaled<const SIDES: usize>(
    sum: &mut [f32; SIDES],
    scale: &[f32; SIDES],
    term: &[f32; SIDES],
) {
    for side in 0..SIDES {
        sum[side] += scale[side] * term[side];
    }
}

fn ratio<const SIDES: usize>(above: [f32; SIDES], below: [f32; SIDES]) -> [f32; SIDES] {
    from_fn(|side| if below[side] > 0.0 { above[side] / below[side] } else { 0.0 })
}

/// Sums of many terms in single precision, kept accurate by adding them up in blocks.
#[inline(always)]
fn total<const SIDES: usize>(
    count: usize,
    mut add_term: impl FnMut(usize, &mut [f32; SIDES]),
) -> [f32; SIDES] {
    let mut sum = [0.0; SIDES];
    for first in (0..count).step_by(1024) {
        let mut block = [0.0; SIDES];
        (first..count.min(first + 1024)).for_each(|at| add_term(at, &mut block));
        add_scaled(&mut sum, &[1.0; SIDES], &block);
    }
    sum
}

pub struct Ridge<'a> {
    pub matrix: Sparse<'a>,
    pub transposed: Sparse<'a>,
    pub ridge: f32,
}

impl Ridge<'_> {
    pub fn solve<const SIDES: usize>(
        &self,
        y: &[[f32; SIDES]],
        x: &mut [[f32; SIDES]],
        most_steps: usize,
        compute: Compute,
    ) {
        let count = x.len();
        let squares = |column| self.transposed.row(column).map(|(_, v)| v * v).sum::<f32>();
        let scales: Vec<_> = (0..count).map(|at| 1.0 / (squares(at) + self.ridge)).collect();
        let [mut residual, mut direction, mut image] = [0; 3].map(|_| vec![[0.0; SIDES]; count]);
        let mut between = vec![[0.0; SIDES]; y.len()];
        self.transposed.multiply(y, &mut residual, compute);
        x.fill([0.0; SIDES]);
        let (mut size, mut length) = ([0.0; SIDES], [0.0; SIDES]);
        let mut enough = None;
        for _ in 0..=most_steps {
            let new_size = total(count, |at, sum| {
                add_scaled(&mut x[at], &length, &direction[at]);
                add_scaled(&mut residual[at], &length.map(|length| -length), &image[at]);
                add_scaled(sum, &residual[at].map(|value| value * scales[at]), &residual[at]);
            });
            // Each unknown has variance 1, and this is far below what the noise leaves of that.
            // Under much noise even the start is, and then it must shrink by as much.
            let enough = *enough
                .get_or_insert(new_size.map(|size| 1e-4 * size.min(self.ridge * count as f32)));
            if new_size.iter().zip(enough).all(|(&size, enough)| size <= enough) {
                break;
            }
            let kept = ratio(new_size, size);
            for at in 0..count {
                let mut next = residual[at].map(|value| value * scales[at]);
                add_scaled(&mut next, &kept, &direction[at]);
                direction[at] = next;
            }
            self.matrix.multiply(&direction, &mut between, compute);
            self.transposed.multiply(&between, &mut image, compute);
            let curvature = total(count, |at, sum| {
                add_scaled(&mut image[at], &[self.ridge; SIDES], &direction[at]);
                add_scaled(sum, &direction[at], &image[at]);
            });
            (size, length) = (new_size, ratio(new_size, curvature));
        }
    }
}
