#include "board/clock.h"
#include "board/rng.h"
#include "board/trigger.h"
#include "board/uart.h"
#include "harness/commands.h"

int main(void)
{
    clock_init();
    trigger_init();
    uart_init();
    rng_start();

    for (;;) {
        reply.status = simpleserial_receive(&request);
        if (reply.status == STATUS_OK) {
            handle_request();
            if (reply.length)
                simpleserial_send('r', reply.data, reply.length);
        }
        simpleserial_send('e', &reply.status, 1);
    }
}
