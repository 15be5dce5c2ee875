//! Sets of the rows of a system of equations, and bases of such sets.

use std::array::from_fn;
use std::ops::{BitAnd, BitOr, BitXor, Range};

/// A set of at most 64 N rows.
#[derive(Clone, Copy, PartialEq)]
pub struct Rows<const N: usize>([u64; N]);

impl<const N: usize> Rows<N> {
    pub const NONE: Self = Self([0; N]);
    pub const CAPACITY: usize = 64 * N;

    pub fn one(row: usize) -> Self {
        let mut rows = Self::NONE;
        rows.0[row / 64] = 1 << (row % 64);
        rows
    }

    pub fn range(rows: Range<usize>) -> Self {
        rows.fold(Self::NONE, |all, row| all | Self::one(row))
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::NONE
    }

    pub fn meets(&self, other: Self) -> bool {
        !(*self & other).is_empty()
    }

    pub fn has(&self, row: usize) -> bool {
        self.0[row / 64] >> (row % 64) & 1 == 1
    }

    pub fn without(self, other: Self) -> Self {
        self ^ (self & other)
    }

    pub fn highest(&self) -> Option<usize> {
        let word = self.0.iter().rposition(|&word| word != 0)?;
        Some(64 * word + self.0[word].ilog2() as usize)
    }

    /// From the highest row down.
    pub fn iter(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let row = self.highest()?;
            self.0[row / 64] ^= 1 << (row % 64);
            Some(row)
        })
    }
}

macro_rules! elementwise {
    ($($name:ident $method:ident),*) => {$(
        impl<const N: usize> $name for Rows<N> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self(from_fn(|at| self.0[at].$method(other.0[at])))
            }
        }
    )*};
}
elementwise!(BitAnd bitand, BitOr bitor, BitXor bitxor);

/// Linearly independent sets. The highest row of each, its pivot, is the highest of no other.
pub struct Basis<const N: usize> {
    pub pivots: Rows<N>,
    by_pivot: Vec<Rows<N>>,
}

impl<const N: usize> Basis<N> {
    pub fn of(sets: impl IntoIterator<Item = Rows<N>>) -> Self {
        let mut basis = Self { pivots: Rows::NONE, by_pivot: Vec::new() };
        sets.into_iter().for_each(|rows| basis.insert(rows));
        basis
    }

    /// Adds sets of the basis to `rows` until it holds no pivot.
    pub fn reduce(&self, mut rows: Rows<N>) -> Rows<N> {
        while let Some(pivot) = (rows & self.pivots).highest() {
            rows = rows ^ self.by_pivot[pivot];
        }
        rows
    }

    pub fn insert(&mut self, rows: Rows<N>) {
        let rows = self.reduce(rows);
        if let Some(pivot) = rows.highest() {
            self.by_pivot.resize(self.by_pivot.len().max(pivot + 1), Rows::NONE);
            self.by_pivot[pivot] = rows;
            self.pivots = self.pivots | Rows::one(pivot);
        }
    }

    /// The set with this pivot, in the form that holds no other pivot.
    pub fn set(&self, pivot: usize) -> Rows<N> {
        self.reduce(self.by_pivot[pivot] ^ Rows::one(pivot)) | Rows::one(pivot)
    }
}
