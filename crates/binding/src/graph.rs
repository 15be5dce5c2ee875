use crate::require;
use masklab_emulator::{Evaluation, FlowGraph, NONE};
use numpy::{Element, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyDict;

#[pyclass(module = "masklab._native", frozen)]
pub struct Graph(pub FlowGraph);

/// Arrays by name.
struct Columns<'py>(Bound<'py, PyDict>);

impl<'py> Columns<'py> {
    fn new(py: Python<'py>) -> Self {
        Self(PyDict::new(py))
    }

    fn with<T: Element>(self, name: &str, values: impl IntoIterator<Item = T>) -> PyResult<Self> {
        self.0.set_item(name, PyArray1::from_iter(self.0.py(), values))?;
        Ok(self)
    }
}

/// Python writes -1 for none.
fn index(number: u32) -> i32 {
    const _: () = assert!(NONE as i32 == -1);
    number as i32
}

type Results<'py> =
    (Bound<'py, PyArray1<bool>>, Bound<'py, PyArray1<u8>>, Bound<'py, PyArray1<u32>>);

impl Graph {
    fn existing<'a>(&self, nodes: &'a PyReadonlyArray1<u32>) -> PyResult<&'a [u32]> {
        let nodes = nodes.as_slice()?;
        require(nodes.iter().all(|&node| (node as usize) < self.0.nodes.len()), "no such node")?;
        Ok(nodes)
    }
}

#[pymethods]
impl Graph {
    fn nodes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let nodes = || self.0.nodes.iter();
        let columns = Columns::new(py)
            .with("operation", nodes().map(|node| node.operation as u8))?
            .with("parameter", nodes().map(|node| node.parameter))?
            .with("operands", nodes().flat_map(|node| node.operands.map(index)))?
            .with("address", nodes().map(|node| node.address))?;
        Ok(columns.0)
    }

    fn terms<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let terms = || self.0.terms.iter();
        let columns = Columns::new(py)
            .with("cycle", terms().map(|term| index(term.cycle)))?
            .with("component", terms().map(|term| term.component))?
            .with("register", terms().map(|term| term.register.map_or(-1, |number| number as i8)))?
            .with("word", terms().map(|term| index(term.word)))?
            .with("other", terms().map(|term| index(term.other)))?
            .with("earlier", terms().map(|term| term.earlier))?;
        Ok(columns.0)
    }

    fn cycles<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let cycles = &self.0.cycles;
        let columns = Columns::new(py)
            .with("number", cycles.numbers.iter().copied())?
            .with("address", cycles.addresses.iter().copied())?
            .with("frame", cycles.frames.iter().copied().map(index))?
            .with("public_weights", cycles.public_weights.iter().copied())?;
        Ok(columns.0)
    }

    fn frames<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let columns = Columns::new(py)
            .with("call", self.0.frames.iter().map(|frame| frame.call))?
            .with("caller", self.0.frames.iter().map(|frame| index(frame.caller)))?;
        Ok(columns.0)
    }

    fn assumptions<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let assumptions = || self.0.assumptions.iter();
        let columns = Columns::new(py)
            .with("node", assumptions().map(|each| index(each.node)))?
            .with("value", assumptions().map(|each| each.value))?
            .with("address", assumptions().map(|each| each.address))?;
        Ok(columns.0)
    }

    fn tables<'py>(&self, py: Python<'py>) -> Vec<(u32, Bound<'py, PyArray1<i32>>)> {
        let cells = |cells: &[u32]| PyArray1::from_iter(py, cells.iter().copied().map(index));
        self.0.tables.iter().map(|table| (table.first_address, cells(&table.cells))).collect()
    }

    fn functions(&self) -> Vec<String> {
        self.0.calls.iter().map(|call| format!("{:?}.{:?}", call.function, call.output)).collect()
    }

    fn watched(&self) -> Vec<u32> {
        self.0.watched.clone()
    }

    fn descendants<'py>(
        &self,
        py: Python<'py>,
        nodes: PyReadonlyArray1<u32>,
    ) -> PyResult<Bound<'py, PyArray1<bool>>> {
        Ok(PyArray1::from_vec(py, self.0.descendants(self.existing(&nodes)?)))
    }

    fn part(&self, nodes: PyReadonlyArray1<u32>) -> PyResult<Self> {
        Ok(Self(self.0.part(self.existing(&nodes)?)))
    }

    fn unmasked(&self, nodes: PyReadonlyArray1<u32>, is_mask: Vec<bool>) -> PyResult<Self> {
        require(is_mask.len() == self.0.input_bytes, "one flag for each byte of input")?;
        Ok(Self(self.0.unmasked(self.existing(&nodes)?, &is_mask)))
    }

    #[pyo3(signature = (inputs, indices, nodes, redraws = false))]
    fn evaluate<'py>(
        &self,
        py: Python<'py>,
        inputs: PyReadonlyArray2<u8>,
        indices: PyReadonlyArray1<u64>,
        nodes: PyReadonlyArray1<u32>,
        redraws: bool,
    ) -> PyResult<Results<'py>> {
        let (graph, indices, nodes) = (&self.0, indices.as_slice()?, self.existing(&nodes)?);
        let fits = inputs.shape() == [indices.len(), graph.input_bytes] && inputs.is_c_contiguous();
        require(fits, "one contiguous row of input for each index")?;
        let (inputs, runs) = (inputs.as_slice()?, indices.len());
        let (mut holds, mut weights) = (vec![false; runs], vec![0; runs * graph.terms.len()]);
        let mut values = vec![0; runs * nodes.len()];
        let results = Evaluation { holds: &mut holds, weights: &mut weights, values: &mut values };
        py.detach(|| graph.evaluate(inputs, indices, nodes, redraws, results));
        Ok((
            PyArray1::from_vec(py, holds),
            PyArray1::from_vec(py, weights),
            PyArray1::from_vec(py, values),
        ))
    }
}
