from pathlib import Path

import pytest

import masklab
from support import block_vectors

GADGET = """#include <stdint.h>
uint32_t rng_word(void);
void share(void) {} /* as in the harness */

void masked_and_xor(uint32_t *c, const uint32_t *a, const uint32_t *b)
{
    for (unsigned i = 0; i < SHARES; i++)
        for (unsigned j = i; j < SHARES; j++) {
            uint32_t r = i == j ? 0 : rng_word();
            c[i] ^= r ^ (a[i] & b[j]);
            c[j] ^= i == j ? 0 : r ^ (a[j] & b[i]);
        }
}
"""


@pytest.fixture
def gadget():
    Path("my gadget.c").write_text(GADGET)
    return "my gadget.c"


@pytest.mark.parametrize(("target", "shares"), [("pyjamask128", 3), ("aes128", 2)])
def test_a_users_gadget_runs_in_our_ciphers(gadget, target, shares):
    key, plaintext = block_vectors("pyjamask128")[0][:2]
    expected = masklab.encrypt(target, key, plaintext)
    assert masklab.encrypt(target, key, plaintext, gadget=gadget, shares=shares) == expected


def test_and32_tests_a_gadget_alone(gadget):
    def tested(gadget):
        return masklab.tvla(masklab.stream("and32", gadget=gadget, traces=20_000, seed=1))

    assert masklab.encrypt("and32", "ff00ff00", "0ff00ff0", gadget=gadget).hex() == "0f000f00"
    assert {finding.file for finding in tested(gadget).findings[:3]} == {gadget}
    assert [tested(ours).verdict for ours in ("tiled", "hardened")] == ["leak", "none-detected"]
    assert masklab.cycles("and32", shares=4).random_words == 6


def test_a_wrong_gadget_is_caught(gadget):
    Path(gadget).write_text(GADGET.replace("a[j] & b[i]", "a[j] | b[i]"))
    with pytest.raises(masklab.BenchError, match="wrong output"):
        masklab.stream("and32", gadget=gadget, traces=10).read()


def test_compiler_flags_reach_our_cipher_and_stay_text():
    plain = masklab.cycles("pyjamask128", gadget="v1").cycles
    flags = "-O1 '-DWORDS=$(shell touch ran) `touch ran`; x'"
    assert masklab.cycles("pyjamask128", gadget="v1", cflags=flags).cycles != plain
    assert not Path("ran").exists()
