//! Turns the samples, which come a cycle at a time for all lanes, into noisy codes in
//! rows of one trace each.

use crate::leakage::Leakage;
use crate::observe::noise;
use crate::observe::smear::Smear;
use crate::random::Streams;
use crate::word::lanes::{Lanes, Vector};
use std::ops::Range;

/// A stored code is this fraction of one bit of weight.
pub const CODES_PER_BIT: f32 = 16.0;

/// Samples converted at once. Even, since noise comes in pairs: so a sample's noise depends on
/// its index alone.
pub const TILE: usize = 64;
/// More than the cycles of any instruction, which therefore need not check for room.
const SLACK: usize = 40;
const CODES_PER_CACHE_LINE: usize = 32;

/// Where traces go: rows of `samples` codes. Lanes beyond the rows and samples beyond the row's
/// end are dropped.
pub struct Rows<'a> {
    pub codes: &'a mut [i16],
    pub samples: usize,
}

impl Rows<'_> {
    pub fn none() -> Self {
        Self { codes: &mut [], samples: 0 }
    }
}

#[derive(Clone)]
pub struct Recorder<V, const K: usize> {
    /// Floats, in codes.
    tile: Box<[Lanes<V, K>; TILE + SLACK]>,
    filled: usize,
    /// In cycles.
    flushed: usize,
    sigma: f32,
    noise: Streams<V, K>,
    smear: Option<Box<Smear<V, K>>>,
}

impl<V: Vector, const K: usize> Recorder<V, K> {
    pub fn new(leakage: &Leakage, noise: Streams<V, K>) -> Self {
        let (tile, sigma) = (Box::new([Lanes([V::zeroed(); K]); _]), leakage.noise * CODES_PER_BIT);
        let smear = leakage.response.clone().map(|response| Box::new(Smear::new(response)));
        Self { tile, filled: 0, flushed: 0, sigma, noise, smear }
    }

    pub fn reseed(&mut self, noise: Streams<V, K>) {
        self.noise = noise;
    }

    /// Starts new rows, and returns the cycles of the last ones.
    pub fn rewind(&mut self) -> usize {
        if let Some(smear) = &mut self.smear {
            smear.rewind();
        }
        std::mem::take(&mut self.flushed) + std::mem::take(&mut self.filled)
    }

    #[inline(always)]
    pub fn push(&mut self, sample: Lanes<V, K>) {
        self.tile[self.filled] = sample;
        self.filled += 1;
    }

    #[inline(always)]
    pub fn last(&mut self) -> &mut Lanes<V, K> {
        &mut self.tile[self.filled - 1]
    }

    /// The samples that are not yet written out.
    #[inline(always)]
    pub fn held(&self) -> usize {
        self.filled
    }

    /// Removes all but the first so many of those.
    #[inline(always)]
    pub fn take_since(&mut self, kept: usize) -> &[Lanes<V, K>] {
        &self.tile[kept..std::mem::replace(&mut self.filled, kept)]
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.filled >= TILE
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.filled == 0
    }

    /// Writes out one tile, or what there is of it.
    #[inline(always)]
    pub fn flush(&mut self, rows: &mut Rows) {
        let count = self.filled.min(TILE);
        let parts = self.smear.as_ref().map_or(1, |smear| smear.samples_per_cycle());
        if let Some(smear) = &mut self.smear {
            smear.take(&self.tile[..TILE]);
        }
        for part in 0..parts {
            let first = self.flushed * parts + part * TILE;
            let end = rows.samples.min((self.flushed + count) * parts).min(first + TILE);
            if first < end {
                self.write(rows, part, first..end);
            }
        }
        self.tile.copy_within(count..self.filled, 0);
        self.filled -= count;
        self.flushed += count;
    }

