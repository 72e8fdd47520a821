/* Answers queries from what earlier profiles have learnt, and looks up only the rest. */
#include "symbols/symbolizer.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/scope.h"
#include "symbols/debuginfod.h"
#include "symbols/native.h"
#include "symbols/variables.h"
#include "unwind/unwind.h"

/* CPU time. Once a profile has used its share, each further file gets only a little. */
#define FILE_BUDGET_NS (5 * NS_PER_SECOND)
#define PROFILE_BUDGET_NS (15 * NS_PER_SECOND)
#define LATE_FILE_BUDGET_NS (50 * NS_PER_MS)
/* Answers are forgotten after this long, so that a debug file installed meanwhile is found. */
#define MEMORY_NS (600 * NS_PER_SECOND)
#define IS_LACKING (UINT64_C(1) << 32)

enum {
    MAX_REMEMBERED_BYTES = 6 << 20,
    BYTES_PER_ANSWER = 2 * sizeof(struct map_entry),
};

struct file_answers {
    struct map chains; /* by vaddr, with IS_LACKING */
    struct missing_cause cause;
};

struct symbolizer {
    const struct symbol_options *options;
    struct symbol_runtimes runtimes;
    struct debug_places places;
    struct debuginfod_session *debuginfod; /* NULL unless asked for */

    struct name_table names;
    struct map files; /* their answers, by binary id */
    size_t answer_count;
    int64_t forget_at_ns;

    /* Of the profile that is being named. */
    struct missing_names missing;
    int64_t spent_ns;
};

static int download(void *context, const char *build_id, const char *path)
{
    return debuginfod_session_fetch(context, build_id, path);
}

static int add_debug_dir(struct debug_places *places, const char *dir, struct error *err)
{
    AUTO_FREE char *path = realpath(dir, NULL);
    struct stat status;
    if (!path || stat(path, &status) < 0 || !S_ISDIR(status.st_mode))
        return error_set(err, "--debug-dir %s: %s; give the folder that holds the debug files", dir,
                         path ? "not a folder" : strerror(errno));
    vec_push(&places->own_dirs, take_pointer(path));
    return 0;
}

static int open_places(struct symbolizer *symbolizer, struct error *err)
{
    const struct symbol_options *options = symbolizer->options;
    struct debug_places *places = &symbolizer->places;
    places->own_root = root_of_self();
    vec_for_each(dir, &options->debug_dirs)
        if (add_debug_dir(places, *dir, err) < 0)
            return -1;
    if (!options->debuginfod)
        return 0;
    places->download = download;
    places->context = symbolizer->debuginfod = debuginfod_session_new(options, err);
    return symbolizer->debuginfod ? 0 : -1;
}

static void forget(struct symbolizer *symbolizer)
{
    map_for_each(entry, &symbolizer->files) {
        struct file_answers *answers = entry->pointer;
        map_free(&answers->chains);
        free(answers->cause.detail);
        free(answers);
    }
    map_free(&symbolizer->files);
    name_table_free(&symbolizer->names);
    symbolizer->answer_count = 0;
    symbolizer->forget_at_ns = clock_monotonic_ns() + MEMORY_NS;
}

struct symbolizer *symbolizer_new(const struct symbol_options *options,
                                  struct symbol_runtimes runtimes, struct error *err)
{
    struct symbolizer *symbolizer = alloc_one(struct symbolizer);
    symbolizer->options = options;
    symbolizer->runtimes = runtimes;
    symbolizer->forget_at_ns = clock_monotonic_ns() + MEMORY_NS;
    if (open_places(symbolizer, err) == 0)
        return symbolizer;
    symbolizer_free(symbolizer);
    return NULL;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    forget(symbolizer);
    missing_names_free(&symbolizer->missing);
    debuginfod_session_free(symbolizer->debuginfod);
    vec_for_each(dir, &symbolizer->places.own_dirs)
        free((char *)*dir);
    vec_free(&symbolizer->places.own_dirs);
    root_unref(symbolizer->places.own_root);
    free(symbolizer);
}

static uint32_t budget_factor(const struct symbolizer *symbolizer)
{
    return symbolizer->options->budget_factor ?: 1;
}

static bool is_late(const struct symbolizer *symbolizer)
{
    return symbolizer->spent_ns >= PROFILE_BUDGET_NS * budget_factor(symbolizer);
}

static int64_t allowance_ns(const struct symbolizer *symbolizer)
{
    return (is_late(symbolizer) ? LATE_FILE_BUDGET_NS : FILE_BUDGET_NS) * budget_factor(symbolizer);
}

static char *describe_spent_time(const struct symbolizer *symbolizer)
{
    int64_t limit_ns = is_late(symbolizer) ? PROFILE_BUDGET_NS : FILE_BUDGET_NS;
    return alloc_printf("%s the %" PRId64 " s of CPU time allowed",
                        is_late(symbolizer) ? "other files had used up"
                                            : "its tables need more than",
                        (int64_t)(limit_ns * budget_factor(symbolizer) / NS_PER_SECOND));
}

static void settle_budget(struct symbolizer *symbolizer, const struct budget *budget)
{
    int64_t unused_ns = budget->end_cpu_ns - clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    symbolizer->spent_ns += allowance_ns(symbolizer) - unused_ns;
}

