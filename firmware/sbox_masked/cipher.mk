# `masklab build sbox:HEX` adds layer.S and parameters.h, which it generates from the table.
ifneq ($(filter sbox-%,$(TARGET)),)
CIPHER_DIRS := sbox_masked
endif
