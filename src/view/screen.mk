LIBS += -lncursesw -ltinfo
