# The tool through which tests name addresses without a recording.

.PHONY: test-tools
test-tools: $(OUT)/tests/symbols/symbolize

$(OUT)/tests/symbols/symbolize: $(OUT)/tests/symbols/symbolize.o $(OUT)/libhotwalk.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) -Wl,--as-needed $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(OUT)/tests/symbols/symbolize.d
