# `make ARCH=arm64 test-arch` checks that all which differs for arm64 compiles, and runs the tests in
# this folder. They need no kernel, so an emulator of one process will do.
ifeq ($(ARCH),arm64)

ARM64_OUT := $(OUT)/tests/arm64
ARM64_TESTS := $(ARM64_OUT)/code_test $(ARM64_OUT)/stacks_test
ARM64_SCENES := $(patsubst %,$(ARM64_OUT)/scenes-%.so,plain signed frameless bare bare-signed)
ARM64_LINKED := $(filter src/arch/arm64/% src/unwind/% $(patsubst %,src/base/%.c,alloc buffer clock error hash identity interner map number text vec) \
	$(patsubst %,src/binary/%.c,binary debug_file debug_section exports fde_index image root stub_target symtab),$(SOURCES))
ARM64_CHECKED := $(filter-out $(ARM64_LINKED),$(wildcard src/runtime/*/arm64*.c) \
	$(shell grep -lE 'ARCH_HAS_LINK_REGISTER' $(SOURCES)))

.PHONY: test-arch
test-arch: $(ARM64_TESTS) $(ARM64_SCENES) $(ARM64_OUT)/forms.txt $(ARM64_CHECKED:%.c=$(OUT)/%.o) \
		$(BUILD)/preload/calls/arm64_stubs.o $(BUILD)/bpf/mode/wall.bpf.o | $(BUILD)/generated/walker_sources.h
	$(Q)$(CLANG) $(BPF_FLAGS) -fsyntax-only $(filter-out %/wall.bpf.c,$(BPF_SOURCES))
	$(Q)tests/bpf_limits.py $(BUILD)/bpf/mode/wall.bpf.o
	$(Q)for test in $(ARM64_TESTS); do $(EMULATOR) $$test || exit; done

$(ARM64_TESTS:=.o) build/tidy/tests/arm64/%.ok: SOURCE_FLAGS += -DSCENES_FOLDER='"$(ARM64_OUT)"'
$(ARM64_TESTS): %: %.o $(ARM64_LINKED:%.c=$(OUT)/%.o)
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) -Wl,--as-needed $(LDFLAGS) -o $@ $^ -lelf -lz -llzma -lzstd -lunistring -lm -lcmocka

SCENE_FLAGS_signed := -mbranch-protection=standard
SCENE_FLAGS_frameless := -fomit-frame-pointer
SCENE_FLAGS_bare := -fno-asynchronous-unwind-tables -fno-unwind-tables
SCENE_FLAGS_bare-signed := $(SCENE_FLAGS_bare) -march=armv8.3-a -mbranch-protection=pac-ret+leaf
$(ARM64_OUT)/scenes-%.so: tests/workloads/unwind/every_shape.c | toolchain
	$(call say,CC,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -O2 -shared -fPIC -nostartfiles $(SCENE_FLAGS_$*) -o $@ $<

# Of all the instructions in the C library, the first of each form.
$(ARM64_OUT)/forms.txt: $(SYSROOT) | toolchain
	$(Q)mkdir -p $(@D)
	$(Q)llvm-objdump -d --no-show-raw-insn --mattr=+v8.5a,+sve,+mte $(SYSROOT)/lib/aarch64-linux-gnu/libc.so.6 | \
		awk '/^ +[0-9a-f]+:/ { sub(/ *(<|\/\/).*/, ""); form = $$0; sub(/^[^:]*:/, "", form); \
			gsub(/0x[0-9a-f]+|[0-9]+/, "", form); if (NF > 1 && !seen[$$2 form]++) print }' > $@

-include $(ARM64_TESTS:=.d)

else

# `make tidy` leaves these out, but each can be asked for.
$(patsubst %,build/tidy/%.ok,$(wildcard src/arch/arm64/*.c src/runtime/*/arm64*.c preload/*/arm64*.c tests/arm64/*.c)): build/tidy/%.ok: %
	$(Q)$(MAKE) --no-print-directory ARCH=arm64 $@

endif
