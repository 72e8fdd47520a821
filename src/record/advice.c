/* Turns the largest causes of cut stacks, and any loss, into notices. */
#include "record/advice.h"

#include "base/alloc.h"
#include "base/text.h"
#include "base/units.h"

enum {
    MAX_CAUSES = 3,
    MIN_SAMPLES = 3,
    MIN_PERCENT = 1,
};

struct cause {
    uint64_t count;
    const struct origin *origin; /* or NULL */
    enum stack_end end;
};

static const char *explanation(const struct cause *cause)
{
    const struct origin *origin = cause->origin;
    switch (cause->end) {
    case STACK_NO_MAPPING:
        return "they lead into no known code; record again if mapping records were lost, else the "
               "stack is damaged or was switched by hand";
    case STACK_FILE_UNREADABLE:
        if (!origin)
            return "their files could not be read; run hotwalk as root, and keep the files until "
                   "the recording ends";
        return origin->failure ?: "it is not a usable ELF file; check it with readelf";
    case STACK_NO_UNWIND_INFO:
        if (!origin)
            return "their code has no unwind entries; look under [truncated] to see whose it is";
        if (origin->is_jit && text_starts_with(origin->path, "java"))
            return "it keeps no frame pointers; run Java with -XX:+PreserveFramePointer";
        if (origin->is_jit)
            return "it keeps no frame pointers; have the runtime keep them, or turn its JIT off";
        return "it has no unwind entries there; install its debug package, or build it with "
               "-fasynchronous-unwind-tables";
    case STACK_BAD_UNWIND_INFO:
        return "the unwind entries are wrong there, as in some hand-written assembly; mend the CFI "
               "directives";
    case STACK_TOO_DEEP:
        return "they are deeper than hotwalk copies, so only their leaf ends are shown; see the "
               "limits in docs/unwinding.md";
    case STACK_RING_FULL:
        return "deep stacks filled the ring; raise --ring-size, or lower -F";
    case STACK_UNSUPPORTED:
        return "only x86-64 code is unwound; build the program for it";
    case STACK_PYTHON:
        return "their Python frames could not be followed to the root; see the limits in "
               "docs/python.md";
    default:
        return "part of the stack could not be read, as when it is swapped out; check for memory "
               "pressure";
    }
}

static int compare_largest_first(const void *left, const void *right)
{
    const struct cause *a = left, *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->end, b->end);
}

static bool is_much(uint64_t count, uint64_t total)
{
    return count >= MIN_SAMPLES && count * 100 >= total * MIN_PERCENT;
}

static bool depends_on_file(enum stack_end end)
{
    return end != STACK_TOO_DEEP && end != STACK_RING_FULL && end != STACK_UNREADABLE &&
           end != STACK_PYTHON;
}

static void add_cause(const struct cause *cause, uint64_t kept, struct profile *profile)
{
    const struct origin *origin = cause->origin;
    AUTO_FREE char *text = alloc_printf("%s of the stacks are cut short%s%s: %s",
                                        units_share((double)cause->count, (double)kept).text,
                                        !origin          ? ""
                                        : origin->is_jit ? " in the JIT code of "
                                                         : " in ",
                                        origin ? origin->path : "", explanation(cause));
    profile_add_notice(profile, text);
}

typedef VEC(struct cause) vec_cause;

/* Many short processes can each have their own copy of a file, or their own JIT code. */
static void sum_cuts_by_path(const struct tally *tally, vec_cause *sums)
{
    AUTO(interner_free) struct interner keys = { 0 };
    map_for_each(cut, &tally->cuts) {
        struct cause cause = { 0, map_pointer(&tally->origins, cut->key >> 8), cut->key & 0xff };
        AUTO_FREE char *key =
            alloc_printf("%d %s", cause.end, cause.origin ? cause.origin->path : "");
        uint32_t id = interner_add_text(&keys, key);
        if (id >= sums->len)
            vec_push(sums, cause);
        sums->items[id].count += cut->value;
    }
}

static void advise_on_cuts(const struct tally *tally, struct profile *profile)
{
    uint64_t kept = account_kept(&tally->account);
    uint64_t unexplained[STACK_END_COUNT] = { 0 };
    AUTO(vec_release) vec_cause sums = { 0 };
    AUTO(vec_release) vec_cause causes = { 0 };
    sum_cuts_by_path(tally, &sums);
    vec_for_each(sum, &sums) {
        if (sum->origin && depends_on_file(sum->end) && is_much(sum->count, kept))
            vec_push(&causes, *sum);
        else
            unexplained[sum->end] += sum->count;
    }
    for (int end = 0; end < STACK_END_COUNT; end++)
        if (is_much(unexplained[end], kept))
            vec_push(&causes, { unexplained[end], NULL, end });
    vec_sort(&causes, compare_largest_first);
    for (size_t i = 0; i < causes.len && i < MAX_CAUSES; i++)
        add_cause(&causes.items[i], kept, profile);
}

void advice_add_notices(const struct tally *tally, uint64_t ring_bytes, struct profile *profile)
{
    const struct account *account = &profile->account;
    if (is_much(account->lost, account_taken(account))) {
        AUTO_FREE char *text =
            alloc_printf("%s of the samples were lost because a ring of %s filled before hotwalk "
                         "could read it; raise --ring-size, lower -F, or give hotwalk more CPU",
                         units_share((double)account->lost, (double)account_taken(account)).text,
                         units_bytes((double)ring_bytes).text);
        profile_add_notice(profile, text);
    }
    if (account->lost_mapping_records) {
        AUTO_FREE char *text =
            alloc_printf("%s records of new processes and mappings were lost, so short processes "
                         "may lack names; give hotwalk more CPU, as with 'nice -n -10'",
                         units_count((double)account->lost_mapping_records).text);
        profile_add_notice(profile, text);
    }
    advise_on_cuts(tally, profile);
}
