/* A sample counts under the most serious thing that any of its frames lacks. */
#include "runtime/v8/sites.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "runtime/v8/naming.h"

void sites_free(struct sites *sites)
{
    vec_free(&sites->places);
    profile_free(take_pointer(sites->frozen));
}

uint32_t sites_of_place(struct sites *sites, struct place *place, struct tally *tally)
{
    const struct isolate *isolate = place->key.isolate;
    if (!place->site) {
        place->number = (uint32_t)sites->places.len;
        vec_push(&sites->places, { isolate, (uint32_t)(place - isolate->places.items) });
        struct site site = { place->number, .runtime = RUNTIME_V8, .kind = SITE_RUNTIME };
        place->site = 1 + tally_add_site(tally, site, NULL);
    }
    return place->site - 1;
}

void sites_freeze(struct sites *sites, const struct isolate *isolate)
{
    vec_for_each(place, &isolate->places) {
        sites->frozen = sites->frozen ?: profile_new();
        sites->places.items[place->number] =
            (struct numbered_place){ NULL, place_export(place, sites->frozen), place_lack(place) };
    }
}

uint32_t sites_export(const struct sites *sites, uint64_t number, struct profile *profile)
{
    const struct numbered_place *numbered = &sites->places.items[number];
    if (numbered->isolate)
        return place_export(&numbered->isolate->places.items[numbered->index], profile);
    struct stack stack = profile_stack(sites->frozen, numbered->index);
    AUTO(vec_release) vec_u32 frames = { 0 };
    for (size_t i = 0; i < stack.len; i++) {
        struct frame frame = *profile_frame(sites->frozen, stack.frames[i]);
        frame.function = profile_add_string(profile, profile_string(sites->frozen, frame.function));
        frame.file = profile_add_string(profile, profile_string(sites->frozen, frame.file));
        frame.path = profile_add_string(profile, profile_string(sites->frozen, frame.path));
        vec_push(&frames, profile_add_frame(profile, &frame));
    }
    return profile_add_stack(profile, frames.items, frames.len);
}

static enum lack lack_of_stack(const struct tally *tally, uint32_t stack, const uint8_t *by_number)
{
    struct stack sites = tally_stack(tally, stack);
    enum lack worst = LACK_NONE;
    for (size_t i = 0; i < sites.len; i++) {
        const struct site *site = tally_site(tally, sites.frames[i]);
        if (site->kind == SITE_RUNTIME && site->runtime == RUNTIME_V8)
            worst = MAX(worst, by_number[site->addr]);
    }
    return worst;
}

void sites_add_notices(const struct sites *sites, const struct tally *tally,
                       struct profile *profile)
{
    if (!sites->places.len)
        return;
    AUTO_FREE uint8_t *by_number = alloc_zeroed(sites->places.len, 1);
    for (size_t i = 0; i < sites->places.len; i++) {
        const struct numbered_place *numbered = &sites->places.items[i];
        const struct isolate *isolate = numbered->isolate;
        by_number[i] = (uint8_t)(isolate ? place_lack(&isolate->places.items[numbered->index])
                                         : numbered->lack);
    }
    uint64_t counts[LACK_COUNT] = { 0 }, total = 0;
    for (uint32_t i = 0; i < tally_entry_count(tally); i++) {
        uint64_t weight = (uint64_t)tally_entry_values(tally, i)[VALUE_TICKS] ?: 1;
        counts[lack_of_stack(tally, tally_entry(tally, i)->stack, by_number)] += weight;
        total += weight;
    }
    for (enum lack lack = LACK_NONE + 1; lack < LACK_COUNT; lack++)
        lack_add_notice(lack, counts[lack], total, profile);
}
