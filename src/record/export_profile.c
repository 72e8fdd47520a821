/* Names sites an origin at a time, then copies stacks, labels and values. */
#include "record/export_profile.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "record/missing_name_hits.h"
#include "runtime/unnamed.h"

struct job {
    const struct export_settings *settings;
    const struct tally *tally;
    struct profile *profile;
    const vec_metric_column *columns;
    uint32_t *site_frames; /* by site: a stack of the profile, with its inlined frames */
};

struct code_site {
    uint64_t addr;
    uint32_t origin, id;
};

static uint32_t stack_of_one(struct profile *profile, struct frame frame)
{
    uint32_t id = profile_add_frame(profile, &frame);
    return profile_add_stack(profile, &id, 1);
}

static uint32_t name_kernel_symbol(struct profile *profile, const char *symbol)
{
    const char *space = strchrnul(symbol, ' ');
    struct frame frame = { .kind = FRAME_KERNEL, .flags = *symbol == '[' ? FRAME_UNNAMED : 0 };
    frame.function = profile_add_bytes(profile, symbol, (size_t)(space - symbol));
    frame.module = profile_add_module(profile, *space ? space + 1 : "[kernel]", "");
    return stack_of_one(profile, frame);
}

static uint32_t name_marker(struct profile *profile, const char *text)
{
    return stack_of_one(profile, (struct frame){ .function = profile_add_string(profile, text),
                                                 .flags = FRAME_UNNAMED });
}

static uint32_t name_plain_site(const struct job *job, const struct site *site)
{
    if (site->kind == SITE_KERNEL)
        return name_kernel_symbol(
            job->profile, interner_bytes(&job->tally->kernel_symbols, (uint32_t)site->addr));
    if (site->kind == SITE_RUNTIME)
        return runtimes_name_site(job->settings->runtimes, site);
    if (site->kind == SITE_CALLED)
        return 0;
    if (site->kind == SITE_EVENT) {
        const char *name = interner_bytes(&job->tally->texts, (uint32_t)site->addr);
        return stack_of_one(job->profile,
                            (struct frame){ .function = profile_add_string(job->profile, name),
                                            .kind = FRAME_NATIVE });
    }
    if (site->kind == SITE_TRUNCATED) {
        uint32_t frame = profile_add_truncated_frame(job->profile);
        return profile_add_stack(job->profile, &frame, 1);
    }
    return name_marker(job->profile,
                       site->kind == SITE_NOT_SAMPLED ? "[not sampled]" : "[unknown]");
}

/* Without the file, an address is only an offset into it. */
static uint32_t name_by_offset(struct profile *profile, const struct origin *origin,
                               uint64_t file_offset)
{
    if (origin->path[0] == '[')
        return name_marker(profile, origin->path);
    AUTO_FREE char *name =
        alloc_printf("[%s+0x%" PRIx64 "]", text_basename(origin->path), file_offset);
    struct frame frame = { .file_offset = file_offset,
                           .function = profile_add_string(profile, name),
                           .flags = FRAME_UNNAMED };
    frame.module = profile_add_module(profile, origin->path, "");
    return stack_of_one(profile, frame);
}

static void answer_queries(const struct job *job, const struct origin *origin,
                           struct symbol_query *queries, size_t count)
{
    if (runtimes_name_origin(job->settings->runtimes, origin, queries, count))
        return;
    if (origin->binary) {
        symbolizer_name_native(job->settings->symbolizer, origin->binary, queries, count,
                               job->profile);
    } else {
        for (size_t i = 0; i < count; i++)
            queries[i].stack = name_by_offset(job->profile, origin, queries[i].addr);
    }
}

/* `sites` are of one origin, sorted by address. */
static void name_origin(const struct job *job, const struct code_site *sites, size_t count,
                        struct missing_name_hits *hits)
{
    AUTO_FREE struct symbol_query *queries = alloc_zeroed(count, sizeof(*queries));
    for (size_t i = 0; i < count; i++)
        queries[i] =
            (struct symbol_query){ .addr = sites[i].addr, .hits = hits->leaf_hits[sites[i].id] };
    answer_queries(job, map_pointer(&job->tally->origins, sites[0].origin), queries, count);
    for (size_t i = 0; i < count; i++) {
        job->site_frames[sites[i].id] = queries[i].stack;
        uint32_t frame = profile_stack(job->profile, queries[i].stack).frames[0];
        hits->is_lacking[sites[i].id] =
            queries[i].is_lacking || profile_frame(job->profile, frame)->flags & FRAME_UNNAMED;
    }
}

