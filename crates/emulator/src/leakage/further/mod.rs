//! The components that `strict` and fitted models add. docs/leakage-models.md has their sources.

mod buses;
mod operands;

use super::{BASIC_COMPONENTS, BASIC_LATCHES, Model, Terms};
use crate::core::activity::{Activity, Unit};
use crate::word::Word;

pub const COMPONENTS: [&str; 17] = [
    "port_a",
    "port_b",
    "moved_a",
    "held_b",
    "loaded_b",
    "unshifted_b",
    "discarded",
    "multiplexers",
    "store_lanes",
    "load_lanes",
    "loaded",
    "result_bus",
    "address_bus",
    "ram_bus",
    "ram_read",
    "ram_word",
    "ram_lanes",
];

/// In the same order. Each has the latch of its own number.
#[derive(Clone, Copy)]
pub enum Component {
    PortA,
    PortB,
    MovedA,
    HeldB,
    LoadedB,
    UnshiftedB,
    Discarded,
    Multiplexers,
    StoreLanes,
    LoadLanes,
    Loaded,
    ResultBus,
    AddressBus,
    RamBus,
    RamRead,
    RamWord,
    RamLanes,
}

pub const LATCHES: usize = COMPONENTS.len() + operands::MORE_LATCHES;

impl Component {
    /// Among all components.
    pub const fn number(self) -> usize {
        BASIC_COMPONENTS + self as usize
    }

    const fn latch(self) -> usize {
        BASIC_LATCHES + self as usize
    }

    #[inline(always)]
    fn is_wanted<W>(self, terms: &impl Terms<W>) -> bool {
        terms.wants(self.number())
    }

    /// What is not driven keeps its value.
    #[inline(always)]
    fn drive<W>(self, terms: &mut impl Terms<W>, word: Option<&W>) {
        if let Some(word) = word
            && self.is_wanted(terms)
        {
            terms.drive(self.number(), self.latch(), word);
        }
    }
}

pub struct Further;

impl Model for Further {
    #[inline(always)]
    fn cycle<W: Word>(activity: &Activity<W>, terms: &mut impl Terms<W>) {
        if activity.unit != Unit::SecondWrite {
            operands::cycle(activity, terms);
            if activity.unit != Unit::Discarded {
                buses::cycle(activity, terms);
            }
        }
    }
}
