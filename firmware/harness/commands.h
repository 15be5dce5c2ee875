/* The commands that the firmware answers; docs/firmware.md lists them. */
#pragma once
#include "harness/simpleserial.h"

#define DOWNLOAD_BYTES 96u /* with its frame, within the smallest scope's buffer */

struct reply {
    uint8_t status, length;
    uint8_t data[PAYLOAD_MAX];
};

/* The emulated bench enters at handle_request, writes `request` and reads `reply`. */
extern struct request request;
extern struct reply reply;

void handle_request(void);

/* In harness/profiling.c. */
extern const char build_id[];
enum status profiling_command(void);
