"""An independent check of the start-up and UART code.

QEMU's STM32F405 has a USART but no clock control and no RNG. So the firmware stays on its
internal clock, and only a build without masks can encrypt.
"""

import os
import select
import subprocess
from contextlib import contextmanager

import pytest

import masklab
from masklab.bench import protocol
from support import block_vectors

KEY, PLAINTEXT, CIPHERTEXT = block_vectors("pyjamask128")[0]


@contextmanager
def qemu(firmware):
    arguments = [
        "-M",
        "netduinoplus2",
        "-display",
        "none",
        "-monitor",
        "none",
        "-serial",
        "stdio",
        "-kernel",
        firmware.elf,
    ]
    process = subprocess.Popen(
        ["qemu-system-arm", *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    )

    def answer(frame, patience):
        process.stdin.write(b"\0" + frame)
        received = b""
        while (
            not protocol.is_whole_reply(received)
            and select.select([process.stdout], [], [], patience)[0]
        ):
            received += os.read(process.stdout.fileno(), 1)
        return received

    try:
        # What is sent before the USART is enabled is lost.
        assert any(answer(protocol.Request(ord("v")).frame(), 0.3) for _ in range(100))
        while answer(b"", 0.3):
            pass
        yield lambda request: protocol.read_reply(answer(request.frame(), 20))
    finally:
        process.kill()
        process.communicate()


def test_it_boots_and_encrypts():
    firmware = masklab.build("pyjamask128", rng="off")
    with qemu(firmware) as exchange:
        assert exchange(protocol.Request(ord("v"))) == b"\x03"
        assert exchange(protocol.IDENTITY) == b"\0" + firmware.identity.encode()
        assert exchange(protocol.run_cipher(KEY, PLAINTEXT, False)) == CIPHERTEXT
        assert exchange(protocol.run_cipher(KEY, CIPHERTEXT, True)) == PLAINTEXT


def test_with_no_generator_a_masked_build_refuses():
    with (
        qemu(masklab.build("pyjamask128")) as exchange,
        pytest.raises(masklab.BenchError, match="generator failed"),
    ):
        exchange(protocol.run_cipher(KEY, PLAINTEXT, False))
