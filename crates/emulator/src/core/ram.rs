//! RAM, with one value for each lane.
//!
//! A page is spread over the lanes when first touched. So going back to the snapshot costs no
//! more than the last run used.

use crate::chip::FIRST_PERIPHERAL;
use crate::word::Word;
use crate::word::lanes::{Lanes, Vector};
use std::sync::Arc;

const BANKS: usize = 6;
const MOST_BYTES: u32 = 2 << 20;
const PAGE_WORDS: usize = 16;
const UNTOUCHED: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
struct Bank {
    base: u32,
    bytes: u32,
    /// The bytes of the banks before it.
    offset: u32,
}

/// What all lanes start from.
#[derive(Clone)]
pub struct Contents {
    banks: [Bank; BANKS],
    words: Arc<[u32]>,
}

impl Contents {
    /// From each bank's address and bytes.
    pub fn zeroed(extents: &[(u32, u32)]) -> Result<Self, String> {
        if extents.len() > BANKS {
            return Err(format!("its data lies in over {BANKS} places"));
        }
        let (mut banks, mut offset) = ([Bank::default(); BANKS], 0);
        for (bank, &(base, bytes)) in banks.iter_mut().zip(extents) {
            if bytes > MOST_BYTES - offset {
                return Err(format!("it needs over {MOST_BYTES} bytes of RAM"));
            }
            if (base | bytes) % 4 != 0 || base > FIRST_PERIPHERAL - bytes {
                return Err(format!("RAM cannot lie at {base:#010x}"));
            }
            *bank = Bank { base, bytes, offset };
            offset += bytes;
        }
        Ok(Self {
            banks,
            words: vec![0; (offset as usize / 4).next_multiple_of(PAGE_WORDS)].into(),
        })
    }
}

#[derive(Clone)]
pub struct Ram<W> {
    snapshot: Contents,
    /// Where each page starts in `touched`.
    pages: Box<[u32]>,
    touched: Vec<W>,
    touched_pages: Vec<usize>,
    /// While only some lanes run: each word that is used, by its place in `touched`, as it was.
    journal: Vec<(usize, W)>,
    keeps_journal: bool,
}

impl<W: Word> Ram<W> {
    pub fn new(snapshot: Contents) -> Self {
        let pages = vec![UNTOUCHED; snapshot.words.len() / PAGE_WORDS].into();
        Self {
            snapshot,
            pages,
            touched: Vec::new(),
            touched_pages: Vec::new(),
            journal: Vec::new(),
            keeps_journal: false,
        }
    }

    /// The index of the aligned word around `address`, if that is in RAM.
    #[inline(always)]
    pub fn index(&self, address: u32) -> Option<usize> {
        for bank in &self.snapshot.banks {
            let within = address.wrapping_sub(bank.base);
            if within < bank.bytes {
                return Some((bank.offset + within) as usize / 4);
            }
            if bank.bytes == 0 {
                break;
            }
        }
        None
    }

    pub fn restore(&mut self) {
        for page in self.touched_pages.drain(..) {
            self.pages[page] = UNTOUCHED;
        }
        self.touched.clear();
        self.keep_journal(false);
    }

    /// Returns the number of the journal's next entry.
    pub fn keep_journal(&mut self, keeps: bool) -> usize {
        self.keeps_journal = keeps;
        if !keeps {
            self.journal.clear();
        }
        self.journal.len()
    }

    /// In these lanes, undoes all from that entry of the journal on.
    #[inline(always)]
    pub fn take_back(&mut self, first_entry: usize, lanes: W) {
        for &(place, before) in self.journal[first_entry..].iter().rev() {
            self.touched[place] = before.or_else(lanes, self.touched[place]);
        }
    }

    #[cold]
    fn note(&mut self, place: usize) {
        self.journal.push((place, self.touched[place]));
    }

    /// The first lane's memory.
    pub fn flatten(&self) -> Contents {
        let mut words = self.snapshot.words.to_vec();
        for (page, lanes) in self.touched() {
            for (word, lanes) in words[page * PAGE_WORDS..].iter_mut().zip(lanes) {
                *word = lanes.first();
            }
        }
        Contents { words: words.into(), ..self.snapshot }
    }

    fn touched(&self) -> impl Iterator<Item = (usize, &[W])> {
        self.touched_pages.iter().copied().zip(self.touched.chunks(PAGE_WORDS))
    }

    #[inline(always)]
    fn start_of(&mut self, page: usize) -> usize {
        if self.pages[page] == UNTOUCHED {
            self.spread(page);
        }
        self.pages[page] as usize
    }

    #[inline(always)]
    pub fn word(&mut self, index: usize) -> &mut W {
        let place = self.start_of(index / PAGE_WORDS) + index % PAGE_WORDS;
        if self.keeps_journal {
            self.note(place);
        }
        &mut self.touched[place]
    }

    #[cold]
    fn spread(&mut self, page: usize) {
        let start = self.touched.len();
        self.pages[page] = start as u32;
        self.touched_pages.push(page);
        let words = &self.snapshot.words[page * PAGE_WORDS..][..PAGE_WORDS];
        self.touched.extend(words.iter().map(|&word| W::filled(word)));
    }
}

impl<V: Vector, const K: usize> Ram<Lanes<V, K>> {
    /// Takes all that one lane of `other` has changed since their common snapshot.
    pub fn copy_lane<W: Vector, const J: usize>(
        &mut self,
        to: usize,
        other: &Ram<Lanes<W, J>>,
        from: usize,
    ) {
        for (page, theirs) in other.touched() {
            let start = self.start_of(page);
            for (own, theirs) in self.touched[start..].iter_mut().zip(theirs) {
                own.words_mut()[to] = theirs.words()[from];
            }
        }
    }

    /// The values of all words that have changed, or may have.
    pub fn touched_mut(&mut self) -> &mut [Lanes<V, K>] {
        &mut self.touched
    }

    /// One byte of one lane, if `address` is in RAM.
    pub fn byte(&mut self, address: u32, lane: usize) -> Option<u8> {
        let word = self.word(self.index(address)?).words()[lane];
        Some(word.to_le_bytes()[address as usize % 4])
    }

    pub fn set_byte(&mut self, address: u32, lane: usize, byte: u8) -> Option<()> {
        let word = &mut self.word(self.index(address)?).words_mut()[lane];
        let mut bytes = word.to_le_bytes();
        bytes[address as usize % 4] = byte;
        *word = u32::from_le_bytes(bytes);
        Some(())
    }
}
