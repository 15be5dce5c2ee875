use crate::chip::chip_named;
use crate::require;
use masklab_emulator::{
    self as emulator, Hardware, Leakage, Limits, Memory, Pause, Response, RngFault, SPAN,
};
use numpy::PyReadwriteArray1;
use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;

pyo3::create_exception!(_native, Fault, PyException, "Its args are the message and the address.");

pub fn raise(fault: emulator::Fault) -> PyErr {
    Fault::new_err((fault.to_string(), fault.address))
}

/// From each component's number, a delay and its weight there.
fn leakage(
    terms: &[(usize, usize, f32)],
    noise: f32,
    response: Option<(usize, Vec<f32>, [f32; 3])>,
) -> PyResult<Leakage> {
    let mut weights = [[0.0; SPAN]; _];
    for &(component, delay, weight) in terms {
        require(component < weights.len() && delay < SPAN, "no such component or delay")?;
        weights[component][delay] = weight;
    }
    let response = response.map(|(samples_per_cycle, pulse, [fresh, echo, decay])| Response {
        samples_per_cycle,
        pulse,
        fresh,
        echo,
        decay,
    });
    require(response.as_ref().is_none_or(|it| it.samples_per_cycle > 0), "a cycle has samples")?;
    Ok(Leakage { weights, noise, response })
}

#[pyclass(module = "masklab._native")]
pub struct Board(pub emulator::Board);

#[pymethods]
impl Board {
    #[new]
    #[pyo3(signature = (flash, *, weights, noise, seed, rng_period, external_clock = true, code = None, ram = None, chip = None, response = None))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
    fn new(
        flash: Option<Vec<u8>>,
        weights: Vec<(usize, usize, f32)>,
        noise: f32,
        seed: u64,
        rng_period: u32,
        external_clock: bool,
        code: Option<Vec<(u32, Vec<u8>)>>,
        ram: Option<Vec<(u32, u32)>>,
        chip: Option<&str>,
        response: Option<(usize, Vec<f32>, [f32; 3])>,
    ) -> PyResult<Self> {
        let chip = chip_named(chip)?;
        let hardware = Hardware { chip, rng_period, rng_fault: None, external_clock };
        let flash = flash.map(|flash| (chip.flash.base, flash));
        let code = flash.into_iter().chain(code.into_iter().flatten()).collect();
        let memory = Memory {
            code,
            ram: ram
                .unwrap_or_else(|| chip.ram.iter().map(|bank| (bank.base, bank.bytes)).collect()),
        };
        let board =
            emulator::Board::new(&memory, hardware, leakage(&weights, noise, response)?, seed);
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
        let limits = Limits { until, cycles: max_cycles, pause: Pause::Never };
        py.detach(|| self.0.run(limits, samples.unwrap_or_default())).map_err(raise)
    }

    fn set_stack_floor(&mut self, floor: u32) {
        self.0.set_stack_floor(floor);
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
            .map(|write| {
                let emulator::Counts { cycles, instructions, random_words, stack, .. } =
                    write.counts;
                (
                    write.address,
                    write.trigger,
                    cycles,
                    instructions,
                    random_words,
                    stack,
                    write.lowest_stack,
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
            Some("zero") => Some(RngFault::Zero),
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

    fn write_ram(&mut self, address: u32, data: &[u8]) -> PyResult<()> {
        self.0.write_ram(address, data).ok_or_else(|| PyValueError::new_err("not in RAM"))
    }

    fn write_peripheral(&mut self, address: u32, word: u32) -> PyResult<()> {
        self.0.write_peripheral(address, word).ok_or_else(|| PyValueError::new_err("no register"))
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
    fn random_words(&self) -> u64 {
        self.0.random_words()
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
