ifeq ($(TARGET),mysterion128)
CIPHER_DIRS := mysterion_masked
endif
