use crate::require;
use crate::stats::compute_from;
use masklab_attack::design::{Design, Entries, Words};
use masklab_attack::factorise::{Dynamics, PADDING, Products, Scattered};
use masklab_attack::keys::{self, Listing, Part};
use masklab_attack::ridge::{FEW_SIDES, MANY_SIDES, Ridge, Sparse};
use masklab_attack::words::{Annealer, Quadratic};
use masklab_attack::{BITS, parities};
use masklab_stats::Compute;
use numpy::{
    PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3, PyReadwriteArray2,
    PyReadwriteArray3, PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

type Column<'py, T> = PyReadonlyArray1<'py, T>;
type EntryColumns<'py> = (Column<'py, u32>, Column<'py, u32>, Column<'py, u32>, Column<'py, f32>);
type Compressed<'py> = (Column<'py, i32>, Column<'py, i32>, Column<'py, f32>);

#[pyfunction]
pub fn design_matrix<'py>(
    py: Python<'py>,
    entries: EntryColumns,
    example: Column<u32>,
    varying: Column<u32>,
    signatures: PyReadonlyArray2<u64>,
    samples: usize,
) -> PyResult<Bound<'py, PyTuple>> {
    let entries = Entries {
        sample: entries.0.as_slice()?,
        word: entries.1.as_slice()?,
        mask: entries.2.as_slice()?,
        weight: entries.3.as_slice()?,
    };
    let words = Words {
        example: example.as_slice()?,
        varying: varying.as_slice()?,
        signatures: signatures.as_slice()?,
    };
    require(entries.sample.is_sorted(), "entries come in the order of their samples")?;
    let design = py.detach(|| Design::new(&entries, &words, samples));
    let arrays = (
        PyArray1::from_vec(py, design.row_ends),
        PyArray1::from_vec(py, design.classes),
        PyArray1::from_vec(py, design.weights),
        PyArray1::from_vec(py, design.offsets),
        PyArray1::from_vec(py, design.sizes),
        PyArray1::from_vec(py, design.class_of_bits),
        PyArray1::from_vec(py, design.negated),
    );
    arrays.into_pyobject(py)
}

fn sparse<'a>(arrays: &'a Compressed) -> PyResult<Sparse<'a>> {
    let (starts, columns, values) = arrays;
    Ok(Sparse {
        starts: starts.as_slice()?,
        columns: columns.as_slice()?,
        values: values.as_slice()?,
    })
}

#[pyfunction]
pub fn solve_ridge(
    py: Python,
    matrices: (Compressed, Compressed),
    ridge: f32,
    observed: PyReadonlyArray2<f32>,
    mut solution: PyReadwriteArray2<f32>,
    most_steps: usize,
    #[pyo3(from_py_with = compute_from)] compute: Compute,
) -> PyResult<()> {
    let problem = Ridge { matrix: sparse(&matrices.0)?, transposed: sparse(&matrices.1)?, ridge };
    let sides = observed.shape()[1];
    require([FEW_SIDES, MANY_SIDES].contains(&sides), "another number of sides")?;
    require(observed.shape()[0] == problem.matrix.starts.len() - 1, "a row for each")?;
    require(solution.shape() == [problem.transposed.starts.len() - 1, sides], "a row for each")?;
    let (y, x) = (observed.as_slice()?, solution.as_slice_mut()?);
    py.detach(|| match sides {
        FEW_SIDES => {
            problem.solve::<FEW_SIDES>(y.as_chunks().0, x.as_chunks_mut().0, most_steps, compute)
        }
        _ => problem.solve::<MANY_SIDES>(y.as_chunks().0, x.as_chunks_mut().0, most_steps, compute),
    });
    Ok(())
}

#[pyfunction]
pub fn star_parities(
    py: Python,
    sizes: Vec<usize>,
    stars: PyReadonlyArray2<u32>,
    biases: PyReadonlyArray2<f32>,
    mut results: PyReadwriteArray2<f32>,
    #[pyo3(from_py_with = compute_from)] compute: Compute,
) -> PyResult<()> {
    require(!sizes.is_empty() && !sizes.contains(&0), "no group is empty")?;
    let (shape, traces) =
        (parities::Shape { centre: sizes[0], others: &sizes[1..] }, biases.shape()[1]);
    require(traces > 0 && traces.is_multiple_of(parities::LANES), "traces are padded")?;
    require(stars.shape()[1] == shape.rows(), "stars of another shape")?;
    require(results.shape() == [stars.shape()[0] * sizes.len(), traces], "a row for each group")?;
    let (stars, biases, results) = (stars.as_slice()?, biases.as_slice()?, results.as_slice_mut()?);
    py.detach(|| parities::of_stars(&shape, stars, biases, traces, results, compute));
    Ok(())
}

