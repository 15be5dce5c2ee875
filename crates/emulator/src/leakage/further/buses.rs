//! What an access to memory shows beyond the whole words of `load_bus` and `store_bus`.

use super::Component::*;
use crate::chip::FIRST_PERIPHERAL;
use crate::core::activity::{Activity, Unit};
use crate::leakage::Terms;
use crate::word::Word;

/// Flash lies below this on every STM32.
const FIRST_RAM: u32 = 0x1000_0000;

#[inline(always)]
pub fn cycle<W: Word>(activity: &Activity<W>, terms: &mut impl Terms<W>) {
    ResultBus.drive(terms, activity.result);

    // These fall back to zero in each cycle that does not use them.
    let zero = W::splat(0);
    let (Some(access), Some(value)) = (&activity.access, activity.result) else {
        for component in [StoreLanes, LoadLanes, AddressBus, RamBus, RamRead] {
            component.drive(terms, Some(&zero));
        }
        return;
    };
    let is_store = activity.unit == Unit::Store;
    let is_ram = (FIRST_RAM..FIRST_PERIPHERAL).contains(&access.address.first());
    if StoreLanes.is_wanted(terms) {
        let lanes = if is_store { on_all_lanes(value, access.bytes) } else { zero };
        StoreLanes.drive(terms, Some(&lanes));
    }
    if LoadLanes.is_wanted(terms) {
        let lanes = if is_store { zero } else { *access.bus & access.lanes() };
        LoadLanes.drive(terms, Some(&lanes));
    }
    AddressBus.drive(terms, Some(access.address));
    let before = access.overwritten.unwrap_or(access.bus);
    RamBus.drive(terms, Some(if is_ram { access.bus } else { &zero }));
    RamRead.drive(terms, Some(if is_ram { before } else { &zero }));

    if !is_store && Loaded.is_wanted(terms) {
        terms.weight(Loaded.number(), value);
    }
    RamWord.drive(terms, is_ram.then_some(access.bus));
    if is_ram && RamLanes.is_wanted(terms) {
        let merged = access.bus.or_else(access.lanes(), terms.held(RamLanes.latch()));
        RamLanes.drive(terms, Some(&merged));
    }
}

/// A stored byte or halfword is repeated over the whole bus.
#[inline(always)]
fn on_all_lanes<W: Word>(stored: &W, bytes: u8) -> W {
    let half = if bytes == 1 { *stored | stored.shl(8) } else { *stored };
    if bytes < 4 { half | half.shl(16) } else { half }
}
