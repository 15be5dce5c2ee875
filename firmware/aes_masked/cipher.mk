ifeq ($(TARGET),aes128)
CIPHER_DIRS := aes_masked
endif
