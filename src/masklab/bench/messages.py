"""The host's side of an AEAD's commands: messages of any length."""

import struct
from typing import NamedTuple, Self

from masklab.bench import protocol
from masklab.bench.protocol import Device, Request
from masklab.ciphers.aead import Aead, as_row
from masklab.ciphers.base import Cipher
from masklab.errors import InputError
from masklab.options import BenchOptions
from masklab.targets.aead_inputs import require_aead_size


class Opened(bytes):
    """A decrypted message, with the secret message number that came with it."""

    smn: bytes


def _upload(device: Device, data: bytes, is_text: bool) -> None:
    protocol.upload(device, Request(ord("u"), is_text), data)


def prepare(device: Device, cipher: Cipher) -> None:
    """Tell a firmware that has just started what all its runs have in common."""
    if isinstance(cipher, Aead):
        lengths = struct.pack(">II", len(cipher.ad), cipher.text_bytes)
        device.exchange(Request(ord("s"), bool(cipher.smn), lengths + cipher.nonce))
        _upload(device, cipher.ad, is_text=False)


def _run_text(
    device: Device, key: bytes, padded: bytes, decrypt: bool, cycles: int | None = None
) -> bytes:
    device.exchange(protocol.set_key(key))
    _upload(device, padded, is_text=True)
    device.exchange(Request(ord("a"), decrypt), cycles)
    return protocol.download(device, Request(ord("d")), len(padded))


def example_output(device: Device, cipher: Cipher, decrypt: bool) -> bytes:
    """An AEAD's output is fetched in pieces, since it may not fit the scope's buffer."""
    if not isinstance(cipher, Aead):
        return device.exchange(protocol.run_example(cipher, decrypt))
    prepare(device, cipher)
    example = cipher.example(decrypt)
    return _run_text(device, example.keys.tobytes(), example.sent.tobytes(), decrypt)


class Message(NamedTuple):
    """One encryption or decryption, with the cipher bound to its length."""

    cipher: Aead
    text: bytes
    tag: bytes
    decrypt: bool

    @classmethod
    def parse(cls, options: BenchOptions, data: bytes, decrypt: bool) -> Self:
        cipher = options.cipher
        assert isinstance(cipher, Aead)
        smn_bytes, tag_bytes = len(cipher.smn), cipher.tag_bytes
        if options.nonce is None:
            raise InputError(
                f"{cipher.name} needs a nonce of {len(cipher.nonce)} bytes. Give --nonce."
            )
        if decrypt and options.smn:
            raise InputError("Decryption recovers the SMN. Replace --smn by --with-smn.")
        if not decrypt and cipher.smn and not options.smn:
            raise InputError(f"Encryption needs the SMN itself. Give --smn, of {smn_bytes} bytes.")
        if decrypt and len(data) < smn_bytes + tag_bytes:
            first = f"the encrypted SMN of {smn_bytes}, " if smn_bytes else ""
            raise InputError(
                f"The data has {len(data)} bytes. Give {first}the ciphertext and then its tag of "
                f"{tag_bytes}."
            )
        if not decrypt:
            data = cipher.smn + data + bytes(tag_bytes)
        text, tag = data[:-tag_bytes], data[-tag_bytes:]
        require_aead_size(text[smn_bytes:], "message")
        bound = cipher.bound(cipher.nonce, cipher.ad, len(text) - smn_bytes, cipher.smn)
        return cls(bound, text, tag, decrypt)

    def run(self, device: Device, key: bytes, cycles: int) -> bytes:
        prepare(device, self.cipher)
        padded = self.cipher.padded(as_row(self.text), as_row(self.tag)).tobytes()
        output = _run_text(device, key, padded, self.decrypt, cycles)
        text, smn_bytes = output[: len(self.text)], len(self.cipher.smn)
        if not self.decrypt:
            return text + output[-len(self.tag) :]
        if not smn_bytes:
            return text
        opened = Opened(text[smn_bytes:])
        opened.smn = text[:smn_bytes]
        return opened
