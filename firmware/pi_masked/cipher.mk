PI_TARGETS := pi16-cipher096 pi16-cipher128 pi32-cipher128 pi32-cipher256 pi64-cipher128 pi64-cipher256
ifneq ($(filter $(TARGET),$(PI_TARGETS)),)
PI_SIZES     := $(subst -cipher, ,$(TARGET:pi%=%))
IS_AEAD      := yes
CIPHER_DIRS  := pi_masked
CIPHER_FLAGS := -DLANE_BITS=$(firstword $(PI_SIZES)) -DKEY_BITS=$(patsubst 0%,%,$(lastword $(PI_SIZES)))
endif
