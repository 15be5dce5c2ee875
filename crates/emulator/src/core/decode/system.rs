//! The 32-bit branch and control encodings.

use super::*;

pub fn branch_or_control(address: u32, bits: Bits) -> Option<Op> {
    let (sign, j1, j2) = (bits.field(26, 26), bits.field(13, 13), bits.field(11, 11));
    let low = bits.field(10, 0) << 1;
    if bits.bit(12) {
        let (i1, i2) = (j1 ^ sign ^ 1, j2 ^ sign ^ 1);
        let offset = sign << 24 | i1 << 23 | i2 << 22 | bits.field(25, 16) << 12 | low;
        let target = branch_target(address, offset, 25);
        return Some(match bits.bit(14) {
            true => Op::Call { target },
            false => Op::Branch { condition: ALWAYS, target },
        });
    }
    if bits.bit(14) {
        return None;
    }
    let condition = bits.field(25, 22) as u8;
    if condition < ALWAYS {
        let offset = sign << 20 | j2 << 19 | j1 << 18 | bits.field(21, 16) << 12 | low;
        return Some(Op::Branch { condition, target: branch_target(address, offset, 21) });
    }
    match bits.field(26, 20) {
        0b011_1000 => Some(Op::WriteSpecial(bits.optional(16)?, special(bits)?)),
        0b011_1010 => Some(hint(bits.field(7, 0))),
        0b011_1011 => match bits.field(7, 4) {
            2 => Some(Op::ClearExclusive),
            4..=6 => Some(Op::Nop),
            _ => None,
        },
        0b011_1110 => Some(Op::ReadSpecial(bits.optional(8)?, special(bits)?)),
        _ => None,
    }
}

fn special(bits: Bits) -> Option<Special> {
    Some(match bits.field(7, 0) {
        0..=3 => Special::Status { flags: bits.bit(11), ge: bits.bit(10) },
        5..=7 => Special::Zero,
        8 => Special::Stack { process: false },
        9 => Special::Stack { process: true },
        16 => Special::Mask(PRIMASK),
        17 => Special::Mask(BASEPRI),
        18 => Special::HigherPriority,
        19 => Special::Mask(FAULTMASK),
        20 => Special::Control,
        _ => return None,
    })
}
