//! The 16-bit encodings.

use super::*;
use AluOp::*;
use Operand::{Immediate, Plain};
use SetFlags::{No, OutsideIt};

pub fn decode(address: u32, bits: Bits) -> Option<Op> {
    let (r0, r3, r8) = (bits.low_register(0), bits.low_register(3), bits.low_register(8));
    let (imm5, imm8, load) = (bits.field(10, 6), bits.field(7, 0), bits.bit(11));
    Some(match bits.field(15, 11) {
        kind @ 0..=2 => alu(Mov, r0, 0, shifted(r3, kind, imm5), OutsideIt),
        3 => {
            let second = match bits.bit(10) {
                true => Immediate(bits.field(8, 6)),
                false => Plain(bits.low_register(6)),
            };
            alu(if bits.bit(9) { Sub } else { Add }, r0, r3, second, OutsideIt)
        }
        4 => alu(Mov, r8, 0, Immediate(imm8), OutsideIt),
        5 => compare(Sub, r8, Immediate(imm8)),
        6 => alu(Add, r8, r8, Immediate(imm8), OutsideIt),
        7 => alu(Sub, r8, r8, Immediate(imm8), OutsideIt),
        8 if bits.bit(10) => high_registers(bits),
        8 => two_registers(bits.field(9, 6), r0, r3),
        9 => {
            let offset = Offset::Immediate(literal_offset(address, 4 * imm8 as i16));
            transfer(true, r8, 4, false, Address { base: PC, offset })
        }
        10 | 11 => {
            let kind = bits.field(11, 9) as usize;
            let address = Address { base: r3, offset: Offset::Register(bits.low_register(6), 0) };
            transfer(kind >= 3, r0, [4, 2, 1, 1, 4, 2, 1, 2][kind], kind % 4 == 3, address)
        }
        12 | 13 => transfer(load, r0, 4, false, at(r3, 4 * imm5)),
        14 | 15 => transfer(load, r0, 1, false, at(r3, imm5)),
        16 | 17 => transfer(load, r0, 2, false, at(r3, 2 * imm5)),
        18 | 19 => transfer(load, r8, 4, false, at(SP, 4 * imm8)),
        20 => constant(r8, aligned_pc(address) + 4 * imm8),
        21 => alu(Add, r8, SP, Immediate(4 * imm8), No),
        22 | 23 => return miscellaneous(address, bits),
        24 | 25 => return register_list(load, r8, imm8, false, !load || imm8 >> r8 & 1 == 0),
        26 | 27 => match bits.field(11, 8) as u8 {
            14 => return None,
            15 => Op::Trap("SVC"),
            condition => Op::Branch { condition, target: branch_target(address, imm8 << 1, 9) },
        },
        _ => Op::Branch {
            condition: ALWAYS,
            target: branch_target(address, bits.field(10, 0) << 1, 12),
        },
    })
}

fn two_registers(opcode: u32, dest: Register, source: Register) -> Op {
    let binary = |op| alu(op, dest, dest, Plain(source), OutsideIt);
    let shift = |kind| alu(Mov, dest, 0, Operand::ShiftedByRegister(dest, kind, source), OutsideIt);
    match opcode {
        0 => binary(And),
        1 => binary(Eor),
        2 => shift(Shift::Left),
        3 => shift(Shift::Right),
        4 => shift(Shift::Arithmetic),
        5 => binary(Adc),
        6 => binary(Sbc),
        7 => shift(Shift::Rotate),
        8 => compare(And, dest, Plain(source)),
        9 => alu(Rsb, dest, source, Immediate(0), OutsideIt),
        10 => compare(Sub, dest, Plain(source)),
        11 => compare(Add, dest, Plain(source)),
        12 => binary(Orr),
        13 => Op::Compute(Compute {
            flags: OutsideIt,
            ..computation(Function::MultiplyAdd, dest, Some(source), Some(Plain(dest)))
        }),
        14 => binary(Bic),
        _ => binary(Mvn),
    }
}

fn high_registers(bits: Bits) -> Op {
    let dest = bits.low_register(0) | (bits.bit(7) as u8) << 3;
    let source = bits.register(3);
    match bits.field(9, 8) {
        0 => alu(Add, dest, dest, Plain(source), No),
        1 => compare(Sub, dest, Plain(source)),
        2 => alu(Mov, dest, 0, Plain(source), No),
        _ => Op::BranchRegister { register: source, link: bits.bit(7) },
    }
}

fn miscellaneous(address: u32, bits: Bits) -> Option<Op> {
    let (r0, r3, imm8) = (bits.low_register(0), bits.low_register(3), bits.field(7, 0));
    match bits.field(11, 8) {
        0 => {
            let op = if bits.bit(7) { Sub } else { Add };
            Some(alu(op, SP, SP, Immediate(4 * bits.field(6, 0)), No))
        }
        1 | 3 | 9 | 11 => Some(Op::BranchOnZero {
            register: r0,
            if_zero: !bits.bit(11),
            target: address + 4 + (bits.field(9, 9) << 6 | bits.field(7, 3) << 1),
        }),
        2 => {
            let width = if bits.bit(6) { 8 } else { 16 };
            let function = Function::Extend { signed: !bits.bit(7), bits: width };
            compute(computation(function, r0, None, Some(Plain(r3))))
        }
        4 | 5 => register_list(false, SP, imm8 | bits.field(8, 8) << LR, true, true),
        6 if bits.field(7, 5) == 3 => {
            Some(Op::SetMasks { primask: bits.bit(1), faultmask: bits.bit(0), value: bits.bit(4) })
        }
        10 => {
            let function = match bits.field(7, 6) {
                0 => Function::ReverseBytes,
                1 => Function::ReverseHalves,
                2 => return None,
                _ => Function::ReverseSignedHalf,
            };
            compute(computation(function, r0, Some(r3), None))
        }
        12 | 13 => register_list(true, SP, imm8 | bits.field(8, 8) << PC, false, true),
        14 => Some(Op::Trap("BKPT")),
        15 if bits.field(3, 0) == 0 => Some(hint(bits.field(7, 4))),
        15 if bits.field(7, 4) != 15 => Some(Op::IfThen(imm8 as u8)),
        _ => None,
    }
}