#[pyfunction]
pub fn move_bits(
    py: Python,
    products: (PyReadonlyArray2<u32>, PyReadonlyArray3<f32>, PyReadonlyArray3<f32>),
    scattered: (PyReadonlyArray2<u32>, PyReadonlyArray2<u32>, Column<f32>, Column<f32>),
    dynamics: (Column<f32>, f32, f32, f32),
    mut state: PyReadwriteArray3<f32>,
    steps_and_seed: (usize, u64),
    #[pyo3(from_py_with = compute_from)] compute: Compute,
) -> PyResult<()> {
    let ((groups, values, weights), (pulls, temperature, friction, time_step)) =
        (products, dynamics);
    let size = values.shape()[1];
    let shape = [groups.shape()[0], size, size];
    require(values.shape() == shape && weights.shape() == shape, "a matrix for two groups")?;
    require(size > 0 && size.is_multiple_of(PADDING), "groups are padded")?;
    require(state.shape()[0] == 2 && state.shape()[2] == BITS, "bits and speeds for each word")?;
    let products = Products {
        scattered: Scattered {
            pairs: scattered.0.as_slice()?.as_chunks().0,
            rows: scattered.1.as_slice()?.as_chunks().0,
            values: scattered.2.as_slice()?,
            weights: scattered.3.as_slice()?,
        },
        size,
        groups: groups.as_slice()?.as_chunks().0,
        values: values.as_slice()?,
        weights: weights.as_slice()?,
    };
    let dynamics = Dynamics { pulls: pulls.as_slice()?, temperature, friction, time_step };
    let (state, (steps, seed)) = (state.as_slice_mut()?, steps_and_seed);
    py.detach(|| products.run(&dynamics, state, steps, seed, compute));
    Ok(())
}

#[pyfunction]
pub fn anneal_words(
    py: Python,
    couplings: PyReadonlyArray3<f32>,
    fields: PyReadonlyArray2<f32>,
    mut odds: PyReadwriteArray2<f32>,
    annealing: (usize, f32, u64),
    #[pyo3(from_py_with = compute_from)] compute: Compute,
) -> PyResult<()> {
    let (words, (restarts, hottest, seed)) = (odds.shape()[0], annealing);
    let fits = couplings.shape() == [words, BITS, BITS] && fields.shape() == [words, BITS];
    require(fits && odds.shape()[1] == BITS, "couplings and fields for each word")?;
    let (couplings, fields) =
        (couplings.as_slice()?.as_chunks().0, fields.as_slice()?.as_chunks().0);
    let odds = odds.as_slice_mut()?.as_chunks_mut().0;
    py.detach(|| {
        let mut annealer = Annealer::new(hottest, seed);
        for ((couplings, fields), odds) in couplings.chunks(BITS).zip(fields).zip(odds) {
            annealer.fit(&Quadratic { couplings, fields }, odds, restarts, compute);
        }
    });
    Ok(())
}

#[pyfunction]
pub fn agreements<'py>(
    py: Python<'py>,
    words: PyReadonlyArray2<u32>,
    targets: PyReadonlyArray2<u32>,
    odds: PyReadonlyArray2<f32>,
    #[pyo3(from_py_with = compute_from)] compute: Compute,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let traces = words.shape()[1];
    require(traces > 0 && odds.shape() == [targets.shape()[0], traces], "odds for each target")?;
    let (words, targets, odds) = (words.as_slice()?, targets.as_slice()?, odds.as_slice()?);
    let sums = py.detach(|| keys::agreements(words, targets.as_chunks().0, odds, traces, compute));
    Ok(PyArray1::from_vec(py, sums))
}

#[pyfunction]
pub fn list_keys<'py>(
    py: Python<'py>,
    parts: Vec<(Column<f64>, PyReadonlyArray2<u8>)>,
    mut key: Vec<u8>,
    deficits: (f64, f64),
    most_keys: usize,
) -> PyResult<Bound<'py, PyArray1<u8>>> {
    let mut listed = Vec::new();
    for (deficits, changes) in &parts {
        require(changes.shape() == [deficits.len(), key.len()], "a change for each guess")?;
        listed.push(Part { deficits: deficits.as_slice()?, changes: changes.as_slice()? });
    }
    let (above, up_to) = deficits;
    let mut listing = Listing { above, up_to, most_bytes: most_keys * key.len(), keys: Vec::new() };
    py.detach(|| listing.add(&listed, &mut key, 0.0));
    Ok(PyArray1::from_vec(py, listing.keys))
}
