use crate::graph::Graph;
use crate::require;
use masklab_emulator::{NONE, Operation};
use masklab_verify::{InputByte, Obstacle, Probe, Search, prove};
use numpy::{PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use std::time::Instant;

#[pyclass(module = "masklab._native", frozen)]
pub struct Verifier {
    graph: Py<Graph>,
    inputs: Vec<InputByte>,
    probes: Vec<Probe>,
}

type Proof = (usize, usize, Option<(&'static str, usize)>);
type Suspect = (Vec<(Vec<usize>, u32)>, bool, Vec<Vec<u32>>);

#[pymethods]
impl Verifier {
    #[new]
    fn new(
        graph: Py<Graph>,
        inputs: Vec<(String, Vec<usize>)>,
        probes: PyReadonlyArray2<i32>,
    ) -> PyResult<Self> {
        let (flow, is_random) =
            (&graph.get().0, |&at: &usize| inputs.get(at).is_some_and(|byte| byte.0 == "random"));
        require(inputs.len() == flow.input_bytes, "one role for each byte of input")?;
        require(inputs.iter().flat_map(|byte| &byte.1).all(is_random), "masks are random bytes")?;
        let reads_beyond = |node: &masklab_emulator::Node| {
            node.operation == Operation::InputByte && node.parameter as usize >= inputs.len()
        };
        require(!flow.nodes.iter().any(reads_beyond), "the run reads more than its input")?;
        let role = |(role, masks): &(String, Vec<usize>)| match role.as_str() {
            "random" => InputByte::Random,
            "zero" => InputByte::Zero,
            _ if masks.is_empty() => InputByte::Secret,
            _ => InputByte::Masked(masks.clone()),
        };
        require(probes.shape()[1] == 2, "two nodes for each probe")?;
        let probes = probes.as_array();
        let exists = |&node: &i32| node as u32 == NONE || (node as usize) < flow.nodes.len();
        require(probes.iter().all(exists), "no such node")?;
        let probes = probes.rows().into_iter().map(|row| [row[0] as u32, row[1] as u32]).collect();
        Ok(Self { inputs: inputs.iter().map(role).collect(), probes, graph })
    }

    fn prove(&self, py: Python, sharings: Vec<Vec<u32>>) -> PyResult<Proof> {
        let (graph, shares) = (&self.graph.get().0, sharings.first().map_or(0, Vec::len));
        let fits = |nodes: &Vec<u32>| {
            nodes.len() == shares && nodes.iter().all(|&node| (node as usize) < graph.nodes.len())
        };
        require((2..=128).contains(&shares) && sharings.iter().all(fits), "no such sharings")?;
        let proof = py.detach(|| prove(graph, &self.inputs, &sharings, &self.probes));
        let obstacle = proof.obstacle.map(|obstacle| match obstacle {
            Obstacle::Probe(probe) => ("probe", probe),
            Obstacle::Operand(node) => ("operand", node as usize),
            Obstacle::Composition(node) => ("composition", node as usize),
        });
        Ok((proof.multiplications, proof.refreshes, obstacle))
    }

    fn search(
        &self,
        py: Python,
        order: usize,
        per_bit: bool,
        seconds: f64,
        seconds_with_leak: f64,
        threads: usize,
    ) -> PyResult<(usize, Vec<Suspect>, bool)> {
        require(threads > 0, "at least one thread")?;
        let (graph, start, mut signal) = (&self.graph.get().0, Instant::now(), Ok(()));
        let search =
            Search { graph, inputs: &self.inputs, probes: &self.probes, order, per_bit, threads };
        let searched = py.detach(|| {
            search.run(|has_leak| {
                if signal.is_ok() {
                    signal = Python::attach(|py| py.check_signals());
                }
                let allowed = if has_leak { seconds.min(seconds_with_leak) } else { seconds };
                signal.is_err() || start.elapsed().as_secs_f64() > allowed
            })
        });
        signal?;
        let suspects = searched.suspects.into_iter().map(|s| (s.probes, s.is_counted, s.sums));
        Ok((searched.secure_order, suspects.collect(), searched.is_cut))
    }
}
