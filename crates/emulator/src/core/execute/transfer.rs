//! Loads and stores.

use super::{agreed, low_bytes, thumb_target};
use crate::core::activity::*;
use crate::core::cpu::Cpu;
use crate::core::fault::{Cause, Step};
use crate::core::instruction::*;
use crate::core::machine::Machine;
use crate::core::program::Program;
use crate::core::timing::Previous;
use crate::word::Word;

impl<W: Word, O: Observer<W>> Machine<W, O> {
    #[inline(always)]
    fn displaced(&self, base: Register, offset: i16) -> W {
        self.cpu[base].add(W::splat(offset as u32))
    }

    #[inline(always)]
    fn effective(&self, address: Address) -> W {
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
    fn write_back(&mut self, at: &Instruction, address: Address) {
        if let Offset::PreIndex(offset) | Offset::PostIndex(offset) = address.offset {
            self.also_write(at, address.base, self.displaced(address.base, offset));
        }
    }

    #[inline(always)]
    pub(super) fn exclusive_address(&self, transfer: &Transfer) -> Step<u32> {
        match agreed(&self.effective(transfer.address))? {
            address if address % u32::from(transfer.bytes) == 0 => Ok(address),
            address => Err(Cause::Unaligned(address)),
        }
    }

    #[inline(always)]
    pub(super) fn load(
        &mut self,
        program: &Program,
        at: &Instruction,
        load: &Transfer,
        previous: Previous,
    ) -> Step {
        let is_branch = load.register == PC;
        self.idle(
            at,
            match is_branch {
                true => previous.before_block(load.address.base) + self.timing.refill_after_load,
                false => previous.before_transfer(load.address, true),
            },
        );
        let address = self.effective(load.address);
        let (mut value, bus) = self.read(program, &address, load.bytes)?;
        if load.signed {
            let unused = 32 - 8 * u32::from(load.bytes);
            value = value.shl(unused).sar(unused);
        }
        let mut shifted = None;
        self.cycles += 1;
        self.observer.cycle(&Activity {
            result: Some(&value),
            unit: Unit::Load,
            first: Some(self.cpu.read(load.address.base)),
            second: index(&self.cpu, load.address.offset, &mut shifted),
            destination: (!is_branch).then_some(load.register),
            access: Some(Access {
                address: &address,
                bytes: load.bytes,
                bus: &bus,
                overwritten: None,
            }),
            ..Activity::quiet(at, &self.cpu)
        });
        self.write_back(at, load.address);
        if is_branch {
            self.jump(program, at, thumb_target(&value)?);
        } else {
            self.cpu[load.register] = value;
            self.previous = Previous::loaded(load.register);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn store(&mut self, at: &Instruction, store: &Transfer, previous: Previous) -> Step {
        self.idle(at, previous.before_transfer(store.address, false));
        let addresses = self.effective(store.address);
        self.store_register(at, store.register, store.bytes, store.address, &addresses)?;
        self.write_back(at, store.address);
        self.previous = Previous::stored(&self.timing, store.address);
        Ok(())
    }

    #[inline(always)]
    fn store_register(
        &mut self,
        at: &Instruction,
        register: Register,
        bytes: u8,
        Address { base, offset }: Address,
        addresses: &W,
    ) -> Step {
        let value = self.cpu[register] & W::splat(low_bytes(bytes));
        let written = self.write(addresses, &value, bytes)?;
        let mut shifted = None;
        self.cycles += 1;
        self.observer.cycle(&Activity {
            result: Some(&value),
            unit: Unit::Store,
            first: Some(self.cpu.read(base)),
            second: index(&self.cpu, offset, &mut shifted),
            third: Some(self.cpu.read(register)),
            access: Some(Access {
                address: addresses,
                bytes,
                bus: &written.after,
                overwritten: Some(&written.before),
            }),
            ..Activity::quiet(at, &self.cpu)
        });
        Ok(())
    }

    #[inline(always)]
    pub(super) fn block(
        &mut self,
        program: &Program,
        at: &Instruction,
        block: &Block,
        previous: Previous,
    ) -> Step {
        let base = self.cpu[block.base];
        let mut addresses = self.displaced(block.base, block.start);
        if agreed(&(addresses & W::splat(3)))? != 0 {
            return Err(Cause::Unaligned(addresses.first()));
        }
        self.idle(at, previous.before_block(block.base));
        for index in 0..block.count {
            let register = match block.registers {
                Listed::Packed(registers) => (registers >> (4 * index) & 15) as Register,
                Listed::From(first) => first + index,
            };
            if block.load {
                if register == PC {
                    self.idle(at, self.timing.refill_after_block);
                }
                let (value, _) = self.read(program, &addresses, 4)?;
                self.cycles += 1;
                self.observer.cycle(&Activity {
                    result: Some(&value),
                    unit: Unit::Load,
                    first: Some(Read { register: block.base, word: &base }),
                    destination: (register != PC).then_some(register),
                    access: Some(Access {
                        address: &addresses,
                        bytes: 4,
                        bus: &value,
                        overwritten: None,
                    }),
                    ..Activity::quiet(at, &self.cpu)
                });
                self.cpu[register] = value;
                if register == PC {
                    self.jump(program, at, thumb_target(&value)?);
                }
            } else {
                self.store_register(
                    at,
                    register,
                    4,
                    Address { base: block.base, offset: Offset::Immediate(0) },
                    &addresses,
                )?;
            }
            addresses = addresses.add(W::splat(4));
        }
        if let Some(step) = block.writeback {
            self.also_write(at, block.base, base.add(W::splat(step as u32)));
        }
        Ok(())
    }
}

/// An address's index register, if it has one. `room` holds it once it is shifted.
#[inline(always)]
fn index<'a, W: Word>(
    cpu: &'a Cpu<W>,
    offset: Offset,
    room: &'a mut Option<W>,
) -> Option<Second<'a, W>> {
    let Offset::Register(register, shift) = offset else { return None };
    let unshifted = &cpu[register];
    let shifted = if shift == 0 { unshifted } else { &*room.insert(unshifted.shl(shift.into())) };
    Some(Second { register: Some(register), unshifted, shifted })
}
