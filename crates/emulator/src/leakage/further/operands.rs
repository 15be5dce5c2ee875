//! Other ways in which operands may be wired than `latch_a` and `latch_b` assume.

use super::Component::*;
use super::{BASIC_LATCHES, COMPONENTS};
use crate::core::activity::{Activity, Unit};
use crate::core::instruction::Register;
use crate::leakage::Terms;
use crate::leakage::transitions::latch_b;
use crate::word::Word;

/// The multiplexers that pick one of 16 registers, without the last, which is the port.
const TREE_NODES: usize = 8 + 4 + 2;
/// The second port of `discarded`, and then a tree for each port.
pub const MORE_LATCHES: usize = 1 + 2 * TREE_NODES;
const SECOND_DISCARDED: usize = BASIC_LATCHES + COMPONENTS.len();

#[inline(always)]
pub fn cycle<W: Word>(activity: &Activity<W>, terms: &mut impl Terms<W>) {
    let is_store = activity.unit == Unit::Store;
    let ports = [
        activity.first.map(|first| first.register),
        match is_store {
            true => activity.third.map(|stored| stored.register),
            false => activity.second.and_then(|second| second.register),
        },
    ];
    let first = activity.first.map(|first| first.word);
    let second = ports[1].map(|register| &activity.cpu[register]);
    Discarded.drive(terms, first);
    if let Some(second) = second
        && Discarded.is_wanted(terms)
    {
        terms.drive(Discarded.number(), SECOND_DISCARDED, second);
    }
    if activity.unit == Unit::Discarded {
        return;
    }

    let narrow = Narrow::of(activity.instruction.encoding);
    let old = activity.destination.map(|register| &activity.cpu[register]);
    let old_if = |reads_it: bool| old.filter(|_| reads_it);
    PortA.drive(terms, old_if(matches!(narrow, Narrow::MoveConstant | Narrow::MoveHigh)).or(first));
    PortB.drive(terms, old_if(narrow == Narrow::LoadWithConstant).or(second));
    MovedA.drive(terms, old_if(narrow == Narrow::MoveConstant).or(first));
    HeldB.drive(terms, latch_b(activity).filter(|_| narrow != Narrow::AddConstant));
    LoadedB.drive(terms, old_if(activity.unit == Unit::Load).or(latch_b(activity)));
    let unshifted = activity.second.map(|second| second.unshifted);
    UnshiftedB.drive(terms, if is_store { second } else { unshifted });

    if Multiplexers.is_wanted(terms) {
        for (port, register) in ports.into_iter().enumerate() {
            for (node, passed) in register.into_iter().flat_map(tree).enumerate() {
                let latch = SECOND_DISCARDED + 1 + port * TREE_NODES + node;
                terms.drive(Multiplexers.number(), latch, &activity.cpu[passed]);
            }
        }
    }
}

/// The 16-bit instructions whose operands are not what their meaning suggests.
#[derive(Clone, Copy, PartialEq)]
enum Narrow {
    MoveConstant,
    MoveHigh,
    AddConstant,
    LoadWithConstant,
    Other,
}

impl Narrow {
    #[inline(always)]
    fn of(encoding: u32) -> Self {
        match encoding >> 8 {
            0x20..=0x27 => Self::MoveConstant,
            0x30..=0x37 => Self::AddConstant,
            0x46 => Self::MoveHigh,
            0x68..=0x6f | 0x78..=0x7f | 0x88..=0x8f | 0x98..=0x9f => Self::LoadWithConstant,
            _ => Self::Other,
        }
    }
}

/// The register that each multiplexer passes on while one of the core's is read. The lowest bit of
/// the register's number steers the first level.
fn tree(selected: Register) -> impl Iterator<Item = Register> {
    let widths = [2, 4, 8].into_iter().filter(move |_| selected < 16);
    widths.flat_map(move |width| (0..16).step_by(width.into()).map(move |n| n + selected % width))
}
