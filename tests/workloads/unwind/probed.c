/* Probes its own functions as a tracer would, and calls them. */
#include <err.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../spin.h"

extern char __executable_start; /* NOLINT: the linker's name */

#define FUNCTION(name, body)                                                              \
    void name(void);                                                                      \
    __asm__(".text; .p2align 4; .globl " #name "; .type " #name ", @function; " #name ":" \
            ".cfi_startproc;" body "; ret; .cfi_endproc; .size " #name ", . - " #name)

/* The kernel steps a copy of the first, carries out the second itself, and may patch the no-ops. */
FUNCTION(stepped, "sub $24, %rsp; .cfi_def_cfa_offset 32; add $24, %rsp; .cfi_def_cfa_offset 8");
FUNCTION(emulated, "push %rbx; .cfi_def_cfa_offset 16; pop %rbx; .cfi_def_cfa_offset 8");
FUNCTION(short_no_op, ".byte 0x0f, 0x1f, 0x44, 0, 0");
FUNCTION(long_no_op, ".byte 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0");
FUNCTION(returns, "nop");

static void probe(void (*function)(void), int at_return)
{
    char type[16] = "";
    FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "r");
    if (!file || !fgets(type, sizeof(type), file))
        err(1, "no uprobes");
    fclose(file);
    struct perf_event_attr event = {
        .size = sizeof(event),
        .type = (unsigned)strtoul(type, NULL, 10),
        .config = (unsigned)at_return,
        .uprobe_path = (unsigned long)"/proc/self/exe",
        .probe_offset = (unsigned long)function - (unsigned long)&__executable_start,
    };
    if (syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) < 0)
        err(1, "perf_event_open");
}

KEEP static void call_often(void (*function)(void))
{
    for (double end = thread_cpu_seconds() + 0.1; thread_cpu_seconds() < end;)
        for (int i = 0; i < 1000; i++)
            function();
}

KEEP static void touch(void)
{
    const size_t size = 32 << 20;
    memset(mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, size);
}

KEEP static void rest(void)
{
    usleep(200000);
}

static int depth_left = 5;

KEEP static void nested(void)
{
    if (--depth_left) {
        nested();
        return;
    }
    spin(0.1);
    touch();
    rest();
}

KEEP int main(void)
{
    void (*const functions[])(void) = { stepped, emulated, short_no_op, long_no_op, returns };
    for (size_t i = 0; i < sizeof(functions) / sizeof(functions[0]); i++) {
        probe(functions[i], functions[i] == returns);
        call_often(functions[i]);
    }
    probe(nested, 1);
    nested();
    return 0;
}
