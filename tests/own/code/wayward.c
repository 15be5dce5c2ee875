/* A SimpleSerial 1.1 image whose parser takes a path of its own, in each way, for a few inputs.
 * Its answer depends on the path, on the cycles that it took and on the bytes that came later. */
#include "board/clock.h"
#include "board/rng.h"
#include "board/trigger.h"
#include "board/uart.h"

static volatile uint32_t state, stored;
static volatile uint32_t *const rng_data = (volatile uint32_t *)0x50060808;

_Noreturn void rng_fault(void)
{
    for (;;) {
    }
}

static uint8_t get_digit(void)
{
    uint8_t digit = uart_get();
    return (digit & 15) + 9 * (digit >> 6);
}

static void rare(void)
{
    state += 3;
}

static void usual(void)
{
}

static void wander(uint32_t byte)
{
    if (byte == 1)
        for (volatile unsigned left = 40; left; left--)
            state ^= *rng_data;
    __asm__ volatile("cbnz %0, 1f\n str %0, [%1]\n 1:" ::"l"(byte), "r"(&stored) : "memory");
    __asm__ volatile("cmp %0, #2\n itt eq\n streq %0, [%1]\n streq %1, [%1]" ::"r"(byte),
                     "r"(&stored)
                     : "cc", "memory");
#ifdef JUMPS
    static void (*const volatile handlers[])(void) = {usual, rare};
    handlers[byte == 3]();
#else
    byte == 3 ? rare() : usual();
#endif
    state = state * 33 + byte + stored;
}

static void get_byte(void)
{
    uint8_t high = get_digit(), byte = high << 4 | get_digit();
#ifdef DEEP /* For a few inputs its stack reaches the very end of RAM, without a branch. */
    uint32_t room = (uint32_t)__builtin_frame_address(0) - 0x20000030;
    volatile uint8_t deep[8 + (room & -((byte + 1u) >> 8))];
    deep[4] = byte;
    (void)deep[4];
#endif
    wander(byte % WAYS);
}

int main(void)
{
    clock_init();
    trigger_init();
    uart_init();
    REGISTER(0x40023834) |= BIT(6); /* the RNG's clock */
    REGISTER(0x50060800) = BIT(2);
    for (;;) {
        if (uart_get() != 'p')
            continue;
        for (unsigned i = 0; i < 3; i++)
            get_byte();
        for (volatile unsigned left = 40; left; left--) {
        }
        GPIOA_BSRR = BIT(TRIGGER_PIN);
        state += *rng_data + DWT_CYCCNT;
        trigger_low();
        get_byte();
        state += DWT_CYCCNT;
        uart_put('r');
        for (unsigned i = 0; i < 8; i++) {
            uart_put("0123456789ABCDEF"[state >> 4 * i & 15]);
            wander((state >> 8) % (4 * WAYS));
        }
        for (const char *letter = "\nz00\n"; *letter; letter++)
            uart_put(*letter);
    }
}
