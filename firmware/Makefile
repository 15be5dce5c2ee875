# make TARGET=pyjamask128 SHARES=2 GADGET=v1 RNG=polling
# `masklab build` runs this same file.

TARGET ?= pyjamask128
SHARES ?= 2
GADGET ?= v1
RNG    ?= polling
CLOCK  ?= 7372800
CROSS  ?= arm-none-eabi-
OUT    ?= build/$(TARGET)-$(SHARES)-$(GADGET)-$(RNG)-$(CLOCK)
# Reported by the identity command, so that a host can tell which build a board runs.
BUILD_ID ?= $(TARGET)-$(SHARES)-$(GADGET)-$(RNG)-$(CLOCK)

# Each cipher folder sets CIPHER_DIR and CIPHER_FLAGS if TARGET is one of its own.
include $(wildcard */cipher.mk)
ifndef CIPHER_DIR
$(error no cipher folder builds TARGET=$(TARGET))
endif
ifeq ($(wildcard masking/$(GADGET)/*),)
$(error there is no folder masking/$(GADGET) for GADGET=$(GADGET))
endif
ifeq ($(filter $(RNG),polling fast off),)
$(error RNG must be polling, fast or off)
endif

FOLDERS := board harness masking masking/$(GADGET) $(CIPHER_DIR)
SOURCES := $(sort $(wildcard $(FOLDERS:=/*.c) $(FOLDERS:=/*.S)))
HEADERS := $(wildcard $(FOLDERS:=/*.h) $(FOLDERS:=/*.inc))
OBJECTS := $(SOURCES:%=$(OUT)/%.o)

CPU := -mcpu=cortex-m4 -mthumb -mfloat-abi=soft
# The prefix map keeps the build folder out of the ELF, so that builds are reproducible.
FLAGS := $(CPU) -std=c11 -O2 -g -ffreestanding -fno-tree-loop-distribute-patterns \
         -ffunction-sections -fdata-sections "-fdebug-prefix-map=$(CURDIR)=." \
         -Wall -Wextra -Wconversion -Wshadow -Werror -Wa,--fatal-warnings \
         -I. -I$(CIPHER_DIR) -DSHARES=$(SHARES) -DRNG_MODE_$(RNG) -DEXTERNAL_HERTZ=$(CLOCK)u \
         '-DBUILD_ID="$(BUILD_ID)"' $(CIPHER_FLAGS)

$(OUT)/firmware.hex: $(OUT)/firmware.elf
	$(CROSS)objcopy -O ihex $< $@

$(OUT)/firmware.elf: $(OBJECTS) board/stm32f4.ld
	$(CROSS)gcc $(CPU) -nostdlib -T board/stm32f4.ld -Wl,--gc-sections,--fatal-warnings \
	    $(OBJECTS) -o $@

$(OUT)/%.o: % $(HEADERS) Makefile
	@mkdir -p $(@D)
	$(CROSS)gcc $(FLAGS) -c $< -o $@

.PHONY: clean
clean:
	rm -rf build
