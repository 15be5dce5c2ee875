//! Spreads each cycle's sum over several samples, and makes neighbouring samples' noise alike.

use super::recorder::TILE;
use crate::leakage::Response;
use crate::word::lanes::{Lanes, Vector};

/// The cycles that a pulse lasts.
pub const PULSE_CYCLES: usize = 4;
const EARLIER: usize = PULSE_CYCLES - 1;

#[derive(Clone)]
pub struct Smear<V, const K: usize> {
    /// For each sample of a cycle: its part of that cycle's sum and of the earlier ones', the
    /// earliest first.
    phases: Vec<[f32; PULSE_CYCLES]>,
    response: Response,
    /// For each vector of lanes: the sums of the tile in hand, behind the last ones before it.
    sums: [[V; EARLIER + TILE]; K],
    echoes: [V; K],
}

impl<V: Vector, const K: usize> Smear<V, K> {
    pub fn new(response: Response) -> Self {
        let (samples_per_cycle, pulse) = (response.samples_per_cycle, &response.pulse);
        let part = |phase, cycle: usize| pulse.get((EARLIER - cycle) * samples_per_cycle + phase);
        let phase = |phase| std::array::from_fn(|cycle| part(phase, cycle).copied().unwrap_or(0.0));
        Self {
            phases: (0..samples_per_cycle).map(phase).collect(),
            response,
            sums: [[V::zeroed(); _]; K],
            echoes: [V::zeroed(); K],
        }
    }

    pub fn samples_per_cycle(&self) -> usize {
        self.phases.len()
    }

    pub fn rewind(&mut self) {
        self.sums.iter_mut().for_each(|sums| sums[TILE..].fill(V::zeroed()));
    }

    #[inline(always)]
    pub fn take(&mut self, tile: &[Lanes<V, K>]) {
        for (vector, sums) in self.sums.iter_mut().enumerate() {
            sums.copy_within(TILE.., 0);
            for (sum, lanes) in sums[EARLIER..].iter_mut().zip(tile) {
                *sum = lanes.0[vector];
            }
        }
    }

    /// `samples` come as white noise, and leave as one `part` of the samples of the tile's cycles.
    /// The first of a trace has none before it, so its own noise stands in for theirs.
    #[inline(always)]
    pub fn onto_noise(
        &mut self,
        samples: &mut [V; TILE],
        vector: usize,
        part: usize,
        is_first: bool,
    ) {
        let Response { fresh, echo, decay, .. } = self.response;
        let (per_cycle, mut earlier) = (self.phases.len(), self.echoes[vector]);
        let (mut cycle, mut phase) = (part * TILE / per_cycle, part * TILE % per_cycle);
        for (index, sample) in samples.iter_mut().enumerate() {
            let white = *sample;
            if is_first && index == 0 {
                earlier = white.fmul(V::fsplat((1.0 - fresh * fresh).max(0.0).sqrt()));
            } else {
                *sample = white.fmul(V::fsplat(fresh)).fadd(earlier);
                earlier = earlier.fmul(V::fsplat(decay)).fadd(white.fmul(V::fsplat(echo)));
            }
            let sums = &self.sums[vector][cycle..][..PULSE_CYCLES];
            for (sum, &weight) in sums.iter().zip(&self.phases[phase]) {
                *sample = sample.fadd(sum.fmul(V::fsplat(weight)));
            }
            (cycle, phase) =
                if phase + 1 == per_cycle { (cycle + 1, 0) } else { (cycle, phase + 1) };
        }
        self.echoes[vector] = earlier;
    }
}
