#include <stdint.h>

extern uint32_t stack_top[], data_image[], data_start[], data_end[], zeroed_start[], zeroed_end[];

int main(void);
void reset(void);

/* No interrupt is ever enabled, so only a fault arrives here. The host sees a timeout. */
static void halt(void)
{
    for (;;) {
    }
}

void reset(void)
{
    const uint32_t *image = data_image;
    for (uint32_t *word = data_start; word < data_end; word++)
        *word = *image++;
    for (uint32_t *word = zeroed_start; word < zeroed_end; word++)
        *word = 0;
    main();
    halt();
}

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *initial_stack;
    void (*reset)(void);
    void (*faults[5])(void);
} vectors = {stack_top, reset, {halt, halt, halt, halt, halt}};
