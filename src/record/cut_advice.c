/* Sums cut stacks by reason and file, and words each cause with its remedy. */
#include "record/cut_advice.h"

#include "base/alloc.h"
#include "base/scope.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/notices.h"
#include "runtime/runtimes.h"

#include "arch_abi.h"

enum {
    MAX_CAUSES = 3,
};

struct cause {
    uint64_t count;
    const struct origin *origin; /* or NULL */
    enum stack_end end;
    bool ends_in_kernel; /* no user frame was reached */
};

static const char *explain_unreadable_file(const struct origin *origin)
{
    if (!origin)
        return "their files could not be read; run hotwalk as root, and keep the files until the "
               "recording ends";
    if (origin->failure)
        return origin->failure;
    if (origin->path[0] == '[')
        return "the kernel provides that code without unwind entries, so its callers are unknown";
    return "the mapped part lies in none of the file's segments; check it with readelf -l";
}

static const char *explanation(const struct cause *cause, const struct sample_counts *counts)
{
    const struct origin *origin = cause->origin;
    switch (cause->end) {
    case STACK_NO_MAPPING:
        if (counts->lost_mapping_records)
            return "they lead into code whose mapping records may be among those lost; record "
                   "again";
        return "they lead into no known code, so a return address was overwritten, or a stack was "
               "switched without unwind entries";
    case STACK_FILE_UNREADABLE:
        return explain_unreadable_file(origin);
    case STACK_NO_UNWIND_INFO:
        if (!origin)
            return "their code has no unwind entries; look under [truncated] to see whose it is";
        if (origin->is_jit)
            return runtimes_jit_advice(origin->path).for_cut_stacks;
        return runtimes_jit_advice(text_basename(origin->path)).for_built_in_stubs
                   ?: "it has no unwind entries there; install its debug package, or build it with "
                      "-fasynchronous-unwind-tables";
    case STACK_BAD_UNWIND_INFO:
        return "the unwind entries there lead to no caller; mend the CFI directives if it is "
               "hand-written assembly, else look for what overwrites the stack";
    case STACK_TOO_DEEP:
        if (cause->ends_in_kernel)
            return "their kernel frames reach the limit of kernel.perf_event_max_stack, or 127, so "
                   "only their leaf ends are shown";
        return "they are deeper than hotwalk copies, so only their leaf ends are shown; see the "
               "limits in docs/unwinding.md";
    case STACK_UNREADABLE:
        if (cause->ends_in_kernel)
            return "the kernel gave no frames for them, and their tasks had no user stack";
        return "a page of the stack was absent, as when it is swapped out or is being copied after "
               "a fork; check for memory pressure";
    case STACK_RING_FULL:
        return "deep stacks filled the ring; raise --ring-size, or lower -F";
    case STACK_UNSUPPORTED:
        return "only " ARCH_NAME " code is unwound; build the program for it";
    case STACK_SWITCHED:
        return "the program switches stacks, and the callers lie on one that was not copied; "
               "hotwalk learns a switch from its first samples, so record for longer, or see the "
               "limits in docs/unwinding.md";
    case STACK_OVER_BUDGET:
        return "deriving unwind rules took more time than hotwalk allows for one file; lower -F";
    case STACK_IN_UPROBE:
        return "the kernel was in the middle of another tracer's uprobe; stop that tracer";
    case STACK_BEFORE_WALKER:
        return "they lack a runtime's frames, since it started unannounced and hotwalk was still "
               "loading what reads them; record for longer, or start the command through 'sh -c'";
    case STACK_PROCESS_ENDED:
        return "their process ended before hotwalk had read their generated code; have it run "
               "for longer";
    case STACK_CODE_REPLACED:
        return "their generated code was replaced before hotwalk had read it; give the runtime "
               "more room for code";
    case STACK_READ_BUDGET:
        return "reading their runtime's memory took more time than hotwalk allows; lower -F, or "
               "check for memory pressure";
    case STACK_IN_HEAP:
        return "they are of virtual threads, whose older frames stay in the heap until they are "
               "returned to; the frames that are shown are right";
    default:
        return runtimes_cut_advice(cause->end) ?: "";
    }
}

static int compare_largest_first(const void *left, const void *right)
{
    const struct cause *a = left, *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->end, b->end);
}

static bool depends_on_file(enum stack_end end)
{
    return end == STACK_NO_MAPPING || end == STACK_FILE_UNREADABLE || end == STACK_NO_UNWIND_INFO ||
           end == STACK_BAD_UNWIND_INFO || end == STACK_UNSUPPORTED || end == STACK_SWITCHED;
}

static void add_cause(const struct cause *cause, uint64_t kept, struct profile *profile)
{
    const struct origin *origin = cause->origin;
    notices_printf(profile, "%s of the stacks are cut short%s%s: %s",
                   units_share((double)cause->count, (double)kept).text,
                   !origin          ? ""
                   : origin->is_jit ? " in the JIT code of "
                                    : " in ",
                   origin ? origin->path : "", explanation(cause, &profile->counts));
}

typedef VEC(struct cause) vec_cause;

/* Many short processes can each have their own copy of a file, or their own JIT code. */
static void sum_cuts_by_path(const struct tally *tally, vec_cause *sums)
{
    AUTO(interner_free) struct interner keys = { 0 };
    map_for_each(cut, &tally->cuts) {
        struct cause cause = { 0, map_pointer(&tally->origins, cut->key >> 8), cut->key & 0xff };
        cause.ends_in_kernel =
            !cause.origin && (cause.end == STACK_TOO_DEEP || cause.end == STACK_UNREADABLE);
        AUTO_FREE char *key =
            alloc_printf("%d %s", cause.end, cause.origin ? cause.origin->path : "");
        uint32_t id = interner_add_text(&keys, key);
        if (id >= sums->len)
            vec_push(sums, cause);
        sums->items[id].count += cut->value;
    }
}

void cut_advice_add_notices(const struct tally *tally, struct profile *profile)
{
    uint64_t kept = sample_counts_kept(&tally->counts);
    uint64_t unexplained[STACK_END_COUNT] = { 0 };
    AUTO(vec_release) vec_cause sums = { 0 };
    AUTO(vec_release) vec_cause causes = { 0 };
    sum_cuts_by_path(tally, &sums);
    vec_for_each(sum, &sums) {
        bool is_particular = sum->ends_in_kernel || (sum->origin && depends_on_file(sum->end));
        if (is_particular && is_much(sum->count, kept))
            vec_push(&causes, *sum);
        else if (!sum->ends_in_kernel)
            unexplained[sum->end] += sum->count;
    }
    for (int end = 0; end < STACK_END_COUNT; end++)
        if (is_much(unexplained[end], kept))
            vec_push(&causes, { unexplained[end], NULL, end });
    vec_sort(&causes, compare_largest_first);
    for (size_t i = 0; i < causes.len && i < MAX_CAUSES; i++)
        add_cause(&causes.items[i], kept, profile);
}
