use crate::require;
use masklab_stats::{self as stats, BytePairs, ByteSums, Compute, PairSums, SimdLevel};
use numpy::{
    Element, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3, PyReadonlyArray4,
    PyReadwriteArray1, PyReadwriteArray2, PyReadwriteArray3, PyReadwriteArray4,
    PyUntypedArrayMethods,
};
use pyo3::prelude::*;

#[derive(FromPyObject)]
pub enum Traces<'py> {
    Codes(PyReadonlyArray2<'py, i16>),
    Single(PyReadonlyArray2<'py, f32>),
    Double(PyReadonlyArray2<'py, f64>),
}

macro_rules! for_any_type {
    ($traces:ident => $body:expr) => {
        match &$traces {
            Traces::Codes($traces) => $body,
            Traces::Single($traces) => $body,
            Traces::Double($traces) => $body,
        }
    };
}

/// From a thread count and the index of a level.
pub fn compute_from(pair: &Bound<PyAny>) -> PyResult<Compute> {
    let (threads, level): (usize, usize) = pair.extract()?;
    require(level < SimdLevel::ALL.len(), "no such level")?;
    Ok(Compute { threads, cap: SimdLevel::ALL[level] })
}

#[pyfunction]
pub fn host_simd_level() -> usize {
    SimdLevel::of_host() as usize
}

fn rows<'a, T: Element>(traces: &'a PyReadonlyArray2<T>, columns: usize) -> PyResult<Vec<&'a [T]>> {
    require(columns > 0 && traces.shape()[1] == columns, "traces of another length")?;
    let rows: Vec<_> =
        traces.as_array().into_outer_iter().map_while(|row| row.to_slice()).collect();
    require(rows.len() == traces.shape()[0], "each trace must be contiguous")?;
    Ok(rows)
}

fn chosen_rows<'a, T: Element>(
    traces: &'a PyReadonlyArray2<T>,
    columns: usize,
    chosen: &[isize],
) -> PyResult<Vec<&'a [T]>> {
    let all = rows(traces, columns)?;
    let rows: Vec<_> = chosen.iter().map_while(|&index| all.get(index as usize).copied()).collect();
    require(rows.len() == chosen.len() && !rows.is_empty(), "no such trace")?;
    Ok(rows)
}

#[pyfunction]
pub fn add_code_pairs(
    py: Python,
    state: (u64, PyReadwriteArray1<f64>, PyReadwriteArray3<f64>),
    traces: PyReadonlyArray2<i16>,
    chosen: PyReadonlyArray1<isize>,
    #[pyo3(from_py_with = compute_from)] compute: Compute,
) -> PyResult<bool> {
    let (count, mut mean, mut sums) = state;
    require(sums.shape() == [3, mean.len(), mean.len()], "sums that do not fit")?;
    let rows = chosen_rows(&traces, mean.len(), chosen.as_slice()?)?;
    let state = PairSums { count, mean: mean.as_slice_mut()?, sums: sums.as_slice_mut()? };
    Ok(py.detach(|| stats::add_code_pairs(state, &rows, compute)))
}

#[pyfunction]
pub fn merge_pairs(
    py: Python,
    state: (u64, PyReadwriteArray1<f64>, PyReadwriteArray3<f64>),
    other: (u64, PyReadonlyArray1<f64>, PyReadonlyArray3<f64>),
    #[pyo3(from_py_with = compute_from)] compute: Compute,
) -> PyResult<()> {
    let ((count, mut mean, mut sums), (other_count, other_mean, other_sums)) = (state, other);
    let shape = [3, mean.len(), other_mean.len()];
    require(sums.shape() == shape && other_sums.shape() == shape, "sums that do not fit")?;
    require(mean.len() == other_mean.len(), "states of different shapes")?;
    require(other_count > 0 && !mean.is_empty(), "nothing to merge")?;
    let state = PairSums { count, mean: mean.as_slice_mut()?, sums: sums.as_slice_mut()? };
    let other =
        PairSums { count: other_count, mean: other_mean.as_slice()?, sums: other_sums.as_slice()? };
    py.detach(|| stats::merge_pairs(state, other, compute));
    Ok(())
}

