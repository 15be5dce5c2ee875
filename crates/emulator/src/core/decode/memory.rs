//! The 32-bit load and store encodings.

use super::*;

pub fn signed_offset(magnitude: u32, up: bool) -> i16 {
    if up { magnitude as i16 } else { -(magnitude as i16) }
}

pub fn single(address: u32, bits: Bits) -> Option<Op> {
    let (load, signed) = (bits.bit(20), bits.bit(24));
    let (base, register) = (bits.register(16), bits.register(12));
    let bytes = 1 << bits.field(22, 21);
    if bytes == 8 || (signed && (bytes == 4 || !load)) || (!load && (base == PC || register == PC))
    {
        return None;
    }
    let small = signed_offset(bits.field(7, 0), bits.bit(9));
    let offset = match bits.field(11, 8) {
        _ if base == PC => {
            let offset = signed_offset(bits.field(11, 0), bits.bit(23));
            Offset::Immediate(literal_offset(address, offset))
        }
        _ if bits.bit(23) => Offset::Immediate(bits.field(11, 0) as i16),
        0 if bits.field(7, 6) == 0 => Offset::Register(bits.optional(0)?, bits.field(5, 4) as u8),
        0b1001 | 0b1011 => Offset::PostIndex(small),
        0b1101 | 0b1111 => Offset::PreIndex(small),
        // The second is the unprivileged form, which is the same without an MPU.
        0b1100 | 0b1110 => Offset::Immediate(small),
        _ => return None,
    };
    let is_preload_hint = register == PC && bytes < 4;
    Some(match is_preload_hint {
        true => Op::Nop,
        false => transfer(load, register, bytes, signed, Address { base, offset }),
    })
}

pub fn multiple(bits: Bits) -> Option<Op> {
    let (load, list) = (bits.bit(20), bits.field(15, 0));
    if bits.bit(24) == bits.bit(23) || bits.bit(SP.into()) || (!load && bits.bit(PC.into())) {
        return None;
    }
    register_list(load, bits.register(16), list, bits.bit(24), bits.bit(21))
}

pub fn dual_or_exclusive(address: u32, bits: Bits) -> Option<Op> {
    let (load, base) = (bits.bit(20), bits.register(16));
    let (pre_index, writeback) = (bits.bit(24), bits.bit(21));
    if !pre_index && !writeback {
        return exclusive_or_table(bits);
    }
    let mut offset = signed_offset(4 * bits.field(7, 0), bits.bit(23));
    if base == PC {
        if writeback || !load {
            return None;
        }
        offset = literal_offset(address, offset);
    }
    Some(Op::Block(Block {
        load,
        registers: Listed::Packed((bits.optional(8)? << 4 | bits.optional(12)?).into()),
        count: 2,
        base,
        start: if pre_index { offset } else { 0 },
        writeback: writeback.then_some(offset),
    }))
}

fn exclusive_or_table(bits: Bits) -> Option<Op> {
    let load = bits.bit(20);
    let (bytes, offset, status) = match bits.field(7, 4) {
        _ if !bits.bit(23) => (4, 4 * bits.field(7, 0), bits.optional(8)),
        kind @ (0 | 1) if load => {
            let (base, index) = (bits.register(16), bits.optional(0)?);
            return Some(Op::TableBranch { base, index, bytes: 1 << kind });
        }
        kind @ (4 | 5) => (1 << (kind - 4), 0, bits.optional(0)),
        _ => return None,
    };
    let address = at(bits.optional(16)?, offset);
    let transfer = Transfer { register: bits.optional(12)?, bytes, signed: false, address };
    Some(match load {
        true => Op::LoadExclusive(transfer),
        false => Op::StoreExclusive { transfer, status: status? },
    })
}
