GADGET_DIR    := masking/tiled
LINEAR_LAYERS := rotations
