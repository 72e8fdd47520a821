/* Reads the totals from a profile's runs, or sums them from its samples. */
#include "analysis/run_series.h"

bool run_series_add_usage(vec_double *series, const struct cost_input *input, enum usage usage)
{
    AUTO(vec_release) vec_u32 numbers = { 0 };
    cost_table_list_runs(input, &numbers);
    vec_for_each(number, &numbers) {
        const struct run *run = &input->display->profile->runs.items[*number - 1];
        const int64_t totals[USAGE_COUNT] = { run->cpu_ns, run->wall_ns, run->peak_bytes };
        vec_push(series, (double)totals[usage]);
    }
    return numbers.len;
}

bool run_series_add_metric(vec_double *series, const struct cost_input *input, const char *metric)
{
    const struct profile *profile = input->display->profile;
    int column = profile_find_metric(profile, metric);
    if (column < 0)
        return false;
    AUTO(vec_release) vec_u32 places = { 0 };
    size_t first = series->len, runs = cost_table_place_label_sets(input, &places);
    vec_resize(series, first + runs);
    double scale = measure_of(profile, (uint32_t)column).scale;
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        uint32_t place = places.items[profile_sample(profile, id)->labels];
        if (place)
            series->items[first + place - 1] += scale * (double)profile_values(profile, id)[column];
    }
    return true;
}
