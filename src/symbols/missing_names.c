/* Ranks files and processes by the frames that they left without names. */
#include "symbols/missing_names.h"

#include "base/alloc.h"
#include "base/buffer.h"
#include "symbols/package.h"
#include "symbols/symbolizer.h"

enum {
    MAX_NOTICES = 3,
    SAMPLES_PER_NOTICED_HIT = 10,
    MIN_SAMPLES = 20, /* fewer cannot tell which file matters */
};

struct missing_entry {
    const char *subject; /* a file's path, or a process's name */
    struct missing_cause cause;
    uint64_t hits, caller_hits;
    bool matters_as_leaf;
    struct root *root;
    bool has_build_id;
};

/* NULL if the cause is not worth telling, or a subject of that name has a worse one. */
static struct missing_entry *add_entry(struct missing_names *list, const char *subject,
                                       const struct missing_cause *cause, uint64_t hits)
{
    if (cause->kind == MISSING_NO_REMEDY)
        return NULL;
    uint32_t id = interner_add_text(&list->subjects, subject);
    if (id == list->entries.len)
        vec_push(&list->entries, { .subject = interner_bytes(&list->subjects, id) });
    struct missing_entry *entry = &list->entries.items[id];
    bool is_worst = !entry->cause.detail || hits > entry->hits;
    entry->hits += hits;
    if (!is_worst)
        return NULL;
    free(entry->cause.detail);
    entry->cause =
        (struct missing_cause){ cause->kind, alloc_string(cause->detail ?: ""), cause->topic };
    return entry;
}

void missing_names_add_caller_hits(struct missing_names *list, const char *subject, uint64_t hits)
{
    uint32_t id;
    if (interner_find(&list->subjects, subject, strlen(subject), &id))
        list->entries.items[id].caller_hits += hits;
}

void missing_names_add_file(struct missing_names *list, const struct binary *binary,
                            const struct missing_cause *cause, uint64_t hits)
{
    struct missing_entry *entry = add_entry(list, binary_path(binary), cause, hits);
    if (entry) {
        root_unref(entry->root);
        entry->root = root_ref(binary_root(binary));
        entry->has_build_id = binary_build_id(binary)[0];
    }
}

void missing_names_add_jit(struct missing_names *list, const char *process_name,
                           const struct missing_cause *cause, uint64_t hits)
{
    add_entry(list, process_name, cause, hits);
}

static void word_stripped(struct buffer *out, const struct missing_entry *entry,
                          const struct missing_report *report)
{
    buffer_printf(out, "%s lacks symbols, so its functions show as offsets; ", entry->subject);
    if (!package_may_hold(entry->subject)) {
        buffer_add_text(out, "build it without stripping, or give its debug file with --debug-dir");
        return;
    }
    package_add_remedy(out, entry->root, entry->subject, report->runtimes);
    buffer_add_text(out, entry->has_build_id && !report->used_debuginfod ? ", or add --debuginfod"
                                                                         : ", or use --debug-dir");
}

static void add_budget_remedy(struct buffer *out, uint32_t factor)
{
    if (factor < SYMBOL_MAX_BUDGET_FACTOR)
        buffer_printf(out, "raise that with --symbol-budget %u, or ",
                      factor * 4 < SYMBOL_MAX_BUDGET_FACTOR ? factor * 4
                                                            : SYMBOL_MAX_BUDGET_FACTOR);
    buffer_add_text(out, "leave debug info unread with --no-inline");
}