static void learn(struct symbolizer *symbolizer, struct binary *binary, struct vaddr_list vaddrs,
                  struct file_answers *answers)
{
    struct budget budget = budget_of(allowance_ns(symbolizer));
    budget.memory_factor = budget_factor(symbolizer);
    struct native_request request = {
        .binary = binary,
        .vaddrs = vaddrs,
        .inlines = symbolizer->options->inlines,
        .lines = symbolizer->options->lines,
        .places = &symbolizer->places,
        .runtimes = symbolizer->runtimes,
        .budget = &budget,
    };
    AUTO_FREE struct native_answer *found = alloc_zeroed(vaddrs.len, sizeof(*found));
    struct missing_cause cause;
    native_name(&request, &symbolizer->names, found, &cause);
    if (cause.kind == MISSING_OUT_OF_TIME)
        cause.detail = describe_spent_time(symbolizer);
    bool is_lacking = false;
    for (size_t i = 0; i < vaddrs.len; i++) {
        map_insert(&answers->chains, vaddrs.items[i], NULL)->value =
            found[i].chain | (found[i].is_lacking ? IS_LACKING : 0);
        is_lacking |= found[i].is_lacking;
    }
    /* Otherwise the earlier cause still explains the earlier answers. */
    if (is_lacking) {
        free(answers->cause.detail);
        answers->cause = cause;
    } else {
        free(cause.detail);
    }
    symbolizer->answer_count += vaddrs.len;
    settle_budget(symbolizer, &budget);
}

static uint64_t file_offset_of(const struct binary *binary, uint64_t vaddr)
{
    struct cursor bytes = binary_bytes_at(binary, vaddr);
    return bytes.failed ? 0 : (uint64_t)(bytes.next - binary_bytes(binary).next);
}

void symbolizer_name_native(struct symbolizer *symbolizer, struct binary *binary,
                            struct symbol_query *queries, size_t count, struct profile *profile)
{
    struct map_entry *file = map_insert(&symbolizer->files, binary_id(binary), NULL);
    if (!file->pointer)
        file->pointer = alloc_one(struct file_answers);
    struct file_answers *answers = file->pointer;

    AUTO(vec_release) vec_u64 unknown = { 0 };
    for (size_t i = 0; i < count; i++)
        if (!map_find(&answers->chains, queries[i].addr))
            vec_push(&unknown, queries[i].addr);
    if (unknown.len)
        learn(symbolizer, binary, (struct vaddr_list){ unknown.items, unknown.len }, answers);

    struct frame model = {
        .kind = FRAME_NATIVE,
        .module = profile_add_module(profile, binary_path(binary), binary_build_id(binary)),
    };
    uint64_t lacking_hits = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t answer = map_find(&answers->chains, queries[i].addr)->value;
        model.file_offset = file_offset_of(binary, queries[i].addr);
        queries[i].stack = name_table_export(&symbolizer->names, (uint32_t)answer, model, profile);
        queries[i].is_lacking = answer & IS_LACKING;
        lacking_hits += queries[i].is_lacking ? queries[i].hits : 0;
    }
    missing_names_add_file(&symbolizer->missing, binary, &answers->cause, lacking_hits);
}

void symbolizer_name_variable(const struct symbolizer *symbolizer, const struct code_range *files,
                              size_t file_count, uint64_t addr, struct buffer *name)
{
    for (size_t i = 0; i < file_count && !name->len; i++)
        if (files[i].binary && variables_cover(files[i].binary, addr - files[i].bias))
            variables_add_name(files[i].binary, addr - files[i].bias, &symbolizer->places, name);
}

struct function_request symbolizer_function_request(const struct symbolizer *symbolizer,
                                                    struct binary *binary, struct budget *budget)
{
    *budget = budget_of(FILE_BUDGET_NS * budget_factor(symbolizer));
    budget->memory_factor = budget_factor(symbolizer);
    return (struct function_request){ binary, &symbolizer->places, symbolizer->runtimes, budget };
}

struct jit_allowance symbolizer_begin_jit(const struct symbolizer *symbolizer)
{
    return (struct jit_allowance){ budget_of(allowance_ns(symbolizer)),
                                   symbolizer->options->lines };
}

void symbolizer_end_jit(struct symbolizer *symbolizer, const struct jit_allowance *allowance,
                        const char *process_name, const struct missing_cause *cause,
                        uint64_t unnamed_hits)
{
    missing_names_add_jit(&symbolizer->missing, process_name, cause, unnamed_hits);
    settle_budget(symbolizer, &allowance->budget);
}

void symbolizer_add_caller_hits(struct symbolizer *symbolizer, const char *subject, uint64_t hits)
{
    missing_names_add_caller_hits(&symbolizer->missing, subject, hits);
}

void symbolizer_finish(struct symbolizer *symbolizer, uint64_t sample_count, uint64_t all_hits,
                       struct profile *profile)
{
    bool should_ask_again =
        symbolizer->debuginfod && debuginfod_session_finish(symbolizer->debuginfod, profile);
    struct missing_report report = { sample_count, all_hits, symbolizer->debuginfod,
                                     budget_factor(symbolizer), symbolizer->runtimes };
    missing_names_report(&symbolizer->missing, &report, profile);
    symbolizer->spent_ns = 0;

    size_t bytes = symbolizer->names.size_bytes + symbolizer->answer_count * BYTES_PER_ANSWER;
    if (should_ask_again || bytes > MAX_REMEMBERED_BYTES ||
        clock_monotonic_ns() > symbolizer->forget_at_ns)
        forget(symbolizer);
}
