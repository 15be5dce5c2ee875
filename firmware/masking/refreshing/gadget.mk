# By the rules of `hardened`, with an AND that refreshes its operands as it goes.
GADGET_DIR    := masking/refreshing
GADGET_FLAGS  := -DHARDENED
LINEAR_LAYERS := rotations
