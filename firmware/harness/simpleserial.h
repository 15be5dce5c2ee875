/* SimpleSerial 2.1 framing: COBS and CRC-8 around short commands. */
#pragma once
#include <stdint.h>

#define PAYLOAD_MAX 249

enum status {
    STATUS_OK = 0,
    STATUS_UNKNOWN_COMMAND = 1,
    STATUS_BAD_CRC = 2,
    STATUS_BAD_LENGTH = 4,
    STATUS_UNEXPECTED_ZERO = 5,
    /* 6 to 15 are reserved by the protocol; the rest are ours. */
    STATUS_RNG_FAULT = 16,
    STATUS_NO_KEY = 17,
    STATUS_QUEUE_SHORT = 18,
    STATUS_WRONG_TAG = 19,
};

struct request {
    uint8_t command, subcommand, length;
    uint8_t data[PAYLOAD_MAX + 1]; /* the CRC follows the data */
};

/* Waits for the next frame that is not empty. */
enum status simpleserial_receive(struct request *request);

void simpleserial_send(uint8_t command, const uint8_t *data, uint8_t length);
