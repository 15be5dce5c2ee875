//! Where each hypothesis has its strongest covariance, from its sums of products with the columns.

use crate::compute::{Compute, in_parallel};

/// The largest of so many columns is found at once, and only the winners are searched.
const RUN: usize = 64;

/// For each row of `products`, the first column with the largest
/// |scale · (product - the row's sum · mean)|.
pub fn peak_columns(
    products: &[f64],
    sums: &[f64],
    (means, scales): (&[f64], &[f64]),
    places: &mut [u32],
    compute: Compute,
) {
    let each = places.len().div_ceil(compute.threads_for(products.len())).max(1);
    in_parallel((0..).step_by(each).zip(places.chunks_mut(each)), |(first, places)| {
        compute.vectorised(
            #[inline(always)]
            || {
                for (row, place) in (first..).zip(places) {
                    let products = &products[row * means.len()..][..means.len()];
                    let (mut best, mut best_run) = (0, 0);
                    for run in (0..means.len()).step_by(RUN) {
                        let columns = run..means.len().min(run + RUN);
                        let mut largest = 0;
                        for at in columns {
                            let value = scales[at] * (products[at] - sums[row] * means[at]);
                            largest = largest.max(magnitude(value));
                        }
                        if largest > best {
                            (best, best_run) = (largest, run);
                        }
                    }
                    let is_best = |&at: &usize| {
                        magnitude(scales[at] * (products[at] - sums[row] * means[at])) == best
                    };
                    *place = (best_run..means.len()).find(is_best).unwrap_or(0) as u32;
                }
            },
        );
    });
}

/// In the order of the absolute values. A maximum of integers is vectorised, and one of floats not.
#[inline(always)]
fn magnitude(value: f64) -> u32 {
    (value as f32).abs().to_bits()
}
