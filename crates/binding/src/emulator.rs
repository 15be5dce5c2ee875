use crate::require;
use masklab_emulator::{self as emulator, Batch, Hardware, Leakage, Limits, RngFault};
use numpy::{
    PyArrayMethods, PyReadonlyArray2, PyReadwriteArray1, PyReadwriteArray2, PyUntypedArrayMethods,
};
use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;

pyo3::create_exception!(_native, Fault, PyException, "Its args are the message and the address.");

type Event = (u32, Option<u8>, [u32; emulator::COMPONENTS.len()]);

fn raise(fault: emulator::Fault) -> PyErr {
    Fault::new_err((fault.to_string(), fault.address))
}

#[pyclass(module = "masklab._native")]
pub struct Board(emulator::Board);

#[pymethods]
impl Board {
    #[new]
    #[pyo3(signature = (flash, *, weights, noise, seed, rng_period, external_clock = true))]
    fn new(
        flash: &[u8],
        weights: [f32; emulator::COMPONENTS.len()],
        noise: f32,
        seed: u64,
        rng_period: u32,
        external_clock: bool,
    ) -> PyResult<Self> {
        let hardware = Hardware { rng_period, rng_fault: None, external_clock };
        let board = emulator::Board::new(flash, hardware, Leakage { weights, noise }, seed);
        board.map(Self).map_err(PyValueError::new_err)
    }

    fn copy(&self) -> Self {
        Self(self.0.clone())
    }

    #[pyo3(signature = (max_cycles, until = None, samples = None))]
    fn run(
        &mut self,
        py: Python,
        max_cycles: u64,
        until: Option<u32>,
        mut samples: Option<PyReadwriteArray1<i16>>,
    ) -> PyResult<u64> {
        let samples = samples.as_mut().map(|array| array.as_slice_mut()).transpose()?;
        let limits = Limits { until, cycles: max_cycles, ends_with_trigger: false };
        py.detach(|| self.0.run(limits, samples.unwrap_or_default())).map_err(raise)
    }

    #[pyo3(signature = (*, max_cycles, until, first_index, input_at, inputs, output_at, outputs, traces, lengths, compute, ends_with_trigger = false))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
    fn run_batch(
        &self,
        py: Python,
        max_cycles: u64,
        until: Option<u32>,
        first_index: u64,
        input_at: u32,
        inputs: PyReadonlyArray2<u8>,
        output_at: u32,
        mut outputs: PyReadwriteArray2<u8>,
        mut traces: PyReadwriteArray2<i16>,
        mut lengths: PyReadwriteArray1<u64>,
        compute: (usize, bool),
        ends_with_trigger: bool,
    ) -> PyResult<(Option<u32>, Option<u32>)> {
        let arrays = [inputs.as_untyped(), outputs.as_untyped(), traces.as_untyped()];
        let fits = arrays.iter().all(|a| a.shape()[0] == lengths.len() && a.is_c_contiguous());
        require(fits, "each array needs one contiguous row a trace")?;
        require(inputs.shape()[1] > 0 && outputs.shape()[1] > 0, "empty inputs or outputs")?;
        let batch = Batch {
            snapshot: &self.0,
            limits: Limits { until, cycles: max_cycles, ends_with_trigger },
            first_index,
            input_at: (input_at, inputs.shape()[1]),
            output_at: (output_at, outputs.shape()[1]),
            samples: traces.shape()[1],
            threads: compute.0,
            portable: compute.1,
        };
        let (inputs, outputs) = (inputs.as_slice()?, outputs.as_slice_mut()?);
        let (traces, lengths) = (traces.as_slice_mut()?, lengths.as_slice_mut()?);
        let outcome = py.detach(|| batch.run(inputs, outputs, traces, lengths)).map_err(raise)?;
        Ok((outcome.varying_flow, outcome.varying_address))
    }

    fn explain(
        &self,
        py: Python,
        max_cycles: u64,
        until: Option<u32>,
        wanted: Vec<u64>,
    ) -> PyResult<Vec<Event>> {
        let limits = Limits { until, cycles: max_cycles, ends_with_trigger: false };
        let events = py.detach(|| self.0.explain(limits, wanted)).map_err(raise)?;
        Ok(events.iter().map(|event| (event.address, event.register, event.earlier)).collect())
    }

    fn send(&mut self, data: &[u8]) {
        self.0.send(data);
    }

    fn receive(&mut self) -> Vec<u8> {
        self.0.receive()
    }

    fn take_port_writes(&mut self) -> Vec<(u32, bool, u64, u64, u64, u32, u32)> {
        let writes = self.0.take_port_writes().into_iter();
        writes
            .map(|w| {
                (
                    w.address,
                    w.trigger,
                    w.cycles,
                    w.instructions,
                    w.random_words,
                    w.stack,
                    w.lowest_stack,
                )
            })
            .collect()
    }

    #[pyo3(signature = (kind, after_words = 0))]
    fn break_rng(&mut self, kind: Option<&str>, after_words: u64) -> PyResult<()> {
        let fault = match kind {
            None => None,
            Some("seed") => Some(RngFault::SeedError),
            Some("clock") => Some(RngFault::ClockError),
            Some("silent") => Some(RngFault::Silent),
            Some("stuck") => Some(RngFault::Stuck),
            Some(_) => return Err(PyValueError::new_err("no such RNG fault")),
        };
        let start = self.0.random_words() + after_words;
        self.0.hardware().rng_fault = fault.map(|fault| (fault, start));
        Ok(())
    }

    fn next_random_word(&mut self) -> u32 {
        self.0.next_random_word()
    }

    fn read_ram(&mut self, address: u32, count: u32) -> PyResult<Vec<u8>> {
        self.0.read_ram(address, count).ok_or_else(|| PyValueError::new_err("not in RAM"))
    }

    fn read_peripheral(&mut self, address: u32) -> Option<u32> {
        self.0.read_peripheral(address)
    }

    #[getter]
    fn registers(&self) -> Vec<u32> {
        self.0.registers()
    }

    #[getter]
    fn early_random_words(&self) -> u64 {
        self.0.early_random_words()
    }

    #[getter]
    fn cycles(&self) -> u64 {
        self.0.cycles()
    }

    #[getter]
    fn instructions(&self) -> u64 {
        self.0.instructions()
    }
}
