"""The target `and32`: one masked AND by itself. Key and plaintext are its two operands."""

from masklab.ciphers.base import Bytes, Cipher
from masklab.errors import InputError


class And32(Cipher):
    name = "and32"
    key_bytes = block_bytes = 4
    directions = (False,)
    usual_vary = "both"

    def encrypt(self, keys: Bytes, blocks: Bytes) -> Bytes:
        return keys & blocks

    def decrypt(self, keys: Bytes, blocks: Bytes) -> Bytes:
        raise InputError("An AND cannot be undone. Encrypt with and32, or choose a cipher.")


CIPHERS = (And32(),)
