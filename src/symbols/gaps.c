/* Ranks files and processes by the frames that they left without names. */
#include "symbols/gaps.h"

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/text.h"
#include "symbols/package.h"
#include "symbols/symbolizer.h"

enum {
    MAX_NOTICES = 3,
    SAMPLES_PER_NOTICED_HIT = 10,
    MIN_SAMPLES = 20, /* fewer cannot tell which file matters */
};

struct gap {
    const char *subject; /* a file's path, or a process's name */
    struct gap_cause cause;
    uint64_t hits, caller_hits;
    bool matters_as_leaf;
    struct root *root;
    bool has_build_id;
};

/* NULL if the gap is not worth telling, or a subject of that name has a worse one. */
static struct gap *add_gap(struct gap_list *list, const char *subject,
                           const struct gap_cause *cause, uint64_t hits)
{
    if (cause->kind == GAP_NO_REMEDY)
        return NULL;
    uint32_t id = interner_add_text(&list->subjects, subject);
    if (id == list->gaps.len)
        vec_push(&list->gaps, { .subject = interner_bytes(&list->subjects, id) });
    struct gap *gap = &list->gaps.items[id];
    bool is_worst = !gap->cause.detail || hits > gap->hits;
    gap->hits += hits;
    if (!is_worst)
        return NULL;
    free(gap->cause.detail);
    gap->cause = (struct gap_cause){ cause->kind, alloc_string(cause->detail ?: "") };
    return gap;
}

void gap_list_add_caller_hits(struct gap_list *list, const char *subject, uint64_t hits)
{
    uint32_t id;
    if (interner_find(&list->subjects, subject, strlen(subject), &id))
        list->gaps.items[id].caller_hits += hits;
}

void gap_list_add_file(struct gap_list *list, const struct binary *binary,
                       const struct gap_cause *cause, uint64_t hits)
{
    struct gap *gap = add_gap(list, binary_path(binary), cause, hits);
    if (gap) {
        root_unref(gap->root);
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
    if (text_starts_with(process_name, "python"))
        return "to see the Python code instead, turn off what generates it, as with PYTHON_JIT=0 "
               "or NUMBA_DISABLE_JIT=1";
    return "have its runtime write a perf map (node: --perf-basic-prof; Java: "
           "jcmd PID Compiler.perfmap)";
}

static void add_budget_remedy(struct buffer *out, uint32_t factor)
{
    if (factor < SYMBOL_MAX_BUDGET_FACTOR)
        buffer_printf(out, "raise that with --symbol-budget %u, or ",
                      factor * 4 < SYMBOL_MAX_BUDGET_FACTOR ? factor * 4
                                                            : SYMBOL_MAX_BUDGET_FACTOR);
    buffer_add_text(out, "leave debug info unread with --no-inline");
}

static void word(struct buffer *out, const struct gap *gap, const struct gap_report *report)
{
    const char *subject = gap->subject, *detail = gap->cause.detail;
    switch (gap->cause.kind) {
    case GAP_NO_REMEDY:
    case GAP_STRIPPED:
        word_stripped(out, gap, report->used_debuginfod);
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
    case GAP_STALE_DWARF:
        buffer_printf(
            out,
            "%s lacks inlined frames, since %s is from another build; install the file of "
            "the build that runs, or give it with --debug-dir",
            subject, detail);
        break;
    case GAP_DAMAGED:
        buffer_printf(
            out,
            "%s lacks some names, inlined frames or lines, since the debug info in %s is "
            "damaged, or of an unknown kind; check it with 'readelf -wi', and get a whole "
            "copy or build it again",
            subject, detail);
        break;
    case GAP_OVERWRITTEN:
        if (*detail)
            buffer_printf(
                out,
                "%s shows as offsets, since %s was overwritten while it was read; record again",
                subject, detail);
        else
            buffer_printf(
                out,
                "%s was overwritten during the recording, so its functions show as offsets; "
                "replace a program with mv or install, not with cp",
                subject);
        break;
    case GAP_OUT_OF_TIME:
        buffer_printf(out, "%s lacks some names, inlined frames or lines, since %s; ", subject,
                      detail);
        add_budget_remedy(out, report->budget_factor);
        break;
    case GAP_OUT_OF_MEMORY:
        buffer_printf(out,
                      "%s lacks some names, inlined frames or lines, since its tables need more "
                      "memory than the %s allowed; ",
                      subject, detail);
        add_budget_remedy(out, report->budget_factor);
        break;
    case GAP_UNKNOWN_LAYOUT:
        buffer_printf(out, "%s %s", subject, detail);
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
    case GAP_PARTIAL_JITDUMP:
        buffer_printf(
            out,
            "%s runs generated code that %s does not list; a runtime may hold its records "
            "back until it exits by itself, so let it do that, or %s",
            subject, detail, jit_remedy(subject));
        break;
    case GAP_REFUSED_JITDUMP:
        buffer_printf(out, "%s runs generated code, but %s; %s instead", subject, detail,
                      jit_remedy(subject));
        break;
    case GAP_AMBIGUOUS_JIT_CODE:
        buffer_printf(out,
                      "%s had different code at one address, and its files do not tell which ran "
                      "when; have it write a jitdump file, which has times",
                      subject);
        break;
    case GAP_REFUSED_PERF_MAP:
        buffer_printf(out, "%s runs generated code, but %s; remove that file, and %s", subject,
                      detail, jit_remedy(subject));
        break;
    }
}

static uint64_t cost_of(const struct gap *gap)
{
    return gap->hits + (gap->matters_as_leaf ? 0 : gap->caller_hits);
}

/* Code that ran comes before code that only called. */
static int compare_by_cost(const void *a, const void *b)
{
    const struct gap *left = a, *right = b;
    int order = COMPARE(right->matters_as_leaf, left->matters_as_leaf);
    if (!order)
        order = COMPARE(cost_of(right), cost_of(left));
    return order ? order : strcmp(left->subject, right->subject);
}

static bool is_worth_telling(const struct gap *gap, const struct gap_report *report)
{
    if (gap->cause.kind == GAP_UNKNOWN_LAYOUT)
        return true;
    return report->sample_count >= MIN_SAMPLES && cost_of(gap) &&
           cost_of(gap) >= report->all_hits / SAMPLES_PER_NOTICED_HIT;
}

void gap_list_report(struct gap_list *list, const struct gap_report *report,
                     struct profile *profile)
{
    vec_for_each(gap, &list->gaps)
        gap->matters_as_leaf = gap->hits >= report->all_hits / SAMPLES_PER_NOTICED_HIT;
    vec_sort(&list->gaps, compare_by_cost);
    uint32_t told_kinds = 0;
    vec_for_each(gap, &list->gaps) {
        if (!is_worth_telling(gap, report) || __builtin_popcount(told_kinds) == MAX_NOTICES)
            continue;
        /* Nearly every file of a distribution is stripped, so only the worst of a kind is news. */
        if (told_kinds & 1U << gap->cause.kind)
            continue;
        told_kinds |= 1U << gap->cause.kind;
        AUTO(buffer_free) struct buffer text = { 0 };
        word(&text, gap, report);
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
