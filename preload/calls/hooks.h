/*
 * Each range of versions has its own way to hear of a function's start. None uses sys.setprofile,
 * which slows every call, belongs to one thread, and is displaced by the program's own profiler.
 * Each returns false if it could not be set.
 */
#pragma once

#include "calls/cpython.h"

/* 3.8 to 3.10 */
bool hook_evaluation(void);
/* 3.11 */
bool hook_prologues(void);
/* From 3.12 */
bool hook_monitoring(void);

/* For 3.11: a function that was made before the hook. */
void prologues_prepare_function(PyObject *function);

/* For the functions in C, on every version. */
bool hook_builtins(void);
