/* Spins on a stack of the shape that its first argument names. The second is a depth. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "../spin.h"

#ifndef SECONDS
#define SECONDS 0.15
#endif

#ifdef TLS_SIZE
__thread char thread_data[TLS_SIZE];
#endif

static int depth;

KEEP static void plain(void)
{
    spin(SECONDS);
}

KEEP __attribute__((noreturn)) static void spin_and_exit(void)
{
    spin(SECONDS);
    _exit(0);
}

KEEP static void ends_in_call(void)
{
    spin_and_exit();
}

KEEP static void recurse(int left)
{
    volatile char local[64];
    local[0] = 0;
    if (left > 1)
        recurse(left - 1);
    else
        spin(SECONDS);
    (void)local[0];
}

KEEP static void deep(void)
{
    recurse(depth);
}

/* Most of its pages are never touched. */
KEEP static void large_frame(void)
{
    volatile char *buffer = alloca((size_t)depth * 1024);
    buffer[0] = 0;
    spin(SECONDS);
}

KEEP static void handler(int signal)
{
    spin(SECONDS);
    _exit(0);
}

KEEP static void outer_handler(int signal)
{
    raise(SIGUSR1);
}

/* Faults at its very first byte, where looking one byte back would find another function. */
__attribute__((naked, noinline)) static void interrupted(void)
{
#ifdef __aarch64__
    __asm__("udf #0");
#else
    __asm__("ud2");
#endif
}

static void handle(int signal, void (*function)(int), int flags)
{
    sigaction(signal, &(struct sigaction){ .sa_handler = function, .sa_flags = flags }, NULL);
}

static void *map_stack(size_t size)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void use_signal_stack(void)
{
    const size_t size = 1 << 17;
    sigaltstack(&(stack_t){ .ss_sp = map_stack(size), .ss_size = size }, NULL);
}

KEEP static void in_signal(void)
{
    handle(SIGILL, handler, 0);
    interrupted();
}

KEEP static void on_signal_stack(void)
{
    use_signal_stack();
    handle(SIGILL, handler, SA_ONSTACK);
    interrupted();
}

KEEP static void nested_signals(void)
{
    use_signal_stack();
    handle(SIGILL, outer_handler, SA_ONSTACK);
    handle(SIGUSR1, handler, SA_ONSTACK);
    interrupted();
}

#ifdef __GLIBC__
KEEP static void coroutine(void)
{
    static ucontext_t origin, context;
    getcontext(&context);
    context.uc_stack = (stack_t){ .ss_sp = map_stack(1 << 20), .ss_size = 1 << 20 };
    context.uc_link = &origin;
    makecontext(&context, deep, 0);
    swapcontext(&origin, &context);
}
#endif

KEEP __attribute__((noreturn)) static void fiber_main(void)
{
    deep();
    _exit(0);
}

/* Starts a coroutine as Ruby does: with a return address of zero. */
KEEP static void fiber(void)
{
    const size_t size = 1 << 20;
    /* One that ends just below the thread pointer would pass for the thread's own. */
    char *top = (char *)map_stack(2 * size) + size;
#ifdef __aarch64__
    __asm__ volatile("mov sp, %0; mov x30, #0; br %1"
                     :
                     : "r"(top), "r"(fiber_main)
                     : "x30", "memory");
#else
    __asm__ volatile("mov %0, %%rsp; push $0; jmp *%1" : : "r"(top), "r"(fiber_main) : "memory");
#endif
}

KEEP static void forked(void)
{
    if (fork() == 0) {
        deep();
        _exit(0);
    }
    wait(NULL);
}

#define REPEAT_FOR_A_WHILE(statement)                                              \
    for (double end = thread_cpu_seconds() + SECONDS; thread_cpu_seconds() < end;) \
        for (int i = 0; i < 20000; i++)                                            \
    statement

KEEP static void in_vdso(void)
{
    struct timespec now;
    REPEAT_FOR_A_WHILE(clock_gettime(CLOCK_MONOTONIC, &now));
}

KEEP static void in_stubs(void)
{
    REPEAT_FOR_A_WHILE(pthread_testcancel());
}

static jmp_buf target;

KEEP static void jump_back(void)
{
    longjmp(target, 1);
}

KEEP static void jump_once(void)
{
    if (!setjmp(target))
        jump_back();
}

KEEP static void long_jumps(void)
{
    REPEAT_FOR_A_WHILE(jump_once());
}

KEEP static void *do_nothing(void *argument)
{
    return argument;
}

KEEP static void new_tasks(void)
{
    for (int i = 0; i < depth; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, do_nothing, NULL);
        pthread_join(thread, NULL);
        if (vfork() == 0) /* NOLINT: this very call is under test */
            _exit(0);
        wait(NULL);
    }
}

/* Replaces its own return address and all above it with words that look like addresses. */
KEEP static void garbage(void)
{
    unsigned long *words = __builtin_frame_address(0), state = 1;
    const unsigned long kinds[] = { (unsigned long)words, (unsigned long)plain, 0, -1UL };
    for (int i = 0; i < 24; i++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        words[i] = kinds[(state >> 33) % 4];
    }
    words[1] = kinds[depth % 4];
    spin(SECONDS);
    _exit(0);
}

#ifdef __GLIBC__
/* Where glibc's struct pthread points to start_thread's frame, it now points to a nearer one. */
KEEP static void wrong_frame(void)
{
    volatile char zeros[2048] = { 0 };
    *(volatile char **)(pthread_self() + 0x300) = zeros;
    deep();
    _exit(zeros[0]);
}

/* It now says that the thread's stack is a small block that the stack pointer is not in. */
KEEP static void wrong_block(void)
{
    unsigned long *words = (unsigned long *)(pthread_self() + 0x600);
    words[0] = pthread_self() - 16384;
    words[1] = 16384;
    large_frame();
    _exit(0);
}
#endif

#define SHAPE(name) \
    {               \
#name, name \
    }
static const struct shape {
    const char *name;
    void (*run)(void);
} shapes[] = {
    SHAPE(plain),     SHAPE(ends_in_call),    SHAPE(deep),           SHAPE(large_frame),
    SHAPE(in_signal), SHAPE(on_signal_stack), SHAPE(nested_signals), SHAPE(forked),
    SHAPE(in_vdso),   SHAPE(in_stubs),        SHAPE(long_jumps),     SHAPE(new_tasks),
    SHAPE(garbage),   SHAPE(fiber),
#ifdef __GLIBC__
    SHAPE(coroutine), SHAPE(wrong_frame),     SHAPE(wrong_block),
#endif
};

KEEP static void *thread_main(void *shape)
{
    ((const struct shape *)shape)->run();
    return NULL;
}

/* stacks SHAPE [DEPTH [thread]] */
KEEP int main(int argc, char **argv)
{
    depth = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 1;
    for (size_t i = 0; argc > 1 && i < sizeof(shapes) / sizeof(shapes[0]); i++) {
        if (strcmp(argv[1], shapes[i].name) != 0)
            continue;
        pthread_t thread;
        if (argc > 3)
            return pthread_create(&thread, NULL, thread_main, (void *)&shapes[i]) ||
                   pthread_join(thread, NULL);
        shapes[i].run();
        return 0;
    }
    return 2;
}
