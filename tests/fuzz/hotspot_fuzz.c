/*
 * The input is a JVM's memory from BASE_ADDR on, and its stack too. It begins with the exports that
 * describe its tables, and a sample's registers. A byte changes between one walk and the next.
 */
#include "base/alloc.h"
#include "runtime/hotspot/sites.h"
#include "unwind/hooks.h"

enum {
    BASE_ADDR = 0x10000,
    ROUNDS = 4,
    ENDED_ROUND = ROUNDS,
};

struct target {
    struct cursor memory;
    struct jvm jvm;
    struct java_frame inner;
    struct java_sites sites;
    struct tally tally;
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static enum read_failure read_memory(void *source, uint64_t addr, void *bytes, size_t size)
{
    const struct target *target = source;
    bool has_ended = target->jvm.clock.round == ENDED_ROUND;
    struct cursor in = cursor_at(target->memory, has_ended ? UINT64_MAX : addr - BASE_ADDR);
    cursor_read(&in, bytes, size);
    return has_ended ? READ_ENDED : in.failed ? READ_UNMAPPED : READ_NO_FAILURE;
}

static bool step_generated(void *context, struct walk *walk, const struct frame_state *callee,
                           struct frame_state *caller)
{
    struct target *target = context;
    walk->verdict = STACK_JAVA;
    if (!jvm_open(&target->jvm) || !code_cache_holds(&target->jvm, frame_ip(callee)))
        return false;
    struct java_frame frame;
    walk->verdict = hotspot_step(&target->jvm, walk, &target->inner, callee, caller, &frame);
    java_sites_add(&target->sites, &target->jvm, &frame, &target->tally);
    target->inner = frame;
    return walk->verdict == STACK_WHOLE;
}

static void walk(struct target *target, const struct user_snapshot *snapshot)
{
    static const struct unwind_hooks hooks = { .step_generated = step_generated };
    static const struct unwind_hooks *const all_hooks[] = { &hooks };
    static struct unwinder *unwinder;
    if (!unwinder)
        unwinder = unwinder_new((struct unwind_runtimes){ all_hooks, 1 });
    const struct code_range range = { BASE_ADDR, UINT64_MAX, .is_jit = true };
    const struct stack_chunk chunk = { BASE_ADDR, target->memory.next, target->memory.left };
    const struct unwind_input input = { snapshot, &chunk, 1, { &range, 1 }, (void *[]){ target } };
    AUTO(vec_release) vec_unwound_frame frames = { 0 };
    target->inner = (struct java_frame){ 0 };
    if (unwinder_walk(unwinder, &input, &frames) >= STACK_END_COUNT)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct user_snapshot snapshot = { 0 };
    struct cursor in = cursor_at(cursor_over(data, size), JVM_EXPORT_COUNT * sizeof(uint64_t));
    cursor_read(&in, snapshot.registers, sizeof(snapshot.registers));
    if (in.failed)
        return 0;
    AUTO_FREE uint8_t *bytes = alloc_copy(data, size);
    struct target target = { cursor_over(bytes, size), .jvm.memory = { read_memory, &target } };
    for (size_t i = 0; i < JVM_EXPORT_COUNT; i++)
        target.jvm.export_addrs[i] = BASE_ADDR + i * sizeof(uint64_t);
    for (int64_t round = 1; round <= ROUNDS; round++) {
        int64_t now_ns = INT64_MAX / 2 + (round << 31);
        jvm_begin_sample(&target.jvm, (struct jvm_clock){ (uint64_t)round, now_ns, now_ns });
        walk(&target, &snapshot);
        bytes[snapshot.registers[REGISTER_COUNT / 2 + round] % size]++;
    }
    AUTO(profile_freep) struct profile *profile = profile_new();
    for (uint32_t i = 0; i < interner_count(&target.sites.chains); i++)
        java_sites_export(&target.sites, i, profile);
    jvm_forget(&target.jvm);
    if (target.jvm.kept_bytes)
        abort();
    java_sites_free(&target.sites);
    tally_clear(&target.tally, NULL);
    return 0;
}
