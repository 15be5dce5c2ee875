#include "board/uart.h"
#include "board/clock.h"
#include "board/registers.h"

#define BAUD   230400u
#define TX_PIN 9
#define RX_PIN 10

enum { MODE_ALTERNATE = 2, PULL_UP = 1, FUNCTION_USART1 = 7 };

void uart_init(void)
{
    enable_clock(&RCC_AHB1ENR, RCC_AHB1ENR_GPIOA);
    enable_clock(&RCC_APB2ENR, RCC_APB2ENR_USART);
    for (unsigned pin = TX_PIN; pin <= RX_PIN; pin++) {
        set_field(&GPIOA_AFRH, 4, pin - 8, FUNCTION_USART1);
        set_field(&GPIOA_PUPDR, 2, pin, PULL_UP);
        set_field(&GPIOA_MODER, 2, pin, MODE_ALTERNATE);
    }
    USART1_BRR = (clock_hertz() + BAUD / 2) / BAUD;
    USART1_CR1 = USART1_CR1_UE | USART1_CR1_TE | USART1_CR1_RE;
}

/* Reading SR and then DR also clears an overrun. */
uint8_t uart_get(void)
{
    while (!(USART1_SR & USART1_SR_RXNE)) {
    }
    return (uint8_t)USART1_DR;
}

void uart_put(uint8_t byte)
{
    while (!(USART1_SR & USART1_SR_TXE)) {
    }
    USART1_DR = byte;
}
