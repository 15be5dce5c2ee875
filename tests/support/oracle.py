"""Unicorn, as the judge of what instructions do."""

import unicorn
from unicorn import arm_const

from support.assembly import FLASH, RAM

REGISTERS = [getattr(arm_const, f"UC_ARM_REG_R{index}") for index in range(13)]
REGISTERS += [arm_const.UC_ARM_REG_SP, arm_const.UC_ARM_REG_LR, arm_const.UC_ARM_REG_PC]


def cortex_m4(flash):
    machine = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
    machine.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M4)
    for start, size in (FLASH, 1 << 20), (RAM, 1 << 17), (0x40020000, 1 << 14):
        machine.mem_map(start, size)
    machine.mem_write(FLASH, flash)
    return machine
