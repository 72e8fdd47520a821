/* Loads, runs and unloads two libraries in turn, and fails unless they share an address. Usage:
 * swap A B ROUNDS SECONDS */
#include <dlfcn.h>
#include <stdlib.h>

#include "../spin.h"

static void *first_address;

static inline __attribute__((always_inline)) void visit(const char *path, double seconds)
{
    void *library = dlopen(path, RTLD_NOW);
    void (*enter)(double) = library ? (void (*)(double))dlsym(library, "enter") : NULL;
    if (!first_address)
        first_address = (void *)enter;
    if (!enter || (void *)enter != first_address)
        exit(1);
    enter(seconds);
    dlclose(library);
}

KEEP static void visit_a(const char *path, double seconds)
{
    visit(path, seconds);
}

KEEP static void visit_b(const char *path, double seconds)
{
    visit(path, seconds);
}

int main(int argc, char **argv)
{
    for (long round = strtol(argv[3], NULL, 10); round > 0; round--) {
        visit_a(argv[1], strtod(argv[4], NULL));
        visit_b(argv[2], strtod(argv[4], NULL));
    }
    return 0;
}
