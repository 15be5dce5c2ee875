/* USART1 on PA9 and PA10: 230400 baud, 8N1, as SimpleSerial 2.1 asks. */
#pragma once
#include <stdint.h>

void uart_init(void);
uint8_t uart_get(void);
void uart_put(uint8_t byte);
