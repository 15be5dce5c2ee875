//! SRAM and CCM, with one value for each lane.
//!
//! A page is spread over the lanes when first touched. So going back to the snapshot costs no
//! more than the last run used.

use crate::lanes::{Lanes, Vector};
use std::sync::Arc;

const SRAM: (u32, u32) = (0x2000_0000, 128 << 10);
const CCM: (u32, u32) = (0x1000_0000, 64 << 10);
const WORDS: usize = (SRAM.1 + CCM.1) as usize / 4;
const PAGE_WORDS: usize = 16;
const UNTOUCHED: u32 = u32::MAX;

/// The index of the aligned word around `address`, if that is in RAM.
#[inline(always)]
pub fn word_index(address: u32) -> Option<usize> {
    let (in_sram, in_ccm) = (address.wrapping_sub(SRAM.0), address.wrapping_sub(CCM.0));
    if in_sram < SRAM.1 {
        Some(in_sram as usize / 4)
    } else {
        (in_ccm < CCM.1).then(|| (SRAM.1 + in_ccm) as usize / 4)
    }
}

#[derive(Clone)]
pub struct Ram<V, const K: usize> {
    snapshot: Arc<[u32]>,
    /// Where each page starts in `touched`.
    pages: Box<[u32; WORDS / PAGE_WORDS]>,
    touched: Vec<Lanes<V, K>>,
}

impl<V: Vector, const K: usize> Ram<V, K> {
    pub fn new(snapshot: Arc<[u32]>) -> Self {
        Self { snapshot, pages: Box::new([UNTOUCHED; _]), touched: Vec::new() }
    }

    pub fn zeroed() -> Self {
        Self::new(vec![0; WORDS].into())
    }

    pub fn restore(&mut self) {
        self.pages.fill(UNTOUCHED);
        self.touched.clear();
    }

    /// The first lane's memory.
    pub fn flatten(&self) -> Arc<[u32]> {
        let word = |index: usize| match self.pages[index / PAGE_WORDS] {
            UNTOUCHED => self.snapshot[index],
            start => self.touched[start as usize + index % PAGE_WORDS].first(),
        };
        (0..WORDS).map(word).collect()
    }

    #[inline(always)]
    pub fn word(&mut self, index: usize) -> &mut Lanes<V, K> {
        let page = index / PAGE_WORDS;
        if self.pages[page] == UNTOUCHED {
            self.spread(page);
        }
        &mut self.touched[self.pages[page] as usize + index % PAGE_WORDS]
    }

    #[cold]
    fn spread(&mut self, page: usize) {
        let start = self.touched.len();
        self.pages[page] = start as u32;
        self.touched.resize(start + PAGE_WORDS, Lanes([V::zeroed(); K]));
        let words = &self.snapshot[page * PAGE_WORDS..][..PAGE_WORDS];
        for (lanes, &word) in self.touched[start..].iter_mut().zip(words) {
            lanes.words_mut().fill(word);
        }
    }

    /// One byte of one lane, if `address` is in RAM.
    pub fn byte(&mut self, address: u32, lane: usize) -> Option<u8> {
        let word = self.word(word_index(address)?).words()[lane];
        Some(word.to_le_bytes()[address as usize % 4])
    }

    pub fn set_byte(&mut self, address: u32, lane: usize, byte: u8) -> Option<()> {
        let word = &mut self.word(word_index(address)?).words_mut()[lane];
        let mut bytes = word.to_le_bytes();
        bytes[address as usize % 4] = byte;
        *word = u32::from_le_bytes(bytes);
        Some(())
    }
}
