"""Finds where runs of a user's code fall out of step, so that the emulator can align them.

It goes by trials on inputs and masks of its own. So all captures of one firmware are aligned alike.
"""

from collections.abc import Sequence

import numpy as np

from masklab import _native, compute
from masklab.bench.emulated_board import located_faults
from masklab.bench.entries import make_entry
from masklab.bench.entries.base import Entry, Site
from masklab.ciphers.base import Bytes
from masklab.errors import InputError, nearest
from masklab.options import CaptureOptions
from masklab.options.capturing import MAX_SITES
from masklab.toolchain.elf import Elf

#: Trials take so many runs, as far as the cycles allow. Finding where paths meet takes fewer.
MOST_RUNS, TRIAL_CYCLES, WALKED_RUNS, WALKED_CYCLES = 1024, 10**8, 32, 10**7
#: An inner stretch that grows lengthens the one around it, so the rooms settle in some passes.
ROOM_PASSES = 6


def left_out(elf: Elf, functions: Sequence[str]) -> list[Site]:
    symbols = [symbol for symbol in elf.all_symbols if symbol.is_code]
    sites = []
    for name in functions:
        if not (addresses := {symbol.address for symbol in symbols if symbol.name == name}):
            names = [symbol.name for symbol in symbols[-5000:]]
            raise InputError(
                f"There is no function '{name}' to leave out. {nearest(name, names)} One that the "
                "compiler has inlined cannot be."
            )
        sites += [Site(address, None, 0) for address in addresses]
    return sites


def site_at(entry: Entry, address: int, inputs: Bytes) -> Site:
    """With the least room, which keeps runs in step though it records nothing of their paths."""
    with located_faults(entry.elf):
        (rejoin,) = entry.batch(entry.options, entry.whole).rejoins(inputs, [address])
    return Site(address, rejoin, 1)


def learn(elf: Elf, options: CaptureOptions) -> list[Site]:
    options = options.model_copy(update={"seed": 0})
    entry, cipher = make_entry(elf, options), options.cipher
    cycles = int(entry.run(entry.batch(options, entry.whole), 0, cipher.example(False)).lengths[0])
    count = int(np.clip(TRIAL_CYCLES // max(cycles, 1), _native.LANES, MOST_RUNS))
    runs = cipher.transcript(*cipher.drawn(0, 0, count), False)
    inputs = np.ascontiguousarray(entry.inputs(0, runs))
    walked = inputs[: np.clip(WALKED_CYCLES // max(cycles, 1), 2, WALKED_RUNS)]
    sites: dict[int, Site] = {}

    def trial(some: Bytes) -> tuple[int | None, dict[int, int]]:
        entry.sites = list(sites.values())
        with located_faults(elf):
            return entry.batch(options, entry.whole).trial(some, compute.for_emulator())

    # Each site takes a trial, and one group of lanes finds most of them at a part of the cost.
    for some in inputs[: _native.LANES], inputs:
        parted_at, rooms = trial(some)
        while parted_at is not None and parted_at not in sites and len(sites) < MAX_SITES:
            sites[parted_at] = site_at(entry, parted_at, walked)
            parted_at, rooms = trial(some)
    if parted_at is not None:  # the emulator cannot keep runs in step there
        sites.pop(parted_at, None)
    for _ in range(ROOM_PASSES):
        grown = {
            at: each._replace(room=max(each.room, rooms.get(at, 0))) for at, each in sites.items()
        }
        if grown == sites:
            break
        sites = grown
        _, rooms = trial(inputs)
    return sorted(sites.values())
