/* Varied work for compilers. Each function turns 64 bytes into 64 others. */
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define PROGRAM(name) void program_##name(uint32_t *out, const uint32_t *in)
#define APART __attribute__((noinline))
#define EACH(i, count) for (unsigned i = 0; i < (count); i++)

static const uint8_t box[16] = {12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2};
static int16_t counts[32] = {-7, 3, 900};

PROGRAM(tables)
{
    const uint8_t *bytes = (const uint8_t *)in;
    EACH(i, 64) counts[bytes[i] % 32] += box[bytes[i] >> 4] - 9;
    EACH(i, 16) out[i] = counts[in[i] & 31] * counts[i] + ((const int8_t *)in)[in[i] >> 26];
}

PROGRAM(table_branch)
{
    uint32_t x = 1;
    EACH(i, 16) {
        switch (in[i] % 11) {
        case 0: x += in[i]; break;
        case 1: x ^= x << 7; break;
        case 2: x = ~x; /* fall through */
        case 3: x *= 9; break;
        case 4: x -= in[15 - i]; break;
        case 5: x = x >> 3 | x << 29; break;
        case 6: x = box[x & 15]; break;
        case 7: continue;
        case 9: x |= in[i] & 0xf0f0; break;
        default: x += 77;
        }
        out[i] = x;
    }
}

PROGRAM(division)
{
    EACH(i, 4) {
        uint32_t divisor = in[i + 4] >> (in[i + 8] & 31) | 2;
        out[i] = in[i] / divisor + in[i] % 10;
        out[i + 4] = (int32_t)in[i] / (int32_t)(divisor & ~1u) - (int32_t)in[i] % 7;
        uint64_t wide = ((uint64_t)in[i] << 32 | in[i + 12]) / divisor;
        out[i + 8] = wide ^ wide >> 32;
        out[i + 12] = (int64_t)(wide * wide) % (int32_t)(divisor & ~1u);
    }
}

PROGRAM(long_multiply)
{
    EACH(i, 7) {
        uint64_t carry = 0;
        EACH(j, 7) {
            carry += (uint64_t)in[i] * in[8 + j] + out[i + j];
            out[i + j] = carry;
            carry >>= 32;
        }
        out[i + 7] = carry;
    }
    int64_t sum = 0;
    EACH(i, 8) sum += (int64_t)(int32_t)in[i] * (int32_t)in[15 - i] / 16;
    out[14] = sum >> (in[0] & 63);
    out[15] = (uint64_t)sum << (in[1] & 63) >> 32;
}

static int clamp(int value, int low, int high)
{
    return value < low ? low : value > high ? high : value;
}

PROGRAM(dsp)
{
    int16_t halves[32];
    memcpy(halves, in, sizeof halves);
    EACH(i, 8) {
        out[i] = halves[i] * halves[i + 9] + (uint32_t)(halves[i + 1] * halves[i + 20]) + in[i];
        out[i + 8] = clamp(halves[i] + halves[31 - i], -2048, 2047) ^ clamp(halves[i], 0, 255) << 16;
#ifdef __ARM_FEATURE_DSP
        uint32_t sum;
        __asm__("uadd8 %0, %1, %2; sel %0, %1, %2; smlad %0, %0, %1, %2; qadd16 %0, %0, %1"
                : "=&r"(sum) : "r"(in[i]), "r"(in[i + 8]) : "cc");
        out[i] ^= sum;
#endif
    }
}

struct __attribute__((packed)) record {
    uint8_t kind;
    uint32_t word;
    int16_t half;
    unsigned low : 3;
    signed middle : 11;
    uint64_t wide;
};

PROGRAM(unaligned)
{
    const struct record *from = (const void *)((const uint8_t *)in + (in[0] & 7));
    struct record *to = (void *)((uint8_t *)out + (in[1] & 3));
    EACH(i, 3) {
        to[i].word = from[i].word + from[i].half;
        to[i].half = from[i].wide >> 9;
        to[i].middle = from[i].middle - from[i].low;
        to[i].wide = from[i].wide * 3;
    }
}

static int compare(const void *a, const void *b)
{
    return *(const int8_t *)a - *(const int8_t *)b;
}

PROGRAM(library)
{
    char text[65] = {0};
    memcpy(text + (in[0] & 3), (const char *)in + (in[1] & 7), in[2] % 53);
    memmove(text + (in[3] & 7), text + (in[4] & 7), in[5] % 40);
    memset(text + 50, in[6], in[7] % 14);
    qsort(text + 30, 16, 1, compare);
    memcpy(out, text, 64);
    out[0] += strlen(text) + (memcmp(text, in, in[8] & 15) > 0);
}

PROGRAM(bits)
{
    EACH(i, 8) {
        out[i] = __builtin_clz(in[i] | 1) + __builtin_popcount(in[i]) + __builtin_bswap32(in[i]);
        out[i + 8] = __builtin_ctz(in[i] | 1u << 31) + __builtin_bswap16(in[i]) + abs((int16_t)in[i]);
        out[i] += in[i] > in[i + 8] ? (uint8_t)in[i] : in[i] >> (in[i + 8] & 31);
    }
}

APART static uint32_t sum_of(unsigned count, ...)
{
    va_list list;
    va_start(list, count);
    uint32_t sum = 0;
    EACH(i, count) sum = sum * 3 + va_arg(list, uint32_t);
    va_end(list);
    return sum;
}

APART static uint32_t tree(uint32_t x, unsigned depth)
{
    return depth ? tree(x * 5, depth - 1) ^ (x & 4 ? tree(x >> 1, depth - 1) + 1 : 0) : x;
}

APART static uint32_t on_stack(uint32_t x, unsigned count)
{
    volatile uint32_t words[count + 1];
    EACH(i, count + 1) words[i] = x += i;
    return words[count / 2];
}

PROGRAM(calls)
{
    static uint32_t (*const functions[])(uint32_t, unsigned) = {tree, on_stack};
    EACH(i, 8) out[i] = functions[in[i] >> 31](in[i], in[i + 8] % 6);
    out[8] = sum_of(in[0] % 7, in[1], in[2], in[3], in[4], in[5], in[6]);
}

PROGRAM(floats)
{
    float sum = 0.5f;
    EACH(i, 4) {
        float x = (int16_t)in[i], y = (float)in[i + 4] / 65536.0f + 1.0f;
        sum = x < y ? sum * 0.25f + x * y : -sum - __builtin_fabsf(x) / y;
        memcpy(&out[i], &sum, 4);
        out[i + 4] = (int32_t)(x / y) + (uint32_t)y;
        out[i + 8] = (uint32_t)((double)y * 1.7);
    }
}

PROGRAM(float_storage)
{
    memcpy(out, in, 64);
#ifdef __ARM_FP
    __asm__ volatile("vpush {s16-s31}; vldm %0, {s16-s31}; vmov r2, r3, d9; vmov s16, r3;"
                     "vmov r3, s31; eors r2, r3; vmov s21, s22, r2, r3; vldr d15, [%0, #8];"
                     "vstm %0, {d8-d15}; vstr s21, [%0, #4]; vpop {s16-s31}"
                     : : "r"(out) : "r2", "r3", "cc", "memory");
#endif
}