#[pyfunction]
pub fn add_moments(
    py: Python,
    mut state: PyReadwriteArray2<f64>,
    count: u64,
    traces: Traces,
    chosen: PyReadonlyArray1<bool>,
    #[pyo3(from_py_with = compute_from)] compute: Compute,
) -> PyResult<()> {
    let (powers, columns) = (state.shape()[0], state.shape()[1]);
    require(powers % 2 == 0 && (2..=stats::MAX_POWER).contains(&powers), "unsupported power")?;
    let (state, chosen) = (state.as_slice_mut()?, chosen.as_slice()?);
    for_any_type!(traces => {
        let rows = rows(traces, columns)?;
        require(chosen.len() == rows.len(), "one flag a trace")?;
        let rows: Vec<_> = rows.into_iter().zip(chosen).filter_map(|(row, chosen)| chosen.then_some(row)).collect();
        py.detach(|| stats::add_moments(state, count, &rows, compute));
    });
    Ok(())
}

#[pyfunction]
pub fn merge_moments(
    mut state: PyReadwriteArray2<f64>,
    count: u64,
    other: PyReadonlyArray2<f64>,
    other_count: u64,
) -> PyResult<()> {
    let (powers, columns) = (state.shape()[0], state.shape()[1]);
    require(state.shape() == other.shape() && columns > 0, "states of different shapes")?;
    require(powers <= stats::MAX_POWER, "unsupported power")?;
    stats::merge_moments(state.as_slice_mut()?, count, other.as_slice()?, other_count, columns);
    Ok(())
}

