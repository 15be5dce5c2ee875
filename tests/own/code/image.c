/* A SimpleSerial 1.1 image on our board's code, which starts up as a vendor's library would. */
#include "board/clock.h"
#include "board/rng.h"
#include "board/trigger.h"
#include "board/uart.h"

uint32_t generator = 1;
static uint8_t key[4], text[4];

_Noreturn void rng_fault(void)
{
    for (;;) {
    }
}

static void start_like_a_library(void)
{
    REGISTER(0xE000ED88) |= 15 << 20;   /* the FPU */
    REGISTER(0xE000ED08) = 0x08000000;  /* the vector table */
    REGISTER(0x4002380C) = 0;           /* RCC's interrupts */
    REGISTER(0x40023840) |= 1 << 28;    /* PWR */
    REGISTER(0x40007000) |= 1 << 14;
    REGISTER(0x40020800) = 0;           /* GPIOC */
    REGISTER(0xE000E014) = 999;         /* SysTick */
    REGISTER(0xE000E010) = 5;
    while (!(REGISTER(0xE000E010) & 1 << 16) || !(REGISTER(0x40023800) & 2)) {
    }
}

static void get_hex(uint8_t *bytes)
{
    for (unsigned i = 0; i < 8; i++) {
        volatile uint8_t digit = uart_get();
        if (digit > '9')
            digit -= 'A' - '0' - 10;
        bytes[i / 2] = bytes[i / 2] << 4 | (digit - '0');
    }
}

__attribute__((noinline)) void work(void)
{
    uint32_t mask = generator * 0x9E3779B9;
    for (unsigned i = 0; i < 4; i++) {
        volatile uint8_t masked = text[i] ^ mask >> 8 * i;
        masked ^= key[i];
        text[i] = masked ^ mask >> 8 * i; /* unmask */
    }
#ifdef BRANCHY
    for (volatile unsigned left = text[0] & 3; left; left--) { /* branch */
    }
#endif
}

int main(void)
{
    start_like_a_library();
    clock_init();
    trigger_init();
    uart_init();
    USART1_BRR = clock_hertz() / 38400;
    for (;;) {
        uint8_t command = uart_get();
        if (command != 'k' && command != 'p')
            continue;
        get_hex(command == 'k' ? key : text);
        uart_get();
        if (command == 'p') {
            GPIOA_BSRR = BIT(TRIGGER_PIN);
            work();
            trigger_low();
            uart_put('r');
            for (unsigned i = 0; i < 8; i++)
                uart_put("0123456789ABCDEF"[text[i / 2] >> (i % 2 ? 0 : 4) & 15]);
            uart_put('\n');
        }
        for (const char *letter = "z00\n"; *letter; letter++)
            uart_put(*letter);
    }
}
