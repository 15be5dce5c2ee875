//! A piece of a flow graph that some free words determine, and how well it fits its samples.

use masklab_emulator::Operation;

/// So many candidates for the free words are tried at once.
pub const LANES: usize = 16;
pub type Words = [u32; LANES];

/// Slot 0 holds zero, the free words follow, and then each step fills a slot.
#[derive(Clone, Copy)]
pub struct Step {
    pub operation: Operation,
    pub parameter: u32,
    pub operands: [u32; 2],
}

/// `weight` times the Hamming weight of two slots, XORed.
#[derive(Clone, Copy)]
pub struct Term {
    pub slots: [u32; 2],
    pub weight: f32,
}

pub struct Program {
    pub free_words: usize,
    pub steps: Vec<Step>,
    pub terms: Vec<Term>,
    /// For each sample, where its terms end and the inverse of its variance.
    pub samples: Vec<(usize, f32)>,
}

#[inline(always)]
fn each(a: &Words, b: &Words, operation: impl Fn(u32, u32) -> u32) -> Words {
    let mut result = [0; LANES];
    for lane in 0..LANES {
        result[lane] = operation(a[lane], b[lane]);
    }
    result
}

impl Program {
    /// Whether a step may have this operation.
    pub fn takes(operation: Operation) -> bool {
        use Operation::*;
        !matches!(operation, Input | InputByte | Random | ZeroMask | Lookup | Function)
    }

    pub fn slots(&self) -> Vec<Words> {
        vec![[0; LANES]; 1 + self.free_words + self.steps.len()]
    }

    /// Computes every slot from the free words in theirs.
    #[inline(always)]
    fn run(&self, slots: &mut [Words]) {
        for (slot, step) in (1 + self.free_words..).zip(&self.steps) {
            let (a, b) = (&slots[step.operands[0] as usize], &slots[step.operands[1] as usize]);
            let count = step.parameter;
            slots[slot] = match step.operation {
                Operation::Constant => [count; LANES],
                Operation::And => each(a, b, |a, b| a & b),
                Operation::Or => each(a, b, |a, b| a | b),
                Operation::Xor => each(a, b, |a, b| a ^ b),
                Operation::Add => each(a, b, u32::wrapping_add),
                Operation::ShiftLeft => each(a, b, |a, _| a.unbounded_shl(count)),
                Operation::ShiftRight => each(a, b, |a, _| a.unbounded_shr(count)),
                Operation::ShiftSigned => each(a, b, |a, _| (a as i32 >> count.min(31)) as u32),
                Operation::Rotate => each(a, b, |a, _| a.rotate_right(count)),
                _ => unreachable!("a program takes no other"),
            };
        }
    }

    /// Gives `each_sample` the number of a sample, and its value for the free words in their slots.
    #[inline(always)]
    pub fn predict(&self, slots: &mut [Words], mut each_sample: impl FnMut(usize, [f32; LANES])) {
        self.run(slots);
        let mut first = 0;
        for (number, &(end, _)) in self.samples.iter().enumerate() {
            let mut values = [0.0; LANES];
            for term in &self.terms[first..end] {
                let (a, b) = (&slots[term.slots[0] as usize], &slots[term.slots[1] as usize]);
                let ones = each(a, b, |a, b| (a ^ b).count_ones());
                for lane in 0..LANES {
                    values[lane] += term.weight * ones[lane] as i32 as f32;
                }
            }
            each_sample(number, values);
            first = end;
        }
    }

    /// Half the weighted squared error of the samples, given the free words in their slots.
    #[inline(always)]
    pub fn energies(&self, slots: &mut [Words], observed: &[f32]) -> [f32; LANES] {
        let mut energies = [0.0; LANES];
        self.predict(
            slots,
            #[inline(always)]
            |number, values| {
                let (observed, precision) = (observed[number], self.samples[number].1);
                for lane in 0..LANES {
                    let error = observed - values[lane];
                    energies[lane] += 0.5 * precision * error * error;
                }
            },
        );
        energies
    }
}