    /// These samples of each row, which are one `part` of the tile's.
    #[inline(always)]
    fn write(&mut self, rows: &mut Rows, part: usize, samples: Range<usize>) {
        let mut pairs = [V::zeroed(); TILE / 2];
        let mut radii = [Lanes::zero(); TILE / 8];
        for (vector, codes) in rows.codes.chunks_mut(V::WIDTH * rows.samples).enumerate() {
            // Too many rows are written in turn for the processor to follow by itself.
            for lane in 0..V::WIDTH {
                let start = codes.as_ptr().wrapping_add(lane * rows.samples + samples.start);
                for offset in (TILE..2 * TILE).step_by(CODES_PER_CACHE_LINE) {
                    V::prefetch(start.wrapping_add(offset));
                }
            }
            self.draw_noise(vector, &mut pairs, &mut radii);
            self.add_signal(vector, (part, samples.start == 0), &mut pairs, &radii);
            for square in pairs.chunks_exact_mut(V::WIDTH) {
                V::transpose(square);
            }
            for (lane, row) in codes.chunks_exact_mut(rows.samples).enumerate() {
                copy_lane(&pairs, lane, &mut row[samples.clone()]);
            }
        }
    }

    /// For one vector of lanes: a tile's noise, as the angles and squared radii of pairs. Four pairs
    /// go side by side: one alone is a chain of operations that leaves the processor waiting.
    #[inline(always)]
    fn draw_noise(
        &mut self,
        vector: usize,
        pairs: &mut [V; TILE / 2],
        radii: &mut [Lanes<V, 4>; TILE / 8],
    ) {
        let (quads, _) = pairs.as_chunks_mut::<4>();
        if self.sigma > 0.0 {
            let mut generator = self.noise.0[vector];
            for (radius, angles) in radii.iter_mut().zip(&mut *quads) {
                let mut random = Lanes::zero();
                for word in &mut random.0 {
                    *word = generator.next_for_floats();
                }
                *radius = noise::squared_radius(random);
                // Sixteen bits place an angle far more finely than a code can show.
                let (first, second) = (generator.next_for_floats(), generator.next_for_floats());
                *angles = [first, first.shl(16), second, second.shl(16)];
            }
            self.noise.0[vector] = generator;
        }
    }

    /// From those to codes, two to a word.
    #[inline(always)]
    fn add_signal(
        &mut self,
        vector: usize,
        (part, is_first): (usize, bool),
        pairs: &mut [V; TILE / 2],
        radii: &[Lanes<V, 4>; TILE / 8],
    ) {
        let (quads, sigma) = (pairs.as_chunks_mut::<4>().0, self.sigma);
        if let Some(smear) = &mut self.smear {
            let mut samples = [V::zeroed(); TILE];
            for ((quad, radius), eight) in quads.iter().zip(radii).zip(samples.chunks_mut(8)) {
                let (even, odd) = noise::pairs(Lanes(*quad), *radius, sigma);
                for pair in 0..4 {
                    (eight[2 * pair], eight[2 * pair + 1]) = (even.0[pair], odd.0[pair]);
                }
            }
            smear.onto_noise(&mut samples, vector, part, is_first);
            for (pair, &[even, odd]) in pairs.iter_mut().zip(samples.as_chunks().0) {
                *pair = even.pack_codes(odd);
            }
            return;
        }
        for (index, (quad, radius)) in quads.iter_mut().zip(radii).enumerate() {
            let (mut even, mut odd) = noise::pairs(Lanes(*quad), *radius, sigma);
            for pair in 0..4 {
                let sample = 8 * index + 2 * pair;
                even.0[pair] = even.0[pair].fadd(self.tile[sample].0[vector]);
                odd.0[pair] = odd.0[pair].fadd(self.tile[sample + 1].0[vector]);
            }
            *quad = even.pack_codes(odd).0;
        }
    }
}

#[inline(always)]
fn copy_lane<V: Vector>(transposed: &[V; TILE / 2], lane: usize, row: &mut [i16]) {
    const { assert!(cfg!(target_endian = "little"), "pairs of codes are packed low half first") };
    let step = 2 * V::WIDTH;
    let codes = |square: usize| bytemuck::cast_slice(&transposed[square * V::WIDTH + lane..][..1]);
    if let Ok(row) = <&mut [i16; TILE]>::try_from(&mut *row) {
        for (square, part) in row.chunks_exact_mut(step).enumerate() {
            part.copy_from_slice(codes(square));
        }
    } else {
        for (square, part) in row.chunks_mut(step).enumerate() {
            part.copy_from_slice(&codes(square)[..part.len()]);
        }
    }
}
