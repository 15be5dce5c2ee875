/* Masked functions in two shares, none of whose values depends on a secret. Each takes an output
 * and two inputs of four words, one whole share after the other. */
#include <stdint.h>

uint32_t rng_word(void);

typedef struct { uint32_t s0, s1; } pair;
typedef uint32_t shared[2][4];

#define INLINE static inline __attribute__((always_inline))
#define FUNCTION(name) void name(shared z, const shared x, const shared y)
#define X(i) get(x, i)
#define Y(i) get(y, i)

INLINE uint32_t hide(uint32_t x) { __asm__("" : "+r"(x)); return x; }
INLINE uint32_t turn(uint32_t x, unsigned by) { return x << by | x >> (32 - by); }
INLINE pair both(uint32_t s0, uint32_t s1) { return (pair){hide(s0), hide(s1)}; }
INLINE pair get(const shared x, int i) { return (pair){x[0][i], x[1][i]}; }
INLINE void put(shared z, int i, pair a) { z[0][i] = a.s0, z[1][i] = a.s1; }
INLINE pair not(pair a) { return (pair){~a.s0, a.s1}; }
INLINE pair xor(pair a, pair b) { return both(a.s0 ^ b.s0, a.s1 ^ b.s1); }
INLINE pair left(pair a, unsigned by) { return (pair){a.s0 << by, a.s1 << by}; }
INLINE pair right(pair a, unsigned by) { return (pair){a.s0 >> by, a.s1 >> by}; }
INLINE pair turned(pair a, unsigned by) { return (pair){turn(a.s0, by), turn(a.s1, by)}; }
INLINE pair fresh(pair a) { uint32_t r = rng_word(); return both(a.s0 ^ r, a.s1 ^ r); }

INLINE pair and(pair a, pair b)
{
    uint32_t r = rng_word(), cross = hide(hide(r ^ hide(a.s0 & b.s1)) ^ hide(a.s1 & b.s0));
    return both(hide(a.s0 & b.s0) ^ r, hide(a.s1 & b.s1) ^ cross);
}

INLINE pair or(pair a, pair b) { return not(and(not(a), not(b))); }
INLINE pair choose(pair by, pair a, pair b) { return xor(b, and(by, xor(a, b))); }

INLINE pair add(pair a, pair b, unsigned bits)
{
    pair passes = xor(a, b), carries = and(a, b);
    for (unsigned by = 1; by < bits; by *= 2) {
        carries = xor(carries, and(passes, fresh(left(carries, by))));
        passes = and(passes, fresh(left(passes, by)));
    }
    return xor(xor(a, b), left(carries, 1));
}

__attribute__((noinline)) static void and_of(shared z, const shared x, const shared y, int i) { put(z, i, and(X(i), Y(i))); }

FUNCTION(isw_and) { put(z, 0, and(X(0), Y(0))); }
FUNCTION(isw_or) { put(z, 0, or(X(0), Y(0))); }
FUNCTION(and_not) { put(z, 0, and(X(0), not(Y(0)))); }
FUNCTION(and_of_three) { put(z, 0, and(and(X(0), Y(0)), X(1))); }
FUNCTION(and_by_calls) { for (int i = 0; i < 4; i++) and_of(z, x, y, i); }
FUNCTION(refresh) { (void)y; for (int i = 0; i < 4; i++) put(z, i, fresh(X(i))); }
FUNCTION(copy) { (void)y; for (int i = 0; i < 4; i++) put(z, i, X(i)); }
FUNCTION(add_key) { for (int i = 0; i < 4; i++) put(z, i, xor(X(i), Y(i))); }
FUNCTION(majority) { put(z, 0, xor(X(0), and(xor(X(0), X(1)), xor(X(0), Y(0))))); }
FUNCTION(multiplexer) { put(z, 0, choose(Y(0), X(0), X(1))); }
FUNCTION(chi) { (void)y; for (int i = 0; i < 3; i++) put(z, i, xor(X(i), and(not(X((i + 1) % 3)), X((i + 2) % 3)))); }
FUNCTION(toffoli) { pair a = xor(X(0), and(X(1), X(2))); put(z, 0, a), put(z, 1, xor(Y(1), and(a, Y(0)))); }
FUNCTION(full_adder) { pair p = xor(X(0), Y(0)); put(z, 0, xor(p, X(1))), put(z, 1, choose(p, X(1), Y(1))); }
FUNCTION(adder) { put(z, 0, add(X(0), Y(0), 32)); }
FUNCTION(simon_round) { put(z, 0, xor(xor(X(1), Y(0)), xor(turned(X(0), 2), and(turned(X(0), 1), fresh(turned(X(0), 8)))))); }
FUNCTION(is_zero) { (void)y; pair a = not(X(0)); for (unsigned by = 16; by; by /= 2) a = and(a, fresh(right(a, by))); put(z, 0, a); }
FUNCTION(conditional_swap) { pair d = and(Y(0), xor(X(0), X(1))); put(z, 0, xor(X(0), d)), put(z, 1, xor(X(1), d)); }

FUNCTION(rotations)
{
    (void)y;
    for (int share = 0; share < 2; share++)
        for (int i = 0; i < 4; i++)
            z[share][i] = x[share][i] ^ turn(x[share][i], 7) ^ turn(x[share][i], 19);
}

FUNCTION(mix_columns)
{
    (void)y;
    for (int i = 0; i < 4; i++)
        for (int share = 0; share < 2; share++) {
            uint32_t a = x[share][i], sum = a ^ turn(a, 24), high = sum >> 7 & 0x01010101;
            z[share][i] = (sum & 0x7f7f7f7f) << 1 ^ high * 0x1b ^ turn(a, 24) ^ turn(sum, 16);
        }
}

FUNCTION(swap_bytes)
{
    (void)y;
    for (int i = 0; i < 16; i++)
        for (int share = 0; share < 2; share++)
            ((volatile uint8_t *)z[share])[i] = ((const volatile uint8_t *)x[share])[(5 * i) % 16];
}

/* Simon with a block of 64 bits, a key of 128, and its key schedule. */
FUNCTION(simon)
{
    pair a = X(0), b = X(1), key[4] = {Y(0), Y(1), Y(2), Y(3)};
    uint64_t constants = 0xfc2ce51207a635db;
    for (int round = 0; round < 44; round++, constants >>= 1) {
        pair mixed = xor(turned(b, 2), and(turned(b, 1), fresh(turned(b, 8))));
        pair next = xor(xor(a, mixed), key[round % 4]);
        a = b, b = next;
        pair t = xor(turned(key[(round + 3) % 4], 29), key[(round + 1) % 4]);
        t = xor(xor(t, turned(t, 31)), key[round % 4]);
        key[round % 4] = (pair){t.s0 ^ 0xfffffffc ^ (constants & 1), t.s1};
    }
    put(z, 0, a), put(z, 1, b);
}
