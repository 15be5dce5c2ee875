#include "harness/simpleserial.h"
#include "board/uart.h"

#define CRC_POLYNOMIAL 0x4Du
#define REQUEST_OVERHEAD 4u /* command, subcommand, length, CRC */

/* Branch-free, because keys pass through here. */
static uint8_t crc8(const uint8_t *bytes, unsigned count)
{
    uint32_t crc = 0;
    while (count--) {
        crc ^= *bytes++;
        for (unsigned bit = 0; bit < 8; bit++)
            crc = crc << 1 ^ (CRC_POLYNOMIAL & -(crc >> 7 & 1));
    }
    return (uint8_t)crc;
}

/* Decodes as bytes arrive, and leaves the CRC for afterwards: the UART holds one byte only.
 * COBS makes the timing show where a zero byte is; no trigger is near. */
enum status simpleserial_receive(struct request *request)
{
    uint8_t *frame = (uint8_t *)request;
    unsigned count = 0;
    uint8_t until_zero, byte;

    while ((until_zero = uart_get()) == 0) {
    }
    while ((byte = uart_get()) != 0) {
        if (--until_zero == 0) {
            until_zero = byte;
            byte = 0;
        }
        if (count < sizeof *request)
            frame[count] = byte;
        count++;
    }

    if (count > sizeof *request)
        return STATUS_BAD_LENGTH;
    if (until_zero != 1)
        return STATUS_UNEXPECTED_ZERO;
    if (count < REQUEST_OVERHEAD || count != request->length + REQUEST_OVERHEAD)
        return STATUS_BAD_LENGTH;
    return crc8(frame, count - 1) == frame[count - 1] ? STATUS_OK : STATUS_BAD_CRC;
}

void simpleserial_send(uint8_t command, const uint8_t *data, uint8_t length)
{
    static uint8_t frame[PAYLOAD_MAX + 3];
    unsigned count = 0;

    frame[count++] = command;
    frame[count++] = length;
    for (unsigned i = 0; i < length; i++)
        frame[count++] = data[i];
    frame[count] = crc8(frame, count);
    count++;

    for (unsigned start = 0, end; start <= count; start = end + 1) {
        for (end = start; end < count && frame[end] != 0; end++) {
        }
        uart_put((uint8_t)(end - start + 1));
        while (start < end)
            uart_put(frame[start++]);
    }
    uart_put(0);
}
