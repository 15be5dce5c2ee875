"""The block ciphers, and their known answers."""

import json

from masklab import ciphers
from masklab.ciphers.base import Attackable
from support import DATA, block_vectors

BLOCK_CIPHERS = [name for name, each in ciphers.registry().items() if isinstance(each, Attackable)]
#: Words that a block's ANDs fill: its rounds, times the S-box's ANDs for each 32 cells.
ANDS = {
    "mysterion128": 12 * 4,
    "skinny-64-64": 32 * 2,
    "skinny-64-128": 36 * 2,
    "skinny-64-192": 40 * 2,
    "skinny-128-128": 40 * 4,
    "skinny-128-256": 48 * 4,
    "skinny-128-384": 56 * 4,
}


def known_answers(target):
    """Key, plaintext and ciphertext."""
    compared = json.loads((DATA / "compared_vectors.json").read_text())
    if target not in compared:
        return block_vectors(target)
    return [list(map(bytes.fromhex, vector.values())) for vector in compared[target]]
