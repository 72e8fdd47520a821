# `make` builds build/hotwalk and installs nothing. V=1 shows the commands.
# SANITIZE=1 builds the same under ASan and UBSan, in build/sanitize.
# ARCH=arm64 cross-builds it, in build/arm64.

CLANG ?= clang
# Ubuntu's bpftool on PATH is a wrapper that fails without the running kernel's own package.
BPFTOOL ?= $(firstword $(wildcard /usr/lib/linux-tools/*/bpftool /usr/sbin/bpftool) bpftool)
CFLAGS ?= -O2 -g
WERROR ?=
HOST_ARCH := $(patsubst aarch64,arm64,$(shell uname -m))
ARCH := $(HOST_ARCH)
# What libbpf, Debian and compilers call each architecture.
NAMES_x86_64 := x86 amd64 x86_64
NAMES_arm64 := arm64 arm64 aarch64
# There a plain char is unsigned by default.
FLAGS_arm64 := -fsigned-char
ifeq ($(NAMES_$(ARCH)),)
$(error hotwalk does not run on '$(ARCH)'; ARCH can be x86_64 or arm64)
endif
DEBIAN_ARCH := $(word 2,$(NAMES_$(ARCH)))

# All that depends on the architecture is built in here.
BUILD := build
ifneq ($(ARCH),$(HOST_ARCH))
include packaging/cross/cross.mk
endif

OUT := $(BUILD)
ifeq ($(SANITIZE),1)
OUT := $(BUILD)/sanitize
override CFLAGS += -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
else
HARDENING := -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong
endif

Q := $(if $(filter 1,$(V)),,@)
say = $(if $(filter 1,$(V)),,@printf '  %-8s %s\n' '$(1)' '$(2)')

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wno-unused-parameter -Wno-missing-field-initializers $(WERROR)
SOURCE_FLAGS := -std=gnu11 $(FLAGS_$(ARCH)) -D_GNU_SOURCE -iquote src -iquote bpf -iquote bpf/arch/$(ARCH) \
	-isystem $(BUILD)/generated $(WARNINGS)
BPF_FLAGS := -target bpf -mcpu=v3 -std=gnu11 -O2 -g -D__TARGET_ARCH_$(firstword $(NAMES_$(ARCH))) \
	-iquote bpf -iquote bpf/vmlinux -iquote bpf/arch/$(ARCH) -iquote $(BUILD)/generated \
	-Wall $(WERROR)
LIBS := -lbpf -lelf -liberty -lz -llzma -lpcre2-8 -ljansson -lunistring -lm

# A runtime's file whose name starts with an architecture's is built only for that one.
OTHER_ARCHES := $(filter-out $(ARCH),x86_64 arm64)
SOURCES := $(filter-out $(wildcard $(OTHER_ARCHES:%=src/runtime/*/%*.c)), \
	$(wildcard src/*/*.c src/runtime/*/*.c src/arch/$(ARCH)/*.c))
OBJECTS := $(SOURCES:%.c=$(OUT)/%.o)
BPF_SOURCES := $(wildcard bpf/*.bpf.c bpf/mode/*.bpf.c bpf/runtime/*/*.bpf.c)
BPF_OBJECTS := $(BPF_SOURCES:%.c=$(BUILD)/%.o)
SKELETONS := $(BPF_SOURCES:bpf/%.bpf.c=$(BUILD)/generated/%.skel.h) $(BUILD)/generated/walker_skeletons.h

.PHONY: all clean demo skeletons
.DELETE_ON_ERROR:
.SECONDARY: $(BPF_OBJECTS)

all: $(OUT)/hotwalk

$(OUT)/hotwalk: $(OUT)/src/cli/main.o $(OUT)/libhotwalk.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) -Wl,-z,relro,-z,now,--as-needed $(LDFLAGS) -o $@ $^ $(LIBS) $(LDLIBS)

$(OUT)/libhotwalk.a: $(filter-out %/main.o,$(OBJECTS))
	$(Q)rm -f $@ && $(AR) rcsT $@ $^

$(OUT)/%.o: %.c | toolchain
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(SOURCE_FLAGS) $(HARDENING) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c | toolchain $(BUILD)/generated/walker_sources.h
	$(call say,BPF,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_FLAGS) -fdebug-prefix-map=$(CURDIR)=. -MMD -MP -MT $@ -MF $(@:.o=.d) -c -o $@.full $<
	$(Q)$(BPFTOOL) gen object $@ $@.full

$(BUILD)/generated/%.skel.h: $(BUILD)/bpf/%.bpf.o
	$(call say,SKELETON,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(BPFTOOL) gen skeleton $< name $(*F)_bpf > $@

# No macro can include a file, so these two are made from the table of walkers.
$(BUILD)/generated/walker_sources.h: bpf/abi/walkers.def
	$(Q)mkdir -p $(@D)
	$(Q)sed -n 's|^WALKER(.*, \(.*\))|#include "runtime/\1/walker.h"|p' $< > $@

$(BUILD)/generated/walker_skeletons.h: bpf/abi/walkers.def
	$(Q)mkdir -p $(@D)
	$(Q)sed -n 's|^WALKER(.*, \(.*\))|#include <runtime/\1/\1.skel.h>|p' $< > $@

skeletons: $(SKELETONS)

# Skeletons count as system headers, which -MMD leaves out.
$(patsubst %.c,$(OUT)/%.o,$(shell grep -lE '\.skel\.h|_skeletons\.h' $(SOURCES))): $(SKELETONS)

.PHONY: toolchain
toolchain: $(SYSROOT)
	$(Q)packaging/check-toolchain '$(CLANG)' '$(BPFTOOL)' $(CC) $(CPPFLAGS)

demo:
	$(Q)packaging/install-packages build
	$(Q)$(MAKE) --no-print-directory -j$$(nproc)
	$(Q)packaging/demo

clean:
	rm -rf build

include $(wildcard src/*/*.mk src/*/*/*.mk preload/*.mk packaging/*.mk tests/*.mk tests/*/*.mk)
-include $(OBJECTS:.o=.d) $(BPF_OBJECTS:.o=.d)
