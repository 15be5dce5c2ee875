//! The model behind `value` and `transition`, which differ in their weights alone.
//! docs/emulator.md states its rules.

use super::{Cell, Model, Terms};
use crate::core::activity::{Activity, Unit};
use crate::word::Word;

pub const COMPONENTS: [&str; 9] = [
    "value",
    "register",
    "memory",
    "latch_a",
    "latch_b",
    "alu",
    "load_bus",
    "store_bus",
    "data_bus",
];
pub const LATCHES: usize = 6;
const VALUE: usize = 0;
const REGISTER: usize = 1;
const MEMORY: usize = 2;
/// The other components are latches, in this order.
const LATCH_A: usize = 3;

#[derive(Clone, Copy)]
pub struct Transitions;

impl Model for Transitions {
    #[inline(always)]
    fn cycle<W: Word>(activity: &Activity<W>, terms: &mut impl Terms<W>) {
        if activity.unit == Unit::Discarded {
            return;
        }
        if let Some(result) = activity.result {
            terms.weight(VALUE, result);
            if let Some(register) = activity.destination {
                let old = &activity.cpu[register];
                terms.overwrite(REGISTER, Cell::Register(register), old, result);
            }
        }
        let (mut loaded, mut stored) = (None, None);
        if let Some(access) = &activity.access {
            match access.overwritten {
                Some(old) => {
                    let cell = Cell::Memory(access.address.first() & !3);
                    terms.overwrite(MEMORY, cell, old, access.bus);
                    stored = Some(access.bus);
                }
                None => loaded = Some(access.bus),
            }
        }
        let latch_a = activity.first.as_ref().map(|first| first.word);
        let computes = matches!(activity.unit, Unit::Alu | Unit::Function);
        let alu = if computes { activity.result } else { None };
        drive(terms, 0, latch_a);
        drive(terms, 1, latch_b(activity));
        drive(terms, 2, alu);
        drive(terms, 3, loaded);
        drive(terms, 4, stored);
        drive(terms, 5, loaded.or(stored));
    }
}

/// What is not driven keeps its value.
#[inline(always)]
fn drive<W>(terms: &mut impl Terms<W>, latch: usize, word: Option<&W>) {
    if let Some(word) = word {
        terms.drive(LATCH_A + latch, latch, word);
    }
}

#[inline(always)]
pub(super) fn latch_b<'a, W>(activity: &Activity<'a, W>) -> Option<&'a W> {
    if activity.unit == Unit::Store {
        return activity.third.as_ref().map(|stored| stored.word);
    }
    let second = activity.second.as_ref()?;
    match activity.unit {
        // A move of a constant is not assumed to clear the latch: silicon may not drive it.
        Unit::Alu if activity.first.is_none() && second.register.is_none() => None,
        Unit::TableBranch => Some(second.unshifted),
        _ => Some(second.shifted),
    }
}
