/*
 * Generates code and lists it, as its arguments say. Each is a step:
 *   map, rewrite, buffer   open the perf map: to append, from its start, or to write it at the exit
 *   flush                  write the lines that `buffer` holds
 *   dump, tsc, unix, none  open a jitdump file, with that clock
 *   shared                 make the memory for code shared with children
 *   anew                   map that memory anew
 *   unseal, seal, any      protect it for writing, for running, or for both
 *   cached, thread         give the dump's first PID in its records; and a new thread's ID
 *   N=NAME                 generate code in place N (a digit), and list it
 *   N>M                    move it
 *   xN, yN, zN             run it from run_x, run_y or run_z for 0.1 s, while it is recorded
 *   XN                     run it from run_x for a minute
 *   hide                   list nothing more, and generate other code than was listed
 *   ( ... )  ( ... )&      fork a child for those steps, and wait for it or not
 *   exec, sleep, ready     go on as a new program, sleep 0.1 s, or make the file `ready`
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "catch_up.h"
#include "generate.h"

static FILE *map, *dump;
static int is_buffered, is_hidden;
static uint64_t dump_pid, is_cached, is_threaded;
static const char *clock_name;
static uint64_t indexes[10], last_index;

static char *place(char digit)
{
    return (char *)0x10000000 + 256L * (digit - '0');
}

static void map_places(int sharing)
{
    if (mmap(place('0'), 4096, ANY_ACCESS, sharing | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
        MAP_FAILED)
        exit(1);
}

static uint64_t timestamp(void)
{
    struct timespec now;
    clock_gettime(strcmp(clock_name, "unix") ? CLOCK_MONOTONIC : CLOCK_REALTIME, &now);
    return !strcmp(clock_name, "tsc")    ? __builtin_ia32_rdtsc()
           : !strcmp(clock_name, "none") ? 0
                                         : now.tv_sec * 1000000000UL + now.tv_nsec;
}

static void put(const uint64_t *words, size_t count)
{
    fwrite(words, sizeof(*words), count, dump);
}

static uint64_t writer(void)
{
    uint64_t pid = getpid();
    return (is_cached ? dump_pid : pid) | (pid + 1000 * is_threaded) << 32;
}

static void open_dump(const char *clock)
{
    char path[32];
    sprintf(path, "jit-%d.dump", getpid());
    clock_name = clock;
    dump_pid = getpid();
    dump = fopen(path, "w+");
    (void)mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
    put((uint64_t[]){ 0x4a695444 | 1UL << 32, 40 | 62UL << 32, (uint64_t)getpid() << 32,
                      timestamp(), !strcmp(clock, "tsc") },
        5);
    fflush(dump);
}

static void open_map(const char *how)
{
    char path[32];
    sprintf(path, "/tmp/perf-%d.map", getpid());
    map = fopen(path, strcmp(how, "rewrite") ? "a" : "w");
    is_buffered = !strcmp(how, "buffer");
    /* Like V8, which is known to flush each line. */
    if (!is_buffered)
        fputs("1000 1 Builtin:Unused\n", map);
}

static void generate(char digit, const char *name)
{
    char *code = place(digit);
    if (is_hidden) {
        memset(code, 0x90, 2); /* nop; nop */
        generate_loop(code + 2);
        return;
    }
    generate_loop(code);
    if (map)
        fprintf(map, "%lx %x %s\n", (uintptr_t)code, LOOP_SIZE, name);
    if (map && !is_buffered)
        fflush(map);
    if (!dump)
        return;
    put((uint64_t[]){ (56 + strlen(name) + 1 + LOOP_SIZE) << 32, timestamp(), writer(),
                      (uintptr_t)code, (uintptr_t)code, LOOP_SIZE,
                      indexes[digit - '0'] = ++last_index },
        7);
    fwrite(name, 1, strlen(name) + 1, dump);
    fwrite(code, 1, LOOP_SIZE, dump);
    fflush(dump);
}

static void move(char from, char to)
{
    generate_loop(place(to));
    put((uint64_t[]){ 1 | 64UL << 32, timestamp(), writer(), (uintptr_t)place(to),
                      (uintptr_t)place(from), (uintptr_t)place(to), LOOP_SIZE,
                      indexes[from - '0'] },
        8);
    fflush(dump);
}

#define DEFINE_RUNNER(name)                           \
    KEEP static void name(char digit, double seconds) \
    {                                                 \
        run_generated(place(digit), seconds);         \
    }
DEFINE_RUNNER(run_x)
DEFINE_RUNNER(run_y)
DEFINE_RUNNER(run_z)

/* A map's lines are dated by hotwalk's looks at it, so one must fall into each run. */
static void run_and_be_seen(void (*runner)(char, double), char digit)
{
    runner(digit, 0.02);
    struct bookmark mark = bookmark_set();
    runner(digit, 0.08);
    bookmark_await(mark);
}

/* Returns the last step of the parent's part. */
static char **fork_child(char **step)
{
    pid_t child = fork();
    if (!child)
        return step;
    for (int depth = 1; depth; depth += (**step == '(') - (**step == ')'))
        step++;
    if (!(*step)[1])
        waitpid(child, NULL, 0);
    return step;
}

static void do_step(const char *step)
{
    if (step[1] == '=')
        generate(step[0], step + 2);
    else if (step[1] == '>')
        move(step[0], step[2]);
    else if (*step == 'X')
        run_x(step[1], 60);
    else if (strlen(step) == 2)
        run_and_be_seen(*step == 'y' ? run_y : *step == 'z' ? run_z : run_x, step[1]);
    else if (strstr("map rewrite buffer", step))
        open_map(step);
    else if (strstr("dump tsc unix none", step))
        open_dump(step);
    else if (!strcmp(step, "shared"))
        map_places(MAP_SHARED);
    else if (!strcmp(step, "anew"))
        map_places(MAP_PRIVATE);
    else if (!strcmp(step, "unseal"))
        mprotect(place('0'), 4096, PROT_READ | PROT_WRITE);
    else if (!strcmp(step, "seal"))
        mprotect(place('0'), 4096, PROT_READ | PROT_EXEC);
    else if (!strcmp(step, "any"))
        mprotect(place('0'), 4096, ANY_ACCESS);
    else if (!strcmp(step, "flush"))
        fflush(map);
    else if (!strcmp(step, "cached"))
        is_cached = 1;
    else if (!strcmp(step, "thread"))
        is_threaded = 1;
    else if (!strcmp(step, "hide"))
        is_hidden = 1;
    else if (!strcmp(step, "ready"))
        close(creat("ready", 0644));
    else
        usleep(100000);
}

int main(int argc, char **argv)
{
    map_places(MAP_PRIVATE);
    for (char **step = argv + 1; *step && **step != ')'; step++) {
        if (**step == '(') {
            step = fork_child(step);
        } else if (!strcmp(*step, "exec")) {
            *step = argv[0];
            execv(argv[0], step);
        } else {
            do_step(*step);
        }
    }
    return 0;
}
