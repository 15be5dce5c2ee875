use crate::require;
use crate::stats::compute_from;
use masklab_attack::BITS;
use masklab_attack::decode::{decode, decode_with_prior};
use masklab_attack::order::{Order, Ordering};
use masklab_attack::posterior;
use masklab_attack::program::{self, Step, Term};
use masklab_attack::words::{Annealer, Quadratic, Row};
use masklab_emulator::Operation;
use masklab_stats::Compute;
use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

#[pyclass(module = "masklab._native", frozen)]
pub struct Program(program::Program);

#[pymethods]
impl Program {
    #[new]
    fn new(
        free_words: usize,
        steps: PyReadonlyArray2<u32>,
        terms: (PyReadonlyArray2<u32>, PyReadonlyArray1<f32>),
        samples: Vec<(usize, f32)>,
    ) -> PyResult<Self> {
        let step = |&[number, parameter, a, b]: &[u32; 4]| {
            let operation = *Operation::ALL.get(number as usize)?;
            program::Program::takes(operation).then_some(Step {
                operation,
                parameter,
                operands: [a, b],
            })
        };
        let steps: Option<Vec<_>> = steps.as_slice()?.as_chunks().0.iter().map(step).collect();
        require(steps.is_some(), "a step needs more than its operands")?;
        let terms = terms.0.as_slice()?.as_chunks().0.iter().zip(terms.1.as_slice()?);
        let terms = terms.map(|(&slots, &weight)| Term { slots, weight });
        let (steps, terms) = (steps.unwrap_or_default(), terms.collect());
        Ok(Self(program::Program { free_words, steps, terms, samples }))
    }

    fn decode(
        &self,
        py: Python,
        observed: PyReadonlyArray2<f32>,
        mut odds: PyReadwriteArray2<f32>,
        #[pyo3(from_py_with = compute_from)] compute: Compute,
    ) -> PyResult<()> {
        let (traces, samples) = (odds.shape()[0], self.0.samples.len());
        require(self.0.free_words == 1 && odds.shape()[1] == BITS, "one word is decoded")?;
        require(samples > 0 && observed.shape() == [traces, samples], "a row for each trace")?;
        let (observed, odds) = (observed.as_slice()?, odds.as_slice_mut()?.as_chunks_mut().0);
        py.detach(|| {
            for (observed, odds) in observed.chunks(samples).zip(odds) {
                decode(&self.0, observed, odds, compute);
            }
        });
        Ok(())
    }

    fn posterior_biases(
        &self,
        py: Python,
        word: u32,
        noise: PyReadonlyArray1<f32>,
        sweeps: usize,
        #[pyo3(from_py_with = compute_from)] compute: Compute,
    ) -> PyResult<Row> {
        require(self.0.free_words == 1 && sweeps > 0, "one word is sampled")?;
        require(noise.len() == self.0.samples.len(), "a value for each sample")?;
        let noise = noise.as_slice()?;
        Ok(py.detach(|| posterior::biases(&self.0, (word, noise), sweeps, compute)))
    }

    fn decode_with_prior(
        &self,
        py: Python,
        observed: PyReadonlyArray1<f32>,
        prior: (PyReadonlyArray2<f32>, Row),
        mut odds: Row,
        annealing: (usize, f32, u64),
        #[pyo3(from_py_with = compute_from)] compute: Compute,
    ) -> PyResult<Row> {
        require(self.0.free_words == 1 && prior.0.shape() == [BITS; 2], "one word is decoded")?;
        require(observed.len() == self.0.samples.len(), "a value for each sample")?;
        let (observed, (most, hottest, seed)) = (observed.as_slice()?, annealing);
        let prior = Quadratic { couplings: prior.0.as_slice()?.as_chunks().0, fields: &prior.1 };
        py.detach(|| {
            let draws = (&mut Annealer::new(hottest, seed), most);
            decode_with_prior(&self.0, observed, &prior, &mut odds, draws, compute)
        });
        Ok(odds)
    }

    fn order_columns(
        &self,
        py: Python,
        given: (PyReadonlyArray1<f32>, Vec<u32>, PyReadonlyArray2<f32>),
        mut order: Order,
        annealing: (usize, Vec<f32>, u64),
        #[pyo3(from_py_with = compute_from)] compute: Compute,
    ) -> PyResult<(Order, f32)> {
        let ((observed, words, costs), (stride, temperatures, seed)) = (given, annealing);
        require(observed.len() == self.0.samples.len(), "a value for each sample")?;
        require(words.len() == self.0.free_words && costs.shape() == [BITS; 2], "other sizes")?;
        require((1..BITS).contains(&stride), "the stride is within a word")?;
        let (observed, costs) = (observed.as_slice()?, costs.as_slice()?.as_chunks().0);
        let ordering = Ordering { program: &self.0, observed, words: &words, costs, stride };
        let energy = py.detach(|| ordering.anneal(&mut order, &temperatures, seed, compute));
        Ok((order, energy))
    }
}
