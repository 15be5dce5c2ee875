/* The function pi: four rounds of eight star operations, x * y = mu(x) + nu(y). */
#include "chunk.h"
#include "constants.h"
#include "harness/region.h"

#define ROUNDS 4

static chunk sums, left, right;

static void mu(chunk x)
{
    chunk_add_others(sums, x, mu_constant);
    chunk_mix_mu(left, sums);
}

static void nu(chunk y)
{
    chunk_add_others(sums, y, nu_constant);
    chunk_mix_nu(right, sums);
}

static void set_public(chunk z, const uint32_t words[CHUNK_WORDS])
{
    chunk_clear(z);
    for (unsigned j = 0; j < CHUNK_WORDS; j++)
        masked_add_public(z[j], words[j]);
}

void permute(chunk state[4])
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        REGION("round#");
        if (region_says_stop())
            return;
        for (unsigned i = 0; i < 4; i++) {
            REGION(".star#");
            if (i == 0)
                set_public(left, round_constants[2 * round]);
            else
                mu(state[i - 1]);
            nu(state[i]);
            chunk_add(state[i], left, right);
        }
        for (unsigned i = 4; i--;) {
            REGION(".star#");
            mu(state[i]);
            if (i == 3)
                set_public(right, round_constants[2 * round + 1]);
            else
                nu(state[i + 1]);
            chunk_add(state[i], left, right);
        }
    }
    REGION("");
}
