# The program with which gate.py replays recorded runs through the gate.

$(OUT)/tests/bench/gate_replay: $(OUT)/tests/bench/gate_replay.o $(OUT)/libhotwalk.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) -Wl,--as-needed $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(OUT)/tests/bench/gate_replay.d
