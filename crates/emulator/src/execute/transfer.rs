//! Loads and stores.

use super::{agreed, thumb_target};
use crate::fault::{Cause, Step};
use crate::instruction::*;
use crate::lanes::{Lanes, Vector};
use crate::machine::Machine;
use crate::probe::Activity;
use crate::program::Program;
use crate::timing::{self, Previous};

impl<V: Vector, const K: usize> Machine<V, K> {
    #[inline(always)]
    fn displaced(&self, base: Register, offset: i16) -> Lanes<V, K> {
        self.cpu[base].add(Lanes::splat(offset as u32))
    }

    #[inline(always)]
    fn effective(&self, address: Address) -> Lanes<V, K> {
        match address.offset {
            Offset::Immediate(offset) | Offset::PreIndex(offset) => {
                self.displaced(address.base, offset)
            }
            Offset::PostIndex(_) => self.cpu[address.base],
            Offset::Register(index, shift) => {
                self.cpu[address.base].add(self.cpu[index].shl(shift.into()))
            }
        }
    }

    #[inline(always)]
    fn write_back(&mut self, address: Address) {
        if let Offset::PreIndex(offset) | Offset::PostIndex(offset) = address.offset {
            self.also_write(address.base, self.displaced(address.base, offset));
        }
    }

    #[inline(never)]
    pub(super) fn exclusive_address(&self, transfer: &Transfer) -> Step<u32> {
        match agreed(&self.effective(transfer.address))? {
            address if address % u32::from(transfer.bytes) == 0 => Ok(address),
            address => Err(Cause::Unaligned(address)),
        }
    }

    #[inline(always)]
    pub(super) fn load(&mut self, program: &Program, load: &Transfer, previous: Previous) -> Step {
        let is_branch = load.register == PC;
        self.idle(match is_branch {
            true => previous.before_block(load.address.base) + timing::REFILL_AFTER_LOAD,
            false => previous.before_transfer(load.address, true),
        });
        let (mut value, bus) = self.read(program, &self.effective(load.address), load.bytes)?;
        if load.signed {
            let unused = 32 - 8 * u32::from(load.bytes);
            value = value.shl(unused).sar(unused);
        }
        let shifted_index;
        let index = match load.address.offset {
            Offset::Register(index, 0) => Some(&self.cpu[index]),
            Offset::Register(index, shift) => {
                shifted_index = self.cpu[index].shl(shift.into());
                Some(&shifted_index)
            }
            _ => None,
        };
        self.cycles += 1;
        self.probe.cycle(Activity {
            value: Some(&value),
            overwritten: (!is_branch).then_some((load.register, &self.cpu[load.register])),
            latch_a: Some(&self.cpu[load.address.base]),
            latch_b: index,
            load_bus: Some(&bus),
            ..Activity::NONE
        });
        self.write_back(load.address);
        if is_branch {
            self.cpu.place.pc = thumb_target(&value)?;
        } else {
            self.cpu[load.register] = value;
            self.previous = Previous::loaded(load.register);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn store(&mut self, store: &Transfer, previous: Previous) -> Step {
        self.idle(previous.before_transfer(store.address, false));
        let addresses = self.effective(store.address);
        self.store_register(store.register, store.bytes, store.address.base, &addresses)?;
        self.write_back(store.address);
        Ok(())
    }

    #[inline(always)]
    fn store_register(
        &mut self,
        register: Register,
        bytes: u8,
        base: Register,
        addresses: &Lanes<V, K>,
    ) -> Step {
        let value = self.cpu[register] & Lanes::splat(u32::MAX >> (32 - 8 * u32::from(bytes)));
        let written = self.write(addresses, &value, bytes)?;
        self.cycles += 1;
        self.probe.cycle(Activity {
            value: Some(&value),
            latch_a: Some(&self.cpu[base]),
            latch_b: Some(&self.cpu[register]),
            store_bus: Some(&written.after),
            memory: Some((addresses.first(), &written.before)),
            ..Activity::NONE
        });
        Ok(())
    }

    #[inline(always)]
    pub(super) fn block(&mut self, program: &Program, block: &Block, previous: Previous) -> Step {
        let base = self.cpu[block.base];
        let mut addresses = self.displaced(block.base, block.start);
        if (addresses & Lanes::splat(3)).uniform() != Some(0) {
            let unaligned = addresses.words().iter().find(|&address| address % 4 != 0);
            return Err(Cause::Unaligned(*unaligned.unwrap_or(&0)));
        }
        self.idle(previous.before_block(block.base));
        for index in 0..block.count {
            let register = match block.registers {
                Listed::Packed(registers) => (registers >> (4 * index) & 15) as Register,
                Listed::From(first) => first + index,
            };
            if block.load {
                if register == PC {
                    self.idle(timing::REFILL);
                }
                let (value, _) = self.read(program, &addresses, 4)?;
                self.cycles += 1;
                self.probe.cycle(Activity {
                    value: Some(&value),
                    overwritten: (register != PC).then_some((register, &self.cpu[register])),
                    latch_a: Some(&base),
                    load_bus: Some(&value),
                    ..Activity::NONE
                });
                self.cpu[register] = value;
                if register == PC {
                    self.cpu.place.pc = thumb_target(&value)?;
                }
            } else {
                self.store_register(register, 4, block.base, &addresses)?;
            }
            addresses = addresses.add(Lanes::splat(4));
        }
        if let Some(step) = block.writeback {
            self.also_write(block.base, base.add(Lanes::splat(step as u32)));
        }
        Ok(())
    }
}
