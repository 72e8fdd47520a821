/* Merges, and rebuilds the sum smaller when it has outgrown its bound. */
#include "profile/bounded_sum.h"

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/text.h"
#include "profile/copier.h"
#include "profile/merge.h"

size_t profile_footprint(const struct profile *profile)
{
    return interner_footprint(&profile->strings) + interner_footprint(&profile->modules) +
           interner_footprint(&profile->frames) + interner_footprint(&profile->stacks) +
           interner_footprint(&profile->label_sets) + interner_footprint(&profile->samples) +
           profile->values.len * sizeof(*profile->values.items);
}

static struct copier start_copy(const struct profile *profile)
{
    struct copier copier = { profile, profile_new() };
    copier_description(&copier);
    copier_metrics(&copier);
    return copier;
}

static bool is_id(const char *key)
{
    return strcmp(key, LABEL_PID) == 0 || strcmp(key, LABEL_TID) == 0 ||
           strcmp(key, LABEL_THREAD) == 0 || strcmp(key, LABEL_GREENLET) == 0;
}

/* These two tell the copier beforehand what each entry becomes. */
static void leave_out_ids(struct copier *copier)
{
    AUTO(vec_release) VEC(struct label) kept = { 0 };
    for (uint32_t id = 0; id < interner_count(&copier->from->label_sets); id++) {
        struct label_set set = profile_label_set(copier->from, id);
        kept.len = 0;
        for (const struct label *label = set.labels; label < set.labels + set.len; label++)
            if (!is_id(profile_string(copier->from, label->key)))
                vec_push(&kept, { copier_string(copier, label->key),
                                  copier_string(copier, label->value) });
        *copier_slot(&copier->label_sets, id) =
            1 + profile_add_label_set(copier->to, kept.items, kept.len);
    }
}

static void leave_out_lines(struct copier *copier)
{
    for (uint32_t id = 0; id < interner_count(&copier->from->frames); id++) {
        struct frame frame = copier_translate_frame(copier, id);
        frame.file_offset = 0;
        frame.line = 0;
        *copier_slot(&copier->frames, id) = 1 + profile_add_frame(copier->to, &frame);
    }
}

struct profile *profile_coarsen(const struct profile *profile, enum detail detail)
{
    AUTO(copier_free) struct copier copier = start_copy(profile);
    if (detail >= DETAIL_NO_TIMES)
        copier.to->has_timeline = false;
    if (detail >= DETAIL_NO_IDS)
        leave_out_ids(&copier);
    if (detail >= DETAIL_NO_LINES)
        leave_out_lines(&copier);
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        struct sample sample = copier_sample(&copier, id);
        if (!copier.to->has_timeline)
            sample.time_ns = SAMPLE_NO_TIME;
        profile_add_sample(copier.to, sample, profile_values(profile, id));
    }
    return copier.to;
}

static int compare_by_falling_value(const void *left, const void *right, void *profile)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int64_t ours = *profile_values(profile, a), theirs = *profile_values(profile, b);
    return ours != theirs ? COMPARE(theirs, ours) : COMPARE(a, b);
}

/* Stacks get half of the room, and the processes of the others some more. The rest is for growth.
 */
static struct profile *fold(struct profile *profile, size_t max_bytes, uint64_t *folded)
{
    AUTO(vec_release) vec_u32 order = { 0 };
    for (uint32_t id = 0; id < profile_sample_count(profile); id++)
        vec_push(&order, id);
    if (order.len)
        qsort_r(order.items, order.len, sizeof(*order.items), compare_by_falling_value, profile);

