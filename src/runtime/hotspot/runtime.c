/*
 * HotSpot, the Java virtual machine. Its frames lie on the machine stack, and are named from its
 * memory as they are unwound. Each gets a site beside that of its address, since a perf map, which
 * has the last word, may be written as late as the exit. The export keeps one of the two.
 */
#include "runtime/runtime.h"

#include "base/alloc.h"
#include "profile/notices.h"
#include "runtime/hotspot/sites.h"
#include "runtime/hotspot/tracker.h"

enum {
    MAX_METHODS = 4 * UNWIND_MAX_FRAMES, /* in one stack */
    NOTED_PERCENT = 1,                   /* of stacks with a method that lacks its name */
};

/* One frame of the sample at hand. */
struct noted_frame {
    bool has_site;
    uint32_t site;
    uint64_t sp;
    enum stack_end fault;
};

/* Of one process's generated code, in this tally. */
struct code_facts {
    char *version, *objection; /* of a JVM that cannot be read */
    struct origin *library;    /* held, if so */
    uint64_t stacks, unnamed[STACK_END_COUNT];
    bool is_listed; /* during an export */
};

struct hotspot {
    struct jvm_tracker tracker; /* first, so that the state is also its context */
    const struct runtime_host *host;
    struct java_sites sites;
    struct map facts; /* by origin id */

    /* Of the current sample. */
    const struct sample_record *record;
    const vec_unwound_frame *frames;
    bool has_looked;
    struct tracked_jvm *tracked;
    VEC(struct noted_frame) noted; /* by depth */
    struct java_frame inner;       /* the last of those */
    size_t method_count;           /* in those, with the inlined ones */
    vec_u32 plain_sites;

    /* During an export. */
    struct profile *profile;
    struct code_facts sums;
};

static void *start(const struct runtime_host *host)
{
    struct hotspot *state = alloc_one(struct hotspot);
    state->tracker = (struct jvm_tracker){ &host->processes->origins, host->reader };
    state->host = host;
    return state;
}

static void forget_tally(void *opaque)
{
    struct hotspot *state = opaque;
    java_sites_free(&state->sites);
    map_for_each(entry, &state->facts) {
        struct code_facts *facts = entry->pointer;
        origins_unref(state->tracker.origins, facts->library);
        free(facts->version);
        free(facts->objection);
        free(facts);
    }
    map_free(&state->facts);
}

static void stop(void *opaque)
{
    struct hotspot *state = opaque;
    forget_tally(state);
    vec_free(&state->noted);
    vec_free(&state->plain_sites);
    free(state);
}

static void on_moment(void *opaque, enum runtime_moment moment)
{
    if (moment == RUNTIME_AFTER_ROUND)
        jvm_tracker_after_round(opaque);
}

static void begin_sample(void *opaque, const struct raw_sample *sample,
                         const vec_unwound_frame *frames)
{
    struct hotspot *state = opaque;
    state->record = sample->record;
    state->frames = frames;
    state->has_looked = false;
    state->tracked = NULL;
    state->noted.len = state->method_count = 0;
}

/* NULL unless the sampled process has one. Its process is known only once the walk has begun. */
static struct jvm *sampled_jvm(struct hotspot *state)
{
    if (!state->has_looked)
        state->tracked = jvm_tracker_begin_sample(
            &state->tracker, map_pointer(&state->host->processes->by_pid, state->record->id.pid),
            (int64_t)state->record->header.time_ns);
    state->has_looked = true;
    return state->tracked ? &state->tracked->jvm : NULL;
}

static bool step_generated(void *opaque, struct walk *walk, const struct frame_state *callee,
                           struct frame_state *caller)
{
    struct hotspot *state = opaque;
    struct jvm *jvm = sampled_jvm(state);
    if (!jvm || !jvm_open(jvm) || !code_cache_holds(jvm, frame_ip(callee)))
        return false;
    size_t depth = state->frames->len - 1;
    if (!depth || state->noted.len != depth)
        state->inner = (struct java_frame){ 0 };
    struct java_frame frame;
    walk->verdict = hotspot_step(jvm, walk, &state->inner, callee, caller, &frame);
    uint32_t site = java_sites_add(&state->sites, jvm, &frame, state->host->tally);
    state->method_count +=
        java_sites_depth(&state->sites, tally_site(state->host->tally, site)->addr);
    if (state->method_count > MAX_METHODS)
        walk->verdict = STACK_TOO_DEEP;
    vec_resize(&state->noted, depth);
    vec_push(&state->noted, { true, site, frame_sp(callee), frame.fault });
    state->inner = frame;
    return walk->verdict == STACK_WHOLE;
}

