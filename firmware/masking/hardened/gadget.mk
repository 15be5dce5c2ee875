# The code of `tiled`, with the clearing instructions of masking/separation.inc switched on, and
# with the inner loop of steps.inc.
GADGET_DIR    := masking/tiled
GADGET_FLAGS  := -DHARDENED
LINEAR_LAYERS := rotations
