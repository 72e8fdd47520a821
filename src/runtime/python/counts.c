/* Gives each process that asks a file of its own, and takes the counts from those files. */
#include "runtime/python/counts.h"

#include <sys/mman.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "profile/label_key.h"
#include "runtime/python/counts_file.h"
#include "runtime/python/counts_notices.h"
#include "runtime/python/counts_socket.h"
#include "runtime/python/interpreter.h"
#include "tally/label_value.h"

enum {
    MAX_ASKERS = 1024,         /* in one round; the rest wait for the next */
    MAX_FRAMES = 64 << 20,     /* in the stacks of one profile */
    MAX_RECORD_BYTES = 1 << 30 /* that are held for all living processes */
};

/* A process has loaded the library and asked for its file well within this. */
#define START_NS (2 * NS_PER_SECOND)
#define CLIENT_VARIABLE "hotwalk"

/* A program that has mapped the library or an interpreter, or that has asked for a file. */
struct program {
    uint32_t pid, run;
    char name[TASK_NAME_SIZE];
    int64_t seen_ns;
    struct buffer cgroup;
    bool has_library, has_interpreter, has_frames, is_fork, has_asked;
    bool has_ended, lives_on; /* with both, it still runs but is no longer a target */
    struct python_counts_file file;
};

struct python_counts {
    const struct runtime_host *host;
    struct python_code_objects *codes;
    struct python_arguments *arguments;
    int listener;
    bool is_recording;
    VEC(struct asker {
        int connection;
        uint32_t pid;
    }) askers;
    struct map living; /* programs, by PID */
    VEC(struct program *) ended;
    struct python_counts_header header; /* that a new file gets */
    VEC(struct count_pattern *) patterns;
    struct python_counts_troubles troubles;
    size_t frames_left, record_bytes;
};

static void add_setting(struct buffer *out, enum python_counts_setting kind, const char *text,
                        size_t size)
{
    buffer_printf(out, "%c%.*s%c", kind, (int)size, text, '\0');
}

struct python_counts *python_counts_new(const struct runtime_host *host,
                                        struct python_code_objects *codes,
                                        struct python_arguments *arguments)
{
    if (!host->counting || !counting_has_kind(host->counting, COUNTED_FUNCTION))
        return NULL;
    struct python_counts *counts = alloc_one(struct python_counts);
    counts->host = host;
    counts->codes = codes;
    counts->arguments = arguments;
    counts->listener = -1;
    counts->frames_left = MAX_FRAMES;
    vec_for_each(pattern, &host->counting->patterns)
        if (pattern->kind == COUNTED_FUNCTION)
            vec_push(&counts->patterns, pattern);
    return counts;
}

int python_counts_open(struct python_counts *counts, int *fd, struct error *err)
{
    if (!counts || !counts->host->preload)
        return 0;
    const struct runtime_host *host = counts->host;
    AUTO(buffer_free) struct buffer text = { 0 };
    vec_for_each(pattern, &counts->patterns)
        add_setting(&text, PYTHON_SETTING_PATTERN, (*pattern)->text, strlen((*pattern)->text));
    vec_for_each(argument, &host->arguments) {
        const char *parameter = strchr(*argument, ':') + 1;
        add_setting(&text, PYTHON_SETTING_FUNCTION, *argument, strcspn(*argument, ":"));
        add_setting(&text, PYTHON_SETTING_PARAMETER, parameter, strlen(parameter));
    }
    vec_for_each(name, &host->context_variables)
        add_setting(&text, PYTHON_SETTING_VARIABLE, *name, strlen(*name));
    add_setting(&text, PYTHON_SETTING_VARIABLE, CLIENT_VARIABLE, strlen(CLIENT_VARIABLE));
    if (counts->patterns.len > PYTHON_COUNTS_MAX_PATTERNS ||
        text.len >= PYTHON_COUNTS_SETTINGS_SIZE)
        return error_set(err,
                         "--count was given too much; give at most %d patterns, of 60 KiB in all",
                         PYTHON_COUNTS_MAX_PATTERNS);
    memcpy(counts->header.settings, text.items, text.len);
    counts->header.end = PYTHON_COUNTS_FIRST_RECORD;
    *fd = counts->listener = python_counts_listen(preload_folder(host->preload), err);
    return *fd < 0 ? -1 : 0;
}

