//! Shows that the products of all gadgets cannot be probed so as to collect all shares of anything.
//!
//! A probe on a product sees one share of one operand and another share of the other: an edge
//! between two share indices. An attack needs some nonzero linear map w to be seen at every index,
//! with fewer probes than indices. So some of its edges form a tree. At a leaf, w lies in the span of
//! one operand. At any other index it lies in the span of one operand and of the partners of those
//! below, and at the root in the span of such partners alone.
//!
//! This is the search of tightPROVE (Belaïd, Goudarzi and Rivain, ASIACRYPT 2018), for probes on
//! whole words. It takes all w of one operand together, which may only find too many attacks.

use super::forms::{Form, Forms, Sum, add_sums};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

/// A word and one of its bits.
type Pivot = (u32, u32);

/// Independent sums, by their last bit.
#[derive(Clone, Default)]
struct Span(FxHashMap<Pivot, Sum>);

impl Span {
    /// Adds the sums, and returns the pivots that are new.
    fn extend<'s>(&mut self, sums: impl IntoIterator<Item = &'s Sum>) -> Vec<Pivot> {
        sums.into_iter().filter_map(|sum| self.insert(sum.clone())).collect()
    }

    fn insert(&mut self, mut sum: Sum) -> Option<Pivot> {
        loop {
            let pivot = sum.last().map(|&(word, bits)| (word, bits.ilog2()))?;
            let Some(known) = self.0.get(&pivot) else {
                self.0.insert(pivot, sum);
                return Some(pivot);
            };
            sum = add_sums(&sum, known);
        }
    }

    /// By how many dimensions the other would widen it.
    fn gain(&mut self, other: &Span) -> usize {
        let added = self.extend(other.0.values());
        added.iter().for_each(|pivot| _ = self.0.remove(pivot));
        added.len()
    }
}

/// The index of a product from which an attack may start, if there is one.
pub fn find_attack(forms: &Forms, products: &[[Form; 2]]) -> Option<usize> {
    let span = |&form: &Form| {
        let mut span = Span::default();
        span.extend(forms.bits(form));
        span
    };
    // The partner of operand n is operand n ^ 1.
    let operands = products.as_flattened().iter().map(span).collect_vec();
    let pivots =
        operands.iter().enumerate().flat_map(|(n, span)| span.0.keys().map(move |&p| (p, n)));
    let by_pivot = pivots.into_group_map();

    let may_be_attacked = |&start: &usize| {
        let (mut partners, mut with_start) = (Span::default(), operands[start].clone());
        let (mut reached, mut next) = (FxHashSet::default(), vec![start]);
        while !next.is_empty() {
            for operand in next {
                reached.insert(operand);
                let sums = || operands[operand ^ 1].0.values();
                if with_start.extend(sums()).len() < partners.extend(sums()).len() {
                    return true;
                }
            }
            // An operand can only help if something in it lies in `with_start`, last bit and all.
            let near = with_start.0.keys().filter_map(|pivot| by_pivot.get(pivot)).flatten();
            next = near.copied().filter(|operand| !reached.contains(operand)).unique().collect();
            next.retain(|&n| with_start.gain(&operands[n]) < partners.gain(&operands[n]));
        }
        false
    };
    (0..operands.len()).find(may_be_attacked).map(|operand| operand / 2)
}
