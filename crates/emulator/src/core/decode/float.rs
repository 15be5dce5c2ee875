//! The encodings of the single-precision FPU. Its registers extend the register file, so that
//! moves, loads and stores are the core's own.

use super::*;
use Operand::Plain;

const WORD: u32 = 4;

/// A single-precision register, or the lower half of a double one.
fn float_register(bits: Bits, lowest: u32, extra: u32) -> Register {
    let (field, extra) = (bits.register(lowest), Register::from(bits.bit(extra)));
    FIRST_FLOAT + if bits.bit(8) { extra << 5 | field << 1 } else { field << 1 | extra }
}

fn copy(dest: Register, source: Register) -> Op {
    alu(AluOp::Mov, dest, 0, Plain(source), SetFlags::No)
}

fn exist(first: Register, count: u32) -> bool {
    count > 0 && u32::from(first) + count <= REGISTERS as u32
}

pub fn transfer_or_pair(address: u32, bits: Bits) -> Option<Op> {
    let (before, up, writeback, load) = (bits.bit(24), bits.bit(23), bits.bit(21), bits.bit(20));
    if bits.field(24, 21) == 0b0010 {
        let (core, first) = ([bits.optional(12)?, bits.optional(16)?], float_register(bits, 0, 5));
        let (dest, source) =
            if load { (core, [first, first + 1]) } else { ([first, first + 1], core) };
        return (exist(first, 2) && bits.field(7, 4) & 13 == 1)
            .then_some(Op::MovePair { dest, source });
    }
    let (base, first) = (bits.register(16), float_register(bits, 12, 22));
    let step = memory::signed_offset(WORD * bits.field(7, 0), up);
    let (count, start) = match (before, up, writeback) {
        (true, _, false) if base != PC => (1 + u32::from(bits.bit(8)), step),
        (true, _, false) if load => (1 + u32::from(bits.bit(8)), literal_offset(address, step)),
        (false, true, _) | (true, false, true) if base != PC => (bits.field(7, 0), step.min(0)),
        _ => return None,
    };
    exist(first, count).then_some(Op::Block(Block {
        load,
        registers: Listed::From(first),
        count: count as u8,
        base,
        start,
        writeback: writeback.then_some(step),
    }))
}

pub fn operation(bits: Bits) -> Option<Op> {
    match bits.bit(4) {
        true => with_core_register(bits),
        false if bits.bit(8) => None,
        false => arithmetic(bits),
    }
}

fn with_core_register(bits: Bits) -> Option<Op> {
    let float = match (bits.field(23, 21), bits.bit(8)) {
        (0, false) => float_register(bits, 16, 7),
        (half @ (0 | 1), true) => float_register(bits, 16, 7) + half as Register,
        (7, false) if bits.register(16) == 1 => FPSCR,
        _ => return None,
    };
    match (bits.optional(12), bits.bit(20)) {
        _ if !exist(float, 1) => None,
        (Some(core), true) => Some(copy(core, float)),
        (Some(core), false) => Some(copy(float, core)),
        (None, true) if float == FPSCR => Some(Op::WriteSpecial(FPSCR, Special::Conditions)),
        (None, _) => None,
    }
}

fn arithmetic(bits: Bits) -> Option<Op> {
    let (d, n) = (float_register(bits, 12, 22), float_register(bits, 16, 7));
    let (second, variant) = (Some(Plain(float_register(bits, 0, 5))), bits.bit(6));
    let accumulate =
        |fused, negate_sum| Float::Accumulate { fused, negate_sum, negate_product: variant };
    let float = match (bits.bit(23), bits.field(21, 20)) {
        (false, kind @ (0 | 1)) => accumulate(false, kind == 1),
        (false, 2) => Float::Multiply { negate: variant },
        (false, _) => Float::Add { subtract: variant },
        (true, 0) if !variant => Float::Divide,
        (true, kind @ (1 | 2)) => accumulate(true, kind == 1),
        (true, 3) => return unary(bits),
        _ => return None,
    };
    compute(Compute { third: Some(d), ..computation(Function::Float(float), d, Some(n), second) })
}

fn unary(bits: Bits) -> Option<Op> {
    const SIGN: u32 = 1 << 31;
    let (d, m, variant) = (float_register(bits, 12, 22), float_register(bits, 0, 5), bits.bit(7));
    let of = |float, source| compute(computation(Function::Float(float), d, Some(source), None));
    let on_sign = |op| Some(alu(op, d, m, Operand::Immediate(SIGN), SetFlags::No));
    match bits.field(19, 16) {
        high if !bits.bit(6) => {
            let exponent = if high & 4 == 0 { 0x80 } else { 0x7c } | high & 3;
            Some(constant(d, high >> 3 << 31 | exponent << 23 | bits.field(3, 0) << 19))
        }
        0 if variant => on_sign(AluOp::Bic),
        0 => Some(copy(d, m)),
        1 if variant => of(Float::Root, m),
        1 => on_sign(AluOp::Eor),
        kind @ (4 | 5) => {
            let second = (kind == 4).then_some(Plain(m));
            let comparison = computation(Function::Float(Float::Compare), FPSCR, Some(d), second);
            compute(Compute { third: Some(FPSCR), ..comparison })
        }
        8 => of(Float::FromFixed { signed: variant, fraction: 0 }, m),
        kind @ (12 | 13) => {
            of(Float::ToFixed { signed: kind == 13, fraction: 0, nearest: !variant }, m)
        }
        kind @ (10 | 11 | 14 | 15) if variant => {
            let fraction = 32 - (bits.field(3, 0) << 1 | bits.field(5, 5)) as u8;
            let signed = kind % 2 == 0;
            match kind < 14 {
                true => of(Float::FromFixed { signed, fraction }, d),
                false => of(Float::ToFixed { signed, fraction, nearest: false }, d),
            }
        }
        _ => None,
    }
}
