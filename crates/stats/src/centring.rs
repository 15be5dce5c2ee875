//! Readies traces for the matrix products of the bivariate test.

use crate::compute::Compute;
use crate::traces::Sample;

/// Fills a row of `values` with each trace less the means, and one of `squares` with those squared.
/// A constant column becomes exactly zero.
pub fn centre<T: Sample>(
    traces: &[&[T]],
    means: &mut [f64],
    values: &mut [f64],
    squares: &mut [f64],
    compute: Compute,
) {
    let Some(&first) = traces.first() else { return };
    let (width, first): (_, Vec<f64>) = (first.len(), first.iter().map(|&x| x.into()).collect());
    compute.vectorised(
        #[inline(always)]
        || {
            means.fill(0.0);
            for trace in traces {
                for ((mean, &x), first) in means.iter_mut().zip(*trace).zip(&first) {
                    *mean += Into::<f64>::into(x) - first;
                }
            }
            for (mean, first) in means.iter_mut().zip(&first) {
                *mean = first + *mean / traces.len() as f64;
            }
            for ((values, squares), trace) in
                values.chunks_mut(width).zip(squares.chunks_mut(width)).zip(traces)
            {
                for (((value, square), &x), mean) in
                    values.iter_mut().zip(squares).zip(*trace).zip(&*means)
                {
                    *value = Into::<f64>::into(x) - mean;
                    *square = *value * *value;
                }
            }
        },
    );
}
