//! Code and constants, decoded once.

use crate::chip::{Extent, FIRST_PERIPHERAL};
use crate::core::decode::decode;
use crate::core::instruction::Instruction;
use crate::core::stretch::Site;

const MOST_BYTES: usize = 1 << 20;
const MOST_IMAGES: usize = 8;
const ERASED: u8 = 0xff;

#[derive(Clone)]
struct Image {
    base: u32,
    bytes: Vec<u8>,
    /// In flash, what lies behind `bytes` reads as erased.
    readable_bytes: usize,
    /// One for each halfword: any of them may be a jump's target.
    instructions: Vec<Instruction>,
}

/// The chip's flash, and code that was linked to lie elsewhere.
#[derive(Clone)]
pub struct Program {
    /// Nearly every fetch ends here.
    largest: Image,
    others: Vec<Image>,
    /// In the order of their addresses.
    sites: Vec<Site>,
}

impl Image {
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
    /// From each image's address and bytes.
    pub fn new(images: &[(u32, Vec<u8>)], flash: Extent) -> Result<Self, String> {
        if images.len() > MOST_IMAGES {
            return Err(format!("its code lies in over {MOST_IMAGES} places"));
        }
        let decoded = images.iter().map(|(base, image)| Image::new(*base, image, flash));
        let mut others = decoded.collect::<Result<Vec<_>, _>>()?;
        others.sort_by_key(|image| image.bytes.len());
        Ok(Self { largest: others.pop().ok_or("it has no code")?, others, sites: Vec::new() })
    }

    /// Those that are no instruction of the program are passed over.
    pub fn set_sites(&mut self, sites: &[Site]) {
        self.sites = sites.to_vec();
        self.sites.sort_by_key(|site| site.address);
        for site in sites.iter().filter(|site| site.address % 2 == 0) {
            for image in self.others.iter_mut().chain([&mut self.largest]) {
                let index = site.address.wrapping_sub(image.base) as usize / 2;
                image.instructions.get_mut(index).into_iter().for_each(|each| each.is_site = true);
            }
        }
    }

    /// Of an instruction that is one.
    pub fn site(&self, address: u32) -> Site {
        self.sites[self.sites.partition_point(|site| site.address < address)]
    }

    #[inline(always)]
    pub fn instruction(&self, address: u32) -> Option<&Instruction> {
        let elsewhere = || self.others.iter().find_map(|image| image.instruction(address));
        self.largest.instruction(address).or_else(elsewhere)
    }

    /// The aligned word around `address`. Flash's alias at address 0 is left out on purpose, so
    /// that a null pointer is an error.
    #[inline]
    pub fn word(&self, address: u32) -> Option<u32> {
        let elsewhere = || self.others.iter().find_map(|image| image.word(address));
        self.largest.word(address).or_else(elsewhere)
    }
}
