#include "board/rng.h"
#include "masking/masking.h"

void share(shared_word shares, uint32_t secret)
{
    for (unsigned i = 1; i < SHARES; i++) {
        shares[i] = rng_word();
        secret ^= shares[i];
    }
    shares[0] = secret;
}

uint32_t join(const shared_word shares)
{
    uint32_t secret = 0;
    for (unsigned i = 0; i < SHARES; i++)
        secret ^= shares[i];
    return secret;
}
