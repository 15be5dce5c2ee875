"""Sixteen S-boxes as firmware/masking/slices.h lays them out."""

import numpy as np

from masklab.ciphers.base import Bytes, Layer, output_bits

#: The half word that holds each bit of the bytes.
BYTE_SLOTS = (0, 2, 4, 6, 1, 3, 5, 7)


def sliced_layer(table: Bytes) -> Layer:
    """The first round as an attack sees it: each output bit of the S-box leaks on its own."""
    kept, gates = np.uint8(len(table) - 1), output_bits(table)
    return Layer("round1", lambda blocks: blocks & kept, gates, columns=16, bitsliced=True)
