/* The rounds, after section 5.2 of the paper. The gadget's choice of layers.h does all that is
 * linear, and may move the XORs around the S-box's ANDs into the neighbouring layers. */
#include "pyjamask.h"
#include "harness/cipher.h"
#include "harness/region.h"
#include "layers.h"

shared_word cipher_key[KEY_WORDS];
static state round_keys[ROUNDS + 1];

void pyjamask_key_schedule(void)
{
    REGION("keyschedule .refresh");
    for (unsigned row = 0; row < KEY_WORDS; row++)
        masked_refresh(cipher_key[row]);
    REGION(".expand");
    expand_key(round_keys, cipher_key);
}

#define AND_XOR(c, a, b)                                                                           \
    do {                                                                                           \
        REGION("..and#");                                                                          \
        MASKED_AND_XOR_ROWS(rows, c, a, b);                                                        \
    } while (0)

void pyjamask_encrypt(state rows)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        REGION("round# .addkey");
        if (region_says_stop())
            return;
        add_key_before_sbox(rows, round_keys[round]);
        REGION(".sbox");
        sbox_head(rows);
#if ROWS == 3
        AND_XOR(2, 0, 1);
        AND_XOR(0, 1, 2);
        AND_XOR(1, 0, 2);
#else
        AND_XOR(3, 0, 1);
        AND_XOR(0, 1, 2);
        AND_XOR(1, 2, 3);
        AND_XOR(2, 0, 3);
#endif
        sbox_tail(rows);
        REGION(".linear");
        mix_rows(rows);
    }
    REGION("finalkey");
    add_key(rows, round_keys[ROUNDS]);
}

/* Regions count rounds as they run: round1 here undoes round 14 of the encryption. */
void pyjamask_decrypt(state rows)
{
    for (unsigned round = ROUNDS; round > 0; round--) {
        REGION("round# .addkey");
        if (region_says_stop())
            return;
        (round == ROUNDS ? add_key : add_key_after_inverse_sbox)(rows, round_keys[round]);
        REGION(".linear");
        unmix_rows(rows);
        REGION(".sbox");
        inverse_sbox_head(rows);
#if ROWS == 3
        AND_XOR(1, 0, 2);
        AND_XOR(0, 1, 2);
        AND_XOR(2, 0, 1);
#else
        AND_XOR(2, 0, 3);
        AND_XOR(1, 2, 3);
        AND_XOR(0, 1, 2);
        AND_XOR(3, 0, 1);
#endif
        inverse_sbox_tail(rows);
    }
    REGION("finalkey");
    add_key_after_inverse_sbox(rows, round_keys[0]);
}