#[derive(FromPyObject)]
pub enum ClassSums<'py> {
    Whole(PyReadwriteArray4<'py, i32>),
    Double(PyReadwriteArray4<'py, f64>),
}

#[pyfunction]
pub fn add_class_sums(
    py: Python,
    sums: ClassSums,
    traces: Traces,
    labels: PyReadonlyArray2<u8>,
    #[pyo3(from_py_with = compute_from)] compute: Compute,
) -> PyResult<()> {
    macro_rules! add {
        ($sums:ident, $traces:ident) => {{
            let (columns, labellings, classes) =
                ($traces.shape()[1], $sums.shape()[1], $sums.shape()[2]);
            let strips = columns.next_multiple_of(stats::TILE_COLUMNS) / stats::STRIP_COLUMNS;
            let shape = [strips, labellings, classes, stats::STRIP_COLUMNS];
            require($sums.shape() == shape && $sums.is_c_contiguous(), "sums that do not fit")?;
            let rows = rows($traces, columns)?;
            require(
                labels.shape() == [labellings, rows.len()] && labels.is_c_contiguous(),
                "one label a trace",
            )?;
            let (sums, labels) = ($sums.as_slice_mut()?, labels.as_slice()?);
            require(labels.iter().all(|&label| usize::from(label) < classes), "no such class")?;
            if !sums.is_empty() {
                py.detach(|| stats::add_class_sums(sums, classes, &rows, labels, compute));
            }
        }};
    }
    match (sums, &traces) {
        (ClassSums::Whole(mut sums), Traces::Codes(codes)) => add!(sums, codes),
        (ClassSums::Whole(_), _) => require(false, "whole sums take int16 traces")?,
        (ClassSums::Double(mut sums), _) => for_any_type!(traces => add!(sums, traces)),
    }
    Ok(())
}

#[derive(FromPyObject)]
pub enum FinishedClassSums<'py> {
    Whole(PyReadonlyArray4<'py, i32>),
    Double(PyReadonlyArray4<'py, f64>),
}

#[pyfunction]
pub fn xor_peaks(
    py: Python,
    sums: FinishedClassSums,
    counts: PyReadonlyArray2<f64>,
    means_and_scales: PyReadonlyArray2<f64>,
    model: PyReadonlyArray1<f64>,
    mut peaks: PyReadwriteArray3<f64>,
    #[pyo3(from_py_with = compute_from)] compute: Compute,
) -> PyResult<()> {
    let (labellings, columns) = (counts.shape()[0], means_and_scales.shape()[1]);
    let shape =
        [columns / stats::STRIP_COLUMNS, labellings, stats::BYTE_VALUES, stats::STRIP_COLUMNS];
    require(labellings > 0 && columns > 0, "nothing to correlate")?;
    require(means_and_scales.shape() == [2, shape[0] * shape[3]], "a mean and a scale a column")?;
    require(
        counts.shape() == &shape[1..3] && peaks.shape() == [shape[1], shape[2], 2],
        "256 classes",
    )?;
    require(model.len() == stats::BYTE_VALUES, "a prediction for each class")?;
    let (means, scales) = means_and_scales.as_slice()?.split_at(columns);
    let (model, counts) = (&model.as_slice()?.as_chunks().0[0], counts.as_slice()?);
    let peaks = peaks.as_slice_mut()?.as_chunks_mut().0;
    macro_rules! find {
        ($sums:ident) => {{
            require($sums.shape() == shape && $sums.is_c_contiguous(), "sums that do not fit")?;
            let sums = ByteSums { sums: $sums.as_slice()?, counts, means, scales };
            py.detach(|| stats::xor_peaks(&sums, model, peaks, compute));
        }};
    }
    match sums {
        FinishedClassSums::Whole(sums) => find!(sums),
        FinishedClassSums::Double(sums) => find!(sums),
    }
    Ok(())
}

#[pyfunction]
pub fn add_distances(
    py: Python,
    state: (PyReadwriteArray2<f64>, PyReadwriteArray2<f64>),
    traces: PyReadonlyArray2<f32>,
    bytes: PyReadonlyArray3<u8>,
    table: [u8; stats::BYTE_VALUES],
    #[pyo3(from_py_with = compute_from)] compute: Compute,
) -> PyResult<()> {
    let (mut products, mut moments) = state;
    let (rows, labellings) = (rows(&traces, products.shape()[1])?, bytes.shape()[1]);
    let hypotheses = labellings * stats::BYTE_VALUES;
    require(bytes.shape() == [2, labellings, rows.len()] && bytes.is_c_contiguous(), "two bytes")?;
    require(hypotheses > 0 && rows.len() < 1 << 26, "no labelling, or too many traces")?;
    require(
        products.shape()[0] == hypotheses && products.is_c_contiguous(),
        "sums that do not fit",
    )?;
    require(
        moments.shape() == [hypotheses, 2] && moments.is_c_contiguous(),
        "sums that do not fit",
    )?;
    let (firsts, seconds) = bytes.as_slice()?.split_at(labellings * rows.len());
    let (products, moments) = (products.as_slice_mut()?, moments.as_slice_mut()?.as_chunks_mut().0);
    py.detach(|| {
        let bytes = BytePairs { firsts, seconds };
        stats::add_distance_products(products, &rows, &bytes, &table, compute);
        stats::add_distance_moments(moments, &bytes, &table, compute);
    });
    Ok(())
}

#[pyfunction]
pub fn peak_columns(
    py: Python,
    products: PyReadonlyArray2<f64>,
    sums: PyReadonlyArray1<f64>,
    means_and_scales: PyReadonlyArray2<f64>,
    mut places: PyReadwriteArray1<u32>,
    #[pyo3(from_py_with = compute_from)] compute: Compute,
) -> PyResult<()> {
    let (rows, columns) = (products.shape()[0], products.shape()[1]);
    require(products.is_c_contiguous() && [sums.len(), places.len()] == [rows; 2], "a sum a row")?;
    require(means_and_scales.shape() == [2, columns], "a mean and a scale a column")?;
    let (products, sums, places) = (products.as_slice()?, sums.as_slice()?, places.as_slice_mut()?);
    let columns = means_and_scales.as_slice()?.split_at(columns);
    py.detach(|| stats::peak_columns(products, sums, columns, places, compute));
    Ok(())
}

/// Fills the first rows of both halves of `buffer`: values, and then squares.
#[pyfunction]
pub fn centre(
    py: Python,
    traces: Traces,
    chosen: PyReadonlyArray1<isize>,
    mut means: PyReadwriteArray1<f64>,
    mut buffer: PyReadwriteArray3<f64>,
    #[pyo3(from_py_with = compute_from)] compute: Compute,
) -> PyResult<()> {
    let shape = [2, chosen.len().max(buffer.shape()[1]), means.len()];
    require(buffer.shape() == shape, "a buffer that does not fit")?;
    let (values, squares) = buffer.as_slice_mut()?.split_at_mut(shape[1] * shape[2]);
    let means = means.as_slice_mut()?;
    for_any_type!(traces => {
        let rows = chosen_rows(traces, means.len(), chosen.as_slice()?)?;
        py.detach(|| stats::centre(&rows, means, values, squares, compute));
    });
    Ok(())
}
