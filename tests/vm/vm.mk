# `make test-kernels` runs the guest tests on Debian's kernels. KERNELS=6.1 chooses among them.

.PHONY: test-kernels
test-kernels:
	$(Q)packaging/install-packages build vm
	$(Q)$(MAKE) --no-print-directory all build/kernels/each_mode
	$(Q)tests/vm/run $(KERNELS)

build/kernels/each_mode: tests/workloads/each_mode.c tests/workloads/spin.h
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -O2 -fomit-frame-pointer -D_GNU_SOURCE -o $@ $<
