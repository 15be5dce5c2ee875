/* Each circulant matrix as a short chain of XORs of rotations, found by a search. A macro's
 * comment gives the matrix's first column. It multiplies x in place, and clobbers t0 to t2. */

.macro MIX0 x /* a3861085 */
    eor     t0, \x, \x, ror #2
    eor     t1, t0, \x, ror #7
    eor     t0, t1, t0, ror #23
    eor     t1, t1, \x, ror #12
    eor     t0, t1, t0, ror #6
    eor     \x, t0, t1, ror #12
.endm

.macro MIX1 x /* 63417021 */
    eor     t0, \x, \x, ror #1
    eor     t0, t0, t0, ror #7
    eor     \x, \x, t0, ror #8
    eor     t0, \x, t0, ror #31
    eor     t0, t0, t0, ror #10
    eor     \x, t0, \x, ror #25
.endm

.macro MIX2 x /* 692cf280 */
    eor     t0, \x, \x, ror #2
    eor     t1, t0, t0, ror #9
    eor     t0, t1, t0, ror #10
    eor     t2, t0, t0, ror #7
    eor     t2, t2, \x, ror #31
    eor     t2, t2, t1, ror #2
    eor     \x, t2, t0, ror #22
.endm

.macro MIX3 x /* 48a54813 */
    eor     t0, \x, \x, ror #27
    eor     t1, \x, t0, ror #15
    eor     \x, \x, t1, ror #29
    eor     t0, t0, \x, ror #29
    eor     t0, t1, t0, ror #4
    eor     \x, t0, \x, ror #20
.endm

.macro UNMIX0 x /* 2037a121 */
    eor     t0, \x, \x, ror #14
    eor     t0, t0, t0, ror #29
    eor     t1, \x, t0, ror #24
    eor     \x, \x, t1, ror #19
    eor     \x, t0, \x, ror #23
    eor     \x, \x, t1, ror #26
.endm

.macro UNMIX1 x /* 108ff2a0 */
    eor     t0, \x, \x, ror #24
    eor     t1, \x, t0, ror #17
    eor     t2, t1, t1, ror #9
    eor     t2, t2, t0, ror #16
    eor     t2, t2, t1, ror #19
    eor     \x, t2, \x, ror #3
    eor     \x, \x, t2, ror #28
.endm

.macro UNMIX2 x /* 9054d8c0 */
    eor     t0, \x, \x, ror #25
    eor     t1, \x, t0, ror #13
    eor     \x, \x, t1, ror #24
    eor     \x, t1, \x, ror #16
    eor     \x, t0, \x, ror #3
    eor     \x, \x, t0, ror #20
.endm

.macro UNMIX3 x /* 3354b117 */
    eor     t0, \x, \x, ror #16
    eor     t1, t0, \x, ror #14
    eor     t1, t1, t0, ror #2
    eor     t1, t1, t0, ror #22
    eor     \x, \x, t1, ror #27
    eor     t1, \x, t1, ror #16
    eor     \x, t1, \x, ror #22
.endm

.macro KEY_MIX x /* b881b9ca */
    eor     t0, \x, \x, ror #6
    eor     t0, t0, t0, ror #11
    eor     t0, \x, t0, ror #3
    eor     \x, \x, t0, ror #20
    eor     t0, \x, t0, ror #15
    eor     \x, t0, \x, ror #28
.endm
