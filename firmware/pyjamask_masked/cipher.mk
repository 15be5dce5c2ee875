ifneq ($(filter $(TARGET),pyjamask96 pyjamask128),)
CIPHER_DIR   := pyjamask_masked
CIPHER_FLAGS := -DBLOCK_BITS=$(TARGET:pyjamask%=%)
endif
