/* Reads and checks the options that say what to record and how. */
#include "cli/recording.h"

#include "abi/labels.h"
#include "abi/records.h"
#include "base/alloc.h"
#include "base/did_you_mean.h"
#include "base/number.h"
#include "base/text.h"
#include "cli/message.h"
#include "runtime/runtime.h"
#include "tally/counting.h"

enum {
    MAX_FREQUENCY_HZ = 50000,
    MIN_RING_BYTES = 4096,
    MAX_RING_BYTES = 1 << 30,
};

#define FIELD(member) offsetof(struct recorder_options, member)

static int parse_count(void *field, const char *value, uint32_t max, struct error *err)
{
    uint64_t number;
    if (number_parse_whole(value, 1, max, &number, err) < 0)
        return -1;
    *(uint32_t *)field = (uint32_t)number;
    return 0;
}

static int parse_ids(void *field, const char *value, struct error *err)
{
    AUTO_FREE char *list = alloc_string(value);
    /* pidof separates them with spaces, and pgrep with newlines. */
    for (char *rest = list, *item; (item = strsep(&rest, ", \n"));) {
        uint32_t id;
        if (parse_count(&id, item, MAX_PID - 1, err) < 0)
            return -1;
        vec_push((vec_u32 *)field, id);
    }
    return 0;
}

static int parse_frequency(void *field, const char *value, struct error *err)
{
    return parse_count(field, value, MAX_FREQUENCY_HZ, err);
}

static int parse_symbol_budget(void *field, const char *value, struct error *err)
{
    return parse_count(field, value, SYMBOL_MAX_BUDGET_FACTOR, err);
}

static int parse_ring_count(void *field, const char *value, struct error *err)
{
    return parse_count(field, value, MAX_RINGS, err);
}

static int parse_ring_size(void *field, const char *value, struct error *err)
{
    if (option_size(field, value, err) < 0)
        return -1;
    if (*(uint64_t *)field < MIN_RING_BYTES || *(uint64_t *)field > MAX_RING_BYTES)
        return error_set(err, "'%s' is out of range; give a size from 4K to 1G", value);
    return 0;
}

/* A second value would silently replace the first, and record less than was asked for. */
static int parse_once(void *field, const char *value, struct error *err)
{
    if (*(const char **)field)
        return error_set(err, "it was given twice; name one, or their common parent with --cgroup");
    return option_text(field, value, err);
}

static int parse_label(void *field, const char *value, struct error *err)
{
    size_t length = strcspn(value, "=");
    if (!length || !value[length] || !value[length + 1])
        return error_set(err, "'%s' is not a label; write KEY=VALUE", value);
    AUTO_FREE char *key = alloc_printf("%.*s", (int)length, value);
    if (label_key_of(key)->is_reserved)
        return error_set(err, "hotwalk sets the label '%s' itself; choose another key", key);
    vec_text *labels = field;
    vec_for_each(label, labels) {
        if (strncmp(*label, value, length + 1) == 0) {
            *label = value;
            return 0;
        }
    }
    vec_push(labels, value);
    return 0;
}

static int parse_context_variable(void *field, const char *value, struct error *err)
{
    if (!*value || strlen(value) > LABEL_MAX_KEY_SIZE || !text_is_clean(value, strlen(value)))
        return error_set(err,
                         "'%s' cannot be a label's key; give a name of 1 to %d bytes of plain text",
                         value, LABEL_MAX_KEY_SIZE);
    vec_text *names = field;
    vec_for_each(name, names)
        if (strcmp(*name, value) == 0)
            return 0;
    if (names->len == MAX_CONTEXT_VARIABLES)
        return error_set(err, "it was given too often; name at most %d variables",
                         MAX_CONTEXT_VARIABLES);
    vec_push(names, value);
    return 0;
}