static void program_free(struct python_counts *counts, struct program *program)
{
    struct python_counts_header *header = program->file.header;
    if (header) {
        /* After a process's end, a fork of it may still look here before it asks. */
        header->is_over = !program->has_ended || program->lives_on;
        munmap(header, PYTHON_COUNTS_FILE_SIZE);
    }
    counts->record_bytes -= program->file.records.len;
    python_counts_file_free(&program->file);
    buffer_free(&program->cgroup);
    free(program);
}

void python_counts_free(struct python_counts *counts)
{
    if (!counts)
        return;
    map_for_each(entry, &counts->living)
        program_free(counts, entry->pointer);
    vec_for_each(program, &counts->ended)
        program_free(counts, *program);
    scope_close(&counts->listener);
    map_free(&counts->living);
    vec_free(&counts->ended);
    vec_free(&counts->askers);
    vec_free(&counts->patterns);
    free(counts);
}

static struct program *program_of(struct python_counts *counts, const struct process *process)
{
    struct map_entry *entry = map_insert(&counts->living, process->pid, NULL);
    struct program *program = entry->pointer;
    if (!program) {
        program = entry->pointer = alloc_one(struct program);
        *program = (struct program){ process->pid, .seen_ns = clock_monotonic_ns() };
    }
    memcpy(program->name, process->name, sizeof(program->name));
    return program;
}

void python_counts_on_mapped(struct python_counts *counts, struct process *process,
                             const struct mapping *mapping)
{
    if (!counts || !counts->host->counting->is_on || !mapping->origin->binary)
        return;
    const struct preload *preload = counts->host->preload;
    if (interpreter_of(mapping->origin->binary))
        program_of(counts, process)->has_interpreter = true;
    else if (preload && strcmp(mapping->origin->path, preload_path(preload, PRELOAD_CALLS)) == 0)
        program_of(counts, process)->has_library = true;
}

void python_counts_on_forked(struct python_counts *counts, struct process *child)
{
    if (counts && counts->host->preload)
        program_of(counts, child)->is_fork = true;
}

void python_counts_on_frames(struct python_counts *counts, uint32_t pid)
{
    struct program *program = counts ? map_pointer(&counts->living, pid) : NULL;
    if (program)
        program->has_frames = true;
}

static void note_trouble(struct python_counts *counts, const struct program *program,
                         unsigned trouble)
{
    /* Under --no-children, forks are turned away on purpose. */
    if (trouble == PYTHON_FAULT_FORK && !counts->host->processes->children_are_targets)
        return;
    python_counts_note_trouble(&counts->troubles, trouble, program->pid, program->name);
    if (trouble >= PYTHON_FAULT_COUNT || trouble == PYTHON_FAULT_NO_PCRE2)
        vec_for_each(pattern, &counts->patterns)
            (*pattern)->is_answered = true;
}

static const struct interpreter *find_interpreter(const struct process *process)
{
    AUTO(vec_release) vec_mapping mappings = { 0 };
    space_list(&process->space, &mappings);
    vec_for_each(mapping, &mappings) {
        const struct interpreter *interpreter = interpreter_if_readable((*mapping)->origin->binary);
        if (interpreter)
            return interpreter;
    }
    return NULL;
}

/* Under --paused, a program may start and stop its own recording. */
static bool is_recorded(const struct python_counts *counts, uint32_t pid)
{
    return counts->is_recording && clients_admit(counts->host->clients, pid);
}

