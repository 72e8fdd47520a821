# Tests, lint and benchmarks. CONTRIBUTING.md says how to run a part of them.

UNIT_SOURCES := $(wildcard tests/unit/*_test.c)
UNIT_PROGRAMS := $(UNIT_SOURCES:%.c=$(OUT)/%)
# Every other C file in tests/unit is support code that any test may use.
UNIT_SUPPORT := $(patsubst %.c,$(OUT)/%.o,$(filter-out $(UNIT_SOURCES),$(wildcard tests/unit/*.c)))
TIDY_SOURCES := $(SOURCES) $(BPF_SOURCES) $(filter-out tests/arm64/%,$(wildcard tests/*/*.c))

.PHONY: test bench unit-programs tidy format
.SECONDARY: $(UNIT_PROGRAMS:=.o) $(UNIT_SUPPORT)

test:
	$(Q)tests/run

bench:
	$(Q)tests/bench/run $(BENCH)

unit-programs: $(UNIT_PROGRAMS)

$(OUT)/tests/unit/%_test: $(OUT)/tests/unit/%_test.o $(UNIT_SUPPORT) $(OUT)/libhotwalk.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) -Wl,--as-needed $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

tidy: $(TIDY_SOURCES:%=build/tidy/%.ok)

build/tidy/%.ok: % .clang-tidy | $(or $(SYSROOT),$(SKELETONS))
	$(Q)mkdir -p $(@D)
	$(Q)clang-tidy --quiet $< -- $(if $(filter bpf/%,$<),$(BPF_FLAGS),$(TARGET_FLAGS) $(SOURCE_FLAGS)) \
		-Xclang -analyzer-config -Xclang max-nodes=20000 >$@.log 2>&1 || { cat $@.log; exit 1; }
	$(Q)touch $@

format:
	$(Q)git ls-files -co --exclude-standard '*.[ch]' '*.cc' | xargs clang-format -i
	$(Q)tests/format-javascript --write

-include $(UNIT_PROGRAMS:=.d) $(UNIT_SUPPORT:.o=.d)
