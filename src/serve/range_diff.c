/* Shapes both stretches, and has the comparison judged and written. */
#include "serve/range_diff.h"

#include "analysis/waiting.h"
#include "profile/moment.h"
#include "view/comparison.h"

struct sides {
    struct shaping shapings[SIDE_COUNT];
    struct profile *shaped[SIDE_COUNT];
    struct cost_input inputs[SIDE_COUNT];
    struct buffer titles[SIDE_COUNT];
};

static void sides_free(struct sides *sides)
{
    for_each_side(side) {
        display_free(sides->inputs[side].display);
        profile_free(sides->shaped[side]);
        buffer_free(&sides->titles[side]);
    }
}

int range_diff_render(const struct format *format, struct profile *const profiles[SIDE_COUNT],
                      const struct shaping shapings[SIDE_COUNT], struct buffer *out,
                      struct error *err)
{
    AUTO(sides_free) struct sides sides = { 0 };
    const char *metric =
        shapings[SIDE_NEW].metric
            ?: measure_of(profiles[SIDE_NEW], profiles[SIDE_NEW]->default_metric).name;
    for_each_side(side) {
        sides.shapings[side] = shapings[side];
        sides.shapings[side].metric = metric;
        waiting_drop_waits_for_children(profiles[side]);
        if (!(sides.shaped[side] = profile_shape(profiles[side], &sides.shapings[side], err)))
            return -1;
        sides.inputs[side].display = display_new(sides.shaped[side], &sides.shapings[side]);
        moment_spell(profiles[side]->start_unix_ns, &sides.titles[side]);
    }
    const struct diff_options options = { DIFF_DEFAULT_THRESHOLD, DIFF_FALSE_ALARM_RATE };
    AUTO(diff_freep) struct diff *diff = diff_new(sides.inputs, &options);
    const struct run_checks checks = { 0 };
    AUTO(changes_free) struct changes changes = { 0 };
    changes_find(&changes, diff, &checks);
    struct comparison comparison = { diff, &changes, &checks, sides.inputs };
    for_each_side(side)
        comparison.titles[side] = buffer_text(&sides.titles[side]);
    comparison_render(format, &comparison, out);
    return 0;
}
