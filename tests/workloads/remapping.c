/*
 * remapping churn COUNT [FILE]: maps and unmaps executable pages, each at a new address, and works.
 * remapping replace LIBRARY mmap|mremap: runs the library's `work`, unloads it, and runs generated
 * code where its `churn` was.
 * remapping move: runs generated code that mremap has moved to where nothing was.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "generate.h"

enum {
    PAGE = 4096,
    PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS,
};

KEEP static void afterwards(void)
{
    for (struct countdown left = { 0.2, 0 }; countdown_goes_on(&left);)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

KEEP static void churn(long count, const char *path)
{
    int fd = path ? open(path, O_RDONLY) : -1;
    char *room = mmap(NULL, count * PAGE, PROT_NONE, PRIVATE | MAP_NORESERVE, -1, 0);
    for (long i = count; i--;) {
        (void)mmap(room + i * PAGE, PAGE, PROT_EXEC, MAP_FIXED | (path ? MAP_PRIVATE : PRIVATE), fd,
                   0);
        munmap(room + i * PAGE, PAGE);
        if (i % 200 == 0)
            usleep(2000);
    }
}

static char *generate_at(char *addr, int moves)
{
    char *page = addr - (uintptr_t)addr % PAGE;
    char *code =
        mmap(moves ? NULL : page, 2 * PAGE, ANY_ACCESS, PRIVATE | (moves ? 0 : MAP_FIXED), -1, 0);
    generate_loop(code + (addr - page));
    if (moves && mremap(code, 2 * PAGE, 2 * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, page) != page)
        exit(1);
    return addr;
}

KEEP static char *use_library(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    ((void (*)(double, int))dlsym(library, "work"))(0.15, 0);
    char *place = dlsym(library, "churn");
    dlclose(library);
    return place;
}

KEEP int main(int argc, char **argv)
{
    if (strcmp(argv[1], "churn") == 0) {
        churn(strtol(argv[2], NULL, 10), argv[3]);
        afterwards();
    } else if (strcmp(argv[1], "move") == 0) {
        run_generated(generate_at((char *)0x10000000, 1), 0.4);
    } else {
        char *place = use_library(argv[2]);
        /* Keeps the first mapping of the code away from the library's place. */
        (void)mmap(place - (uintptr_t)place % PAGE - PAGE, 5 * PAGE, PROT_NONE,
                   PRIVATE | MAP_FIXED_NOREPLACE, -1, 0);
        run_generated(generate_at(place, strcmp(argv[3], "mremap") == 0), 0.15);
    }
    return 0;
}
