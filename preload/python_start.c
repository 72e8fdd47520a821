/* Wraps the start of the built-in module `posix`, which every interpreter imports as it starts. */
#include "python_start.h"

#include <string.h>

#include "linkage.h"

enum {
    MAX_BUILT_IN_MODULES = 512,
};

struct built_in_module {
    const char *name;
    void *(*start)(void);
};

OPTIONAL_IMPORT extern struct built_in_module *PyImport_Inittab;

static struct built_in_module modules[MAX_BUILT_IN_MODULES + 1];
static void *(*start_posix)(void);
static void (*on_started)(void);

static void *start_posix_and_tell(void)
{
    on_started();
    return start_posix();
}

void python_on_start(void (*started)(void))
{
    if (!&PyImport_Inittab || !PyImport_Inittab || !linkage_is_glibc())
        return;
    on_started = started;
    for (int i = 0; PyImport_Inittab[i].name; i++) {
        if (i == MAX_BUILT_IN_MODULES)
            return;
        modules[i] = PyImport_Inittab[i];
        if (strcmp(modules[i].name, "posix") == 0) {
            start_posix = modules[i].start;
            modules[i].start = start_posix_and_tell;
        }
    }
    PyImport_Inittab = modules;
}