static struct code_facts *facts_of(struct hotspot *state, uint32_t origin_id)
{
    struct map_entry *entry = map_insert(&state->facts, origin_id, NULL);
    if (!entry->pointer)
        entry->pointer = alloc_one(struct code_facts);
    return entry->pointer;
}

static void note_objection(struct code_facts *facts, const struct tracked_jvm *tracked)
{
    const char *release = tracked->jvm.layout.release;
    if (facts->objection)
        return;
    facts->objection = alloc_string(tracked_jvm_objection(tracked));
    facts->version = alloc_printf("HotSpot%s%s", *release ? " " : "", release);
    facts->library = origin_ref(tracked->library);
}

/* What is to be shown at that depth. It has no site if the code is not the JVM's. */
static struct noted_frame noted_at(struct hotspot *state, size_t depth)
{
    const struct unwound_frame *unwound = &state->frames->items[depth];
    if (!unwound->range->is_jit)
        return (struct noted_frame){ 0 };
    if (depth < state->noted.len && state->noted.items[depth].sp == unwound->stack_addr)
        return state->noted.items[depth];
    const struct jvm *jvm = &state->tracked->jvm;
    if (jvm->is_open || tracked_jvm_objection(state->tracked))
        return (struct noted_frame){ 0 };
    struct java_frame frame = { JAVA_FRAME_UNKNOWN, jvm->fault };
    uint32_t site = java_sites_add(&state->sites, NULL, &frame, state->host->tally);
    return (struct noted_frame){ true, site, .fault = frame.fault };
}

/* The depth, from `depth` on, of the frame that a site stands for; or else the count of frames. */
static size_t find_frame(const vec_unwound_frame *frames, size_t depth, const struct site *site)
{
    if (site->kind != SITE_CODE)
        return frames->len;
    while (depth < frames->len &&
           (!frames->items[depth].range || frames->items[depth].range->tag != site->origin))
        depth++;
    return depth;
}

/* Returns the first fault. An earlier runtime may have put its own sites among those of the frames.
 */
static enum stack_end add_sites(struct hotspot *state, struct user_stack *stack)
{
    state->plain_sites.len = 0;
    vec_append(&state->plain_sites, stack->sites->items, stack->sites->len);
    stack->sites->len = 0;
    enum stack_end fault = STACK_WHOLE;
    size_t next_depth = 0;
    vec_for_each(id, &state->plain_sites) {
        vec_push(stack->sites, *id);
        size_t depth = find_frame(stack->frames, next_depth, tally_site(state->host->tally, *id));
        if (depth == stack->frames->len)
            continue;
        next_depth = depth + 1;
        struct noted_frame noted = noted_at(state, depth);
        if (!noted.has_site)
            continue;
        vec_push(stack->sites, noted.site);
        fault = fault ?: noted.fault;
        if (next_depth == stack->frames->len && stack->end == STACK_NO_UNWIND_INFO)
            stack->end = noted.fault ?: STACK_JAVA;
    }
    return fault;
}

static void interleave(void *opaque, struct user_stack *stack)
{
    struct hotspot *state = opaque;
    bool has_generated_code = state->tracked;
    struct jvm *jvm = stack->process->attached[RUNTIME_HOTSPOT] ? sampled_jvm(state) : NULL;
    if (jvm && jvm->is_open)
        java_methods_count_collections(jvm);
    const struct origin *code = stack->process->jit_origins[false];
    if (!jvm || !has_generated_code || !code)
        return;
    struct code_facts *facts = facts_of(state, code->id);
    if (tracked_jvm_objection(state->tracked))
        note_objection(facts, state->tracked);
    enum stack_end fault = add_sites(state, stack);
    tracked_jvm_end_sample(state->tracked, fault ?: stack->end);
    facts->stacks++;
    facts->unnamed[fault] += stack->end == STACK_WHOLE;
}

