/* Spells a profile's counts of samples. */
#include "cli/stats.h"

#include <sys/resource.h>

#include "base/json.h"
#include "base/units.h"
#include "cli/message.h"
#include "process/procfs.h"

enum {
    NS_DECIMALS = 9,
    US_DECIMALS = 6,
};

static void add_sample_counts(struct json *json, const struct sample_counts *counts)
{
    json_add_int(json_key(json, "taken"), (int64_t)sample_counts_taken(counts));
    json_add_int(json_key(json, "kept"), (int64_t)sample_counts_kept(counts));
    json_add_int(json_key(json, "lost"), (int64_t)counts->lost);
    json_open_object(json_key(json, "lost_by_reason"));
    json_add_int(json_key(json, "ring_full"), (int64_t)(counts->lost - counts->lost_busy));
    json_add_int(json_key(json, "scratch_busy"), (int64_t)counts->lost_busy);
    json_close_object(json);
    json_add_int(json_key(json, "whole"), (int64_t)counts->kept_by_end[STACK_WHOLE]);
    json_add_int(json_key(json, "truncated"), (int64_t)sample_counts_truncated(counts));
    json_open_object(json_key(json, "truncated_by_reason"));
    for (int end = STACK_WHOLE + 1; end < STACK_END_COUNT; end++)
        json_add_int(json_key(json, stack_end_name(end)), (int64_t)counts->kept_by_end[end]);
    json_close_object(json);
    json_add_int(json_key(json, "thinned"), (int64_t)counts->thinned);
    json_add_int(json_key(json, "max_weight"), (int64_t)(counts->max_weight ?: 1));
    json_add_int(json_key(json, "lost_mapping_records"), (int64_t)counts->lost_mapping_records);
}

static void add_unnamed(struct json *json, const struct sample_counts *counts)
{
    uint64_t sum = 0;
    for (int lack = 0; lack < NAME_LACK_COUNT; lack++)
        sum += counts->unnamed_by_lack[lack];
    json_add_int(json_key(json, "unnamed"), (int64_t)sum);
    json_open_object(json_key(json, "unnamed_by_reason"));
    for (int lack = 0; lack < NAME_LACK_COUNT; lack++)
        json_add_int(json_key(json, name_lack_name(lack)), (int64_t)counts->unnamed_by_lack[lack]);
    json_close_object(json);
}

static void add_cpu_check(struct json *json, const struct profile *profile)
{
    const struct sample_counts *counts = &profile->counts;
    json_add_int(json_key(json, "missed"), (int64_t)sample_counts_missed(counts));
    json_open_object(json_key(json, "missed_by_reason"));
    for (int cause = 0; cause < MISS_CAUSE_COUNT; cause++)
        json_add_int(json_key(json, miss_cause_name(cause)),
                     (int64_t)counts->missed_by_cause[cause]);
    json_close_object(json);
    json_add_int(json_key(json, "throttles"), (int64_t)counts->throttles);
    if (!profile->period_ns)
        return;
    json_add_fixed(json_key(json, "kernel_cpu_seconds"), (int64_t)counts->kernel_cpu_ns,
                   NS_DECIMALS);
    json_add_fixed(json_key(json, "sampled_cpu_seconds"), (int64_t)counts->sampled_cpu_ns,
                   NS_DECIMALS);
}

static void add_own_usage(struct json *json)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    int64_t cpu_us = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 +
                     usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
    json_add_fixed(json_key(json, "profiler_cpu_seconds"), cpu_us, US_DECIMALS);
    /* Not ru_maxrss, which starts at the size of whatever process started us. */
    json_add_int(json_key(json, "profiler_peak_memory_bytes"),
                 (int64_t)procfs_status_number((uint32_t)getpid(), "VmHWM") * 1024);
}

static void add_runs(struct json *json, const struct profile *profile)
{
    json_open_array(json_key(json, "runs"));
    vec_for_each(run, &profile->runs) {
        json_open_object(json);
        json_add_fixed(json_key(json, "cpu_seconds"), run->cpu_ns, NS_DECIMALS);
        if (run->wall_ns)
            json_add_fixed(json_key(json, "wall_seconds"), run->wall_ns, NS_DECIMALS);
        else
            json_add_null(json_key(json, "wall_seconds"));
        json_add_int(json_key(json, "peak_memory_bytes"), run->peak_bytes);
        json_close_object(json);
    }
    json_close_array(json);
}

static bool is_same_file(const struct outfile *stats, const char *path)
{
    struct error ignored;
    AUTO(outfile_freep) struct outfile *output = outfile_open(path, &ignored);
    return output && outfile_collides(output, stats);
}

struct outfile *stats_open(const char *path, const struct output_settings *settings,
                           const struct outputs *outputs, struct error *err)
{
    AUTO(outfile_freep) struct outfile *stats = outfile_open(path, err);
    if (!stats)
        return NULL;
    if (outfile_is_stdout(stats) && outputs_use_stdout(outputs)) {
        error_format(
            err,
            "the output and --stats would both go to standard output; give one of them a file");
        return NULL;
    }
    vec_for_each(other, &settings->paths) {
        if (is_same_file(stats, *other)) {
            error_format(err, "-o %s and --stats %s are the same file; give each its own", *other,
                         path);
            return NULL;
        }
    }
    const char *default_path = settings->paths.len ? NULL : outputs_first_file(outputs);
    if (default_path && is_same_file(stats, default_path)) {
        error_format(err, "the profile and --stats %s are the same file; give each its own", path);
        return NULL;
    }
    return take_pointer(stats);
}

int stats_write(struct outfile *file, const struct profile *profile, struct error *err)
{
    AUTO(buffer_free) struct buffer out = { 0 };
    struct json json = json_onto(&out);
    json_open_object(&json);
    add_sample_counts(&json, &profile->counts);
    add_unnamed(&json, &profile->counts);
    add_cpu_check(&json, profile);
    json_add_fixed(json_key(&json, "duration_seconds"), profile->duration_ns, NS_DECIMALS);
    json_add_int(json_key(&json, "period_ns"), profile->period_ns);
    add_own_usage(&json);
    add_runs(&json, profile);
    json_open_array(json_key(&json, "notices"));
    vec_for_each(notice, &profile->notices)
        json_add_text(&json, profile_string(profile, notice->text));
    json_close_array(&json);
    json_close_object(&json);
    buffer_add_char(&out, '\n');
    return outfile_commit(file, out.items, out.len, err);
}

void stats_print_summary(const struct profile *profile)
{
    const struct sample_counts *counts = &profile->counts;
    message_print("%s sample%s kept in %s, %s lost, %s cut short%s",
                  units_count((double)sample_counts_kept(counts)).text,
                  sample_counts_kept(counts) == 1 ? "" : "s",
                  units_duration((double)profile->duration_ns).text,
                  units_count((double)counts->lost).text,
                  units_count((double)sample_counts_truncated(counts)).text,
                  sample_counts_spell_missed(counts).text);
    vec_for_each(notice, &profile->notices)
        message_print("%s", profile_string(profile, notice->text));
}
