/* Starts counting as the interpreter starts. In any other program, the library does nothing. */
#include "calls/codes.h"
#include "calls/contexts.h"
#include "calls/edges.h"
#include "calls/hooks.h"
#include "calls/records.h"
#include "calls/settings.h"
#include "python_start.h"

struct python_layout layout;

/* The child asks for a file of its own at its first counted call, which most never make. */
static void after_fork(void)
{
    records_forget();
    codes_forget();
    contexts_forget();
    edges_forget();
}

static bool hook_functions(void)
{
    return layout.minor < 11    ? hook_evaluation()
           : layout.minor == 11 ? hook_prologues()
                                : hook_monitoring();
}

static void on_python_start(void)
{
    static bool has_started;
    static void *interpreter;
    if (has_started) {
        if (interpreter && interpreter != current_interpreter())
            records_note_fault(PYTHON_FAULT_SUBINTERPRETER);
        return;
    }
    has_started = true;
    if (!records_open() || !settings_read())
        return;
    layout = shared->layout;
    interpreter = current_interpreter();
    codes_start();
    contexts_start();
    if (!linkage_at_fork(NULL, NULL, after_fork) || !hook_functions() || !hook_builtins())
        records_note_fault(PYTHON_FAULT_NO_HOOK);
    PyErr_Clear();
}

__attribute__((constructor)) static void start(void)
{
    python_on_start(on_python_start);
}
