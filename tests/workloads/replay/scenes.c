/* Faults at the end of a known chain of calls, where its tracer captures it: scenes NAME [LIBRARY]
 */
#include <dlfcn.h>
#include <signal.h>
#include <string.h>

#define FRAME __attribute__((noinline))

int *volatile nowhere;

FRAME void inner(void)
{
    *nowhere = 1;
}

FRAME void outer(void)
{
    inner();
}

FRAME void on_fault(int signal_number)
{
    outer();
}

/* Its frame fills more than one part of a sample. */
FRAME void large(void (*next)(void))
{
    volatile char room[40000];
    room[0] = 0;
    next();
    (void)room[0];
}

FRAME void between(void)
{
    large(inner);
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";
    if (strcmp(scene, "plain") == 0) {
        outer();
    } else if (strcmp(scene, "signal") == 0) {
        sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = on_fault, .sa_flags = SA_NODEFER },
                  0);
        inner();
    } else if (strcmp(scene, "deep") == 0) {
        large(between);
    } else if (strcmp(scene, "library") == 0 && argc > 2) {
        void (*enter)(void (*)(void)) = dlsym(dlopen(argv[2], RTLD_NOW), "enter");
        enter(inner);
    }
    return 2;
}
