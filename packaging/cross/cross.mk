# Builds for another architecture than this machine's, against Debian 12's libraries for it.
# The tools are those of packages/cross.txt. CROSS_CC names another compiler.

BUILD := build/$(ARCH)
SYSROOT := $(BUILD)/sysroot
MACHINE := $(word 3,$(NAMES_$(ARCH)))
CROSS_CC ?= $(CLANG) --target=$(MACHINE)-linux-gnu -fuse-ld=lld -Qunused-arguments
override CC := $(CROSS_CC) --sysroot=$(SYSROOT)
TARGET_FLAGS := --target=$(MACHINE)-linux-gnu --sysroot=$(SYSROOT)
override AR := llvm-ar
# The manual is made from the program's own help.
EMULATOR := qemu-$(MACHINE) -L $(SYSROOT)

.DEFAULT_GOAL := all

$(SYSROOT): packaging/packages/sysroot.txt
	$(call say,UNPACK,$@)
	$(Q)packaging/unpack-packages $(DEBIAN_ARCH) $@ sysroot
