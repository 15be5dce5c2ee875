use crate::emulator::{Board, raise};
use crate::graph::Graph;
use crate::require;
use masklab_emulator::{
    self as emulator, Await, Gate, GraphRequest, HazardKind, Limits, Pause, Port, Site, Watch,
};
use numpy::{
    PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray1, PyReadwriteArray2,
    PyUntypedArrayMethods,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use std::collections::BTreeMap;
use std::sync::Mutex;

type Parts = Vec<(u32, u32)>;
type Events = Vec<(String, u32, u32)>;
type Counts = (u64, u64, u64, u32);
type Visit = (u32, bool, Counts, Option<Counts>, u64);
type Tour = (Option<(Counts, Counts)>, u32, Vec<Visit>, Vec<(u32, u64, u64, u64)>);

fn awaited(events: Events) -> PyResult<Vec<Await>> {
    let each = |(kind, address, count): (String, u32, u32)| match kind.as_str() {
        "rise" => Ok(Await::Rise),
        "fall" => Ok(Await::Fall),
        "visit" => Ok(Await::Visit(address, count)),
        "enter" => Ok(Await::Enter),
        "return" => Ok(Await::Return),
        _ => Err(PyValueError::new_err("no such event")),
    };
    events.into_iter().map(each).collect()
}

fn counts(counts: emulator::Counts) -> Counts {
    (counts.cycles, counts.instructions, counts.random_words, counts.stack)
}

#[pyclass(module = "masklab._native", frozen)]
pub struct Batch {
    snapshot: emulator::Board,
    limits: Limits,
    gate: Gate,
    input_at: Parts,
    output_at: Parts,
}

impl Batch {
    fn of(&self, first_index: u64, input_bytes: usize) -> emulator::Batch<'_> {
        emulator::Batch {
            snapshot: &self.snapshot,
            limits: self.limits,
            gate: self.gate.clone(),
            first_index,
            input: Port { parts: &self.input_at, bytes: input_bytes },
            output: Port { parts: &[], bytes: 0 },
            samples: 0,
            threads: 1,
            portable: true,
            needs: None,
        }
    }
}

#[pymethods]
impl Batch {
    #[new]
    #[pyo3(signature = (board, *, max_cycles, until, input_at, output_at, window = None, sites = Vec::new()))]
    fn new(
        board: &Board,
        max_cycles: u64,
        until: Option<u32>,
        input_at: Parts,
        output_at: Parts,
        window: Option<(Events, Events)>,
        sites: Vec<(u32, Option<u32>, u32)>,
    ) -> PyResult<Self> {
        let gate = match window {
            Some((before, during)) => Gate::new(&awaited(before)?, &awaited(during)?),
            None => Gate::new(&[Await::Rise], &[Await::Fall]),
        };
        let limits = Limits { until, cycles: max_cycles, pause: Pause::Never };
        let mut snapshot = board.0.clone();
        let sites = sites.into_iter().map(|(address, rejoin, room)| Site { address, rejoin, room });
        snapshot.set_sites(&Vec::from_iter(sites));
        Ok(Self { snapshot, limits, gate, input_at, output_at })
    }

    #[pyo3(signature = (*, first_index, inputs, outputs, traces, lengths, compute, to_end = true))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
    fn run(
        &self,
        py: Python,
        first_index: u64,
        inputs: PyReadonlyArray2<u8>,
        mut outputs: PyReadwriteArray2<u8>,
        mut traces: PyReadwriteArray2<i16>,
        mut lengths: PyReadwriteArray1<u64>,
        compute: (usize, bool),
        to_end: bool,
    ) -> PyResult<(Option<u32>, Option<u32>, Option<u32>)> {
        let arrays = [inputs.as_untyped(), outputs.as_untyped(), traces.as_untyped()];
        let fits = arrays.iter().all(|a| a.shape()[0] == lengths.len() && a.is_c_contiguous());
        require(fits, "each array needs one contiguous row a trace")?;
        let pause = if to_end { Pause::Never } else { Pause::AtClosing };
        let batch = emulator::Batch {
            limits: Limits { pause, ..self.limits },
            output: Port { parts: &self.output_at, bytes: outputs.shape()[1] },
            samples: traces.shape()[1],
            threads: compute.0,
            portable: compute.1,
            ..self.of(first_index, inputs.shape()[1])
        };
        let (inputs, outputs) = (inputs.as_slice()?, outputs.as_slice_mut()?);
        let (traces, lengths) = (traces.as_slice_mut()?, lengths.as_slice_mut()?);
        let outcome = py.detach(|| batch.run(inputs, outputs, traces, lengths)).map_err(raise)?;
        Ok((outcome.varying_flow, outcome.varying_address, outcome.recorded_varying_flow))
    }

