ifneq ($(filter $(TARGET),pyjamask96 pyjamask128 pyjamask96-aead pyjamask128-aead),)
IS_AEAD      := $(findstring -aead,$(TARGET))
CIPHER_DIRS  := pyjamask_masked pyjamask_masked/$(LINEAR_LAYERS) \
                $(if $(IS_AEAD),pyjamask_masked/ocb,pyjamask_masked/block)
CIPHER_FLAGS := -DROWS=$(if $(findstring 96,$(TARGET)),3,4)
endif
