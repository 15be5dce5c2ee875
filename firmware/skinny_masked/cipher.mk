ifneq ($(filter $(TARGET),$(addprefix skinny-,64-64 64-128 64-192 128-128 128-256 128-384)),)
BLOCK_BITS   := $(word 2,$(subst -, ,$(TARGET)))
CIPHER_DIRS  := skinny_masked skinny_masked/sbox$(BLOCK_BITS)
CIPHER_FLAGS := -DBLOCK_BITS=$(BLOCK_BITS) -DKEY_BITS=$(word 3,$(subst -, ,$(TARGET)))
endif
