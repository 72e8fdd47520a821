/* Recognises a Python interpreter, and its version, from its ELF file alone. */
#pragma once

#include "binary/binary.h"
#include "binary/exports.h"
#include "binary/fde_index.h"
#include "runtime/python/abi.h"

struct python_builtins;

struct interpreter {
    char name[48];   /* such as "Python 3.12.1" */
    char *objection; /* why its frames cannot be read and what would help, or NULL */
    struct python_interpreter for_bpf;
    struct fde_range eval_loop, cold_eval_loop;
    struct binary_symbol jit_entry;   /* from 3.15, the function that calls compiled code */
    bool has_bare_trampoline;         /* one for -X perf that may keep no frame pointer */
    struct python_builtins *builtins; /* see builtins.h */
};

/* NULL for any other file. The answer is kept with the file. */
struct interpreter *interpreter_of(struct binary *binary);

/* The same, but also NULL for one whose frames cannot be read. */
static inline struct interpreter *interpreter_if_readable(struct binary *binary)
{
    struct interpreter *interpreter = binary ? interpreter_of(binary) : NULL;
    return interpreter && !interpreter->objection ? interpreter : NULL;
}

static inline bool interpreter_is_eval_loop(const struct interpreter *interpreter, uint64_t vaddr)
{
    const struct fde_range *hot = &interpreter->eval_loop, *cold = &interpreter->cold_eval_loop;
    return (vaddr >= hot->start_vaddr && vaddr < hot->end_vaddr) ||
           (vaddr >= cold->start_vaddr && vaddr < cold->end_vaddr);
}

/* Then each instruction's handler is a function, and the eval loop only calls the first. */
static inline bool interpreter_is_tail_calling(const struct interpreter *interpreter)
{
    const uint64_t max_size = 8192; /* a loop that holds its handlers has 40 KiB or more */
    const struct fde_range *hot = &interpreter->eval_loop, *cold = &interpreter->cold_eval_loop;
    return interpreter->for_bpf.layout.minor >= 14 &&
           hot->end_vaddr - hot->start_vaddr + cold->end_vaddr - cold->start_vaddr < max_size;
}

/*
 * These describe a file to BPF, and give its key. The first is for any program: one that is no
 * interpreter may load one. The second is for an interpreter that a program may load.
 */
bool interpreter_describe_program(struct binary *binary, uint64_t *key, struct python_file *file);
bool interpreter_describe_library(struct binary *binary, uint64_t *key, struct python_file *file);
