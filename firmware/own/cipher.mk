# A user's sources. `masklab build` compiles them, and puts target.o and parameters.h here.
ifneq ($(filter own-%,$(TARGET)),)
CIPHER_DIRS  := own
LINK_FLAGS   += -Wl,--defsym=stack_bytes=16384
endif
