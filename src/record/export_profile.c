/* Names sites an origin at a time, then copies stacks, labels and values. */
#include "record/export_profile.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "record/gap_hits.h"
#include "record/jit_naming.h"
#include "runtime/python/hidden_frames.h"

struct column {
    const char *name, *unit;
    enum mode mode;
    enum tally_value value;
    bool in_periods;
};

static const struct column all_columns[] = {
    { "samples", "count", MODE_CPU, VALUE_TICKS },
    { "cpu", "nanoseconds", MODE_CPU, VALUE_TICKS, .in_periods = true },
    { "wall", "nanoseconds", MODE_WALL, VALUE_WALL_NS },
    { "memory", "bytes", MODE_MEMORY, VALUE_GROWTH },
    { "peak", "bytes", MODE_MEMORY, VALUE_PEAK },
    { "sent", "bytes", MODE_NETWORK, VALUE_SENT },
    { "received", "bytes", MODE_NETWORK, VALUE_RECEIVED },
};

struct job {
    const struct naming *naming;
    const struct tally *tally;
    struct profile *profile;
    uint32_t *site_frames; /* by site: a stack of the profile, with its inlined frames */
    struct python_hidden_frames *plumbing;
    struct jit_naming *jit;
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
    if (site->kind == SITE_PYTHON) {
        uint32_t frame = python_code_objects_add_frame(job->naming->python_code_objects,
                                                       (uint32_t)site->addr, job->profile);
        return profile_add_stack(job->profile, &frame, 1);
    }
    if (site->kind == SITE_GENERATED) {
        const char *name = interner_bytes(&job->tally->texts, (uint32_t)site->addr);
        return stack_of_one(job->profile,
                            (struct frame){ .function = profile_add_string(job->profile, name),
                                            .flags = FRAME_INTERPRETER | FRAME_UNNAMED });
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
    if (origin->binary) {
        python_hidden_frames_add_interpreter(job->plumbing, origin->binary);
        symbolizer_name_native(job->naming->symbolizer, origin->binary, queries, count,
                               job->profile);
    } else if (origin->is_jit) {
        jit_naming_add(job->jit, job->naming->symbolizer, origin, queries, count, job->profile);
    } else {
        for (size_t i = 0; i < count; i++)
            queries[i].stack = name_by_offset(job->profile, origin, queries[i].addr);
    }
}

/* `sites` are of one origin, sorted by address. */
static void name_origin(const struct job *job, const struct code_site *sites, size_t count,
                        struct gap_hits *hits)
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
    return (struct stack){ interner_bytes(&tally->stacks, stack),
                           interner_size(&tally->stacks, stack) / sizeof(uint32_t) -
                               tally_stack_time(tally, stack, &when) };
}

static void mark_used_sites(const struct tally *tally, bool *is_used)
{
    for (uint32_t i = 0; i < tally->values.len; i++) {
        struct stack stack = sites_of(tally, tally_entry(tally, i)->stack);
        for (size_t depth = 0; depth < stack.len; depth++)
            is_used[stack.frames[depth]] = true;
    }
}

static void name_sites(const struct job *job, enum tally_value metric)
{
    uint32_t count = interner_count(&job->tally->sites);
    AUTO(gap_hits_free) struct gap_hits hits;
    gap_hits_init(&hits, job->tally, metric);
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
    gap_hits_add_callers(&hits, job->naming->symbolizer);
    symbolizer_finish(job->naming->symbolizer, hits.sample_count, hits.all_hits, job->profile);
}

static uint32_t name_stack(const struct job *job, uint32_t id, vec_u32 *frames)
{
    struct stack sites = sites_of(job->tally, id);
    frames->len = 0;
    for (size_t i = sites.len; i-- > 0;) {
        uint32_t stack = jit_naming_frame(job->jit, id, i) ?: job->site_frames[sites.frames[i]];
        struct stack named = profile_stack(job->profile, stack);
        vec_append(frames, named.frames, named.len);
    }
    python_hidden_frames_mark(job->plumbing, frames->items, frames->len);
    return profile_add_stack(job->profile, frames->items, frames->len);
}

typedef VEC(struct label) vec_label;

static void add_label(struct profile *profile, vec_label *labels, const char *key,
                      const char *value)
{
    struct label label = { .key = profile_add_string(profile, key) };
    label.value = profile_add_string(profile, value);
    vec_push(labels, label);
}

static void add_number_label(struct profile *profile, vec_label *labels, const char *key,
                             uint64_t number)
{
    char text[24];
    snprintf(text, sizeof(text), "%" PRIu64, number);
    add_label(profile, labels, key, text);
}

