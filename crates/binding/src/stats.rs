use crate::require;
use masklab_stats::{self as stats, Compute};
use numpy::{
    Element, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray1, PyReadwriteArray2,
    PyReadwriteArray3, PyUntypedArrayMethods,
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
pub fn sum_pairs(
    py: Python,
    traces: PyReadonlyArray2<i16>,
    chosen: PyReadonlyArray1<isize>,
    pivots: PyReadonlyArray1<i16>,
    mut sums: PyReadwriteArray3<f64>,
    compute: (usize, bool),
) -> PyResult<bool> {
    require(sums.shape() == [3, pivots.len(), pivots.len()], "sums that do not fit")?;
    let rows = chosen_rows(&traces, pivots.len(), chosen.as_slice()?)?;
    let (pivots, sums) = (pivots.as_slice()?, sums.as_slice_mut()?);
    let compute = Compute { threads: compute.0, portable: compute.1 };
    Ok(py.detach(|| stats::sum_pairs(&rows, pivots, sums, compute)))
}

#[pyfunction]
pub fn add_moments(
    py: Python,
    mut state: PyReadwriteArray2<f64>,
    count: u64,
    traces: Traces,
    chosen: PyReadonlyArray1<bool>,
    compute: (usize, bool),
) -> PyResult<()> {
    let (powers, columns) = (state.shape()[0], state.shape()[1]);
    require(powers % 2 == 0 && (2..=stats::MAX_POWER).contains(&powers), "unsupported power")?;
    let (state, chosen) = (state.as_slice_mut()?, chosen.as_slice()?);
    let compute = Compute { threads: compute.0, portable: compute.1 };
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

#[pyfunction]
pub fn add_class_sums(
    py: Python,
    mut sums: PyReadwriteArray3<f64>,
    traces: Traces,
    labels: PyReadonlyArray2<u8>,
    compute: (usize, bool),
) -> PyResult<()> {
    let (labellings, classes, columns) = (sums.shape()[0], sums.shape()[1], sums.shape()[2]);
    let compute = Compute { threads: compute.0, portable: compute.1 };
    for_any_type!(traces => {
        let rows = rows(traces, columns)?;
        require(labels.shape() == [labellings, rows.len()] && labels.is_c_contiguous(), "one label a trace")?;
        let (sums, labels) = (sums.as_slice_mut()?, labels.as_slice()?);
        require(labels.iter().all(|&label| usize::from(label) < classes), "no such class")?;
        py.detach(|| stats::add_class_sums(sums, classes, &rows, labels, compute));
    });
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
    compute: (usize, bool),
) -> PyResult<()> {
    let shape = [2, chosen.len().max(buffer.shape()[1]), means.len()];
    require(buffer.shape() == shape, "a buffer that does not fit")?;
    let (values, squares) = buffer.as_slice_mut()?.split_at_mut(shape[1] * shape[2]);
    let (means, compute) = (means.as_slice_mut()?, Compute { threads: 1, portable: compute.1 });
    for_any_type!(traces => {
        let rows = chosen_rows(traces, means.len(), chosen.as_slice()?)?;
        py.detach(|| stats::centre(&rows, means, values, squares, compute));
    });
    Ok(())
}