static int compare_code_sites(const void *left, const void *right)
{
    const struct code_site *a = left, *b = right;
    return a->origin != b->origin ? COMPARE(a->origin, b->origin) : COMPARE(a->addr, b->addr);
}

static struct stack sites_of(const struct tally *tally, uint32_t stack)
{
    struct time_span when;
    struct stack sites = tally_stack(tally, stack);
    sites.len -= tally_stack_time(tally, stack, &when);
    return sites;
}

static void mark_used_sites(const struct tally *tally, bool *is_used)
{
    for (uint32_t i = 0; i < tally_entry_count(tally); i++) {
        struct stack stack = sites_of(tally, tally_entry(tally, i)->stack);
        for (size_t depth = 0; depth < stack.len; depth++)
            is_used[stack.frames[depth]] = true;
    }
}

static void name_sites(const struct job *job, uint32_t metric)
{
    uint32_t count = interner_count(&job->tally->sites);
    AUTO(missing_name_hits_free) struct missing_name_hits hits;
    missing_name_hits_init(&hits, job->tally, metric);
    AUTO_FREE bool *is_used = alloc_zeroed(count, sizeof(*is_used));
    mark_used_sites(job->tally, is_used);
    AUTO(vec_release) VEC(struct code_site) code = { 0 };
    for (uint32_t id = 0; id < count; id++) {
        const struct site *site = tally_site(job->tally, id);
        if (is_used[id] && site->kind == SITE_CODE)
            vec_push(&code, { site->addr, site->origin, id });
        else if (is_used[id])
            job->site_frames[id] = name_plain_site(job, site);
    }
    vec_sort(&code, compare_code_sites);
    for (size_t first = 0, end = 0; first < code.len; first = end) {
        while (end < code.len && code.items[end].origin == code.items[first].origin)
            end++;
        name_origin(job, code.items + first, end - first, &hits);
    }
    missing_name_hits_add_callers(&hits, job->settings->symbolizer);
    symbolizer_finish(job->settings->symbolizer, hits.sample_count, hits.all_hits, job->profile);
}

/* `names` and `frames` are scratch space. */
static uint32_t name_stack(const struct job *job, uint32_t id, vec_u32 *names, vec_u32 *frames)
{
    struct stack sites = sites_of(job->tally, id);
    names->len = frames->len = 0;
    for (size_t i = 0; i < sites.len; i++)
        vec_push(names, job->site_frames[sites.frames[i]]);
    runtimes_rename_frames(job->settings->runtimes, id, names->items, names->len);
    /* What was called is the leaf, without what is inlined at its start, and is never hidden. */
    uint32_t leaf_kind = sites.len ? tally_site(job->tally, sites.frames[0])->kind : SITE_CODE;
    bool is_call = leaf_kind == SITE_CALLED || leaf_kind == SITE_EVENT;
    size_t above = is_call + (leaf_kind == SITE_CALLED);
    for (size_t i = names->len; i-- > above;) {
        struct stack named = profile_stack(job->profile, names->items[i]);
        vec_append(frames, named.frames, named.len);
    }
    runtimes_edit_stack(job->settings->runtimes, frames->items, frames->len);
    if (is_call)
        vec_push(frames, profile_stack(job->profile, names->items[above - 1]).frames[0]);
    return profile_add_stack(job->profile, frames->items, frames->len);
}

static bool is_given_by_user(const struct job *job, const char *key)
{
    vec_for_each(label, job->settings->labels)
        if (text_starts_with(*label, key) && (*label)[strlen(key)] == '=')
            return true;
    return false;
}

static uint32_t name_context(const struct job *job, uint32_t id)
{
    struct profile *profile = job->profile;
    struct context context;
    tally_read_context(job->tally, id, &context);
    if (job->settings->runtimes->host.clients)
        spans_rename(&job->settings->runtimes->host.clients->spans, &context);
    AUTO(vec_release) VEC(struct label) labels = { 0 };
    for (size_t i = 0; i < context.label_count; i++) {
        if (is_given_by_user(job, context.labels[i].key))
            continue;
        char number[24];
        snprintf(number, sizeof(number), "%" PRIu64, context.labels[i].number);
        vec_push(&labels, profile_text_label(profile, context.labels[i].key,
                                             context.labels[i].text ?: number));
    }
    vec_for_each(label, job->settings->labels) {
        const char *equals = strchr(*label, '=');
        AUTO_FREE char *key = alloc_printf("%.*s", (int)(equals - *label), *label);
        vec_push(&labels, profile_text_label(profile, key, equals + 1));
    }
    return profile_add_label_set(profile, labels.items, labels.len);
}

