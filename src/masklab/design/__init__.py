"""A cipher's figures on paper: differences, masks, degree, diffusion and gate counts."""

from masklab.design.matrices import branch_number, inverse, xor_count
from masklab.design.parts import pyjamask
from masklab.design.sboxes import ddt, degree_bounds, lat
from masklab.design.trails import check_trail

__all__ = [
    "branch_number",
    "check_trail",
    "ddt",
    "degree_bounds",
    "inverse",
    "lat",
    "pyjamask",
    "xor_count",
]
