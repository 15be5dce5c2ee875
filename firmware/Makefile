# make TARGET=pyjamask128 SHARES=2 GADGET=hardened RNG=polling
# `masklab build` runs this same file.

TARGET ?= pyjamask128
SHARES ?= 2
GADGET ?= hardened
RNG    ?= polling
CLOCK  ?= 7372800
CROSS  ?= arm-none-eabi-
# With PROFILING=reveal-masks the firmware tells its masks to anyone who asks.
PROFILING :=
# With PLANTING=plants-shares it replaces the shares of its state when the host asks.
PLANTING :=
# A folder whose masked_and_xor replaces that of GADGET.
OWN_GADGET :=
# For GCC's -wrapper. masklab gives one that notes the lines of assembler macros.
ASSEMBLER_WRAPPER :=
# Reported by the identity command, so that a host can tell which build a board runs.
BUILD_ID ?= $(TARGET)-$(SHARES)-$(GADGET)-$(RNG)-$(CLOCK)$(PROFILING:%=-%)$(PLANTING:%=-%)
OUT      ?= build/$(BUILD_ID)

ifeq ($(wildcard masking/$(GADGET)/gadget.mk),)
$(error there is no masking/$(GADGET)/gadget.mk for GADGET=$(GADGET))
endif
# It sets GADGET_DIR, GADGET_FLAGS and LINEAR_LAYERS.
include masking/$(GADGET)/gadget.mk

# Each cipher folder sets CIPHER_DIRS, CIPHER_FLAGS and IS_AEAD if TARGET is one of its own.
include $(wildcard */cipher.mk)
ifndef CIPHER_DIRS
$(error no cipher folder builds TARGET=$(TARGET))
endif
ifeq ($(filter $(RNG),polling fast off),)
$(error RNG must be polling, fast or off)
endif

FOLDERS := board harness $(if $(IS_AEAD),harness/aead) masking $(or $(OWN_GADGET),$(GADGET_DIR)) \
           $(CIPHER_DIRS)
SOURCES := $(sort $(wildcard $(FOLDERS:=/*.c) $(FOLDERS:=/*.S)))
HEADERS := $(wildcard $(FOLDERS:=/*.h) $(FOLDERS:=/*.inc) masking/*/*.inc masking/tiled/*.S)
OBJECTS := $(SOURCES:%=$(OUT)/%.o)
# Users' code comes compiled. It may pass floats in another way, and call the C library.
USERS   := $(wildcard $(FOLDERS:=/*.o))

CPU := -mcpu=cortex-m4 -mthumb -mfloat-abi=soft
# The prefix map keeps the build folder out of the ELF, so that builds are reproducible.
FLAGS := $(CPU) -std=c11 -O2 -g -ffreestanding -fno-tree-loop-distribute-patterns \
         -ffunction-sections -fdata-sections "-fdebug-prefix-map=$(CURDIR)=." \
         -Wall -Wextra -Wconversion -Wshadow -Werror -Wa,--fatal-warnings \
         -I. $(CIPHER_DIRS:%=-I%) -DSHARES=$(SHARES) -DRNG_MODE_$(RNG) -DEXTERNAL_HERTZ=$(CLOCK)u \
         '-DBUILD_ID="$(BUILD_ID)"' $(if $(filter reveal-masks,$(PROFILING)),-DPROFILING) \
         $(if $(filter plants-shares,$(PLANTING)),-DPLANTING) \
         $(if $(IS_AEAD),-DAEAD) $(if $(USERS),-DUSERS_CODE) $(GADGET_FLAGS) $(CIPHER_FLAGS)

ifneq ($(USERS)$(wildcard cipher.flags),)
LIBRARIES  := gcc $(foreach name,c m nosys,$(if $(wildcard \
              $(shell $(CROSS)gcc $(CPU) -print-file-name=lib$(name).a)),$(name)))
LINK_FLAGS += -Wl,--no-warn-mismatch,--no-fatal-warnings,--start-group $(LIBRARIES:%=-l%) \
              -Wl,--end-group
endif
# A file cipher.flags adds to the flags of all but the board's and the harness's code.
ifneq ($(wildcard cipher.flags),)
$(filter-out $(OUT)/board/% $(OUT)/harness/%,$(OBJECTS)): FLAGS += -Wno-error @cipher.flags
endif

$(OUT)/firmware.hex: $(OUT)/firmware.elf
	$(CROSS)objcopy -O ihex $< $@

$(OUT)/firmware.elf: $(OBJECTS) board/stm32f4.ld
	$(CROSS)gcc $(CPU) -nostdlib -Wl,--gc-sections,--fatal-warnings $(OBJECTS) $(USERS) \
	    $(LINK_FLAGS) -T board/stm32f4.ld -o $@

$(OUT)/%.o: % $(HEADERS) Makefile
	@mkdir -p $(@D)
	$(CROSS)gcc $(FLAGS) $(if $(and $(ASSEMBLER_WRAPPER),$(filter %.S,$<)),-wrapper '$(ASSEMBLER_WRAPPER)') \
	    -c $< -o $@

.PHONY: clean
clean:
	rm -rf build
