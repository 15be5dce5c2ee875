//! The functions that only move fields of bits. As shifts and masks, a graph shows each bit's way.

use crate::core::instruction::Function;
use crate::word::Word;

/// None for any other function.
#[inline(always)]
pub fn moved<W: Word>(function: Function, first: W, second: W) -> Option<W> {
    let low_bytes = W::splat(0x00ff_00ff);
    Some(match function {
        Function::Extend { signed, bits } => first.add(field(second, 0, bits, signed)),
        Function::ExtendPair { signed } => {
            let top_half = W::splat(0xffff_0000);
            let high = (first & top_half).add(field(second, 16, 8, signed).shl(16));
            high.or_else(top_half, first.add(field(second, 0, 8, signed)))
        }
        Function::Extract { signed, lowest, width } => field(first, lowest, width, signed),
        Function::Insert { lowest, width } => {
            let mask = u32::MAX >> (32 - width) << lowest;
            second.shl(lowest.into()).or_else(W::splat(mask), first)
        }
        Function::Pack { first_on_top } => {
            first.or_else(W::splat(if first_on_top { 0xffff_0000 } else { 0xffff }), second)
        }
        Function::ReverseBytes => first.ror(24).or_else(low_bytes, first.ror(8)),
        Function::ReverseHalves => first.shr(8).or_else(low_bytes, first.shl(8)),
        _ => return None,
    })
}

#[inline(always)]
fn field<W: Word>(word: W, lowest: u8, width: u8, signed: bool) -> W {
    let (lowest, unused) = (u32::from(lowest), 32 - u32::from(width));
    match signed {
        true => word.shl(unused - lowest).sar(unused),
        false => word.shr(lowest) & W::splat(u32::MAX >> unused),
    }
}
