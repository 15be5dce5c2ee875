"""π-Cipher's known answers, and its firmware's table of constants."""

import json

from masklab import ciphers
from masklab.ciphers.aead import as_row
from masklab.ciphers.pi_cipher import CIPHERS, MU, NU, Permutation
from support import DATA
from support.aead import run_message

TARGETS = [cipher.name for cipher in CIPHERS]


def vectors(target):
    """Key, options, plaintext, and the whole output."""
    rows = json.loads((DATA / "pi_cipher_vectors.json").read_text())[target]
    return [
        (key, {"nonce": nonce, "smn": smn, "ad": ad}, plaintext, output)
        for key, nonce, smn, ad, plaintext, output in (map(bytes.fromhex, row) for row in rows)
    ]


def check_model(target, answers):
    for key, options, plaintext, output in answers:
        cipher = ciphers.find(target).bound(message_bytes=None, **options)
        assert cipher.encrypt(as_row(key), as_row(plaintext)).tobytes() == output
        assert cipher.decrypt(as_row(key), as_row(output)).tobytes() == plaintext


def check_firmware(target, board, answers):
    for key, options, plaintext, output in answers:
        assert run_message(board, target, key, plaintext, False, **options) == output
        told = options | {"smn": None, "with_smn": bool(options["smn"])}
        opened = run_message(board, target, key, output, True, **told)
        assert opened == plaintext and getattr(opened, "smn", b"") == options["smn"]


def _sliced(chunk, word_bits):
    count = word_bits // 8
    words = [0] * count
    for lane, value in enumerate(chunk.ravel().tolist()):
        for bit in range(word_bits):
            words[bit % count] |= (value >> bit & 1) << 4 * (bit // count) + lane
    return "{" + ", ".join(f"0x{word:08x}" for word in words) + "}"


def constant_tables(word_bits):
    """The declarations of firmware/pi_masked/constants.h."""
    pi, lines = Permutation(word_bits), []
    for name, side in ("mu", MU), ("nu", NU):
        # Lane l goes with the sum that leaves out lane l; both orders are their own inverses.
        words = _sliced(pi.constants[side.constants_row][side.omitted_words], word_bits)
        lines.append(f"static const uint32_t {name}_constant[] =\n    {words};")
    lines.append("static const uint32_t round_constants[][CHUNK_WORDS] = {")
    for index, chunk in enumerate(pi.constants[2:]):
        lines.append(f"    {_sliced(pi.transform((MU, NU)[index % 2], chunk), word_bits)},")
    return "\n".join([*lines, "};\n"])
