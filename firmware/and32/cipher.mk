ifeq ($(TARGET),and32)
CIPHER_DIRS := and32
endif