static uint32_t name_context(const struct job *job, uint32_t id)
{
    static const char *const states[] = { "running", "runnable", "sleeping", "disk" };
    const struct context *context = tally_context(job->tally, id);
    const struct interner *texts = &job->tally->texts;
    struct profile *profile = job->profile;
    AUTO(vec_release) vec_label labels = { 0 };
    const char *process = interner_bytes(texts, context->process_name),
               *thread = interner_bytes(texts, context->thread_name);
    add_label(profile, &labels, LABEL_PROCESS, *process ? process : "[unnamed]");
    add_label(profile, &labels, LABEL_THREAD, *thread ? thread : "[unnamed]");
    add_label(profile, &labels, LABEL_CGROUP, interner_bytes(texts, context->cgroup));
    add_number_label(profile, &labels, LABEL_PID, context->pid);
    add_number_label(profile, &labels, LABEL_TID, context->tid);
    if (context->greenlet)
        add_number_label(profile, &labels, LABEL_GREENLET, context->greenlet);
    if (context->is_shell)
        add_label(profile, &labels, LABEL_SHELL, "yes");
    if (context->run)
        add_number_label(profile, &labels, LABEL_RUN, context->run);
    if (context->state >= 0 && (size_t)context->state < ARRAY_LEN(states))
        add_label(profile, &labels, LABEL_STATE, states[context->state]);
    vec_for_each(label, job->naming->labels) {
        const char *equals = strchr(*label, '=');
        AUTO_FREE char *key = alloc_printf("%.*s", (int)(equals - *label), *label);
        add_label(profile, &labels, key, equals + 1);
    }
    return profile_add_label_set(profile, labels.items, labels.len);
}

static size_t add_metrics(const struct mode_list *modes, const struct column **columns,
                          struct profile *profile)
{
    size_t count = 0;
    for (size_t i = 0; i == 0 || i < modes->len; i++) {
        for (size_t j = 0; j < ARRAY_LEN(all_columns); j++) {
            if (all_columns[j].mode == (modes->len ? modes->items[i] : MODE_CPU)) {
                columns[count++] = &all_columns[j];
                profile_add_metric(profile, all_columns[j].name, all_columns[j].unit);
            }
        }
    }
    return count;
}

void export_metrics(const struct mode_list *modes, struct profile *profile)
{
    const struct column *columns[ARRAY_LEN(all_columns)];
    add_metrics(modes, columns, profile);
}

void export_profile(const struct naming *naming, const struct tally *tally, struct profile *profile)
{
    const struct column *columns[ARRAY_LEN(all_columns)];
    size_t column_count = add_metrics(naming->modes, columns, profile);
    AUTO_FREE uint32_t *site_frames = alloc_zeroed(interner_count(&tally->sites), sizeof(uint32_t));
    AUTO_FREE uint32_t *stacks = alloc_zeroed(interner_count(&tally->stacks), sizeof(uint32_t));
    AUTO_FREE uint32_t *label_sets =
        alloc_zeroed(interner_count(&tally->contexts), sizeof(uint32_t));
    AUTO(vec_release) vec_u32 frames = { 0 };
    AUTO(python_hidden_frames_freep)
    struct python_hidden_frames *plumbing = python_hidden_frames_new(profile);
    AUTO(jit_naming_freep) struct jit_naming *jit = jit_naming_new(tally);
    const struct job job = { naming, tally, profile, site_frames, plumbing, jit };
    name_sites(&job, column_count ? columns[0]->value : VALUE_TICKS);

    for (uint32_t i = 0; i < tally->values.len; i++) {
        int64_t values[ARRAY_LEN(all_columns)], any = 0;
        for (size_t j = 0; j < column_count; j++) {
            values[j] = tally->values.items[i].of[columns[j]->value] *
                        (columns[j]->in_periods ? naming->period_ns : 1);
            any |= values[j];
        }
        if (!any)
            continue;
        const struct tally_entry *entry = tally_entry(tally, i);
        if (!stacks[entry->stack])
            stacks[entry->stack] = name_stack(&job, entry->stack, &frames);
        if (!label_sets[entry->context])
            label_sets[entry->context] = name_context(&job, entry->context);
        struct sample sample = { stacks[entry->stack], label_sets[entry->context], SAMPLE_NO_TIME };
        if (tally->keeps_times)
            sample.time_ns =
                entry->time_ns > naming->start_ns ? entry->time_ns - naming->start_ns : 0;
        profile_add_sample(profile, sample, values);
    }
}
