/* Ranks files and processes by the frames that they left without names. */
#include "symbols/gaps.h"

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/text.h"
#include "symbols/package.h"

enum {
    MAX_NOTICES = 3,
    SAMPLES_PER_NOTICED_HIT = 10,
    MIN_SAMPLES = 20, /* fewer cannot tell which file matters */
};

struct gap {
    const char *subject; /* a file's path, or a process's name */
    struct gap_cause cause;
    uint64_t hits;
    struct root *root;
    bool has_build_id;
};

bool gap_costs_inlines(enum gap_kind kind)
{
    return kind == GAP_NO_SUPPLEMENT || kind == GAP_OVER_LIMITS;
}

/* NULL if the subject was listed already, or the gap is not worth telling. */
static struct gap *add_gap(struct gap_list *list, const char *subject,
                           const struct gap_cause *cause, uint64_t hits)
{
    if (!hits || cause->kind == GAP_NO_REMEDY)
        return NULL;
    uint32_t id = interner_add_text(&list->subjects, subject);
    if (id < list->gaps.len) {
        list->gaps.items[id].hits += hits;
        return NULL;
    }
    vec_push(&list->gaps, { .subject = interner_bytes(&list->subjects, id),
                            .cause = { cause->kind, alloc_string(cause->detail ?: "") },
                            .hits = hits });
    return &list->gaps.items[id];
}

void gap_list_add_file(struct gap_list *list, const struct binary *binary,
                       const struct gap_cause *cause, uint64_t hits)
{
    struct gap *gap = add_gap(list, binary_path(binary), cause, hits);
    if (gap) {
        gap->root = root_ref(binary_root(binary));
        gap->has_build_id = binary_build_id(binary)[0];
    }
}

void gap_list_add_jit(struct gap_list *list, const char *process_name,
                      const struct gap_cause *cause, uint64_t hits)
{
    add_gap(list, process_name, cause, hits);
}

static void word_stripped(struct buffer *out, const struct gap *gap, bool used_debuginfod)
{
    buffer_printf(out, "%s lacks symbols, so its functions show as offsets; ", gap->subject);
    if (!package_may_hold(gap->subject)) {
        buffer_add_text(out, "build it without stripping, or give its debug file with --debug-dir");
        return;
    }
    package_add_remedy(out, gap->root, gap->subject);
    buffer_add_text(out, gap->has_build_id && !used_debuginfod ? ", or add --debuginfod"
                                                               : ", or use --debug-dir");
}

static const char *jit_remedy(const char *process_name)
{
    if (text_starts_with(process_name, "node"))
        return "run node with --perf-basic-prof";
    if (text_starts_with(process_name, "java"))
        return "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or run "
               "'jcmd PID Compiler.perfmap' before the recording ends";
    return "have its runtime write a perf map (node: --perf-basic-prof; Java: "
           "jcmd PID Compiler.perfmap)";
}

static void word(struct buffer *out, const struct gap *gap, bool used_debuginfod)
{
    const char *subject = gap->subject, *detail = gap->cause.detail;
    switch (gap->cause.kind) {
    case GAP_NO_REMEDY:
    case GAP_STRIPPED:
        word_stripped(out, gap, used_debuginfod);
        break;
    case GAP_OTHER_BUILD:
        buffer_printf(out,
                      "%s lacks symbols, and %s is from another build; install the debug file of "
                      "the build that runs, or give it with --debug-dir",
                      subject, detail);
        break;
    case GAP_NO_SUPPLEMENT:
        buffer_printf(out,
                      "%s lacks inlined frames, since part of its debug info is in %s, which was "
                      "not found; install that file, or give it with --debug-dir",
                      subject, detail);
        break;
    case GAP_OVERWRITTEN:
        buffer_printf(out,
                      "%s was overwritten during the recording, so its functions show as offsets; "
                      "replace a program with mv or install, not with cp",
                      subject);
        break;
    case GAP_OVER_LIMITS:
        buffer_printf(out,
                      "%s lacks some names or lines, since its tables took too much time or "
                      "memory; try --no-inline, and check the file with eu-elflint",
                      subject);
        break;
    case GAP_NO_PERF_MAP:
        buffer_printf(out, "%s runs generated code, and no %s names it; %s", subject, detail,
                      jit_remedy(subject));
        break;
    case GAP_PARTIAL_PERF_MAP:
        buffer_printf(out,
                      "%s runs generated code that %s does not list; have the map written again "
                      "just before the recording ends",
                      subject, detail);
        break;
    case GAP_REFUSED_PERF_MAP:
        buffer_printf(out, "%s runs generated code, but %s; remove that file, and %s", subject,
                      detail, jit_remedy(subject));
        break;
    }
}

static int compare_by_hits(const void *a, const void *b)
{
    const struct gap *left = a, *right = b;
    int order = COMPARE(right->hits, left->hits);
    return order ? order : strcmp(left->subject, right->subject);
}

void gap_list_report(struct gap_list *list, uint64_t sample_count, bool used_debuginfod,
                     struct profile *profile)
{
    vec_sort(&list->gaps, compare_by_hits);
    uint32_t told_kinds = 0;
    vec_for_each(gap, &list->gaps) {
        if (sample_count < MIN_SAMPLES || gap->hits < sample_count / SAMPLES_PER_NOTICED_HIT ||
            __builtin_popcount(told_kinds) == MAX_NOTICES)
            break;
        /* Nearly every file of a distribution is stripped, so only the worst of a kind is news. */
        if (told_kinds & 1U << gap->cause.kind)
            continue;
        told_kinds |= 1U << gap->cause.kind;
        AUTO(buffer_free) struct buffer text = { 0 };
        word(&text, gap, used_debuginfod);
        profile_add_notice(profile, buffer_text(&text));
    }
    gap_list_free(list);
}

void gap_list_free(struct gap_list *list)
{
    vec_for_each(gap, &list->gaps) {
        free(gap->cause.detail);
        root_unref(gap->root);
    }
    vec_free(&list->gaps);
    interner_free(&list->subjects);
}
