/* Labelling and splitting windows for Pyroscope, and delivering them. */
#include "unit.h"

#include <event2/http.h>
#include <jansson.h>
#include <netinet/in.h>

#include "base/alloc.h"
#include "base/base64.h"
#include "base/gzip.h"
#include "formats/read.h"
#include "profiles.h"
#include "serve/pyroscope.h"
#include "serve/workload.h"
#include "slices.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static struct error err;

static void cgroups_name_services_and_containers(void **state)
{
    static const char *const cases[][4] = {
        { "/system.slice/nginx.service", "worker", "nginx", "" },
        { "/system.slice/system-postgresql.slice/postgresql@15-main.service", "p", "postgresql",
          "" },
        { "/user.slice/user-1000.slice/user@1000.service/app.slice/a.scope", "vim", "vim", "" },
        { "/system.slice/docker-" ID ".scope", "redis", "redis", ID },
        { "/kubepods/burstable/pod1/" ID, "java", "java", ID },
        { "/system.slice/containerd.service/kubepods-pod1.slice:cri-containerd:" ID, "go", "go",
          ID },
        { "/machine.slice/libpod-conmon-" ID ".scope", "conmon", "conmon", "" },
        { "/", "kworker/3:1", "kworker", "" },
        { NULL, NULL, "unknown", "" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct workload workload = workload_of(cases[i][0], cases[i][1]);
        assert_string_equal(workload.service, cases[i][2]);
        assert_string_equal(workload.container, cases[i][3]);
    }
}

struct received {
    size_t requests, profiles, first_parts, max_depth;
    int64_t samples, leaf_samples;
    int64_t last_start_ms;
    struct buffer labels; /* a line for each profile */
};

static size_t receive_series(const json_t *series, struct received *received)
{
    size_t index;
    const json_t *label;
    json_array_foreach(json_object_get(series, "labels"), index, label) buffer_printf(
        &received->labels, "%s=%s ", json_string_value(json_object_get(label, "name")),
        json_string_value(json_object_get(label, "value")));
    buffer_add_char(&received->labels, '\n');

    AUTO(buffer_free) struct buffer compressed = { 0 };
    AUTO(buffer_free) struct buffer raw = { 0 };
    const json_t *sample = json_array_get(json_object_get(series, "samples"), 0);
    assert_true(
        base64_decode(&compressed, json_string_value(json_object_get(sample, "rawProfile"))));
    assert_int_equal(gzip_expand(&raw, compressed.items, compressed.len, SIZE_MAX / 2, &err), 0);
    AUTO(profile_freep) struct profile *part = profile_read_bytes(raw.items, raw.len, "part", &err);
    assert_in_range(profile_sample_count(part), 1, 16000);
    for (uint32_t id = 0; id < profile_sample_count(part); id++) {
        size_t depth = profile_stack(part, profile_sample(part, id)->stack).len;
        received->max_depth = depth > received->max_depth ? depth : received->max_depth;
    }
    assert_true(part->start_unix_ns / NS_PER_MS == 1000 ||
                part->start_unix_ns / NS_PER_MS == received->last_start_ms + 1);
    received->first_parts += part->start_unix_ns == NS_PER_SECOND;
    received->last_start_ms = part->start_unix_ns / NS_PER_MS;
    received->profiles++;
    received->samples += slice_count(part, NULL);
    received->leaf_samples += slice_count(part, "leaf");
    return raw.len;
}

static struct received receive(const struct profile *window)
{
    AUTO(vec_release) vec_parcel parcels = { 0 };
    assert_int_equal(pyroscope_pack(window, "node1", &parcels, &err), 0);
    struct received received = { .requests = parcels.len };
    int64_t counted = 0;
    vec_for_each(parcel, &parcels) {
        json_t *request = json_loadb(parcel->body.items, parcel->body.len, 0, NULL);
        assert_non_null(request);
        size_t index, bytes = 0;
        const json_t *series;
        json_array_foreach(json_object_get(request, "series"), index, series) bytes +=
            receive_series(series, &received);
        assert_in_range(bytes, 1, 2 << 20);
        counted += (int64_t)parcel->samples;
        json_decref(request);
        parcel_free(parcel);
    }
    assert_int_equal(received.samples, slice_count(window, NULL));
    assert_int_equal(counted, received.samples);
    return received;
}

static void a_window_becomes_one_series_for_each_workload(void **state)
{
    AUTO(profile_freep) struct profile *window = slice_new(NS_PER_SECOND, NS_PER_SECOND);
    assert_int_equal(receive(window).requests, 0);
    slice_add(window, "process=a pid=1 cgroup=/web.service", "main", 0, 0, 1);
    slice_add(window, "process=db pid=2 cgroup=/docker/" ID, "main", 0, 0, 2);
    slice_add(window, "process=b thread=t pid=3 cgroup=/web.service", "main", 0, 0, 4);
    slice_add(window, "process=c service_name=mine", "main", 0, 0, 8);
    profile_set_fact(window, "service_name", "mine");
    /* A program's own labels are no facts, and neither make a series nor choose one. */
    slice_add(window, "process=d cgroup=/web.service service_name=db user=7", "main", 0, 0, 16);
    struct received received = receive(window);
    assert_int_equal(received.requests, 1);
    assert_int_equal(received.profiles, 3);
    assert_string_equal(buffer_text(&received.labels),
                        "__name__=process_cpu service_name=web host=node1 \n"
                        "__name__=process_cpu service_name=db container=" ID " host=node1 \n"
                        "__name__=process_cpu host=node1 service_name=mine \n");
    buffer_free(&received.labels);
}

static void a_large_window_is_split_and_a_deep_stack_keeps_its_leaf(void **state)
{
    AUTO(profile_freep) struct profile *window = slice_new(NS_PER_SECOND, NS_PER_SECOND);
    for (int i = 0; i < 33000; i++) {
        AUTO_FREE char *stack = alloc_printf("main;f%d;g%d", i / 200, i % 200);
        slice_add(window, "process=many", stack, 0, 0, 1);
    }
    for (int i = 0; i < 3000; i++) {
        AUTO_FREE char *stack = alloc_printf("main;f%01000d", i);
        slice_add(window, "process=long", stack, 0, 0, 1);
    }
    AUTO(buffer_free) struct buffer deep = { 0 };
    for (int i = 0; i < 3000; i++)
        buffer_add_text(&deep, "recurse;");
    buffer_add_text(&deep, "leaf");
    slice_add(window, "process=deep", buffer_text(&deep), 0, 0, 5);

    struct received received = receive(window);
    assert_true(received.requests > 1);
    /* No two parts of a series are of the same millisecond. */
    assert_int_equal(received.first_parts, 3);
    assert_true(received.profiles > 6);
    assert_int_equal(received.max_depth, 1000);
    assert_int_equal(received.leaf_samples, 5);
    buffer_free(&received.labels);
}

static struct event_base *base;
static struct evhttp *server;
static struct outbox *outbox;
static const int *statuses; /* to answer with in turn, and after a 0 always 200 */
static size_t log_lines;

static void answer(struct evhttp_request *request, void *context)
{
    evhttp_send_reply(request, *statuses ? *statuses++ : 200, "Status", NULL);
}

static void count_line(const char *format, ...)
{
    log_lines++;
}

static int start_outbox(void **state)
{
    setenv("no_proxy", "*", true);
    base = loop_new(&err);
    server = evhttp_new(base);
    evhttp_set_gencb(server, answer, NULL);
    struct sockaddr_in address = { 0 };
    socklen_t size = sizeof(address);
    getsockname(evhttp_bound_socket_get_fd(evhttp_bind_socket_with_handle(server, "127.0.0.1", 0)),
                (struct sockaddr *)&address, &size);
    AUTO_FREE char *url = alloc_printf("http://127.0.0.1:%d/", ntohs(address.sin_port));
    struct outbox_limits limits = { 30, NS_PER_MS, 4 * NS_PER_MS, 3600 * NS_PER_SECOND, 4 };
    outbox = outbox_new(base, &(struct http_client_options){ url }, &limits, count_line, &err);
    log_lines = 0;
    return outbox ? 0 : -1;
}

static int stop_outbox(void **state)
{
    outbox_free(outbox);
    evhttp_free(server);
    event_base_free(base);
    return 0;
}

static void queue(uint64_t samples, int64_t age_ns)
{
    struct parcel parcel = { .samples = samples, .start_unix_ns = clock_unix_ns() - age_ns };
    buffer_add_text(&parcel.body, "ten bytes.");
    outbox_add(outbox, parcel);
}

static struct outbox_counts deliver(const int *answers)
{
    statuses = answers;
    while (outbox_is_busy(outbox))
        event_base_loop(base, EVLOOP_ONCE);
    statuses = NULL;
    return outbox_counts(outbox);
}

static void passing_failures_are_retried_and_others_are_not(void **state)
{
    queue(1, 0);
    queue(2, 0);
    queue(4, 0);
    struct outbox_counts counts = deliver((int[]){ 503, 429, 408, 200, 400, 0 });
    assert_int_equal(counts.sent_samples, 1 + 4);
    assert_int_equal(counts.dropped_samples[DROP_REJECTED], 2);
    assert_int_equal(counts.failed_requests, 4);
    assert_int_equal(counts.queued_samples + counts.queued_bytes, 0);
}

static void retries_end_and_are_logged_once(void **state)
{
    queue(1, 0);
    queue(2, 7200 * NS_PER_SECOND);
    queue(4, 0);
    struct outbox_counts counts = deliver((int[]){ 500, 500, 500, 500, 500, 0 });
    assert_int_equal(counts.dropped_samples[DROP_GAVE_UP], 1 + 2);
    assert_int_equal(counts.sent_samples, 4);
    assert_int_equal(log_lines, 2);
}

static void a_full_queue_drops_the_oldest_that_waits(void **state)
{
    for (uint64_t samples = 1; samples <= 16; samples *= 2)
        queue(samples, 0);
    assert_int_equal(outbox_counts(outbox).queued_bytes, 30);
    struct outbox_counts counts = deliver((int[]){ 0 });
    assert_int_equal(counts.dropped_samples[DROP_QUEUE_FULL], 2 + 4);
    assert_int_equal(counts.sent_samples, 1 + 8 + 16);
}

static void each_series_meets_its_own_fate(void **state)
{
    AUTO(parcel_free) struct parcel parcel = { .start_unix_ns = 5 };
    for (int i = 0; i < 4; i++)
        parcel_add(&parcel, &"abcd"[i], 1, 1U << i);
    struct parcel_split split;
    assert_false(parcel_split(&parcel, "series with index 4, series with index x", true, &split));
    assert_true(
        parcel_split(&parcel,
                     "2 errors: push series with index 3 and id 1 failed: invalid_argument: "
                     "bad; push series with index 1 and id 2 failed: unavailable: later",
                     false, &split));
    assert_string_equal(buffer_text(&split.accepted.body), "{\"series\":[a,c]}");
    assert_int_equal(split.rejected.samples, 8);
    assert_string_equal(buffer_text(&split.to_retry.body), "{\"series\":[b]}");
    assert_int_equal(split.to_retry.start_unix_ns, 5);
    parcel_free(&split.accepted);
    parcel_free(&split.rejected);
    parcel_free(&split.to_retry);
}

#define WITH_OUTBOX(test) cmocka_unit_test_setup_teardown(test, start_outbox, stop_outbox)

static void each_family_of_metrics_is_a_series(void **state)
{
    AUTO(profile_freep) struct profile *window = profile_new();
    profile_add_metric(window, "sent", "bytes");
    profile_add_metric(window, "samples", "count");
    profile_add_metric(window, "received", "bytes");
    add_sample_at(window, "process=a", "work", SAMPLE_NO_TIME, (int64_t[]){ 0, 2, 0 });
    add_sample_at(window, "process=a", "talk", SAMPLE_NO_TIME, (int64_t[]){ 500, 0, 70 });
    AUTO(vec_release) vec_parcel parcels = { 0 };
    assert_int_equal(pyroscope_pack(window, "node1", &parcels, &err), 0);
    assert_int_equal(parcels.len, 1);
    assert_int_equal(parcels.items[0].samples, 2);
    AUTO(parcel_free) struct parcel parcel = parcels.items[0];
    json_auto_t *request = json_loadb(parcel.body.items, parcel.body.len, 0, NULL);
    const char *const expected[][3] = { { "network", "received", "a;talk 70\n" },
                                        { "process_cpu", "samples", "a;work 2\n" } };
    assert_int_equal(json_array_size(json_object_get(request, "series")), ARRAY_LEN(expected));
    for (size_t i = 0; i < ARRAY_LEN(expected); i++) {
        const char *name = "", *encoded = "";
        assert_int_equal(json_unpack(json_array_get(json_object_get(request, "series"), i),
                                     "{s:[{s:s}], s:[{s:s}]}", "labels", "value", &name, "samples",
                                     "rawProfile", &encoded),
                         0);
        assert_string_equal(name, expected[i][0]);
        AUTO(buffer_free) struct buffer pprof = { 0 };
        assert_true(base64_decode(&pprof, encoded));
        AUTO(profile_freep)
        struct profile *part = profile_read_bytes(pprof.items, pprof.len, "part", &err);
        assert_int_equal(profile_sample_count(part), 1);
        assert_rendered(part, "folded", &(struct shaping){ .metric = expected[i][1] },
                        expected[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cgroups_name_services_and_containers),
        cmocka_unit_test(a_window_becomes_one_series_for_each_workload),
        cmocka_unit_test(a_large_window_is_split_and_a_deep_stack_keeps_its_leaf),
        WITH_OUTBOX(passing_failures_are_retried_and_others_are_not),
        WITH_OUTBOX(retries_end_and_are_logged_once),
        WITH_OUTBOX(a_full_queue_drops_the_oldest_that_waits),
        cmocka_unit_test(each_series_meets_its_own_fate),
        cmocka_unit_test(each_family_of_metrics_is_a_series),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
