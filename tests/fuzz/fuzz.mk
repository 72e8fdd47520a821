# `make fuzz` runs each tests/fuzz/NAME_fuzz.c under libFuzzer, ASan and UBSan. FUZZ=NAME chooses
# among them, and FUZZ_SECONDS and FUZZ_JOBS say for how long each and how many at once.

FUZZ ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c)) arm64_instructions
FUZZ_SECONDS ?= 600
FUZZ_JOBS ?= $(shell nproc)
FUZZ_PROGRAMS := $(FUZZ:%=build/fuzz/%_fuzz)
FUZZ_CFLAGS := -O1 -gline-tables-only -fno-omit-frame-pointer -fno-sanitize-recover=all \
	-fsanitize=fuzzer-no-link,address,undefined

.PHONY: fuzz fuzz-programs
.SECONDARY: $(FUZZ:%=$(OUT)/tests/fuzz/%_fuzz.o)

fuzz:
	$(Q)packaging/install-packages build fuzz
	$(Q)$(MAKE) --no-print-directory all fuzz-programs
	$(Q)tests/fuzz/run $(FUZZ_SECONDS) $(FUZZ_JOBS) $(FUZZ)

fuzz-programs: $(SKELETONS)
	$(Q)$(MAKE) --no-print-directory OUT=build/fuzz CC=$(CLANG) HARDENING= CFLAGS='$(FUZZ_CFLAGS)' \
		$(FUZZ_PROGRAMS)

build/fuzz/debug_files_fuzz: FUZZ_LDFLAGS := -Wl,--wrap=root_open,--wrap=binary_open
build/fuzz/package_fuzz: FUZZ_LDFLAGS := -Wl,--wrap=root_open
build/fuzz/procfs_fuzz: FUZZ_LDFLAGS := -Wl,--wrap=buffer_add_file
build/fuzz/%_fuzz: build/fuzz/tests/fuzz/%_fuzz.o build/fuzz/libhotwalk.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) -fsanitize=fuzzer $(FUZZ_LDFLAGS) -o $@ $^ $(LIBS)

# arm64's decoder is plain C, but for the one file that reads the processor's counter.
ARM64_DECODER := $(filter-out %/kernel.c, \
	$(wildcard $(patsubst %,src/%/*.c,base binary unwind arch/arm64)))
ARM64_PARTS := build/fuzz/arm64/tests/fuzz/instructions_fuzz.o build/fuzz/arm64/libhotwalk.a
.PHONY: build/fuzz/arm64_instructions_fuzz
build/fuzz/arm64_instructions_fuzz:
	$(Q)$(MAKE) --no-print-directory ARCH=arm64 HOST_ARCH=arm64 OUT=build/fuzz/arm64 \
		SOURCES='$(ARM64_DECODER)' $(ARM64_PARTS)
	$(Q)$(CC) $(CFLAGS) -fsanitize=fuzzer -o $@ $(ARM64_PARTS) $(LIBS)

-include $(FUZZ:%=$(OUT)/tests/fuzz/%_fuzz.d)