static void answer(struct python_counts *counts, struct asker asker)
{
    const struct runtime_host *host = counts->host;
    const struct process *process = map_pointer(&host->processes->by_pid, asker.pid);
    if (!process || !process->is_target || process->dead_since_ns || !host->counting->is_on)
        return;
    struct program *program = program_of(counts, process);
    if (program->has_asked)
        return;
    program->has_asked = true;
    const struct interpreter *interpreter = find_interpreter(process);
    if (!interpreter) {
        note_trouble(counts, program, PYTHON_TROUBLE_UNSUPPORTED);
        return;
    }
    program->run = host->describe_process(host->context, process, &program->cgroup);
    counts->header.is_counting = is_recorded(counts, program->pid);
    counts->header.layout = interpreter->for_bpf.layout;
    program->file.header = python_counts_send_file(asker.connection, &counts->header);
    if (!program->file.header)
        note_trouble(counts, program, PYTHON_TROUBLE_NO_FILE);
    program->file.end = PYTHON_COUNTS_FIRST_RECORD;
}

struct label_source {
    const struct runtime_host *host;
    uint32_t pid;
};

/* The variable of hotwalk's client follows those of --context-var. */
static void add_label(void *owner, struct context *context, uint32_t index, uint32_t encoding,
                      struct cursor value)
{
    const struct label_source *source = owner;
    const struct runtime_host *host = source->host;
    if (index >= host->context_variables.len) {
        clients_label(host->clients, source->pid, value, context);
        return;
    }
    const char *key = host->context_variables.items[index];
    AUTO(buffer_free) struct buffer text = { 0 };
    label_value_decode(&text, encoding, value);
    target_labels_set_own(&host->tally->target_labels, context, cursor_over(key, strlen(key)),
                          cursor_over(text.items, text.len));
}

static void label_process(struct tally *tally, struct program *program, struct context *context)
{
    *context = (struct context){ .thread = hash_u64((uint64_t)program->seen_ns) + program->pid };
    context_set_text(context, LABEL_PROCESS,
                     tally_add_task_name(tally, program->name, strlen(program->name)));
    context_set_text(context, LABEL_CGROUP,
                     tally_add_text(tally, buffer_text(&program->cgroup), program->cgroup.len));
    context_set_number(context, LABEL_PID, program->pid);
    if (program->run)
        context_set_number(context, LABEL_RUN, program->run);
}

static void take_counts(struct python_counts *counts, struct program *program)
{
    const struct runtime_host *host = counts->host;
    struct python_counts_file *file = &program->file;
    const struct python_counts_header *header = file->header;
    struct context context;
    label_process(host->tally, program, &context);
    struct python_counts_sink sink = { host->tally,
                                       host->counting->value,
                                       clock_monotonic_ns(),
                                       counts->codes,
                                       counts->arguments,
                                       &context,
                                       header->own_pid == program->pid,
                                       add_label,
                                       &(struct label_source){ host, program->pid },
                                       &counts->frames_left };
    if (counts->record_bytes > MAX_RECORD_BYTES &&
        file->end - PYTHON_COUNTS_FIRST_RECORD > file->records.len) {
        note_trouble(counts, program, PYTHON_FAULT_FULL);
        return;
    }
    counts->record_bytes -= file->records.len;
    if (python_counts_file_take(file, &sink))
        host->counting->has_sampled_stacks |= header->has_sampled;
    counts->record_bytes += file->records.len;

    for (size_t i = 0; i < counts->patterns.len; i++)
        counts->patterns.items[i]->is_answered |= header->has_matched[i];
    for (unsigned fault = 0; fault < PYTHON_FAULT_COUNT; fault++)
        if (header->faults[fault])
            note_trouble(counts, program, fault);
    if (counts->frames_left < PYTHON_COUNTS_MAX_DEPTH)
        note_trouble(counts, program, PYTHON_FAULT_STACKS);
    if (file->is_damaged)
        note_trouble(counts, program, PYTHON_TROUBLE_DAMAGED);
}