    AUTO(copier_free) struct copier copier = start_copy(profile);
    struct profile *to = copier.to;
    uint32_t frame = profile_add_frame(
        to, &(struct frame){ .function = profile_add_string(to, FUNCTION_OTHER) });
    uint32_t other = profile_add_stack(to, &frame, 1);
    *folded = 0;
    vec_for_each(id, &order) {
        size_t used = profile_footprint(to);
        struct sample sample = { .stack = other, .time_ns = SAMPLE_NO_TIME };
        uint32_t labels = profile_sample(profile, *id)->labels;
        if (used < max_bytes / 2)
            sample = copier_sample(&copier, *id);
        else if (used < max_bytes / 4 * 3 || *copier_slot(&copier.label_sets, labels))
            sample.labels = copier_label_set(&copier, labels);
        profile_add_sample(to, sample, profile_values(profile, *id));
        if (sample.stack == other)
            *folded += (uint64_t)*profile_values(profile, *id);
    }
    profile_add_notice(to, "to bound memory, the rarest stacks are counted as " FUNCTION_OTHER
                           "; choose a shorter time or a narrower target");
    return to;
}

static void replace(struct bounded_sum *sum, struct profile *smaller)
{
    profile_free(sum->profile);
    sum->profile = smaller;
}

static void shrink(struct bounded_sum *sum, size_t max_bytes)
{
    static const char *const notices[DETAIL_NO_LINES + 1] = {
        [DETAIL_NO_IDS] = "to bound memory, threads and ids are left out; choose a shorter time",
        [DETAIL_NO_LINES] = "to bound memory, lines are left out; choose a shorter time",
    };
    while (profile_footprint(sum->profile) > max_bytes && sum->detail < DETAIL_NO_LINES) {
        replace(sum, profile_coarsen(sum->profile, ++sum->detail));
        if (notices[sum->detail])
            profile_add_notice(sum->profile, notices[sum->detail]);
    }
    if (profile_footprint(sum->profile) > max_bytes)
        replace(sum, fold(sum->profile, max_bytes, &sum->folded));
}

/*
 * A recorder's notice starts with an amount, which is true only of its own slice. Of those that
 * differ in their numbers alone, the first is kept, and is said to be of a part of the time.
 */
static void condense_notices(struct profile *sum)
{
    static const char prefix[] = "for a part of the time, ", numerals[] = "0123456789.,<";
    const size_t max_kinds = 10;
    AUTO(interner_free) struct interner kinds = { 0 };
    size_t kept = 0;
    vec_for_each(notice, &sum->notices) {
        const char *text = profile_string(sum, *notice);
        text += text_starts_with(text, prefix) ? strlen(prefix) : 0;
        if (!strspn(text, numerals)) {
            sum->notices.items[kept++] = *notice;
            continue;
        }
        AUTO(buffer_free) struct buffer kind = { 0 };
        for (const char *c = text; *c; c++)
            if (!strchr(numerals, *c))
                buffer_add_char(&kind, *c);
        uint32_t known = interner_count(&kinds);
        if (known < max_kinds && interner_add_text(&kinds, buffer_text(&kind)) == known) {
            AUTO_FREE char *qualified = alloc_printf("%s%s", prefix, text);
            sum->notices.items[kept++] = profile_add_string(sum, qualified);
        }
    }
    sum->notices.len = kept;
}

int bounded_sum_add(struct bounded_sum *sum, const struct profile *more, size_t max_bytes,
                    struct error *err)
{
    if (!sum->profile) {
        sum->profile = profile_coarsen(more, sum->detail);
    } else {
        /* Merging leaves out times by itself. */
        AUTO(profile_freep)
        struct profile *coarse =
            sum->detail > DETAIL_NO_TIMES ? profile_coarsen(more, sum->detail) : NULL;
        if (profile_merge(sum->profile, coarse ? coarse : more, err) < 0)
            return -1;
        condense_notices(sum->profile);
    }
    shrink(sum, max_bytes);
    return 0;
}

void bounded_sum_add_slice(struct bounded_sum *sum, const struct profile *slice, size_t max_bytes)
{
    /* Whatever the wall clock has done in between, a slice follows the one before it. */
    struct profile placed = *slice;
    if (sum->profile)
        placed.start_unix_ns = sum->profile->start_unix_ns + sum->profile->duration_ns;
    struct error impossible;
    bounded_sum_add(sum, &placed, max_bytes, &impossible);
}

void bounded_sum_free(struct bounded_sum *sum)
{
    replace(sum, NULL);
}
