GADGET_DIR    := masking/v1
LINEAR_LAYERS := bitwise
