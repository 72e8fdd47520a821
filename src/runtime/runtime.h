/*
 * What a language's runtime adds to a recording. Each has a folder here and a row in
 * abi/runtimes.def. Every member of struct runtime may be left out.
 */
#pragma once

#include "client/clients.h"
#include "kernel/programs.h"
#include "kernel/rings.h"
#include "process/preload.h"
#include "process/processes.h"
#include "process/target_reader.h"
#include "symbols/symbolizer.h"
#include "tally/counting.h"
#include "tally/tally.h"
#include "tally/waiting_task.h"
#include "unwind/hooks.h"

enum {
    MAX_ARGUMENTS = 8,
    MAX_ARGUMENT_NAME_LENGTH = 63,
};

enum runtime_moment {
    RUNTIME_BEFORE_ROUND,
    RUNTIME_AFTER_ROUND,
    RUNTIME_RESUMED,
    RUNTIME_PAUSED,
    RUNTIME_BEFORE_TAKE, /* or a checkpoint; after its round */
};

/* What a runtime may use, from `start` to `stop`. */
struct runtime_host {
    struct processes *processes;
    struct tally *tally;
    struct programs *programs; /* NULL where samples are replayed */
    struct clients *clients;
    struct target_reader *reader;
    vec_text context_variables;    /* borrowed from the options, and set after `start` */
    struct counting *counting;     /* likewise the recorder's; NULL without --count */
    vec_text arguments;            /* likewise; each is FUNCTION:PARAMETER */
    const struct preload *preload; /* of the commands, or NULL; set before `open_channel` */
    /* For counts that come with no sample: appends a process's cgroup, and returns its run label.
     */
    uint32_t (*describe_process)(void *context, const struct process *process,
                                 struct buffer *cgroup);
    void *context;
};

/* A sample's user stack, as the unwinder found it. */
struct user_stack {
    struct process *process;
    const vec_unwound_frame *frames; /* the leaf first */
    enum stack_end end;
    vec_u32 *sites; /* of the whole sample; the last ones are those of `frames` */
    int64_t time_ns;
    bool has_runtime_frames; /* an earlier runtime has put its own among the sites */
};

/* What to tell the user about code that a process generates. Any text may be NULL. */
struct jit_advice {
    const char *process_name_start; /* "" fits every process; NULL ends a list */
    const char *for_cut_stacks;     /* the cause and the remedy */
    const char *for_missing_names;  /* the remedy */
    const char *for_built_in_stubs; /* for cuts in the program or library of just that name */
};

#define JIT_UNFOLLOWED "it keeps no frame pointers, and its instructions could not be followed; "

struct runtime {
    /* A recording. `start` returns the state that all the others get. */
    void *(*start)(const struct runtime_host *host);
    void (*stop)(void *state);
    /* The tally was emptied, so the ids of its sites and texts are no more. */
    void (*forget_tally)(void *state);

    /* For what its targets tell it directly. It may set `fd`, whose events then start a round. */
    int (*open_channel)(void *state, int *fd, struct error *err);
    void (*on_moment)(void *state, enum runtime_moment moment);

    /* The file of a command that is about to run. */
    void (*on_command)(void *state, struct binary *binary);
    /* Mappings, forks and ends of processes, to which it may attach. It gets the state. */
    struct process_observer observer;

    /* A record that its BPF walker sent apart from any sample, such as a function's name. */
    void (*on_piece)(void *state, struct ring_record record);

    /* A sample, in this order. `frames` is where the unwinder will put what it finds. */
    void (*begin_sample)(void *state, const struct raw_sample *sample,
                         const vec_unwound_frame *frames);
    /* For frames on the machine stack. The context that it gets is the state. */
    struct unwind_hooks unwind;
    /*
     * For a stack with generated code, in a process to which it is attached: the time by which to
     * name it. That is `time_ns`, or an earlier one since which the code has not changed, so that
     * many samples share a stack.
     */
    int64_t (*date_code)(void *state, struct process *process, int64_t time_ns);
    /* For frames from its walker: puts their sites among the others, and may change the end. */
    void (*interleave)(void *state, struct user_stack *stack);
    void (*label)(void *state, const struct sample_record *record, struct context *context);

    /*
     * For wall mode: appends the tasks that are suspended now. It need follow them only from the
     * first call on, and until one with NULL.
     */
    void (*find_waiting_tasks)(void *state, vec_waiting_task *found);

    /* A profile, in this order. A name is a stack of the profile, with inlined frames. */
    void (*add_notices)(void *state, struct profile *profile);
    void (*begin_export)(void *state, struct symbolizer *symbolizer, struct profile *profile);
    /* For code in a file that has tables of the runtime's own. */
    struct symbol_hooks symbols;
    /* Names a SITE_RUNTIME of its own. */
    uint32_t (*name_site)(void *state, uint64_t number);
    /* Whether a process has named its generated code itself, in files that this runtime reads. */
    bool (*lists_code)(const struct origin *origin);
    /* How names start in its perf map, if it writes each line as it makes the code. NULL ends it.
     */
    const char *const *flushed_map_names;
    /* Sees each origin with samples. Returns true if it has answered the queries. */
    bool (*name_origin)(void *state, const struct origin *origin, struct symbol_query *queries,
                        size_t count);
    /* May replace the names of a tally's stack, the leaf first, where they depend on its time. */
    void (*rename_frames)(void *state, uint32_t stack, uint32_t *names, size_t count);
    /* May replace the frames of a named stack, the root first, as by hidden ones. */
    void (*edit_stack)(void *state, uint32_t *frames, size_t count);
    void (*end_export)(void *state);

    /* Advice. */
    enum stack_end cut_end; /* of the stacks in which `interleave` lacks frames */
    const char *cut_advice;
    const struct jit_advice *jit_advice;
};

/* Adds the notice that a sampled runtime has native frames only. `objection` follows "since". */
void runtime_note_unread(struct profile *profile, const char *name, const struct origin *origin,
                         const char *objection);

/*
 * Whether generated code keeps the names that its process gave it, as in a perf map. That may be
 * written at the exit, so ask during an export. It looks at the files, so ask once for each origin.
 */
bool runtime_code_is_listed(const struct origin *origin);
/* Whether a name shows its perf map to be written line by line. Any other may lag behind the code.
 */
bool runtime_flushes_map_lines(const char *name);

#define RUNTIME(id, name) extern const struct runtime name##_runtime;
#include "abi/runtimes.def"
#undef RUNTIME
