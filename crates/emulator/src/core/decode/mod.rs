//! Thumb encodings, after chapter A5 of the ARMv7-M Architecture Reference Manual.

mod data;
mod float;
mod memory;
mod multiply;
mod narrow;
mod system;

use crate::core::instruction::*;

/// An encoding; a 32-bit one has its first halfword on top.
#[derive(Clone, Copy)]
struct Bits(u32);

impl Bits {
    fn field(self, high: u32, low: u32) -> u32 {
        self.0 >> low & ((2 << (high - low)) - 1)
    }

    fn bit(self, position: u32) -> bool {
        self.0 >> position & 1 != 0
    }

    fn register(self, lowest: u32) -> Register {
        self.field(lowest + 3, lowest) as Register
    }

    /// A register field in which 15 means "none".
    fn optional(self, lowest: u32) -> Option<Register> {
        Some(self.register(lowest)).filter(|&register| register != PC)
    }

    fn low_register(self, lowest: u32) -> Register {
        self.field(lowest + 2, lowest) as Register
    }
}

pub fn decode(address: u32, first: u16, second: u16) -> Instruction {
    let is_wide = first >> 11 >= 0b11101;
    let (bits, bytes) = match is_wide {
        true => (Bits(u32::from(first) << 16 | u32::from(second)), 4),
        false => (Bits(first.into()), 2),
    };
    let op = if is_wide { wide(address, bits) } else { narrow::decode(address, bits) };
    let op = op.unwrap_or(Op::Unknown(bits.0));
    let is_for_coprocessor = is_wide && bits.field(28, 26) == 0b011;
    let needs_fpu = is_for_coprocessor && !matches!(op, Op::Unknown(_));
    Instruction { op, encoding: bits.0, bytes, reads_pc: op.reads_pc(), needs_fpu, is_site: false }
}

fn wide(address: u32, bits: Bits) -> Option<Op> {
    match bits.field(28, 25) {
        0b0100 if bits.bit(22) => memory::dual_or_exclusive(address, bits),
        0b0100 => memory::multiple(bits),
        0b0101 => data::shifted_register(bits),
        0b0110 if bits.field(11, 9) == 0b101 => float::transfer_or_pair(address, bits),
        0b0111 if bits.field(11, 9) == 0b101 && !bits.bit(24) => float::operation(bits),
        0b1000..=0b1011 if bits.bit(15) => system::branch_or_control(address, bits),
        0b1000 | 0b1010 => data::modified_immediate(bits),
        0b1001 | 0b1011 => data::plain_immediate(address, bits),
        0b1100 => memory::single(address, bits),
        0b1101 if !bits.bit(24) => data::register(bits),
        0b1101 if !bits.bit(23) => multiply::short(bits),
        0b1101 => multiply::long(bits),
        _ => None,
    }
}

const SHIFTS: [Shift; 4] = [Shift::Left, Shift::Right, Shift::Arithmetic, Shift::Rotate];

fn shifted(register: Register, kind: u32, amount: u32) -> Operand {
    match (SHIFTS[kind as usize], amount) {
        (Shift::Left, 0) => Operand::Plain(register),
        (Shift::Rotate, 0) => Operand::RotatedThroughCarry(register),
        (shift, 0) => Operand::Shifted(register, shift, 32),
        (shift, _) => Operand::Shifted(register, shift, amount as u8),
    }
}

fn alu(op: AluOp, dest: Register, first: Register, second: Operand, flags: SetFlags) -> Op {
    Op::Alu(Alu { op, dest: Some(dest), first, second, flags })
}

fn compare(op: AluOp, first: Register, second: Operand) -> Op {
    Op::Alu(Alu { op, dest: None, first, second, flags: SetFlags::Yes })
}

fn constant(dest: Register, value: u32) -> Op {
    alu(AluOp::Mov, dest, 0, Operand::Immediate(value), SetFlags::No)
}

fn computation(
    function: Function,
    dest: Register,
    first: Option<Register>,
    second: Option<Operand>,
) -> Compute {
    Compute { function, dest, high: None, first, second, third: None, flags: SetFlags::No }
}

/// None where a register is the program counter, which none of these instructions may use.
fn compute(compute: Compute) -> Option<Op> {
    let second = match compute.second {
        Some(Operand::Plain(register) | Operand::Shifted(register, ..)) => Some(register),
        _ => None,
    };
    let registers = [Some(compute.dest), compute.high, compute.first, second];
    (!registers.contains(&Some(PC))).then_some(Op::Compute(compute))
}

fn transfer(load: bool, register: Register, bytes: u8, signed: bool, address: Address) -> Op {
    let transfer = Transfer { register, bytes, signed, address };
    if load { Op::Load(transfer) } else { Op::Store(transfer) }
}

fn at(base: Register, offset: u32) -> Address {
    Address { base, offset: Offset::Immediate(offset as i16) }
}

/// Literals are counted from the program counter rounded down to a word.
fn literal_offset(address: u32, offset: i16) -> i16 {
    offset - (address & 2) as i16
}

fn aligned_pc(address: u32) -> u32 {
    address.wrapping_add(4) & !3
}

fn register_list(load: bool, base: Register, list: u32, down: bool, writeback: bool) -> Option<Op> {
    let count = list.count_ones() as u8;
    let listed = (0..16).rev().filter(|register| list >> register & 1 != 0);
    let step = if down { -4 } else { 4 } * i16::from(count);
    (count > 0 && base != PC).then_some(Op::Block(Block {
        load,
        registers: Listed::Packed(listed.fold(0, |packed, register| packed << 4 | register)),
        count,
        base,
        start: step.min(0),
        writeback: writeback.then_some(step),
    }))
}

fn branch_target(address: u32, offset: u32, offset_bits: u32) -> u32 {
    let unused = 32 - offset_bits;
    address.wrapping_add(4).wrapping_add_signed((offset << unused) as i32 >> unused)
}

fn hint(number: u32) -> Op {
    if number == 3 { Op::Trap("WFI") } else { Op::Nop }
}
