# The programs that the benchmarks run beside hotwalk.

.PHONY: bench-programs
bench-programs: $(OUT)/tests/bench/floor $(OUT)/tests/bench/replay

$(OUT)/tests/bench/replay: LDFLAGS += -Wl,--wrap=pipeline_feed
$(OUT)/tests/bench/floor $(OUT)/tests/bench/replay: %: %.o $(OUT)/libhotwalk.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) -Wl,--as-needed $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(wildcard $(OUT)/tests/bench/*.d)