static void settle(struct python_counts *counts, struct program *program)
{
    const struct process *process = map_pointer(&counts->host->processes->by_pid, program->pid);
    if (process && !program->has_ended)
        memcpy(program->name, process->name, sizeof(program->name));
    if (program->file.header)
        take_counts(counts, program);
    if (!program->has_interpreter || program->has_asked || program->is_fork)
        return;
    if (!counts->host->preload)
        note_trouble(counts, program, PYTHON_TROUBLE_ALREADY_RUNNING);
    else if (!program->has_ended && clock_monotonic_ns() - program->seen_ns < START_NS)
        return;
    else if (!program->has_library)
        note_trouble(counts, program, PYTHON_TROUBLE_NOT_PRELOADED);
    else if (program->has_frames)
        note_trouble(counts, program, PYTHON_TROUBLE_NEVER_ASKED);
}

void python_counts_on_ended(struct python_counts *counts, const struct process *process,
                            bool may_live_on)
{
    if (!counts || !map_find(&counts->living, process->pid))
        return;
    struct program *program = program_of(counts, process);
    program->has_ended = true;
    program->lives_on = may_live_on;
    if (program->file.header)
        python_counts_file_mark(&program->file);
    /* Its spans are forgotten after this, so take its counts now. One that lives on may be let go
     * as the tally is freed, so that one waits for the next round. */
    if (!may_live_on)
        settle(counts, program);
    vec_push(&counts->ended, program);
    map_remove(&counts->living, process->pid);
}

/* Counts are read at each take. They are also read in each round if they need times, or have
 * labels: a span is forgotten soon after its end. */
static void settle_all(struct python_counts *counts, bool is_take)
{
    vec_for_each(program, &counts->ended) {
        if ((*program)->lives_on)
            settle(counts, *program);
        program_free(counts, *program);
    }
    counts->ended.len = 0;
    map_for_each(entry, &counts->living) {
        struct program *program = entry->pointer;
        const struct python_counts_header *header = program->file.header;
        if (is_take || (header && (header->has_labels || counts->host->tally->keeps_times)))
            settle(counts, program);
    }
}

/* Notes who asks for a file, and how far each file is written. The round then brings all that
 * those depend on: the asker's exec and mappings, and the spans that records name. */
static void begin_round(struct python_counts *counts)
{
    struct asker asker;
    while (counts->listener >= 0 && counts->askers.len < MAX_ASKERS &&
           (asker.connection = python_counts_accept(counts->listener, &asker.pid)) >= 0)
        vec_push(&counts->askers, asker);
    map_for_each(entry, &counts->living) {
        struct program *program = entry->pointer;
        if (program->file.header)
            python_counts_file_mark(&program->file);
    }
}

static void set_recording(struct python_counts *counts, bool is_recording)
{
    counts->is_recording = is_recording;
    map_for_each(entry, &counts->living) {
        const struct program *program = entry->pointer;
        if (program->file.header)
            program->file.header->is_counting = is_recorded(counts, program->pid);
    }
}

void python_counts_on_moment(struct python_counts *counts, enum runtime_moment moment)
{
    if (!counts)
        return;
    switch (moment) {
    case RUNTIME_BEFORE_ROUND:
        begin_round(counts);
        break;
    case RUNTIME_AFTER_ROUND:
        vec_for_each(waiting, &counts->askers) {
            answer(counts, *waiting);
            close(waiting->connection);
        }
        counts->askers.len = 0;
        settle_all(counts, false);
        break;
    case RUNTIME_RESUMED:
    case RUNTIME_PAUSED:
        set_recording(counts, moment == RUNTIME_RESUMED);
        break;
    case RUNTIME_BEFORE_TAKE:
        settle_all(counts, true);
        counts->frames_left = MAX_FRAMES;
        break;
    }
}

void python_counts_add_notices(struct python_counts *counts, struct profile *profile)
{
    if (!counts)
        return;
    python_counts_tell_troubles(&counts->troubles, profile);
    counts->troubles = (struct python_counts_troubles){ 0 };
}
