/*
 * Has COUNT of one thing, and works for a moment with each.
 * Usage: many mappings|dead|threads|generated COUNT; many libraries COUNT FOLDER
 * The libraries are named 0, 1 and so on, and each has a function `work`.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "generate.h"

enum {
    PAGE = 4096,
    ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
    ROUNDS_OFFSET = 5, /* within a generated loop */
    ROUNDS = 40000,
    FUNCTION_SIZE = 16,
    THREAD_STACK_SIZE = 64 << 10,
};

KEEP static void generate_and_run(char *code)
{
    generate_loop(code);
    memcpy(code + ROUNDS_OFFSET, &(int){ ROUNDS }, sizeof(int));
    ((void (*)(void))code)();
}

/* Neighbours would be merged into one mapping, so a page lies between them. */
static void map_pages(long count, int unmaps)
{
    char *room = mmap(NULL, 2 * count * PAGE, PROT_NONE, ANONYMOUS, -1, 0);
    munmap(room, 2 * count * PAGE);
    for (long i = count; i--;) {
        char *page = mmap(room + 2 * i * PAGE, PAGE, ANY_ACCESS, ANONYMOUS | MAP_FIXED, -1, 0);
        if (page == MAP_FAILED)
            exit(1);
        generate_and_run(page);
        if (unmaps)
            munmap(page, PAGE);
    }
}

static void generate_functions(long count)
{
    char *code = mmap(NULL, count * FUNCTION_SIZE, ANY_ACCESS, ANONYMOUS, -1, 0), path[64];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "we");
    for (long i = 0; map && i < count; i++, code += FUNCTION_SIZE) {
        fprintf(map, "%lx %x function%ld\n", (unsigned long)code, LOOP_SIZE, i);
        generate_and_run(code);
    }
    if (!map || fclose(map) != 0)
        exit(1);
    puts(path);
}

static pthread_barrier_t all_there;

static void *work_with_others(void *unused)
{
    pthread_barrier_wait(&all_there);
    spin(0.0002);
    pthread_barrier_wait(&all_there);
    return NULL;
}

static void run_threads(long count)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, THREAD_STACK_SIZE);
    pthread_barrier_init(&all_there, NULL, count + 1);
    pthread_t thread;
    for (long i = 0; i < count; i++)
        if (pthread_create(&thread, &small, work_with_others, NULL) != 0)
            exit(1);
    work_with_others(NULL);
}

static void load_libraries(long count, const char *folder)
{
    for (long i = 0; i < count; i++) {
        char path[PAGE];
        snprintf(path, sizeof(path), "%s/%ld", folder, i);
        void *library = dlopen(path, RTLD_NOW);
        if (!library)
            exit(1);
        ((void (*)(void))dlsym(library, "work"))();
    }
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    long count = strtol(argv[2], NULL, 10);
    if (strcmp(argv[1], "threads") == 0)
        run_threads(count);
    else if (strcmp(argv[1], "generated") == 0)
        generate_functions(count);
    else if (strcmp(argv[1], "libraries") == 0)
        load_libraries(count, argv[3]);
    else
        map_pages(count, strcmp(argv[1], "dead") == 0);
    return 0;
}
