//! The 32-bit data-processing encodings.

use super::*;
use AluOp::*;
use Operand::{Immediate, Plain};

fn set_flags(bits: Bits) -> SetFlags {
    if bits.bit(20) { SetFlags::Yes } else { SetFlags::No }
}

fn imm5(bits: Bits) -> u32 {
    bits.field(14, 12) << 2 | bits.field(7, 6)
}

fn imm12(bits: Bits) -> u32 {
    bits.field(26, 26) << 11 | bits.field(14, 12) << 8 | bits.field(7, 0)
}

fn arithmetic_or_logic(bits: Bits, second: Operand) -> Option<Op> {
    let (op, first) = match (bits.field(24, 21), bits.optional(16)) {
        (2, None) => (Mov, 0),
        (3, None) => (Mvn, 0),
        (0, first) => (And, first?),
        (1, first) => (Bic, first?),
        (2, first) => (Orr, first?),
        (3, first) => (Orn, first?),
        (4, first) => (Eor, first?),
        (8, first) => (Add, first?),
        (10, first) => (Adc, first?),
        (11, first) => (Sbc, first?),
        (13, first) => (Sub, first?),
        (14, first) => (Rsb, first?),
        _ => return None,
    };
    match bits.optional(8) {
        Some(dest) => Some(alu(op, dest, first, second, set_flags(bits))),
        None if bits.bit(20) && matches!(op, And | Eor | Add | Sub) => {
            Some(compare(op, first, second))
        }
        None => None,
    }
}

pub fn shifted_register(bits: Bits) -> Option<Op> {
    let second = shifted(bits.optional(0)?, bits.field(5, 4), imm5(bits));
    match bits.field(24, 20) {
        _ if bits.bit(15) => None,
        0b01100 if !bits.bit(4) => {
            let function = Function::Pack { first_on_top: bits.bit(5) };
            compute(computation(function, bits.register(8), Some(bits.register(16)), Some(second)))
        }
        _ => arithmetic_or_logic(bits, second),
    }
}

pub fn modified_immediate(bits: Bits) -> Option<Op> {
    let byte = bits.field(7, 0);
    let second = match imm12(bits) >> 8 {
        pattern @ 0..=3 => {
            Immediate(byte * [1, 0x1_0001, 0x100_0100, 0x101_0101][pattern as usize])
        }
        _ => Operand::RotatedImmediate((byte | 0x80).rotate_right(imm12(bits) >> 7)),
    };
    arithmetic_or_logic(bits, second)
}

pub fn plain_immediate(address: u32, bits: Bits) -> Option<Op> {
    let (dest, source) = (bits.optional(8)?, bits.optional(16));
    let imm16 = bits.field(19, 16) << 12 | imm12(bits);
    let (lowest, last) = (imm5(bits) as u8, bits.field(4, 0) as u8);
    let signed = !bits.bit(23);
    let with = |function, first, second| compute(computation(function, dest, first, second));
    match (bits.field(24, 20), source) {
        (0, None) => Some(constant(dest, aligned_pc(address) + imm12(bits))),
        (10, None) => Some(constant(dest, aligned_pc(address).wrapping_sub(imm12(bits)))),
        (0, Some(first)) => Some(alu(Add, dest, first, Immediate(imm12(bits)), SetFlags::No)),
        (10, Some(first)) => Some(alu(Sub, dest, first, Immediate(imm12(bits)), SetFlags::No)),
        (4, _) => Some(constant(dest, imm16)),
        (12, _) => {
            with(Function::Insert { lowest: 16, width: 16 }, Some(dest), Some(Immediate(imm16)))
        }
        (18 | 26, Some(source)) if lowest == 0 => {
            let function = Function::SaturatePair { signed, bits: last % 16 + signed as u8 };
            with(function, Some(source), None)
        }
        (16 | 18 | 24 | 26, Some(source)) => {
            let second = shifted(source, bits.field(21, 20), lowest.into());
            with(Function::Saturate { signed, bits: last + signed as u8 }, None, Some(second))
        }
        (20 | 28, Some(_)) if lowest + last < 32 => {
            with(Function::Extract { signed, lowest, width: last + 1 }, source, None)
        }
        (22, _) if last >= lowest => {
            let function = Function::Insert { lowest, width: last - lowest + 1 };
            with(function, Some(dest), source.map(Plain))
        }
        _ => None,
    }
}

pub fn register(bits: Bits) -> Option<Op> {
    let (dest, first, second) = (bits.optional(8)?, bits.optional(16), bits.optional(0)?);
    let binary = |function| compute(computation(function, dest, Some(first?), Some(Plain(second))));
    let unary = |function| compute(computation(function, dest, Some(second), None));
    match (bits.field(23, 20), bits.field(7, 4)) {
        _ if bits.field(15, 12) != 15 => None,
        (kind @ 0..=7, 0) => {
            let operand = Operand::ShiftedByRegister(first?, SHIFTS[kind as usize / 2], second);
            Some(alu(Mov, dest, 0, operand, set_flags(bits)))
        }
        (kind @ 0..=5, 8..=11) => {
            let signed = kind % 2 == 0;
            let function = match kind / 2 {
                0 => Function::Extend { signed, bits: 16 },
                1 => Function::ExtendPair { signed },
                _ => Function::Extend { signed, bits: 8 },
            };
            let rotated = match bits.field(5, 4) {
                0 => Plain(second),
                bytes => Operand::Shifted(second, Shift::Rotate, 8 * bytes as u8),
            };
            compute(computation(function, dest, first, Some(rotated)))
        }
        (8..=15, 0..=7) => binary(parallel(bits)?),
        (8, 8..=11) => {
            binary(Function::SaturatingAdd { subtract: bits.bit(5), double: bits.bit(4) })
        }
        (9, 8) => unary(Function::ReverseBytes),
        (9, 9) => unary(Function::ReverseHalves),
        (9, 10) => unary(Function::ReverseBits),
        (9, 11) => unary(Function::ReverseSignedHalf),
        (10, 8) => binary(Function::Select),
        (11, 8) => unary(Function::LeadingZeros),
        _ => None,
    }
}

fn parallel(bits: Bits) -> Option<Function> {
    let pairing = match bits.field(22, 20) {
        0 => Pairing::Add8,
        1 => Pairing::Add16,
        2 => Pairing::AddSubtract,
        4 => Pairing::Subtract8,
        5 => Pairing::Subtract16,
        6 => Pairing::SubtractAdd,
        _ => return None,
    };
    let overflows = [Overflow::Wrap, Overflow::Saturate, Overflow::Halve];
    let overflow = *overflows.get(bits.field(5, 4) as usize)?;
    Some(Function::Parallel { signed: !bits.bit(6), pairing, overflow })
}