static int parse_argument(void *field, const char *value, struct error *err)
{
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
    size_t function = strspn(value, NAME_LETTERS ".<>");
    size_t parameter = value[function] == ':' ? strspn(value + function + 1, NAME_LETTERS) : 0;
    if (!function || !parameter || value[function + 1 + parameter] || value[function - 1] == '.')
        return error_set(err,
                         "'%.200s' names no argument; write FUNCTION:PARAMETER with two plain "
                         "ASCII names, as in execute:sql",
                         value);
    if (function > MAX_ARGUMENT_NAME_LENGTH || parameter > MAX_ARGUMENT_NAME_LENGTH)
        return error_set(err, "a name in '%.200s' is too long; give at most %d letters for each",
                         value, MAX_ARGUMENT_NAME_LENGTH);
    vec_text *arguments = field;
    vec_for_each(argument, arguments)
        if (strcmp(*argument, value) == 0)
            return 0;
    if (arguments->len == MAX_ARGUMENTS)
        return error_set(err, "it was given too often; name at most %d arguments", MAX_ARGUMENTS);
    vec_push(arguments, value);
    return 0;
}

static int add_mode(struct mode_list *modes, const char *name, struct error *err)
{
    struct did_you_mean spelling = did_you_mean_for(name);
    for (int mode = 0; mode < MODE_COUNT; mode++) {
        did_you_mean_consider(&spelling, mode_of(mode)->name);
        if (strcmp(name, mode_of(mode)->name) != 0)
            continue;
        mode_list_add(modes, mode);
        return 0;
    }
    if (spelling.nearest)
        return error_set(err, "unknown mode '%s'; did you mean %s?", name, spelling.nearest);
    return error_set(err, "unknown mode '%s'; choose from cpu, wall, memory, heap and network",
                     name);
}

static int parse_modes(void *field, const char *value, struct error *err)
{
    AUTO_FREE char *list = alloc_string(value);
    for (char *rest = list, *name; (name = strsep(&rest, ","));)
        if (add_mode(field, name, err) < 0)
            return -1;
    return 0;
}

static int parse_counted(void *field, const char *value, struct error *err)
{
    AUTO(counting_free) struct counting trial = { 0 };
    return counting_add_pattern(&trial, value, err) < 0 ? -1 : option_texts(field, value, err);
}

const struct option target_options[] = {
    { "all", 'a', NULL, "everything that is visible; the default without a command", option_flag,
      FIELD(target.all) },
    { "pid", 'p', "PID[,PID...]", "those processes and their descendants, present and future",
      parse_ids, FIELD(target.pids) },
    { "no-children", 0, NULL, "leave out the descendants of -p or of the command", option_flag,
      FIELD(target.no_children) },
    { "tid", 't', "TID[,TID...]", "those threads", parse_ids, FIELD(target.tids) },
    { "cgroup", 0, "PATH", "that cgroup and all below it", parse_once, FIELD(target.cgroup) },
    { "unit", 0, "NAME", "the cgroup of a systemd unit", parse_once, FIELD(target.unit) },
    { "container", 0, "ID", "the cgroup of a container, by the start of its id", parse_once,
      FIELD(target.container) },
    { 0 },
};

const struct option sampling_options[] = {
    { "frequency", 'F', "HZ", "samples a second on each CPU", parse_frequency,
      FIELD(frequency_hz) },
    { "label", 0, "KEY=VALUE", "store a label in the profile; can be repeated", parse_label,
      FIELD(labels) },
    { "context-var", 0, "NAME", "label samples with the value of that ContextVar; can be repeated",
      parse_context_variable, FIELD(context_variables) },
    { "argument", 0, "FUNCTION:PARAMETER",
      "show that parameter's value in the function's frames; can be repeated", parse_argument,
      FIELD(arguments) },
    { "debug-dir", 0, "DIR", "where else to look for debug files; can be repeated", option_texts,
      FIELD(symbols.debug_dirs) },
    { "debuginfod", 0, NULL, "fetch missing debug files from the servers in DEBUGINFOD_URLS",
      option_flag, FIELD(symbols.debuginfod) },
    { "debuginfod-timeout", 0, "DURATION", "the time allowed for those downloads", option_duration,
      FIELD(symbols.debuginfod_timeout_ns) },
    { "symbol-budget", 0, "N", "allow N times the usual time and memory for reading debug info",
      parse_symbol_budget, FIELD(symbols.budget_factor) },
    { "ring-size", 0, "SIZE", "the size of each ring buffer; raise it if samples are lost",
      parse_ring_size, FIELD(ring_bytes) },
    { "rings", 0, "N", "the number of ring buffers; one for every 8 CPUs by default",
      parse_ring_count, FIELD(ring_count) },
    { "unsafe-kernel", 0, NULL, "record even on a kernel that can freeze", option_flag,
      FIELD(allow_unsafe_kernel) },
    { 0 },
};

