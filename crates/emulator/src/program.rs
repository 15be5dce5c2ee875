//! The contents of flash, decoded once.

use crate::decode::decode;
use crate::instruction::Instruction;

pub const FLASH_BASE: u32 = 0x0800_0000;
const FLASH_BYTES: usize = 1 << 20;
const ERASED: u8 = 0xff;

pub struct Program {
    bytes: Vec<u8>,
    /// One for each halfword: any of them may be a jump's target.
    instructions: Vec<Instruction>,
}

impl Program {
    pub fn new(image: &[u8]) -> Result<Self, String> {
        if image.len() > FLASH_BYTES {
            return Err(format!("the image has {} bytes; flash holds {FLASH_BYTES}", image.len()));
        }
        let byte = |index| image.get(index).copied().unwrap_or(ERASED);
        let halfword = |index| u16::from_le_bytes([byte(index), byte(index + 1)]);
        let instructions = (0..image.len())
            .step_by(2)
            .map(|at| decode(FLASH_BASE + at as u32, halfword(at), halfword(at + 2)))
            .collect();
        Ok(Self { bytes: image.to_vec(), instructions })
    }

    #[inline(always)]
    pub fn instruction(&self, address: u32) -> Option<&Instruction> {
        self.instructions.get(address.wrapping_sub(FLASH_BASE) as usize / 2)
    }

    /// The aligned word around `address`. The alias at address 0 is left out on purpose, so
    /// that a null pointer is an error.
    #[inline]
    pub fn word(&self, address: u32) -> Option<u32> {
        let start = (address & !3).wrapping_sub(FLASH_BASE) as usize;
        let byte = |index| self.bytes.get(start + index).copied().unwrap_or(ERASED);
        (start < FLASH_BYTES).then(|| u32::from_le_bytes([byte(0), byte(1), byte(2), byte(3)]))
    }
}
