LIBS += -levent_extra -levent_core -pthread
