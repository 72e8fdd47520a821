/* Makes known numbers of calls. Usage: known SCENE [NUMBER [MORE...]] */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static volatile int sink;

KEPT void leaf(void)
{
    sink++;
}

KEPT void middle(void)
{
    leaf();
    sink++;
}

KEPT void left(void)
{
    middle();
    sink++;
}

KEPT void right(void)
{
    middle();
    leaf();
    sink++;
}

static inline __attribute__((always_inline)) void folded_away(void)
{
    sink += 3;
}

/* Taking its address keeps a copy that can be probed. */
void (*volatile kept_copy)(void);

static inline __attribute__((always_inline)) void partly_inlined(void)
{
    sink += 5;
}

/* Its first instruction is also the head of its loop. */
void count_down(long rounds);
/* The kernel takes no probe on its first instruction. */
void locked(volatile int *number);
#ifdef __aarch64__
__asm__(".text\n"
        ".type count_down, %function\n"
        "count_down: .cfi_startproc\n subs x0, x0, #1\n b.gt count_down\n ret\n .cfi_endproc\n"
        ".size count_down, . - count_down\n"
        ".type locked, %function\n"
        "locked: .cfi_startproc\n ldxr w1, [x0]\n clrex\n ret\n .cfi_endproc\n"
        ".size locked, . - locked\n");
#else
__asm__(".text\n"
        ".type count_down, @function\n"
        "count_down: .cfi_startproc\n dec %rdi\n jg count_down\n ret\n .cfi_endproc\n"
        ".size count_down, . - count_down\n"
        ".type locked, @function\n"
        "locked: .cfi_startproc\n lock incl (%rdi)\n ret\n .cfi_endproc\n"
        ".size locked, . - locked\n");
#endif

KEPT void *both(void *rounds)
{
    for (long i = 0; i < (long)rounds; i++) {
        left();
        right();
        folded_away();
    }
    return NULL;
}

KEPT void oddities(long rounds, const char *text)
{
    for (long i = 0; i < rounds; i++) {
        count_down(5);
        partly_inlined();
        kept_copy = partly_inlined;
        kept_copy();
        locked(&sink);
        sink += (int)strnlen(text, (size_t)sink % 7 + 1);
        sink += getppid();
    }
}

/* Each of 3 threads, 3 children and 3 grandchildren calls `both`.
 */
static void family(long rounds)
{
    pthread_t threads[3];
    for (int i = 0; i < 3; i++) {
        if (fork() == 0) {
            sink += fork();
            both((void *)rounds);
            wait(NULL);
            _exit(0);
        }
    }
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, both, (void *)rounds);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    while (wait(NULL) > 0)
        continue;
}

int main(int argc, char **argv)
{
    long rounds = argc > 2 ? atol(argv[2]) : 0;
    /* With "told-" before its name, a scene waits for a byte of input. */
    int is_told = strncmp(argv[1], "told-", 5) == 0;
    const char *scene = argv[1] + 5 * is_told;
    if (is_told)
        sink += (int)read(0, &(char){ 0 }, 1);
    if (strcmp(scene, "both") == 0)
        both((void *)rounds);
    else if (strcmp(scene, "oddities") == 0)
        oddities(rounds, scene);
    else if (strcmp(scene, "family") == 0)
        family(rounds);
    else if (strcmp(scene, "load") != 0 || !dlopen(argv[3], RTLD_NOW))
        return 1;
    return 0;
}

#ifdef AS_LIBRARY
__attribute__((constructor)) static void at_load(void)
{
    both((void *)7);
}
#endif