const struct option mode_options[] = {
    { "mode", 0, "MODE[,MODE...]", "cpu (the default), wall, memory, heap or network", parse_modes,
      FIELD(modes) },
    { 0 },
};

const struct option timeline_options[] = {
    { "timeline", 0, NULL, "keep each sample's time", option_flag, FIELD(timeline) },
    { 0 },
};

const struct option count_options[] = {
    { "count", 0, "RE", "count calls of these functions, syscall:NAME or usdt:PROVIDER:NAME",
      parse_counted, FIELD(counts) },
    { 0 },
};

static int parse_inlines(void *field, const char *value, struct error *err)
{
    struct symbol_options *symbols = field;
    symbols->inlines = symbols->lines = true;
    return 0;
}

const struct option inline_options[] = {
    { "debug-info", 0, NULL, "add inlined frames and source lines, which costs memory and time",
      parse_inlines, FIELD(symbols) },
    { 0 },
};

int recording_take_command(struct recorder_options *options, const struct arguments *arguments,
                           struct error *err)
{
    if (arguments->operands.len)
        return error_set(err,
                         "unexpected argument '%s'; put a command after --, as in '-- %s', or give "
                         "a PID with -p",
                         arguments->operands.items[0], arguments->operands.items[0]);
    if (arguments->after_dashes && !*arguments->after_dashes)
        return error_set(err, "no command follows --; name one, or leave out the --");
    options->runs_one_command = arguments->after_dashes;
    options->target.commands = arguments->after_dashes && !target_kind_count(&options->target);
    return 0;
}

static void show_symbol_progress(const char *text)
{
    if (isatty(STDERR_FILENO))
        message_progress("%s", text);
    else
        message_print("%s", text);
}

static void show_warning(const char *text)
{
    message_print("%s", text);
}

int recording_finish_options(struct recorder_options *options, uint32_t default_hz,
                             struct error *err)
{
    const struct target *target = &options->target;
    if (target_kind_count(target) > 1)
        return error_set(err, "several kinds of target were given; use one of -a, -p, -t, "
                              "--cgroup, --unit and --container");
    if (target->no_children && !target->pids.len && !target->commands)
        return error_set(err,
                         "--no-children has no process to apply to; add -p PID, or leave it out");
    if (options->symbols.debuginfod_timeout_ns && !options->symbols.debuginfod)
        return error_set(err, "--debuginfod-timeout limits nothing by itself; add --debuginfod");
    if (!options->counts.len && mode_list_has(&options->modes, MODE_CALLS))
        return error_set(err, "--mode calls has nothing to count; add --count RE");
    if (!options->frequency_hz)
        options->frequency_hz = default_hz;
    options->warn = show_warning;
    options->symbols.progress = show_symbol_progress;
    return 0;
}

void recording_add_counts(struct recorder_options *options)
{
    if (!options->counts.len)
        return;
    if (!options->modes.len)
        mode_list_add(&options->modes, MODE_CPU);
    mode_list_add(&options->modes, MODE_CALLS);
}

void recording_free_options(struct recorder_options *options)
{
    vec_free(&options->target.pids);
    vec_free(&options->target.tids);
    vec_free(&options->labels);
    vec_free(&options->counts);
    vec_free(&options->arguments);
    vec_free(&options->context_variables);
    vec_free(&options->symbols.debug_dirs);
}
