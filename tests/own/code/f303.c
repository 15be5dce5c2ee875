/* A SimpleSerial 1.1 image for the STM32F303, after RM0316. It XORs a key into a text of 4 bytes,
 * in CCM and on the process stack. */
#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define ALIAS(address, bit) REGISTER(0x42000000 + ((address) & 0xFFFFF) * 32 + 4 * (bit))
enum { RCC = 0x40021000, GPIOA = 0x48000000, USART1 = 0x40013800, CCM = 0x10000000 };

static uint8_t get(void)
{
    while (!(REGISTER(USART1 + 0x1C) & 1 << 5)) {
    }
    return REGISTER(USART1 + 0x24);
}

static void put(uint8_t byte)
{
    while (!(REGISTER(USART1 + 0x1C) & 1 << 7)) {
    }
    REGISTER(USART1 + 0x28) = byte;
}

static uint32_t get_word(void)
{
    uint32_t word = 0;
    for (unsigned i = 0; i < 8; i++) {
        uint8_t digit = get();
        word = word << 4 | ((digit & 15) + 9 * (digit >> 6));
    }
    return word;
}

__attribute__((noinline)) static void serve(void)
{
    REGISTER(CCM) = 0x47704048; /* eors r0, r1; bx lr */
    uint32_t (*mix)(uint32_t, uint32_t) = (void *)(CCM + 1), key = 0;
    for (;;) {
        uint8_t command = get();
        uint32_t word = get_word();
        get();
        if (command == 'k') {
            key = word;
        } else {
            REGISTER(GPIOA + 0x18) = 1 << 12;
            word = mix(word, key);
#ifdef FLOATS
            __asm__ volatile("vmov s0, r0");
#endif
            REGISTER(GPIOA + 0x28) = 1 << 12;
            put('r');
            for (int shift = 28; shift >= 0; shift -= 4)
                put("0123456789ABCDEF"[word >> shift & 15]);
            put('\n');
        }
        for (const char *letter = "z00\n"; *letter; letter++)
            put(*letter);
    }
}

static void reset(void)
{
    ALIAS(RCC, 18) = ALIAS(RCC, 16) = 1;
    while (!ALIAS(RCC, 17)) {
    }
    REGISTER(RCC + 0x04) = 1;
    while ((REGISTER(RCC + 0x04) & 12) != 4) {
    }
    ALIAS(RCC + 0x14, 17) = ALIAS(RCC + 0x18, 14) = 1;
    REGISTER(GPIOA) |= 1 << 24 | 2 << 20 | 2 << 18;
    REGISTER(GPIOA + 0x24) = 0x770;
    REGISTER(USART1 + 0x0C) = 192;
    REGISTER(USART1) = 13;
    while (~REGISTER(USART1 + 0x1C) & 3 << 21) {
    }
    __asm__ volatile("msr PSP, %0; msr CONTROL, %1; isb" ::"r"(CCM + 0x2000), "r"(2));
    serve();
}

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t initial_stack;
    void (*reset)(void);
} vectors = {0x2000A000, reset};
