//! What is known of a word whatever the inputs are. That bounds the memory which a secret address
//! can reach, and shows some words to be public after all.

use super::{Call, Operation};
use crate::core::instruction::Function;

#[derive(Clone, Copy)]
pub struct Bounds {
    pub lowest: u32,
    pub highest: u32,
    /// The bits that are always 1, and those that ever are.
    surely: u32,
    maybe: u32,
}

impl Bounds {
    pub const ANY: Self = Self { lowest: 0, highest: u32::MAX, surely: 0, maybe: u32::MAX };

    pub fn is_constant(&self) -> bool {
        self.lowest == self.highest
    }

    fn of_bits(surely: u32, maybe: u32) -> Self {
        Self { lowest: surely, highest: maybe, surely, maybe }
    }

    /// All between the two share their leading bits. Ends that wrap around unlike say nothing.
    fn between(lowest: u64, highest: u64) -> Self {
        if lowest >> 32 != highest >> 32 {
            return Self::ANY;
        }
        let (lowest, highest) = (lowest as u32, highest as u32);
        let varying = u32::MAX.checked_shr((lowest ^ highest).leading_zeros()).unwrap_or(0);
        Self { lowest, highest, surely: lowest & !varying, maybe: highest | varying }
    }

    /// Where both hold.
    fn and_also(self, other: Self) -> Self {
        let (surely, maybe) = (self.surely | other.surely, self.maybe & other.maybe);
        let lowest = self.lowest.max(other.lowest).max(surely);
        Self { lowest, highest: self.highest.min(other.highest).min(maybe), surely, maybe }
    }

    /// Where either holds.
    pub fn or(self, other: Self) -> Self {
        Self {
            lowest: self.lowest.min(other.lowest),
            highest: self.highest.max(other.highest),
            surely: self.surely & other.surely,
            maybe: self.maybe | other.maybe,
        }
    }

    fn ends(self) -> (u64, u64) {
        (self.lowest.into(), self.highest.into())
    }

    /// For an operation that only moves bits.
    fn moved(self, shift: impl Fn(u32) -> u32) -> Self {
        Self::of_bits(shift(self.surely), shift(self.maybe))
    }

    fn plus(self, other: Self) -> Self {
        let ((low, high), (other_low, other_high)) = (self.ends(), other.ends());
        // Below the lowest bit that varies, the sum is known.
        let varying = (self.surely ^ self.maybe) | (other.surely ^ other.maybe);
        let known = varying.wrapping_sub(1) & !varying;
        let sum = self.surely.wrapping_add(other.surely) & known;
        Self::between(low + other_low, high + other_high).and_also(Self::of_bits(sum, sum | !known))
    }

    pub fn of(operation: Operation, parameter: u32, a: Self, b: Self) -> Self {
        let (low, high) = a.ends();
        match operation {
            Operation::Constant => Self::of_bits(parameter, parameter),
            Operation::InputByte => Self::of_bits(0, 0xff),
            Operation::And => Self::of_bits(a.surely & b.surely, a.maybe & b.maybe)
                .and_also(Self::between(0, a.highest.min(b.highest).into())),
            Operation::Or => Self::of_bits(a.surely | b.surely, a.maybe | b.maybe),
            Operation::Xor => Self::of_bits(
                a.surely & !b.maybe | b.surely & !a.maybe,
                a.maybe & !b.surely | b.maybe & !a.surely,
            ),
            Operation::Add => a.plus(b),
            Operation::ShiftLeft => a
                .moved(|bits| bits << parameter)
                .and_also(Self::between(low << parameter, high << parameter)),
            Operation::ShiftRight => a
                .moved(|bits| bits >> parameter)
                .and_also(Self::between(low >> parameter, high >> parameter)),
            Operation::ShiftSigned => a.moved(|bits| (bits as i32 >> parameter) as u32),
            Operation::Rotate => a.moved(|bits| bits.rotate_right(parameter)),
            Operation::ZeroMask if a.lowest > 0 => Self::of_bits(0, 0),
            _ => Self::ANY,
        }
    }

    pub fn of_call(call: Call, [first, second, accumulator]: [Self; 3]) -> Self {
        let ((low, high), (other_low, other_high)) = (first.ends(), second.ends());
        match call.function {
            Function::MultiplyAdd => {
                Self::between(low * other_low, high * other_high).plus(accumulator)
            }
            Function::LeadingZeros => Self::between(0, 32),
            _ => Self::ANY,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::evaluate::plain;
    use crate::word::Word;
    use crate::word::lanes::Lanes;

    /// Bounds that were too tight would fold a secret word into a constant.
    #[test]
    fn random_expressions_stay_within_their_bounds() {
        use Operation::*;
        let mut state = 1u64;
        let mut draw = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 32) as u32
        };
        for _ in 0..2000 {
            let mut words = vec![(Bounds::ANY, Lanes::<u32, 64>(std::array::from_fn(|_| draw())))];
            for _ in 0..12 {
                let value = (draw() >> (draw() % 32) << (draw() % 32)).wrapping_sub(draw() % 2);
                words.push((
                    Bounds::of(Constant, value, Bounds::ANY, Bounds::ANY),
                    Word::splat(value),
                ));
                let operations = [
                    And,
                    And,
                    Or,
                    Xor,
                    Add,
                    Add,
                    ShiftLeft,
                    ShiftRight,
                    ShiftSigned,
                    Rotate,
                    ZeroMask,
                ];
                let (operation, count) = (operations[draw() as usize % 11], 1 + draw() % 31);
                let [a, b] = [0; 2].map(|_| words[draw() as usize % words.len()]);
                let (bounds, lanes) =
                    (Bounds::of(operation, count, a.0, b.0), plain(operation, count, a.1, b.1));
                for value in lanes.0 {
                    assert!((bounds.lowest..=bounds.highest).contains(&value));
                    assert!(value & bounds.surely == bounds.surely && value & !bounds.maybe == 0);
                }
                words.push((bounds, lanes));
            }
        }
    }
}
