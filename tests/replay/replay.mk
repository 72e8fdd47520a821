# The unit tests named replay_*, and the programs that they capture.

REPLAY_PROGRAMS := $(patsubst %.c,$(OUT)/%,$(wildcard tests/unit/replay_*_test.c))
REPLAY_SUPPORT := $(patsubst %,$(OUT)/tests/replay/%.o,capture records replay $(ARCH))
REPLAY_DIR := build/tests/workloads/replay
REPLAY_WORKLOADS := $(addprefix $(REPLAY_DIR)/,scenes libold.so libnew.so)
# Every call keeps its frame and its name, and only the unwind tables lead to its caller.
REPLAY_FLAGS := -O1 -fomit-frame-pointer -fno-optimize-sibling-calls -fasynchronous-unwind-tables

$(REPLAY_PROGRAMS): %: %.o $(REPLAY_SUPPORT) $(OUT)/libhotwalk.a | $(REPLAY_WORKLOADS)
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) -Wl,--as-needed $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

$(REPLAY_DIR)/scenes: tests/workloads/replay/scenes.c
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(REPLAY_FLAGS) -o $@ $< -ldl

$(REPLAY_DIR)/lib%.so: tests/workloads/replay/library.c
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(REPLAY_FLAGS) -shared -fPIC -DWORK=$*_work -o $@ $<

-include $(REPLAY_SUPPORT:.o=.d)
