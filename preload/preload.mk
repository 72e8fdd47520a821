# Builds the libraries that hotwalk preloads into commands. Each folder here is one library, and
# the files beside them are common to all.

# They run in other people's programs, so they take no sanitizer and none of the builder's flags.
# They are not linked against the C library, which leaves their imports without versions: any glibc
# that has a function of that name will do. Use only those that glibc 2.17 and musl both have.
PRELOAD_FLAGS := -std=gnu11 $(FLAGS_$(ARCH)) -D_GNU_SOURCE -iquote preload -iquote src -iquote bpf -iquote bpf/arch/$(ARCH) $(WARNINGS) \
	-O2 -g -fPIC -fvisibility=hidden -ftls-model=initial-exec -fno-plt -fno-stack-protector -U_FORTIFY_SOURCE
# libgcc's atomic functions would import one of glibc's own.
PRELOAD_FLAGS += $(if $(filter arm64,$(ARCH)),-mno-outline-atomics)
# heap/exports.c changes the protection of the symbols, so no code may share their pages.
PRELOAD_LINK := -shared -nostdlib -Wl,-z,separate-code,-z,relro,-z,now,-z,nodelete,-z,noexecstack,--hash-style=both,--build-id,--strip-debug
# lld would map the semaphore's page of the file twice, and the kernel would set the wrong copy.
PRELOAD_LINK += $(if $(findstring -fuse-ld=lld,$(CC)),-z separate-loadable-segments)
# Before glibc 2.34, dlsym is in a library of its own.
PRELOAD_LIBS := -Wl,--no-as-needed -l:libdl.so.2 -lgcc

PRELOAD_SOURCES := $(filter-out $(wildcard $(OTHER_ARCHES:%=preload/*/%*.c)),$(wildcard preload/*.c preload/*/*.c))
preload_objects_in = $(patsubst %.c,$(BUILD)/%.o,$(filter $(wildcard $(1)/*.c),$(PRELOAD_SOURCES)))
PRELOAD_LIBRARIES := $(BUILD)/libhotwalk.so $(BUILD)/libhotwalk-calls.so

$(BUILD)/libhotwalk.so: $(call preload_objects_in,preload/heap)
$(BUILD)/libhotwalk-calls.so: $(call preload_objects_in,preload/calls)

$(PRELOAD_LIBRARIES): $(call preload_objects_in,preload)
	$(call say,LINK,$@)
	$(Q)$(CC) $(PRELOAD_LINK) -Wl,-soname,$(@F) -o $@ $^ $(PRELOAD_LIBS)

$(BUILD)/preload/%.o: preload/%.c | toolchain
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(PRELOAD_FLAGS) -fdebug-prefix-map=$(CURDIR)=. -MMD -MP -c -o $@ $<

$(OUT)/src/process/preload_images.o build/fuzz/src/process/preload_images.o: $(PRELOAD_LIBRARIES)
$(OUT)/src/process/preload_images.o: SOURCE_FLAGS += -DBUILD_FOLDER='"$(BUILD)"'

tidy: $(PRELOAD_SOURCES:%=build/tidy/%.ok)
build/tidy/preload/%.ok: SOURCE_FLAGS = $(PRELOAD_FLAGS)

-include $(PRELOAD_SOURCES:%.c=$(BUILD)/%.d)