    fn trial(
        &self,
        py: Python,
        inputs: PyReadonlyArray2<u8>,
        compute: (usize, bool),
    ) -> PyResult<(Option<u32>, BTreeMap<u32, u32>)> {
        require(inputs.is_c_contiguous(), "one contiguous row a trace")?;
        let (needs, mut lengths) = (Mutex::default(), vec![0; inputs.shape()[0]]);
        let batch = emulator::Batch {
            threads: compute.0,
            portable: compute.1,
            needs: Some(&needs),
            ..self.of(0, inputs.shape()[1])
        };
        let inputs = inputs.as_slice()?;
        let outcome =
            py.detach(|| batch.run(inputs, &mut [], &mut [], &mut lengths)).map_err(raise)?;
        let rooms = std::mem::take(&mut needs.lock().expect("the workers have ended").rooms);
        Ok((outcome.varying_flow.or(outcome.recorded_varying_flow), rooms))
    }

    fn rejoins(
        &self,
        py: Python,
        inputs: PyReadonlyArray2<u8>,
        addresses: Vec<u32>,
    ) -> PyResult<Vec<Option<u32>>> {
        require(inputs.is_c_contiguous(), "one contiguous row a trace")?;
        let (runs, batch) = (inputs.shape()[0], self.of(0, inputs.shape()[1]));
        let inputs = inputs.as_slice()?;
        py.detach(|| batch.rejoins(inputs, runs, &addresses)).map_err(raise)
    }

    #[pyo3(signature = (input, *, index, cycles, follows_data, watch, most_bytes))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
    fn graph(
        &self,
        py: Python,
        input: &[u8],
        index: u64,
        cycles: Option<PyReadonlyArray1<u32>>,
        follows_data: bool,
        watch: Option<(u32, Vec<u32>)>,
        most_bytes: usize,
    ) -> PyResult<Option<Graph>> {
        let cycles = cycles.as_ref().map(|cycles| cycles.as_slice()).transpose()?;
        require(cycles.is_none_or(|cycles| cycles.is_sorted_by(|a, b| a < b)), "cycles must rise")?;
        let watch = watch.map(|(address, words)| Watch { address, words });
        let request = GraphRequest { cycles, follows_data, watch, most_bytes };
        let batch = self.of(index, input.len());
        Ok(py.detach(|| batch.graph(input, &request)).map_err(raise)?.map(Graph))
    }

    fn tour(
        &self,
        py: Python,
        input: &[u8],
        watched: Vec<u32>,
        each: usize,
        most: usize,
    ) -> PyResult<Tour> {
        let batch = self.of(0, input.len());
        let tour = py.detach(|| batch.tour(input, &watched, each, most)).map_err(raise)?;
        let visits = tour.visits.iter().map(|visit| {
            (
                visit.address,
                visit.is_called,
                counts(visit.entered),
                visit.returned.map(counts),
                visit.stretch,
            )
        });
        let bounds = tour.bounds.map(|(start, end)| (counts(start), counts(end)));
        let rest = tour.rest.iter();
        let rest = rest.map(|(&at, rest)| (at, rest.visits, rest.cycles_to_return, rest.stretches));
        Ok((bounds, tour.lowest_stack, visits.collect(), rest.collect()))
    }

    fn hazards(
        &self,
        py: Python,
        inputs: PyReadonlyArray2<u8>,
        groups: &[u8],
    ) -> PyResult<Vec<(&'static str, u32, Option<u64>)>> {
        let fits = inputs.shape()[0] == groups.len() && groups.len() < 1 << 16;
        require(fits && inputs.is_c_contiguous(), "one contiguous row a trace, and not too many")?;
        let (batch, inputs) = (self.of(0, inputs.shape()[1]), inputs.as_slice()?);
        let hazards = py.detach(|| batch.hazards(inputs, groups)).map_err(raise)?;
        let name = |kind| match kind {
            HazardKind::Flow => "control_flow",
            HazardKind::TellingFlow => "telling_flow",
            HazardKind::Address => "address",
            HazardKind::MaskedAddress => "masked_address",
            HazardKind::EarlyRandom => "rng",
        };
        Ok(hazards.iter().map(|hazard| (name(hazard.kind), hazard.address, hazard.cycle)).collect())
    }
}
