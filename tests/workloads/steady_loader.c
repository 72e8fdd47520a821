/* Runs the main of steady.c, built as the library that it is given. */
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char **argv)
{
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    int (*run)(void) = library ? dlsym(library, "main") : NULL;
    return run ? run() : 1;
}
