//! Linear maps from shared words to a word. A form leaves out which share it is applied to, and any
//! public offset, so share-wise code gives the same form for every share.

use indexmap::IndexSet;
use itertools::{EitherOrBoth, Itertools};
use masklab_emulator::Operation;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::array::from_fn;

/// An XOR of bits: the numbers of some words, rising, each with the mask of its bits.
pub type Sum = Vec<(u32, u32)>;

/// Equal forms have equal numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Form(u32);

pub fn add_sums(a: &Sum, b: &Sum) -> Sum {
    let merged = a.iter().merge_join_by(b, |a, b| a.0.cmp(&b.0)).map(|either| match either {
        EitherOrBoth::Both(a, b) => (a.0, a.1 ^ b.1),
        EitherOrBoth::Left(&only) | EitherOrBoth::Right(&only) => only,
    });
    merged.filter(|&(_, bits)| bits != 0).collect()
}

#[derive(PartialEq, Eq, Hash)]
enum Step {
    Word(u32),
    Add(Form, Form),
    Mask(Form, u32),
    Move(Form, u8, u32),
}

pub struct Forms {
    sums: IndexSet<Sum, FxBuildHasher>,
    /// For each bit, an index into `sums`.
    forms: IndexSet<[u32; 32], FxBuildHasher>,
    /// Every share takes the same steps, so each is computed once.
    known: FxHashMap<Step, Form>,
}

impl Forms {
    pub const ZERO: Form = Form(0);

    pub fn new() -> Self {
        let (sums, forms) = (IndexSet::from_iter([Sum::new()]), IndexSet::from_iter([[0; 32]]));
        Self { sums, forms, known: FxHashMap::default() }
    }

    pub fn bits(&self, form: Form) -> impl Iterator<Item = &Sum> {
        self.forms[form.0 as usize].iter().map(|&sum| &self.sums[sum as usize])
    }

    pub fn word(&mut self, number: u32) -> Form {
        self.taken(Step::Word(number), |forms| from_fn(|at| forms.number(vec![(number, 1 << at)])))
    }

    pub fn add(&mut self, a: Form, b: Form) -> Form {
        if b == Self::ZERO {
            return a;
        }
        self.taken(Step::Add(a, b), |forms| {
            let sums = forms.bits(a).zip(forms.bits(b)).map(|(a, b)| add_sums(a, b));
            let mut sums = sums.collect_vec().into_iter();
            from_fn(|_| forms.number(sums.next().expect("a word has 32 bits")))
        })
    }

    pub fn masked(&mut self, form: Form, mask: u32) -> Form {
        self.taken(Step::Mask(form, mask), |forms| {
            from_fn(|at| forms.forms[form.0 as usize][at] * (mask >> at & 1))
        })
    }

    /// For a shift or a rotation.
    pub fn moved(&mut self, form: Form, operation: Operation, count: u32) -> Form {
        self.taken(Step::Move(form, operation as u8, count), |forms| {
            let bits = forms.forms[form.0 as usize];
            from_fn(|at| {
                let source = moved_back(operation, count, at as u32);
                source.map_or(0, |source| bits[source as usize])
            })
        })
    }

    fn number(&mut self, sum: Sum) -> u32 {
        self.sums.insert_full(sum).0 as u32
    }

    fn taken(&mut self, step: Step, compute: impl FnOnce(&mut Self) -> [u32; 32]) -> Form {
        if let Some(&form) = self.known.get(&step) {
            return form;
        }
        let bits = compute(self);
        let form = Form(self.forms.insert_full(bits).0 as u32);
        self.known.insert(step, form);
        form
    }
}

/// The bit of its operand that a shift or a rotation puts at this place.
pub fn moved_back(operation: Operation, count: u32, place: u32) -> Option<u32> {
    match operation {
        Operation::ShiftLeft => place.checked_sub(count),
        Operation::ShiftRight => Some(place + count).filter(|&source| source < 32),
        Operation::ShiftSigned => Some((place + count).min(31)),
        Operation::Rotate => Some((place + count) % 32),
        _ => unreachable!("no other operation only moves bits"),
    }
}
