//! One random stream for each trace and purpose, so that a trace depends on its seed and its
//! index alone. The generator is Blackman and Vigna's xoshiro128, one instance to a lane.

use crate::word::lanes::{Lanes, Vector};
use crate::word::{Supply, Word};

#[derive(Clone, Copy)]
pub enum Purpose {
    Masks,
    Noise,
    Redrawn,
}

/// The SplitMix64 finaliser, a bijection.
fn mix(mut word: u64) -> u64 {
    word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ word >> 31
}

/// Traces of one seed never share a state, since each half is a bijection of the index.
fn initial_state(seed: u64, purpose: Purpose, trace: u64) -> [u32; 4] {
    const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
    let half = |half: u64| {
        let key = mix(mix(seed).wrapping_add(GOLDEN.wrapping_mul(2 * purpose as u64 + half + 1)));
        mix(key.wrapping_add(GOLDEN.wrapping_mul(trace)))
    };
    let (low, high) = (half(0), half(1));
    [low as u32, (low >> 32) as u32, high as u32, (high >> 32) as u32]
}

#[derive(Clone, Copy)]
pub struct Generator<V>([V; 4]);

impl<V: Vector> Generator<V> {
    #[inline(always)]
    fn advance(&mut self) {
        let [a, b, c, d] = self.0;
        let (c, d) = (c.xor(a), d.xor(b));
        self.0 = [a.xor(d), b.xor(c), c.xor(b.shl(9)), d.ror(21)];
    }

    /// The ++ output, sound in every bit: for masks.
    #[inline(always)]
    pub fn next(&mut self) -> V {
        let word = self.0[0].add(self.0[3]).ror(25).add(self.0[0]);
        self.advance();
        word
    }

    /// The cheaper + output, whose lowest bits are linear over hundreds of words: for noise.
    #[inline(always)]
    pub fn next_for_floats(&mut self) -> V {
        let word = self.0[0].add(self.0[3]);
        self.advance();
        word
    }
}

#[derive(Clone)]
pub struct Streams<V, const K: usize>(pub [Generator<V>; K]);

impl<V: Vector, const K: usize> Streams<V, K> {
    /// `trace` gives each lane's trace index.
    pub fn new(seed: u64, purpose: Purpose, trace: impl Fn(usize) -> u64) -> Self {
        let mut generators = [Generator([V::zeroed(); 4]); K];
        for lane in 0..V::WIDTH * K {
            let state = &mut generators[lane / V::WIDTH].0;
            for (vector, word) in state.iter_mut().zip(initial_state(seed, purpose, trace(lane))) {
                bytemuck::cast_slice_mut(std::slice::from_mut(vector))[lane % V::WIDTH] = word;
            }
        }
        Self(generators)
    }

    /// One of the four words of each lane's state.
    #[inline(always)]
    pub fn state(&self, part: usize) -> Lanes<V, K> {
        let mut words = Lanes::zero();
        words.0.iter_mut().zip(&self.0).for_each(|(word, generator)| *word = generator.0[part]);
        words
    }

    #[inline(always)]
    pub fn set_state(&mut self, part: usize, words: Lanes<V, K>) {
        self.0.iter_mut().zip(words.0).for_each(|(generator, word)| generator.0[part] = word);
    }

    pub fn copy_lane<W: Vector, const J: usize>(
        &mut self,
        to: usize,
        other: &Streams<W, J>,
        from: usize,
    ) {
        for (own, theirs) in self.0[to / V::WIDTH].0.iter_mut().zip(other.0[from / W::WIDTH].0) {
            let word = Lanes([theirs]).words()[from % W::WIDTH];
            bytemuck::cast_slice_mut(std::slice::from_mut(own))[to % V::WIDTH] = word;
        }
    }
}

impl<V: Vector, const K: usize> Supply<Lanes<V, K>> for Streams<V, K> {
    #[inline(always)]
    fn received(&mut self, byte: u32) -> Lanes<V, K> {
        Lanes::splat(byte)
    }

    #[inline(always)]
    fn random(&mut self) -> Lanes<V, K> {
        let mut words = Lanes::zero();
        for (word, generator) in words.0.iter_mut().zip(&mut self.0) {
            *word = generator.next();
        }
        words
    }
}
