//! The 32-bit multiply and divide encodings.

use super::*;
use Function::*;

fn product(bits: Bits, function: Function, dest: Register) -> Compute {
    computation(function, dest, Some(bits.register(16)), Some(Operand::Plain(bits.register(0))))
}

pub fn short(bits: Bits) -> Option<Op> {
    let (n, m) = (bits.bit(5), bits.bit(4));
    let function = match (bits.field(22, 20), bits.field(7, 4)) {
        (0, 0) => MultiplyAdd,
        (0, 1) => MultiplySubtract,
        (1, 0..=3) => MultiplyHalves { first_top: n, second_top: m },
        (kind @ (2 | 4), 0 | 1) => MultiplyDual { subtract: kind == 4, exchange: m },
        (3, 0 | 1) => MultiplyWordHalf { top: m },
        (kind @ (5 | 6), 0 | 1) => MultiplyHigh { subtract: kind == 6, round: m },
        (7, 0) => SumOfDifferences,
        _ => return None,
    };
    compute(Compute { third: bits.optional(12), ..product(bits, function, bits.register(8)) })
}

pub fn long(bits: Bits) -> Option<Op> {
    let (n, m, signed) = (bits.bit(5), bits.bit(4), !bits.bit(21));
    let function = match (bits.field(22, 20), bits.field(7, 4)) {
        (1 | 3, 15) => return compute(product(bits, Divide { signed }, bits.register(8))),
        (0 | 2 | 4 | 6, 0) => MultiplyLong { signed, accumulate: bits.bit(22) },
        (4, 8..=11) => MultiplyHalves { first_top: n, second_top: m },
        (kind @ (4 | 5), 12 | 13) => MultiplyDual { subtract: kind == 5, exchange: m },
        (6, 6) => MultiplyAddTwice,
        _ => return None,
    };
    compute(Compute { high: Some(bits.register(8)), ..product(bits, function, bits.register(12)) })
}
