"""The AES S-box of 32 ANDs, and the firmware's layers that are generated from it.

The circuit is Boyar, Matthews and Peralta's, from appendix A of Goudarzi and Rivain, with the
misprints in t33, t45, t67 and s3 corrected. Bits x0 and s0 are the most significant.
"""

from masklab.ciphers.slices import BYTE_SLOTS
from masklab.circuits.circuit import Circuit
from masklab.circuits.equations import from_equations
from masklab.circuits.layer import layer_source

SBOX_EQUATIONS = """
    y14 = x3 ^ x5;   y13 = x0 ^ x6;   y12 = y13 ^ y14; y9 = x0 ^ x3;    y8 = x0 ^ x5
    t0 = x1 ^ x2;    y1 = t0 ^ x7;    y4 = y1 ^ x3;    y2 = y1 ^ x0;    y5 = y1 ^ x6
    t1 = x4 ^ y12;   y3 = y5 ^ y8;    y15 = t1 ^ x5;   y20 = t1 ^ x1;   y6 = y15 ^ x7
    y10 = y15 ^ t0;  y11 = y20 ^ y9;  y7 = x7 ^ y11;   y17 = y10 ^ y11; y19 = y10 ^ y8
    y16 = t0 ^ y11;  y21 = y13 ^ y16; y18 = x0 ^ y16

    t2 = y12 & y15;  t3 = y3 & y6;    t5 = y4 & x7;    t7 = y13 & y16;  t8 = y5 & y1
    t10 = y2 & y7;   t12 = y9 & y11;  t13 = y14 & y17; t4 = t3 ^ t2;    t6 = t5 ^ t2
    t9 = t8 ^ t7;    t11 = t10 ^ t7;  t14 = t13 ^ t12; t17 = t4 ^ t14;  t19 = t9 ^ t14
    t21 = t17 ^ y20; t23 = t19 ^ y21; t15 = y8 & y10;  t26 = t21 & t23; t16 = t15 ^ t12
    t18 = t6 ^ t16;  t20 = t11 ^ t16; t24 = t20 ^ y18; t30 = t23 ^ t24; t22 = t18 ^ y19
    t25 = t21 ^ t22; t27 = t24 ^ t26; t31 = t22 ^ t26; t28 = t25 & t27; t32 = t31 & t30
    t29 = t28 ^ t22; t33 = t32 ^ t24; t34 = t23 ^ t33; t35 = t27 ^ t33; t42 = t29 ^ t33
    z14 = t29 & y2;  t36 = t24 & t35; t37 = t36 ^ t34; t38 = t27 ^ t36; t39 = t29 & t38
    z5 = t29 & y7;   t44 = t33 ^ t37; t40 = t25 ^ t39; t41 = t40 ^ t37; t43 = t29 ^ t40
    t45 = t42 ^ t41; z0 = t44 & y15;  z1 = t37 & y6;   z2 = t33 & x7;   z3 = t43 & y16
    z4 = t40 & y1;   z6 = t42 & y11;  z7 = t45 & y17;  z8 = t41 & y10;  z9 = t44 & y12
    z10 = t37 & y3;  z11 = t33 & y4;  z12 = t43 & y13; z13 = t40 & y5;  z15 = t42 & y9
    z16 = t45 & y14; z17 = t41 & y8

    t46 = z15 ^ z16; t55 = z16 ^ z17; t52 = z7 ^ z8;   t54 = z6 ^ z7;   t58 = z4 ^ t46
    t59 = z3 ^ t54;  t64 = z4 ^ t59;  t47 = z10 ^ z11; t49 = z9 ^ z10;  t63 = t49 ^ t58
    t66 = z1 ^ t63;  t62 = t52 ^ t58; t53 = z0 ^ z3;   t50 = z2 ^ z12;  t57 = t50 ^ t53
    t60 = t46 ^ t57; t61 = z14 ^ t57; t65 = t61 ^ t62; s0 = t59 ^ t63;  t51 = z2 ^ z5
    s4 = t51 ^ t66;  s5 = t47 ^ t65;  t67 = t64 ^ t65; s2 = ~t55 ^ t67; t48 = z5 ^ z13
    t56 = z12 ^ t48; s3 = t53 ^ t66;  s1 = ~t64 ^ s3;  s6 = ~t56 ^ t62; s7 = ~t48 ^ t60
"""


def _undo_affine_map(source: str, result: str) -> str:
    """Bit i is the XOR of bits i + 2, i + 5 and i + 7, and of bit i of 05 (FIPS 197, 5.3.2)."""
    lines = []
    for bit in range(8):
        first, second, third = (f"{source}{7 - (bit + step) % 8}" for step in (2, 5, 7))
        flip = "~" if 0x05 >> bit & 1 else ""
        lines.append(f"u = {first} ^ {second}; {result}{7 - bit} = {flip}u ^ {third}\n")
    return "".join(lines)


def sbox_circuit(parallel: int, inverse: bool = False) -> Circuit:
    """Without its affine map the S-box is an inversion, which undoes itself."""
    text, first, last = SBOX_EQUATIONS, "x", "s"
    if inverse:
        first, last = "a", "b"
        text = _undo_affine_map(first, "x") + text + _undo_affine_map("s", last)
    inputs, outputs = ([f"{name}{7 - bit}" for bit in range(8)] for name in (first, last))
    return from_equations(text, inputs, outputs, parallel)


def layers() -> dict[str, str]:
    # The key schedule has only four S-boxes, so its slices are bytes and its ANDs run in fours.
    low_bytes = [2 * slot for slot in BYTE_SLOTS]
    shapes = {
        "sub_bytes": (sbox_circuit(2), 16, BYTE_SLOTS),
        "inverse_sub_bytes": (sbox_circuit(2, inverse=True), 16, BYTE_SLOTS),
        "sub_word": (sbox_circuit(4), 8, low_bytes),
    }
    return {f"aes_masked/{name}.S": layer_source(name, *shape) for name, shape in shapes.items()}
