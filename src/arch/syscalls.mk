build/generated/syscall_names.h: | toolchain
	$(call say,NAMES,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -dM -E -include asm/unistd.h - </dev/null | \
		sed -n 's/^#define __NR_\([a-z0-9_]*\) \([0-9]*\)$$/[\2] = "\1",/p' > $@

skeletons $(OUT)/src/arch/$(ARCH)/syscalls.o: build/generated/syscall_names.h
