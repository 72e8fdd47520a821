/* A program with an interpreter inside, linked in or loaded while it runs. */
#include <dlfcn.h>
#include <stdio.h>

/* Declared here, so that one source serves every version and needs no headers. */
void Py_Initialize(void);
int PyRun_SimpleStringFlags(const char *source, void *flags);

static volatile int status;

__attribute__((noinline)) static void run_plugin(int (*run)(const char *, void *),
                                                 const char *source)
{
    status = run(source, NULL);
}

/* embed SOURCE [LIBRARY]: the library is for a build with -DLOAD. */
int main(int argc, char **argv)
{
#ifdef LOAD
    void *library = dlopen(argv[2], RTLD_NOW | RTLD_GLOBAL);
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    ((void (*)(void))dlsym(library, "Py_Initialize"))();
    run_plugin(dlsym(library, "PyRun_SimpleStringFlags"), argv[1]);
#else
    Py_Initialize();
    run_plugin(PyRun_SimpleStringFlags, argv[1]);
#endif
    return status;
}
