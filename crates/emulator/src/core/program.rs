//! Code and constants, decoded once.

use crate::chip::{Extent, FIRST_PERIPHERAL};
use crate::core::decode::decode;
use crate::core::instruction::Instruction;

const MOST_BYTES: usize = 1 << 20;
const MOST_STRETCHES: usize = 8;
const ERASED: u8 = 0xff;

struct Stretch {
    base: u32,
    bytes: Vec<u8>,
    /// In flash, what lies behind `bytes` reads as erased.
    readable_bytes: usize,
    /// One for each halfword: any of them may be a jump's target.
    instructions: Vec<Instruction>,
}

/// The chip's flash, and code that was linked to lie elsewhere.
pub struct Program {
    /// Nearly every fetch ends here.
    largest: Stretch,
    others: Vec<Stretch>,
}

impl Stretch {
    fn new(base: u32, image: &[u8], flash: Extent) -> Result<Self, String> {
        let room = if base == flash.base { flash.bytes as usize } else { MOST_BYTES };
        if image.len() > room {
            return Err(format!("the image has {} bytes; flash holds {room}", image.len()));
        }
        if !base.is_multiple_of(4) || base >= FIRST_PERIPHERAL - MOST_BYTES as u32 {
            return Err(format!("code cannot lie at {base:#010x}"));
        }
        let byte = |index| image.get(index).copied().unwrap_or(ERASED);
        let halfword = |index| u16::from_le_bytes([byte(index), byte(index + 1)]);
        let instructions = (0..image.len())
            .step_by(2)
            .map(|at| decode(base + at as u32, halfword(at), halfword(at + 2)))
            .collect();
        let readable_bytes = if base == flash.base { room } else { image.len() };
        Ok(Self { base, bytes: image.to_vec(), readable_bytes, instructions })
    }

    #[inline(always)]
    fn instruction(&self, address: u32) -> Option<&Instruction> {
        self.instructions.get(address.wrapping_sub(self.base) as usize / 2)
    }

    #[inline]
    fn word(&self, address: u32) -> Option<u32> {
        let start = (address & !3).wrapping_sub(self.base) as usize;
        let byte = |index| self.bytes.get(start + index).copied().unwrap_or(ERASED);
        (start < self.readable_bytes)
            .then(|| u32::from_le_bytes([byte(0), byte(1), byte(2), byte(3)]))
    }
}

impl Program {
    /// From each stretch's address and bytes.
    pub fn new(images: &[(u32, Vec<u8>)], flash: Extent) -> Result<Self, String> {
        if images.len() > MOST_STRETCHES {
            return Err(format!("its code lies in over {MOST_STRETCHES} places"));
        }
        let stretches = images.iter().map(|(base, image)| Stretch::new(*base, image, flash));
        let mut others = stretches.collect::<Result<Vec<_>, _>>()?;
        others.sort_by_key(|stretch| stretch.bytes.len());
        Ok(Self { largest: others.pop().ok_or("it has no code")?, others })
    }

    #[inline(always)]
    pub fn instruction(&self, address: u32) -> Option<&Instruction> {
        let elsewhere = || self.others.iter().find_map(|stretch| stretch.instruction(address));
        self.largest.instruction(address).or_else(elsewhere)
    }

    /// The aligned word around `address`. Flash's alias at address 0 is left out on purpose, so
    /// that a null pointer is an error.
    #[inline]
    pub fn word(&self, address: u32) -> Option<u32> {
        let elsewhere = || self.others.iter().find_map(|stretch| stretch.word(address));
        self.largest.word(address).or_else(elsewhere)
    }
}