static void begin_export(void *opaque, struct symbolizer *symbolizer, struct profile *profile)
{
    struct hotspot *state = opaque;
    state->profile = profile;
    state->sums = (struct code_facts){ 0 };
}

static uint32_t name_site(void *opaque, uint64_t number)
{
    const struct hotspot *state = opaque;
    return java_sites_export(&state->sites, number, state->profile);
}

/* Names every address "[jit]". That shows only for a frame that has no Java site beside it. */
static bool name_origin(void *opaque, const struct origin *origin, struct symbol_query *queries,
                        size_t count)
{
    struct hotspot *state = opaque;
    struct profile *profile = state->profile;
    struct code_facts *facts = map_pointer(&state->facts, origin->id);
    if (!facts || (facts->is_listed = runtime_code_is_listed(origin)))
        return false;
    if (facts->objection)
        runtime_note_unread(profile, facts->version, facts->library, facts->objection);
    state->sums.stacks += facts->stacks;
    for (enum stack_end fault = 0; fault < STACK_END_COUNT; fault++)
        state->sums.unnamed[fault] += facts->unnamed[fault];
    struct frame frame = { .function = profile_add_string(profile, "[jit]"),
                           .module = profile_add_module(profile, "[jit]", ""),
                           .kind = FRAME_JIT,
                           .flags = FRAME_UNNAMED };
    uint32_t id = profile_add_frame(profile, &frame);
    uint32_t stack = profile_add_stack(profile, &id, 1);
    for (size_t i = 0; i < count; i++)
        queries[i].stack = stack;
    return true;
}

static void rename_frames(void *opaque, uint32_t stack, uint32_t *names, size_t count)
{
    const struct hotspot *state = opaque;
    const struct tally *tally = state->host->tally;
    const uint32_t *ids = tally_stack(tally, stack).frames;
    for (size_t i = 1; i < count && state->facts.len; i++) {
        const struct site *site = tally_site(tally, ids[i]), *code = tally_site(tally, ids[i - 1]);
        if (site->kind != SITE_RUNTIME || site->runtime != RUNTIME_HOTSPOT ||
            code->kind != SITE_CODE)
            continue;
        const struct code_facts *facts = map_pointer(&state->facts, code->origin);
        names[facts && facts->is_listed ? i : i - 1] = 0;
    }
}

/* Stacks that are cut for the same reasons have their own notices. */
static void end_export(void *opaque)
{
    const struct hotspot *state = opaque;
    const struct code_facts *sums = &state->sums;
    for (enum stack_end fault = STACK_WHOLE + 1; fault < STACK_END_COUNT; fault++) {
        if (sums->unnamed[fault] < 2 || 100 * sums->unnamed[fault] < NOTED_PERCENT * sums->stacks)
            continue;
        notices_printf(
            state->profile,
            "%s of Java's stacks have %s in place of a method; see the limits in docs/java.md",
            units_share((double)sums->unnamed[fault], (double)sums->stacks).text,
            java_unknown_name(fault).text);
    }
}

const struct runtime hotspot_runtime = {
    .start = start,
    .stop = stop,
    .forget_tally = forget_tally,
    .on_moment = on_moment,
    .observer = { .on_mapped = jvm_tracker_on_mapped,
                  .on_forked = jvm_tracker_on_forked,
                  .on_ended = jvm_tracker_on_ended,
                  .detach_process = jvm_tracker_detach_process },
    .begin_sample = begin_sample,
    /* Unread code is never emulated: adapters move a caller's stack pointer behind its back. */
    .unwind = { .step_generated = step_generated,
                .generates_code = is_hotspot,
                .trusts_frame_pointer = hotspot_trusts_frame_pointer },
    .interleave = interleave,
    .begin_export = begin_export,
    .name_site = name_site,
    .name_origin = name_origin,
    .rename_frames = rename_frames,
    .end_export = end_export,
    .cut_end = STACK_JAVA,
    .cut_advice =
        "their Java frames could not be followed to the root; see the limits in docs/java.md",
    .jit_advice =
        (const struct jit_advice[]){
            { "java", "it keeps no frame pointers; run Java with -XX:+PreserveFramePointer",
              "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or run "
              "'jcmd PID Compiler.perfmap' before the recording ends" },
            { 0 },
        },
};
