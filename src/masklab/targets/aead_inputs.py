"""What an authenticated cipher takes beside key and message, checked and bound to its model."""

from typing import NamedTuple

from masklab.ciphers.aead import Aead
from masklab.ciphers.base import Cipher
from masklab.errors import InputError
from masklab.validation import sized_bytes

MAX_AEAD_BYTES = 4096


def require_aead_size(data: bytes, name: str) -> None:
    if len(data) > MAX_AEAD_BYTES:
        raise InputError(
            f"The {name} has {len(data):,} bytes. The firmware holds {MAX_AEAD_BYTES:,} at most."
        )


class AeadInputs(NamedTuple):
    nonce: bytes | None
    ad: bytes | None
    smn: bytes | None
    #: There is a secret message number, though its value may not be given.
    with_smn: bool

    def require_fit(self, cipher: Cipher) -> None:
        if not isinstance(cipher, Aead):
            if self.nonce is not None or self.ad is not None:
                raise InputError(
                    f"{cipher.name} is a block cipher. Drop nonce and ad, or choose an AEAD."
                )
        elif self.nonce is not None:
            sized_bytes(self.nonce, len(cipher.nonce), f"nonce for {cipher.name}")
        if self.smn or self.with_smn:
            if not (isinstance(cipher, Aead) and cipher.smn_bytes):
                raise InputError(f"{cipher.name} takes no SMN. Drop smn and with_smn.")
            if self.smn:
                sized_bytes(self.smn, cipher.smn_bytes, f"SMN for {cipher.name}")
        require_aead_size(self.ad or b"", "associated data")

    def bind(self, cipher: Cipher, message_bytes: int | None) -> Cipher:
        """The model for runs with these inputs. A block cipher's is returned as it is."""
        if not isinstance(cipher, Aead):
            return cipher
        unknown_smn = bytes(cipher.smn_bytes) if self.with_smn else b""
        return cipher.bound(self.nonce, self.ad or b"", message_bytes, self.smn or unknown_smn)
