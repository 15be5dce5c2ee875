//! The sum of the traces in each class, for several labellings at once. Any hypothesis that is a
//! function of the class can then be correlated without the traces.

use crate::traces::{Compute, Sample};

/// A tile of this size stays in the second-level cache while each labelling passes over it.
const CHUNK_TRACES: usize = 1024;
const TILE_COLUMNS: usize = 128;

/// `sums` is labellings x classes x columns; `labels` is labellings x traces, each below `classes`.
pub fn add_class_sums<T: Sample>(
    sums: &mut [f64],
    classes: usize,
    traces: &[&[T]],
    labels: &[u8],
    compute: Compute,
) {
    let Some(columns) = traces.first().map(|trace| trace.len()) else { return };
    compute.over_columns(sums, columns, traces.len(), |range, sums| {
        let mut partial = vec![[T::Sum::default(); TILE_COLUMNS]; classes];
        for (chunk_index, chunk) in traces.chunks(CHUNK_TRACES).enumerate() {
            for start in (0..range.len()).step_by(TILE_COLUMNS) {
                let tile = range.start + start..range.end.min(range.start + start + TILE_COLUMNS);
                for (sums, labels) in sums.chunks_mut(classes).zip(labels.chunks(traces.len())) {
                    compute.arch().dispatch(
                        #[inline(always)]
                        || {
                            for (trace, &label) in
                                chunk.iter().zip(&labels[chunk_index * CHUNK_TRACES..])
                            {
                                let row = partial[usize::from(label)].iter_mut();
                                row.zip(&trace[tile.clone()])
                                    .for_each(|(sum, &x)| *sum += x.into());
                            }
                            for (total, partial) in sums.iter_mut().zip(&mut partial) {
                                let row = total[start..].iter_mut().zip(partial);
                                row.for_each(|(total, part)| *total += std::mem::take(part).into());
                            }
                        },
                    );
                }
            }
        }
    });
}
