/*
 * Names the hexadecimal vaddrs on standard input, which must rise, as a recording would.
 * Prints one line for each: its frames from the outermost, joined by ";". Notices go to stderr.
 *
 * symbolize [-i] [-l] [-b BUDGET_FACTOR] [-d DEBUG_DIR] [-D TIMEOUT_MS] FILE
 *     -i inlined frames, -l a tab and PATH:LINE after each frame, -D debuginfod
 */
#include <fcntl.h>

#include "base/clock.h"
#include "runtime/runtimes.h"
#include "symbols/symbolizer.h"

enum {
    HITS_PER_ADDRESS = 100, /* enough for a notice */
};

static void print_progress(const char *text)
{
    fprintf(stderr, "progress: %s\n", text);
}

static void print_stack(const struct profile *profile, uint32_t id, bool with_lines)
{
    struct stack stack = profile_stack(profile, id);
    for (size_t i = 0; i < stack.len; i++) {
        const struct frame *frame = profile_frame(profile, stack.frames[i]);
        fputs(i ? ";" : "", stdout);
        for (const char *c = profile_string(profile, frame->function); *c; c++)
            putchar(*c == ';' ? ':' : *c);
        if (with_lines)
            printf("\t%s:%u", profile_string(profile, frame->path), frame->line);
    }
    putchar('\n');
}

static void name_input(struct symbolizer *symbolizer, struct binary *binary, bool with_lines)
{
    AUTO(vec_release) VEC(struct symbol_query) queries = { 0 };
    for (char line[64]; fgets(line, sizeof(line), stdin);)
        vec_push(&queries, { .addr = strtoull(line, NULL, 16), .hits = HITS_PER_ADDRESS });

    AUTO(profile_freep) struct profile *profile = profile_new();
    symbolizer_name_native(symbolizer, binary, queries.items, queries.len, profile);
    uint64_t hits = queries.len * HITS_PER_ADDRESS;
    symbolizer_finish(symbolizer, hits, hits, profile);
    vec_for_each(query, &queries)
        print_stack(profile, query->stack, with_lines);
    vec_for_each(notice, &profile->notices)
        fprintf(stderr, "%s\n", profile_string(profile, notice->text));
}

static int run(const struct symbol_options *options, const char *file, struct error *err)
{
    AUTO_FREE char *path = realpath(file, NULL);
    AUTO_CLOSE int fd = path ? open(path, O_RDONLY) : -1;
    struct root *root = root_of_self();
    AUTO(binary_freep) struct binary *binary = binary_open(fd, path ?: file, root, err);
    root_unref(root);
    struct symbolizer *symbolizer =
        binary ? symbolizer_new(options, runtimes_for_symbolizer(), err) : NULL;
    if (!symbolizer)
        return -1;
    name_input(symbolizer, binary, options->lines);
    symbolizer_free(symbolizer);
    return 0;
}

int main(int argc, char **argv)
{
    struct symbol_options options = { .progress = print_progress };
    for (int letter; (letter = getopt(argc, argv, "ilb:d:D:")) != -1;) {
        options.inlines |= letter == 'i';
        options.lines |= letter == 'l';
        options.debuginfod |= letter == 'D';
        if (letter == 'b')
            options.budget_factor = (uint32_t)strtoul(optarg, NULL, 10);
        if (letter == 'd')
            vec_push(&options.debug_dirs, optarg);
        if (letter == 'D')
            options.debuginfod_timeout_ns = strtol(optarg, NULL, 10) * NS_PER_MS;
    }
    struct error err = { "usage: symbolize [-i] [-l] [-b N] [-d DIR] [-D MS] FILE" };
    int status = optind + 1 == argc ? run(&options, argv[optind], &err) : -1;
    if (status < 0)
        fprintf(stderr, "%s\n", err.message);
    vec_free(&options.debug_dirs);
    return status < 0 ? 2 : 0;
}