static void word(struct buffer *out, const struct missing_entry *entry,
                 const struct missing_report *report)
{
    const char *subject = entry->subject, *detail = entry->cause.detail;
    switch (entry->cause.kind) {
    case MISSING_NO_REMEDY:
    case MISSING_STRIPPED:
        word_stripped(out, entry, report);
        break;
    case MISSING_OTHER_BUILD:
        buffer_printf(out,
                      "%s lacks symbols, and %s is from another build; install the debug file of "
                      "the build that runs, or give it with --debug-dir",
                      subject, detail);
        break;
    case MISSING_NO_SUPPLEMENT:
        buffer_printf(out,
                      "%s lacks inlined frames, since part of its debug info is in %s, which was "
                      "not found; install that file, or give it with --debug-dir",
                      subject, detail);
        break;
    case MISSING_STALE_DWARF:
        buffer_printf(
            out,
            "%s lacks inlined frames, since %s is from another build; install the file of "
            "the build that runs, or give it with --debug-dir",
            subject, detail);
        break;
    case MISSING_DAMAGED:
        buffer_printf(
            out,
            "%s lacks some names, inlined frames or lines, since the debug info in %s is "
            "damaged, or of an unknown kind; check it with 'readelf -wi', and get a whole "
            "copy or build it again",
            subject, detail);
        break;
    case MISSING_OVERWRITTEN:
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
    case MISSING_OUT_OF_TIME:
        buffer_printf(out, "%s lacks some names, inlined frames or lines, since %s; ", subject,
                      detail);
        add_budget_remedy(out, report->budget_factor);
        break;
    case MISSING_OUT_OF_MEMORY:
        buffer_printf(out,
                      "%s lacks some names, inlined frames or lines, since its tables need more "
                      "memory than the %s allowed; ",
                      subject, detail);
        add_budget_remedy(out, report->budget_factor);
        break;
    case MISSING_UNKNOWN_LAYOUT:
    case MISSING_IN_JIT_CODE:
        buffer_printf(out, "%s %s", subject, detail);
        break;
    }
}

static uint64_t cost_of(const struct missing_entry *entry)
{
    return entry->hits + (entry->matters_as_leaf ? 0 : entry->caller_hits);
}

/* Code that ran comes before code that only called. */
static int compare_by_cost(const void *a, const void *b)
{
    const struct missing_entry *left = a, *right = b;
    int order = COMPARE(right->matters_as_leaf, left->matters_as_leaf);
    if (!order)
        order = COMPARE(cost_of(right), cost_of(left));
    return order ? order : strcmp(left->subject, right->subject);
}

static bool is_worth_telling(const struct missing_entry *entry, const struct missing_report *report)
{
    if (entry->cause.kind == MISSING_UNKNOWN_LAYOUT)
        return true;
    return report->sample_count >= MIN_SAMPLES && cost_of(entry) &&
           cost_of(entry) >= report->all_hits / SAMPLES_PER_NOTICED_HIT;
}

static bool has_same_kind(const struct missing_cause *const *causes, size_t count,
                          const struct missing_cause *cause)
{
    for (size_t i = 0; i < count; i++)
        if (causes[i]->kind == cause->kind &&
            strcmp(causes[i]->topic ?: "", cause->topic ?: "") == 0)
            return true;
    return false;
}

void missing_names_report(struct missing_names *list, const struct missing_report *report,
                          struct profile *profile)
{
    vec_for_each(entry, &list->entries)
        entry->matters_as_leaf = entry->hits >= report->all_hits / SAMPLES_PER_NOTICED_HIT;
    vec_sort(&list->entries, compare_by_cost);
    const struct missing_cause *told[MAX_NOTICES];
    size_t told_count = 0;
    vec_for_each(entry, &list->entries) {
        if (!is_worth_telling(entry, report) || told_count == MAX_NOTICES)
            continue;
        /* Nearly every file of a distribution is stripped, so only the worst of a kind is news. */
        if (has_same_kind(told, told_count, &entry->cause))
            continue;
        told[told_count++] = &entry->cause;
        AUTO(buffer_free) struct buffer text = { 0 };
        word(&text, entry, report);
        profile_add_notice(profile, buffer_text(&text));
    }
    missing_names_free(list);
}

void missing_names_free(struct missing_names *list)
{
    vec_for_each(entry, &list->entries) {
        free(entry->cause.detail);
        root_unref(entry->root);
    }
    vec_free(&list->entries);
    interner_free(&list->subjects);
}
