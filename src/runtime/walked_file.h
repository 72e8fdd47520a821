/* Recognises the interpreters whose walkers speak abi/walked.h, and describes their files to BPF.
 */
#pragma once

#include "abi/walked.h"
#include "binary/exports.h"
#include "binary/fde_index.h"
#include "kernel/programs.h"
#include "process/processes.h"
#include "profile/profile.h"
#include "tally/tally.h"

enum {
    MAX_LOOP_RANGES = 4,
};

/* What is known of a file that holds an interpreter. */
struct interpreter_file {
    char name[32];   /* such as "Lua 5.4.6" */
    char *objection; /* why its frames cannot be read and what would help, from malloc; or NULL */
    struct walked_interpreter for_bpf;
    struct fde_range loops[MAX_LOOP_RANGES]; /* the code of its eval loops, the main one first */
    size_t loop_count;
    struct fde_range dispatch[2]; /* a function in which a loop runs the instructions, if any */
    struct fde_range main_caller; /* the function that runs the main program, if that matters */
};

/* The texts of an entry. Any may be "". */
struct walked_texts {
    enum walked_kind kind;
    const char *name, *scope, *path;
    bool is_of_class;
};

struct walked_spelling {
    struct buffer function, made_path;
    const char *file, *path; /* within the texts or made_path, or constant */
    bool lacks_line;         /* the entry's line is not one of that file */
};

struct walked_stack;

/* What is particular to one runtime. */
struct walked_language {
    enum runtime_id id;
    enum frame_kind frame_kind;
    enum stack_end cut_end;
    const char *library_prefix; /* of the name under which programs link against it */
    const char *jit_name;       /* for its compiled code, or NULL */
    bool jit_replaces_loop;     /* a loop may jump to such code, which goes on in its frame */
    /* The starts of the names of its functions that only pass a call on. A NULL ends the list. */
    const char *const *plumbing;
    struct binary_key file_key; /* its `release` is interpreter_file_free */

    /* Returns false for any other file. Else it gives the file a name, and an objection or the
     * rest. */
    bool (*recognise)(struct binary *binary, struct interpreter_file *file);
    void (*spell)(const struct walked_texts *texts, struct walked_spelling *spelling);
    /* May be NULL. Whether the call that ends at that vaddr is one of a native method's function.
     */
    bool (*calls_method)(struct binary *binary, uint64_t return_vaddr);
    /* May be NULL. Tells an eval loop that has no one range. `function` is NULL without a name. */
    bool (*is_loop)(struct binary *binary, uint64_t vaddr, const char *function);
    /* May be NULL. Corrects a sample's loops and entries before they are paired. */
    void (*adjust)(struct walked_stack *stack);
};

void interpreter_file_free(void *file);
/* NULL for any other file. The answer is kept with the file. */
const struct interpreter_file *interpreter_file_of(const struct walked_language *language,
                                                   struct binary *binary);
/* The same, but also NULL for no file, and for one whose frames cannot be read. */
const struct interpreter_file *readable_file_of(const struct walked_language *language,
                                                struct binary *binary);

/* Gives the function's code, and its cold part. */
void function_find_ranges(struct binary *binary, struct binary_symbol function,
                          struct fde_range ranges[2]);
/* For `recognise`. Adds an exported function, with its cold part. False if there is none. */
bool interpreter_file_add_loop(struct interpreter_file *file, struct binary *binary,
                               const char *name);
bool interpreter_file_is_loop(const struct interpreter_file *file, uint64_t vaddr);
bool interpreter_file_is_dispatch(const struct interpreter_file *file, uint64_t vaddr);
/*
 * Evidence for a layout: whether an exported function starts by using that offset, by itself or
 * within the global at `base_vaddr`.
 */
bool export_uses_offset(const struct binary *binary, const char *function, uint64_t base_vaddr,
                        uint64_t offset);

/* These tell the walker what it needs to find the interpreter. `programs` may be NULL. */
void walked_files_note_command(const struct walked_language *language, struct programs *programs,
                               struct binary *binary);
void walked_files_note_mapping(const struct walked_language *language, struct programs *programs,
                               const struct process *process, const struct mapping *mapping);

/* Says which of the sampled interpreters could not be read. */
void walked_files_add_notices(const struct walked_language *language, const struct tally *tally,
                              struct profile *profile);
