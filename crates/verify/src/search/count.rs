//! Decides a small system exactly, by trying every value of its random and secret bits.

use super::circuit::Circuit;
use super::rows::{Basis, Rows};
use super::system::System;
use std::array::from_fn;

const MOST_VARIABLES: usize = 20;

/// The values of the first six variables in 64 trials side by side.
const FIRST_VARIABLES: [u64; 6] = [
    0xaaaa_aaaa_aaaa_aaaa,
    0xcccc_cccc_cccc_cccc,
    0xf0f0_f0f0_f0f0_f0f0,
    0xff00_ff00_ff00_ff00,
    0xffff_0000_ffff_0000,
    0xffff_ffff_0000_0000,
];

/// Whether the distribution of the observed rows depends on the secrets; None if that is too costly.
pub fn depends_on_secrets<const N: usize>(circuit: &Circuit, system: &System<N>) -> Option<bool> {
    let observed: Vec<_> = system.observed.iter().collect();
    let room = MOST_VARIABLES.checked_sub(system.randoms.len())?;
    if observed.len() > 64 {
        return None;
    }
    // Only the span of the secrets matters. Some of it can show a leak, but not that there is none.
    let span = Basis::of(system.secrets.iter().copied());
    let secrets: Vec<_> = span.pivots.iter().map(|pivot| span.set(pivot)).collect();
    let variables: Vec<_> = system.randoms.iter().chain(secrets.iter().take(room)).collect();

    let (trials, per_secret) = (1usize << variables.len(), 1 << system.randoms.len());
    let (mut outcomes, mut first) = (Vec::new(), None);
    for start in (0..trials).step_by(64) {
        let values = evaluate(circuit, system, &variables, start);
        for trial in 0..trials.min(64) {
            outcomes.push(observed.iter().fold(0, |all, &row| all << 1 | values[row] >> trial & 1));
            if outcomes.len() == per_secret {
                outcomes.sort_unstable();
                if *first.get_or_insert_with(|| outcomes.clone()) != outcomes {
                    return Some(true);
                }
                outcomes.clear();
            }
        }
    }
    (secrets.len() <= room).then_some(false)
}

/// Each row's value in the 64 trials from `start` on. A trial's number holds its variables.
fn evaluate<const N: usize>(
    circuit: &Circuit,
    system: &System<N>,
    variables: &[&Rows<N>],
    start: usize,
) -> Vec<u64> {
    let mut values = vec![0; Rows::<N>::CAPACITY];
    let add = |values: &mut [u64], rows: Rows<N>, value: u64| {
        rows.iter().for_each(|row| values[row] ^= value);
    };
    add(&mut values, system.ones, u64::MAX);
    for (number, &&rows) in variables.iter().enumerate() {
        let constant = (start as u64 >> number & 1).wrapping_neg();
        add(&mut values, rows, *FIRST_VARIABLES.get(number).unwrap_or(&constant));
    }
    for gate in system.gates.iter().rev() {
        let operands = &values[gate.operands.clone()];
        let Some(function) = gate.function else {
            let product = operands[0] & operands[1];
            add(&mut values, gate.results[0].1, product);
            continue;
        };
        let function = &circuit.functions[function as usize];
        let words: [u32; 64] =
            from_fn(|trial| circuit.evaluate(function, |input| operands[input] >> trial & 1 == 1));
        for &(bit, rows) in &gate.results {
            let value =
                words.iter().rev().fold(0, |all, word| all << 1 | u64::from(word >> bit & 1));
            add(&mut values, rows, value);
        }
    }
    values
}
