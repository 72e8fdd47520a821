# The programs that the benchmarks run beside hotwalk.

.PHONY: bench-programs
BENCH_PROGRAMS := $(addprefix $(OUT)/tests/bench/,floor gate_replay replay)
bench-programs: $(BENCH_PROGRAMS)

$(OUT)/tests/bench/replay: LDFLAGS += -Wl,--wrap=pipeline_feed
$(BENCH_PROGRAMS): %: %.o $(OUT)/libhotwalk.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) -Wl,--as-needed $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(wildcard $(OUT)/tests/bench/*.d)
