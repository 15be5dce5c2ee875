/* STM32F405/415. Everything lives in SRAM1: SRAM2, from 0x2001C000, is slower. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 1024K
    SRAM1 (rw) : ORIGIN = 0x20000000, LENGTH = 112K
}

ENTRY(reset)

SECTIONS
{
    .vectors : { KEEP(*(.vectors)) } > FLASH

    .harness_code : {
        */board/*(.text* .rodata*)
        */harness/*(.text* .rodata*)
    } > FLASH

    /* `masklab cycles` reports the sizes of the two .cipher sections. */
    .cipher_code : { *(.text* .rodata*) } > FLASH

    /* What differs between builds: see harness/planting.c and harness/profiling.c. */
    .last : { *(.last.marker*) *(.last.planting) *(.last.code) *(.last.name) } > FLASH

    /* Lowest in RAM, so that an overflow faults instead of overwriting shares. */
    .stack (NOLOAD) : {
        region = .; /* harness/region.h */
        . += DEFINED(stack_bytes) ? stack_bytes : 4K;
        stack_top = .;
    } > SRAM1

    .data : ALIGN(4) {
        data_start = .;
        *(.data*)
        . = ALIGN(4);
        data_end = .;
    } > SRAM1 AT > FLASH
    data_image = LOADADDR(.data);

    .harness_data (NOLOAD) : ALIGN(4) {
        zeroed_start = .;
        */board/*(.bss*)
        */harness/*(.bss*)
    } > SRAM1

    .cipher_data (NOLOAD) : ALIGN(4) {
        *own/gadget/*(.bss* COMMON)
        *(.bss.public)
        . = ALIGN(4);
        /* In our ciphers all the rest is shared words. */
        shares_start = .;
        *(.bss* COMMON)
        . = ALIGN(4);
        shares_end = .;
        zeroed_end = .;
    } > SRAM1

    /* Marker labels: read by the host from the ELF, never flashed. */
    .regions 0 (INFO) : { KEEP(*(.regions)) }

    /DISCARD/ : { *(.ARM.exidx* .ARM.extab* .eh_frame) }
}
