/* Handling shares so that, under HARDENED, they never meet. Otherwise these are the bare
 * instructions.
 *
 * The rule: on every register, latch, bus and memory cell, a share or a random word is followed
 * by a public value. Two things may skip that. Shares of one index may follow each other, so
 * linear code separates only once for each index. And a register may be updated in place, since
 * the difference depends on nothing but that instruction's operands. The inner loop of the AND skips
 * more, as hardened/steps.inc explains.
 *
 * A load may show its destination's old value on an operand, so no two registers that a pop fills
 * one after the other both hold a share.
 *
 * So every routine is entered, and returns, with nothing but public values in the core, and the C
 * code between routines never touches a share. `public` names any register with public contents.
 *
 * Evidence: emulator only; unverified on silicon.
 */
#include "board/assembly.inc"
#include "board/rng.inc"

#ifdef HARDENED
#define IF_HARDENED(...) __VA_ARGS__
#else
#define IF_HARDENED(...)
#endif

/* A routine that uses the macros below pushes r3 as its lowest register. That is the public word
 * at [sp] which dummy loads read and dummy stores write. */

/* An instruction on shares, and then both operand latches and the ALU result are cleared. A NOP
 * or a MOV might leave a latch as it is. */
.macro COMPUTE operation, result, first, second, public
    \operation \result, \first, \second
    IF_HARDENED(teq \public, \public)
.endm

/* The same, when `second` is not needed again: the clearing instruction overwrites it. */
.macro CONSUME operation, result, first, second, public
    \operation \result, \first, \second
    IF_HARDENED(eor \second, \public, \public)
.endm

/* The dummy load clears the load bus, the shared bus and the register. */
.macro LOAD_SHARE register, address:vararg
    IF_HARDENED(ldr \register, [sp])
    ldr     \register, \address
.endm

/* When polling, the read of the status is the dummy load. */
.macro LOAD_MASK register, rng, public
#ifndef RNG_MODE_polling
    IF_HARDENED(ldr \register, [sp])
#endif
    LOAD_RANDOM \register, \rng, \public
.endm

/* The cell is wiped first; the dummy store clears latch B, the store bus and the shared bus. */
.macro STORE_SHARE register, public, base, offset=0
    IF_HARDENED(str \public, [\base, #\offset])
    str     \register, [\base, #\offset]
    IF_HARDENED(str \public, [sp])
.endm

/* Clears the registers, the buses, the latches and the ALU result: between two share indices,
 * and before a return. It keeps the flags. */
.macro SEPARATE public, first, others:vararg
#ifdef HARDENED
    str     \public, [sp]
    ldr     \first, [sp]
    .irp register, \others
    eor     \register, \public, \public
    .endr
#endif
.endm
