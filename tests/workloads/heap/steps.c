/* Uses the heap in the steps that its arguments name. Each step is a function of that name. */
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define STEP __attribute__((noipa)) static void

enum {
    MIB = 1 << 20,
    HELD_COUNT = 400,
    HELD_SIZE = 50000,
};

void __libc_free(void *pointer);

static void *volatile sink;
static void *held[HELD_COUNT];

/* 8,000,000 bytes, among 50 times as many that are freed. */
STEP leak(void)
{
    for (int i = 0; i < 40000; i++) {
        free(sink = malloc(10000));
        sink = malloc(200); /* the leak */
    }
}

/* 4,000,000 bytes, in few enough calls for probes on the allocator. */
STEP leak_few(void)
{
    for (int i = 0; i < 40; i++) {
        free(sink = malloc(1000));
        sink = malloc(100000);
    }
}

STEP churn(void)
{
    for (int i = 0; i < 100000; i++)
        free(sink = malloc(MIB / 16));
}

STEP by_calloc(void)
{
    sink = calloc(1000, 1001);
}

STEP by_aligned(void)
{
    void *block;
    sink = aligned_alloc(4096, 409600);
    sink = memalign(64, 200000);
    if (posix_memalign(&block, 128, 300000) == 0)
        sink = block;
    free(sink = aligned_alloc(4096, 4096000));
}

STEP by_realloc(void)
{
    sink = malloc(100000);
    for (size_t size = 200000; size <= 3200000; size *= 2)
        sink = realloc(sink, size);
}

STEP by_small_growth(void)
{
    sink = NULL;
    for (size_t size = 10; size <= 2000000; size += 10)
        sink = realloc(sink, size);
}

STEP by_failed_realloc(void)
{
    static volatile size_t too_much = PTRDIFF_MAX;
    void *block = sink = malloc(700000);
    sink = realloc(block, too_much);
}

/* The library has no wrapper for this way to free. */
STEP by_hidden_free(void)
{
    __libc_free(sink = malloc(100000));
    for (int i = 0; i < 100; i++)
        __libc_free(sink = malloc(100000));
    free(sink = malloc(100000));
}

/* 20,000,000 bytes. */
STEP hold(void)
{
    for (int i = 0; i < HELD_COUNT; i++)
        held[i] = memset(malloc(HELD_SIZE), 1, HELD_SIZE);
}

STEP release(void)
{
    for (int i = 0; i < HELD_COUNT; i++)
        free(held[i]);
}

static void *run_release(void *unused)
{
    release();
    return NULL;
}

STEP release_elsewhere(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, run_release, NULL);
    pthread_join(thread, NULL);
}

STEP release_in_child(void)
{
    if (fork() == 0) {
        release();
        by_calloc();
        _exit(0);
    }
    wait(NULL);
}

/* 400,000 bytes in children, at a site that the parent has used too. */
STEP leak_in_children(void)
{
    for (volatile int child = 0; child <= 200; child++) {
        bool is_child = child && fork() == 0;
        for (volatile int i = 0; i < (is_child ? 10 : child ? 0 : 20); i++)
            sink = malloc(200);
        if (is_child)
            _exit(0);
        wait(NULL);
    }
}

STEP map(void)
{
    sink = mmap(NULL, (size_t)100 * MIB, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
}

static void release_and_exit(int number)
{
    release();
    _exit(0);
}

/* `@NAME` makes the file NAME.reached, and waits for the file NAME. */
static void meet(const char *name)
{
    char path[256];
    snprintf(path, sizeof(path), "%s.reached", name);
    close(creat(path, 0644));
    while (access(name, F_OK) < 0)
        usleep(2000);
}

int main(int argc, char **argv)
{
#define ROW(step)   \
    {               \
#step, step \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } steps[] = {
        ROW(leak),
        ROW(leak_few),
        ROW(churn),
        ROW(by_calloc),
        ROW(by_aligned),
        ROW(by_realloc),
        ROW(by_small_growth),
        ROW(by_failed_realloc),
        ROW(by_hidden_free),
        ROW(hold),
        ROW(release),
        ROW(release_elsewhere),
        ROW(release_in_child),
        ROW(leak_in_children),
        ROW(map),
    };
    signal(SIGTERM, release_and_exit);
    for (int i = 1; i < argc; i++) {
        if (argv[i][0] == '@')
            meet(argv[i] + 1);
        if (strcmp(argv[i], "exec") == 0)
            execv(argv[0], argv + i);
        for (size_t j = 0; j < sizeof(steps) / sizeof(*steps); j++)
            if (strcmp(argv[i], steps[j].name) == 0)
                steps[j].run();
    }
    return 0;
}
