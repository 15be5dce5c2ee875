//! Exact sums of ADC codes and of their squares: the first-order t-test at the speed of memory.

use pulp::x86::V3;
use std::arch::x86_64::__m256i;

/// Codes of up to 12 bits and a sign. Eight then sum in 16 bits, and 256 squares in 32.
const LARGEST: i16 = 4095;
const ROWS: usize = 8;
pub const CHUNK_TRACES: usize = 256;
const WIDTH: usize = 16;

/// For sixteen columns. The halves hold columns 0-3 and 8-11, and 4-7 and 12-15.
#[derive(Clone, Copy)]
struct Partial {
    sums: [__m256i; 2],
    squares: [__m256i; 2],
}

/// The sum and the sum of squares of each column.
pub struct Totals {
    pub sums: Vec<i64>,
    pub squares: Vec<u64>,
    partials: Vec<Partial>,
    first_column: usize,
}

impl Totals {
    pub fn new(columns: std::ops::Range<usize>) -> Self {
        let zero = [pulp::cast([0u32; 8]); 2];
        Self {
            sums: vec![0; columns.len()],
            squares: vec![0; columns.len()],
            partials: vec![Partial { sums: zero, squares: zero }; columns.len() / WIDTH],
            first_column: columns.start,
        }
    }

    /// Takes up to [`CHUNK_TRACES`]. If a code is too large for the fast way, it takes a slow one.
    #[inline(always)]
    pub fn add(&mut self, simd: V3, chunk: &[&[i16]]) {
        let (blocks, _) = chunk.as_chunks::<ROWS>();
        let mut magnitudes = simd.avx._mm256_setzero_si256();
        for rows in blocks {
            magnitudes = simd.avx2._mm256_or_si256(magnitudes, self.add_block(simd, rows));
        }
        let fits =
            pulp::cast::<_, [i16; WIDTH]>(magnitudes).iter().all(|bits| bits & !LARGEST == 0);
        self.flush(fits);
        for (index, trace) in chunk.iter().enumerate() {
            let is_summed = fits && index < ROWS * blocks.len();
            let from = if is_summed { WIDTH * self.partials.len() } else { 0 };
            let totals = self.sums[from..].iter_mut().zip(&mut self.squares[from..]);
            for ((sum, square), &code) in totals.zip(&trace[self.first_column + from..]) {
                *sum += i64::from(code);
                *square += u64::from(i32::from(code).pow(2) as u32);
            }
        }
    }

    /// Returns the OR of all magnitudes.
    #[inline(always)]
    fn add_block(&mut self, simd: V3, rows: &[&[i16]; ROWS]) -> __m256i {
        let (avx2, count) = (simd.avx2, self.partials.len());
        let rows = rows.map(|row| &row[self.first_column..].as_chunks::<WIDTH>().0[..count]);
        let mut magnitudes = simd.avx._mm256_setzero_si256();
        for (index, partial) in self.partials.iter_mut().enumerate() {
            let mut sum = simd.avx._mm256_setzero_si256();
            for pair in 0..ROWS / 2 {
                let (a, b) =
                    (pulp::cast(rows[2 * pair][index]), pulp::cast(rows[2 * pair + 1][index]));
                let both = avx2._mm256_or_si256(avx2._mm256_abs_epi16(a), avx2._mm256_abs_epi16(b));
                magnitudes = avx2._mm256_or_si256(magnitudes, both);
                sum = avx2._mm256_add_epi16(sum, avx2._mm256_add_epi16(a, b));
                let mixed = [avx2._mm256_unpacklo_epi16(a, b), avx2._mm256_unpackhi_epi16(a, b)];
                for (squares, codes) in partial.squares.iter_mut().zip(mixed) {
                    *squares =
                        avx2._mm256_add_epi32(*squares, avx2._mm256_madd_epi16(codes, codes));
                }
            }
            let doubled =
                [avx2._mm256_unpacklo_epi16(sum, sum), avx2._mm256_unpackhi_epi16(sum, sum)];
            for (sums, halves) in partial.sums.iter_mut().zip(doubled) {
                *sums = avx2._mm256_add_epi32(*sums, avx2._mm256_srai_epi32::<16>(halves));
            }
        }
        magnitudes
    }

    #[inline(always)]
    fn flush(&mut self, is_valid: bool) {
        const PLACES: [usize; WIDTH] = [0, 1, 2, 3, 8, 9, 10, 11, 4, 5, 6, 7, 12, 13, 14, 15];
        let totals = self
            .sums
            .as_chunks_mut::<WIDTH>()
            .0
            .iter_mut()
            .zip(self.squares.as_chunks_mut::<WIDTH>().0);
        for ((sums, squares), partial) in totals.zip(&mut self.partials) {
            let zero = [pulp::cast([0u32; 8]); 2];
            let part_sums: [i32; WIDTH] = pulp::cast(std::mem::replace(&mut partial.sums, zero));
            let part_squares: [u32; WIDTH] =
                pulp::cast(std::mem::replace(&mut partial.squares, zero));
            if is_valid {
                for (column, place) in PLACES.into_iter().enumerate() {
                    sums[column] += i64::from(part_sums[place]);
                    squares[column] += u64::from(part_squares[place]);
                }
            }
        }
    }
}
