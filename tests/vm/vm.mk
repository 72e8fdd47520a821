# `make test-kernels` runs the guest tests on Debian's kernels. KERNELS=6.1 chooses among them.

GUEST_WORKLOADS := $(addprefix $(BUILD)/kernels/,each_mode known locks stacks steps)
GUEST_FILES := $(GUEST_WORKLOADS)
ifeq ($(ARCH),x86_64)
GUEST_FILES += build/kernels/hotwalk-0.1.0
else
GUEST_FILES += $(addprefix $(BUILD)/kernels/,busy catch_up.so classes exceptions hotwalk.deb) $(BUILD)/hotwalk-static
GUEST_FLAGS := -mbranch-protection=standard
endif
GUEST_CC = $(CC)
ifneq ($(ARCH),$(HOST_ARCH))
# The workloads keep their functions by attributes that only gcc has.
GUEST_CC = $(MACHINE)-linux-gnu-gcc-12 --sysroot=$(SYSROOT)
GUEST_FILES += $(BUILD)/guest
endif

.PHONY: test-kernels guest-files
test-kernels:
	$(Q)packaging/install-packages build test vm cross
	$(Q)$(MAKE) --no-print-directory all guest-files
	$(Q)tests/bpf_limits.py $(BPF_OBJECTS)
	$(Q)ARCH=$(ARCH) tests/vm/run $(KERNELS)

guest-files: $(GUEST_FILES)

$(BUILD)/guest: packaging/packages/guest.txt packaging/packages/sysroot.txt
	$(call say,UNPACK,$@)
	$(Q)tests/vm/make-root $(DEBIAN_ARCH) $@

$(BUILD)/kernels/each_mode: tests/workloads/each_mode.c tests/workloads/spin.h
$(BUILD)/kernels/known: tests/workloads/calls/known.c
$(BUILD)/kernels/locks: tests/workloads/record/locks.c
$(BUILD)/kernels/stacks: tests/workloads/unwind/stacks.c
$(BUILD)/kernels/steps: tests/workloads/heap/steps.c
$(GUEST_WORKLOADS): | toolchain
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(GUEST_CC) -O2 -fomit-frame-pointer $(GUEST_FLAGS) -D_GNU_SOURCE -pthread -o $@ $<

$(BUILD)/kernels/catch_up.so: tests/workloads/catch_up.c tests/workloads/catch_up.h | toolchain
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(GUEST_CC) -O2 -D_GNU_SOURCE -shared -fPIC -o $@ $<

$(BUILD)/kernels/busy: tests/workloads/unwind/busy.go
	$(call say,GO,$<)
	$(Q)GOARCH=$(DEBIAN_ARCH) CGO_ENABLED=0 go build -ldflags='-s -w' -o $@ $<

$(BUILD)/kernels/exceptions: tests/workloads/unwind/exceptions.cc | $(filter %/guest,$(GUEST_FILES)) toolchain
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC:%/sysroot=%/guest) -O2 $(GUEST_FLAGS) -o $@ $< -lstdc++

$(BUILD)/kernels/hotwalk.deb: $(OUT)/hotwalk $(SHARED_FILES)
	$(Q)$(MAKE) --no-print-directory deb
	$(Q)mkdir -p $(@D) && cp build/hotwalk_$(VERSION)_$(DEBIAN_ARCH).deb $@

$(BUILD)/kernels/classes: $(addprefix tests/workloads/java/,Scenes.java Churn.java Shop.java)
	$(call say,JAVAC,$@)
	$(Q)/usr/lib/jvm/default-java/bin/javac -encoding UTF-8 -source 11 -target 11 -Xlint:-options -d $@ $^
	$(Q)touch $@

# The release whose programs the older verifiers refused, to show that the strict one does too.
build/kernels/hotwalk-0.1.0:
	$(Q)rm -rf $@.source && mkdir -p $@.source
	$(Q)git archive e82f2ab | tar -x -C $@.source
	$(Q)$(MAKE) --no-print-directory -C $@.source -j$$(nproc) build/hotwalk
	$(Q)mv $@.source/build/hotwalk $@ && rm -rf $@.source
