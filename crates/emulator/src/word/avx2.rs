//! Eight lanes to a vector, for processors with AVX2.

use crate::word::lanes::Vector;
use bytemuck::{Pod, Zeroable};
use std::arch::x86_64::*;

/// Use this type only after `is_x86_feature_detected!("avx2")`; `batch` is the one place.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Avx2(__m256i);

macro_rules! intrinsics {
    ($($name:ident($($this:ident)? $(, $arg:ident: $type:ty)*) = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name($($this)? $(, $arg: $type)*) -> Self {
            // SAFETY: the type is used only where AVX2 was detected.
            Self(unsafe { $body })
        }
    )*};
}

macro_rules! float {
    ($operation:ident($($argument:expr),*)) => {
        _mm256_castps_si256($operation($(_mm256_castsi256_ps($argument)),*))
    };
}

impl Vector for Avx2 {
    const WIDTH: usize = 8;

    intrinsics! {
        and(self, other: Self) = _mm256_and_si256(self.0, other.0);
        or(self, other: Self) = _mm256_or_si256(self.0, other.0);
        xor(self, other: Self) = _mm256_xor_si256(self.0, other.0);
        add(self, other: Self) = _mm256_add_epi32(self.0, other.0);
        sub(self, other: Self) = _mm256_sub_epi32(self.0, other.0);
        shl(self, count: u32) = _mm256_sllv_epi32(self.0, Self::splat(count).0);
        shr(self, count: u32) = _mm256_srlv_epi32(self.0, Self::splat(count).0);
        sar(self, count: u32) = _mm256_srav_epi32(self.0, Self::splat(count).0);
        zero_mask(self) = _mm256_cmpeq_epi32(self.0, _mm256_setzero_si256());
        byte_weights(self) = {
            let table = _mm256_broadcastsi128_si256(_mm_setr_epi8(
                0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4,
            ));
            let nibble = _mm256_set1_epi8(15);
            let low = _mm256_and_si256(self.0, nibble);
            let high = _mm256_and_si256(_mm256_srli_epi16::<4>(self.0), nibble);
            _mm256_add_epi32(_mm256_shuffle_epi8(table, low), _mm256_shuffle_epi8(table, high))
        };
        sum_bytes(self) = _mm256_madd_epi16(
            _mm256_maddubs_epi16(self.0, _mm256_set1_epi8(1)),
            _mm256_set1_epi16(1),
        );
        signed_to_float(self) = _mm256_castps_si256(_mm256_cvtepi32_ps(self.0));
        fadd(self, other: Self) = float!(_mm256_add_ps(self.0, other.0));
        fsub(self, other: Self) = float!(_mm256_sub_ps(self.0, other.0));
        fmul(self, other: Self) = float!(_mm256_mul_ps(self.0, other.0));
        fsqrt(self) = float!(_mm256_sqrt_ps(self.0));
        pack_codes(self, high: Self) = {
            let low = _mm256_cvtps_epi32(_mm256_castsi256_ps(self.0));
            let high = _mm256_cvtps_epi32(_mm256_castsi256_ps(high.0));
            let interleave = _mm256_broadcastsi128_si256(_mm_setr_epi8(
                0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15,
            ));
            _mm256_shuffle_epi8(_mm256_packs_epi32(low, high), interleave)
        };
    }

    #[inline(always)]
    fn splat(word: u32) -> Self {
        // SAFETY: the type is used only where AVX2 was detected.
        Self(unsafe { _mm256_set1_epi32(word as i32) })
    }

    #[inline(always)]
    fn apart<R>(work: impl FnOnce() -> R) -> R {
        #[inline(never)]
        #[target_feature(enable = "avx2")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the type is used only where AVX2 was detected.
        unsafe { with_avx2(work) }
    }

    #[inline(always)]
    fn all_zero(self) -> bool {
        // SAFETY: the type is used only where AVX2 was detected.
        unsafe { _mm256_testz_si256(self.0, self.0) != 0 }
    }

    #[inline(always)]
    fn prefetch<T>(address: *const T) {
        // SAFETY: a prefetch never faults, whatever the address.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
    }

    #[inline(always)]
    fn transpose(square: &mut [Self]) {
        let mut pairs = [square[0].0; 8];
        let mut quads = pairs;
        // SAFETY: the type is used only where AVX2 was detected.
        unsafe {
            for i in [0, 2, 4, 6] {
                pairs[i] = _mm256_unpacklo_epi32(square[i].0, square[i + 1].0);
                pairs[i + 1] = _mm256_unpackhi_epi32(square[i].0, square[i + 1].0);
            }
            for (to, from) in [(0, 0), (2, 1), (4, 4), (6, 5)] {
                quads[to] = _mm256_unpacklo_epi64(pairs[from], pairs[from + 2]);
                quads[to + 1] = _mm256_unpackhi_epi64(pairs[from], pairs[from + 2]);
            }
            for i in 0..4 {
                square[i].0 = _mm256_permute2x128_si256::<0x20>(quads[i], quads[i + 4]);
                square[i + 4].0 = _mm256_permute2x128_si256::<0x31>(quads[i], quads[i + 4]);
            }
        }
    }
}