static void add_metrics(const struct mode_list *modes, vec_metric_column *columns,
                        struct profile *profile)
{
    mode_list_columns(modes, columns);
    vec_for_each(column, columns)
        profile_add_metric(profile, column->metric->name, column->metric->unit);
}

void export_metrics(const struct mode_list *modes, struct profile *profile)
{
    AUTO(vec_release) vec_metric_column columns = { 0 };
    add_metrics(modes, &columns, profile);
}

/* What the tally's stacks and contexts are in the profile, by their ids; 0 until they are named. */
struct sample_names {
    uint32_t *stacks, *label_sets;
    vec_u32 names, frames; /* scratch space */
};

static void sample_names_free(struct sample_names *known)
{
    free(known->stacks);
    free(known->label_sets);
    vec_free(&known->names);
    vec_free(&known->frames);
}

static void add_sample(const struct job *job, struct sample_names *known, struct tally_entry entry,
                       const int64_t *counted)
{
    int64_t values[PROFILE_MAX_METRICS], start_ns = job->settings->start_ns;
    for (size_t i = 0; i < job->columns->len; i++) {
        const struct metric_column *column = &job->columns->items[i];
        values[i] = counted[column->value] *
                    (column->metric->source == METRIC_TICKS_AS_TIME ? job->settings->period_ns : 1);
    }
    if (values_are_zero(values, job->columns->len))
        return;
    if (!known->stacks[entry.stack])
        known->stacks[entry.stack] = name_stack(job, entry.stack, &known->names, &known->frames);
    if (!known->label_sets[entry.context])
        known->label_sets[entry.context] = name_context(job, entry.context);
    struct sample sample = { known->stacks[entry.stack], known->label_sets[entry.context],
                             SAMPLE_NO_TIME };
    if (job->tally->keeps_times)
        sample.time_ns = entry.time_ns > start_ns ? entry.time_ns - start_ns : 0;
    profile_add_sample(job->profile, sample, values);
}

static void add_samples(const struct job *job)
{
    const struct tally *tally = job->tally;
    AUTO(sample_names_free)
    struct sample_names known = {
        alloc_zeroed(interner_count(&tally->stacks), sizeof(uint32_t)),
        alloc_zeroed(interner_count(&tally->contexts), sizeof(uint32_t)),
    };
    struct tally_entry entry;
    int64_t values[PROFILE_MAX_METRICS];
    for (struct packed_place place = tally->packed.first;
         packed_entries_next(&tally->packed, &place, &entry, values, 1 + tally->mode_values);)
        add_sample(job, &known, entry, values);
    for (uint32_t i = 0; i < tally_entry_count(tally); i++)
        if (tally_entry(tally, i)->time_ns != TALLY_SUM_OF_PACKED)
            add_sample(job, &known, *tally_entry(tally, i), tally_entry_values(tally, i));
    for (size_t i = 0; i < tally->kept_by_stack.len; i++)
        unnamed_count(job->profile, known.stacks[i], tally->kept_by_stack.items[i]);
    if (job->settings->running_modes)
        modes_on_named(job->settings->running_modes,
                       &(struct tally_names){ known.stacks, known.label_sets }, job->profile);
}

void export_profile(const struct export_settings *settings, const struct tally *tally,
                    struct profile *profile)
{
    AUTO(vec_release) vec_metric_column columns = { 0 };
    add_metrics(settings->modes, &columns, profile);
    AUTO_FREE uint32_t *site_frames = alloc_zeroed(interner_count(&tally->sites), sizeof(uint32_t));
    const struct job job = { settings, tally, profile, &columns, site_frames };
    runtimes_begin_export(settings->runtimes, settings->symbolizer, profile);
    name_sites(&job, columns.len ? columns.items[0].value : VALUE_TICKS);
    add_samples(&job);
    event_log_export(&tally->events, settings->start_ns, settings->labels, profile);
    runtimes_end_export(settings->runtimes);
}
