/* Names and describes each metric. A name never changes. */
#include "serve/metrics.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "base/version.h"

struct series {
    const char *label_value;
    uint64_t value;
};

static void describe(struct buffer *out, const char *name, const char *help)
{
    buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
                  text_ends_with(name, "_total") ? "counter" : "gauge");
}

static void add_number(struct buffer *out, const char *name, uint64_t value, const char *help)
{
    describe(out, name, help);
    buffer_printf(out, "%s %" PRIu64 "\n", name, value);
}

static void add_seconds(struct buffer *out, const char *name, int64_t ns, const char *help)
{
    describe(out, name, help);
    buffer_printf(out, "%s ", name);
    units_add_fixed(out, ns / NS_PER_US, 6);
    buffer_add_char(out, '\n');
}

/* The series end with a zeroed one. */
static void add_family(struct buffer *out, const char *name, const char *label,
                       const struct series *series, const char *help)
{
    describe(out, name, help);
    for (; series->label_value; series++)
        buffer_printf(out, "%s{%s=\"%s\"} %" PRIu64 "\n", name, label, series->label_value,
                      series->value);
}

static void add_samples(struct buffer *out, const struct metrics *metrics)
{
    const struct sample_counts *counts = &metrics->counts;
    add_number(out, "hotwalk_samples_taken_total", sample_counts_taken(counts),
               "Samples taken: those kept and those lost.");
    add_number(out, "hotwalk_samples_kept_total", sample_counts_kept(counts),
               "Samples that reached a profile.");
    add_number(out, "hotwalk_samples_lost_total", counts->lost,
               "Samples that the kernel side had no room for.");
    add_number(out, "hotwalk_samples_missed_total", sample_counts_missed(counts),
               "Samples that the target's CPU time calls for, but that were never taken.");
    add_number(out, "hotwalk_timer_throttles_total", counts->throttles,
               "Times that the kernel stopped a timer for firing too often.");
    struct series reasons[STACK_END_COUNT] = { 0 };
    for (int end = STACK_WHOLE + 1; end < STACK_END_COUNT; end++)
        reasons[end - 1] = (struct series){ stack_end_name(end), counts->kept_by_end[end] };
    add_family(out, "hotwalk_samples_truncated_total", "reason", reasons,
               "Kept samples whose stack did not reach its root.");
    add_number(out, "hotwalk_mapping_records_lost_total", counts->lost_mapping_records,
               "Records of mappings, forks and execs that the kernel dropped.");
    add_family(out, "hotwalk_samples_folded_total", "view",
               (struct series[]){ { "window", metrics->folded.windows },
                                  { "totals", metrics->folded.totals },
                                  { "profile", metrics->folded.profiles },
                                  { "flame", metrics->folded.pages },
                                  { 0 } },
               "Samples counted as [other] to stay within a memory limit.");
    add_number(out, "hotwalk_windows_total", metrics->windows, "Windows that have ended.");
}

static void add_store(struct buffer *out, const struct store_counts *store)
{
    add_number(out, "hotwalk_store_windows_written_total", store->written,
               "Windows written to the folder.");
    add_number(out, "hotwalk_store_windows_dropped_total", store->dropped,
               "Windows that could not be written.");
    add_number(out, "hotwalk_store_windows_deleted_total", store->usage.deleted,
               "Windows deleted for the limit on age or size.");
    add_number(out, "hotwalk_store_bytes", store->usage.bytes, "Size of the folder's windows.");
}

static void add_push(struct buffer *out, const struct outbox_counts *push)
{
    add_family(out, "hotwalk_push_requests_total", "result",
               (struct series[]){
                   { "sent", push->sent_requests }, { "failed", push->failed_requests }, { 0 } },
               "Attempts to push.");
    add_number(out, "hotwalk_push_samples_sent_total", push->sent_samples,
               "Samples that the push target accepted.");
    add_family(out, "hotwalk_push_samples_dropped_total", "reason",
               (struct series[]){ { "queue_full", push->dropped_samples[DROP_QUEUE_FULL] },
                                  { "rejected", push->dropped_samples[DROP_REJECTED] },
                                  { "gave_up", push->dropped_samples[DROP_GAVE_UP] },
                                  { 0 } },
               "Samples that will never reach the push target.");
    add_number(out, "hotwalk_push_profiles_sent_total", push->sent_series,
               "Profiles of one series and window, of any mode, that the push target accepted.");
    add_number(out, "hotwalk_push_profiles_dropped_total", push->dropped_series,
               "Such profiles that will never reach the push target.");
    add_number(out, "hotwalk_push_queue_samples", push->queued_samples,
               "Samples waiting to be pushed.");
    add_number(out, "hotwalk_push_queue_bytes", push->queued_bytes,
               "Size of the requests waiting to be pushed.");
}

static void add_http(struct buffer *out, const struct metrics *metrics)
{
    const struct http_counts *http = &metrics->http;
    add_family(
        out, "hotwalk_http_requests_total", "result",
        (struct series[]){ { "answered", http->answered }, { "refused", http->refused }, { 0 } },
        "Well-formed requests.");
    add_number(out, "hotwalk_http_connections_cut_total", http->cut_off,
               "Connections ended for being too slow, too large or too many.");
    add_number(out, "hotwalk_http_connections", http->open, "Open connections.");
    add_number(out, "hotwalk_http_profile_requests", metrics->waiting_profiles,
               "Requests for a profile whose time is still running.");
}

/* What cannot be read is left out, rather than given as zero. */
static void add_process(struct buffer *out, int64_t start_unix_ns)
{
    add_seconds(out, "process_start_time_seconds", start_unix_ns, "Start time, since 1970.");
    add_seconds(out, "process_cpu_seconds_total", clock_read_ns(CLOCK_PROCESS_CPUTIME_ID),
                "User and system CPU time.");

    AUTO(buffer_free) struct buffer sizes = { 0 };
    if (buffer_add_file(&sizes, AT_FDCWD, "/proc/self/statm", 4096) == 0) {
        uint64_t pages = strtoull(strchrnul(buffer_text(&sizes), ' '), NULL, 10);
        add_number(out, "process_resident_memory_bytes", pages * (uint64_t)getpagesize(),
                   "Resident memory.");
    }
    AUTO_CLOSEDIR DIR *descriptors = opendir("/proc/self/fd");
    if (descriptors) {
        uint64_t count = 0;
        for (const struct dirent *entry; (entry = readdir(descriptors));)
            count += entry->d_name[0] != '.';
        add_number(out, "process_open_fds", count - 1, "Open descriptors.");
    }
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        add_number(out, "process_max_fds", limit.rlim_cur, "The limit on open descriptors.");
}

void metrics_write(const struct metrics *metrics, struct buffer *out)
{
    add_family(out, "hotwalk_build_info", "version",
               (struct series[]){ { HOTWALK_VERSION, 1 }, { 0 } }, "The release.");
    add_number(out, "hotwalk_sampling", metrics->sampling, "1 while samples can be taken.");
    add_number(out, "hotwalk_sampling_frequency_hertz", metrics->frequency_hz,
               "Samples a second on each busy CPU.");
    add_samples(out, metrics);
    add_store(out, &metrics->store);
    add_push(out, &metrics->push);
    add_http(out, metrics);
    add_process(out, metrics->start_unix_ns);
}
