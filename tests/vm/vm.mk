# `make test-kernels` runs the guest tests on Debian's kernels. KERNELS=6.1 chooses among them.

GUEST_WORKLOADS := $(addprefix build/kernels/,each_mode known locks steps)

.PHONY: test-kernels
test-kernels:
	$(Q)packaging/install-packages build test vm
	$(Q)$(MAKE) --no-print-directory all $(GUEST_WORKLOADS) build/kernels/hotwalk-0.1.0
	$(Q)tests/vm/run $(KERNELS)

build/kernels/each_mode: tests/workloads/each_mode.c tests/workloads/spin.h
build/kernels/known: tests/workloads/calls/known.c
build/kernels/locks: tests/workloads/record/locks.c
build/kernels/steps: tests/workloads/heap/steps.c
$(GUEST_WORKLOADS):
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -O2 -fomit-frame-pointer -D_GNU_SOURCE -pthread -o $@ $<

# The release whose programs the older verifiers refused, to show that the strict one does too.
build/kernels/hotwalk-0.1.0:
	$(Q)rm -rf $@.source && mkdir -p $@.source
	$(Q)git archive e82f2ab | tar -x -C $@.source
	$(Q)$(MAKE) --no-print-directory -C $@.source -j$$(nproc) build/hotwalk
	$(Q)mv $@.source/build/hotwalk $@ && rm -rf $@.source
