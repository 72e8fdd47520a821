# Only this test needs libdw, as an independent reader of unwind entries.
$(OUT)/tests/unit/unwind_rules_test: LIBS += -ldw
