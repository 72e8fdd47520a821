/* The limits of the HTTP server, with real sockets on loopback. */
#include "unit.h"

#include <signal.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/scope.h"
#include "base/text.h"
#include "serve/http.h"
#include "serve/loop.h"

enum {
    LARGE_BYTES = 32 << 20 /* more than the kernel's buffers take */
};

static struct event_base *base;
static struct http *http;
static struct endpoint endpoint;
static struct exchange *held;

static void handle(void *context, struct exchange *exchange)
{
    struct buffer body = { 0 };
    if (strcmp(exchange_path(exchange), "/hold") == 0) {
        held = exchange;
        return;
    }
    if (strcmp(exchange_path(exchange), "/large") == 0)
        vec_resize(&body, LARGE_BYTES);
    else
        buffer_printf(&body, "a=%s", exchange_parameter(exchange, "a") ?: "");
    exchange_answer(exchange, CONTENT_TEXT, &body);
}

static void start(int64_t request_ns, int64_t answer_ns)
{
    struct error err;
    struct http_limits limits = { 4, 1000, LARGE_BYTES + 100, request_ns, answer_ns };
    base = loop_new(&err);
    assert_int_equal(endpoint_parse("127.0.0.1:0", &endpoint, &err), 0);
    assert_non_null(http = http_new(base, &endpoint, &limits, handle, NULL, &err));
}

static int start_patient(void **state)
{
    start(600 * NS_PER_SECOND, 600 * NS_PER_SECOND);
    return 0;
}

static int stop(void **state)
{
    http_free(http);
    event_base_free(base);
    return 0;
}

#define RUN_UNTIL(condition)                                                                      \
    for (int64_t end_ns = clock_monotonic_ns() + 30 * NS_PER_SECOND; !(condition); usleep(200)) { \
        assert_true(clock_monotonic_ns() < end_ns);                                               \
        event_base_loop(base, EVLOOP_NONBLOCK);                                                   \
    }

static int call(const char *request)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(connect(fd, (struct sockaddr *)&endpoint.address, endpoint.address_size), 0);
    assert_int_equal(write(fd, request, strlen(request)), strlen(request));
    return fd;
}

static bool read_to_end(int fd, struct buffer *answer)
{
    ssize_t size;
    do {
        vec_reserve(answer, 1 << 16);
        size = recv(fd, answer->items + answer->len, 1 << 16, MSG_DONTWAIT);
        answer->len += size > 0 ? (size_t)size : 0;
    } while (size > 0);
    return size == 0 || errno != EAGAIN;
}

/* Closes the socket, and returns the answer's size. */
static size_t expect(int fd, const char *status, const char *text)
{
    AUTO(buffer_free) struct buffer answer = { 0 };
    RUN_UNTIL(read_to_end(fd, &answer));
    close(fd);
    if (answer.len < 12 || strncmp(answer.items + 9, status, 3) != 0 ||
        !strstr(buffer_text(&answer), text))
        fail_msg("expected %s with '%s', got: %.300s", status, text, buffer_text(&answer));
    return answer.len;
}

static void answers_once_and_closes(void **state)
{
    expect(call("GET /?a=b%20c HTTP/1.1\r\nHost: h\r\n\r\n"), "200", "\r\n\r\na=b c");
    expect(call("GET /?a=1 HTTP/1.0\r\nConnection: keep-alive\r\n\r\n"), "200", "a=1");
    size_t head_size = expect(call("HEAD /large HTTP/1.1\r\n\r\n"), "200", "Length: 33554432");
    assert_in_range(head_size, 1, 1000);
    expect(call("GET / HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\n\r\n"), "200", "a=");
    RUN_UNTIL(http_counts(http).open == 0);
    assert_int_equal(http_counts(http).answered, 4);
}

static void refuses_malformed_requests(void **state)
{
    expect(call("nonsense\r\n\r\n"), "400", "");
    expect(call("GET / HTTP/1.1\r\nno colon\r\n\r\n"), "400", "");
    expect(call("GET /?=&&%  HTTP/1.1\r\n\r\n"), "400", "");
    expect(call("GET /?reset HTTP/1.1\r\n\r\n"), "400", "query is malformed");
    expect(call("GET / HTTP/1.1\r\nHost: a\r\nhost: b\r\n\r\n"), "400", "several Host");
    expect(call("POST / HTTP/1.1\r\nContent-Length: 1\r\n\r\nx"), "405", "Allow: GET, HEAD");
    expect(call("CONNECT localhost:1 HTTP/1.1\r\n\r\n"), "405", "");
    expect(call("POST / HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n"), "413", "");
    RUN_UNTIL(http_counts(http).open == 0);
}

static void refuses_large_requests_whether_or_not_they_end(void **state)
{
    AUTO_FREE char *ended = alloc_printf("GET / HTTP/1.1\r\nA: %01200d\r\n\r\n", 0);
    AUTO_FREE char *endless = alloc_printf("GET /%030000d", 0);
    expect(call(ended), "431", "too large");
    expect(call(endless), "431", "too large");
    RUN_UNTIL(http_counts(http).open == 0);
}

static void idle_connections_make_way(void **state)
{
    int idle[4];
    for (size_t i = 0; i < ARRAY_LEN(idle); i++)
        idle[i] = call("GET /");
    RUN_UNTIL(http_counts(http).open == 4);
    expect(call("GET /?a=new HTTP/1.1\r\n\r\n"), "200", "a=new");
    expect(idle[0], "503", "too many connections");
    assert_int_equal(http_counts(http).cut_off, 1);
    for (size_t i = 1; i < ARRAY_LEN(idle); i++)
        close(idle[i]);
}

static void a_stalled_reader_makes_way(void **state)
{
    int stalled = call("GET /large HTTP/1.1\r\n\r\n");
    RUN_UNTIL(http_is_sending(http));
    assert_true(expect(call("GET /large HTTP/1.1\r\n\r\n"), "200", "") > LARGE_BYTES);
    assert_true(expect(stalled, "200", "") < LARGE_BYTES);
    assert_int_equal(http_counts(http).cut_off, 1);
}

static void an_answer_may_outlast_its_client(void **state)
{
    int fd = call("GET /hold HTTP/1.1\r\n\r\n");
    RUN_UNTIL(held);
    assert_false(exchange_is_abandoned(held));
    close(fd);
    RUN_UNTIL(exchange_is_abandoned(held));
    exchange_refuse(take_pointer(held), STATUS_UNAVAILABLE, "late");
    RUN_UNTIL(http_counts(http).open == 0);
}

static bool dribble_until_cut(int fd)
{
    send(fd, "x", 1, MSG_NOSIGNAL);
    usleep(5000);
    return http_counts(http).cut_off > 0;
}

static void a_dribbled_request_times_out(void **state)
{
    start(50 * NS_PER_MS, 600 * NS_PER_SECOND);
    int fd = call("GET / HTTP/1.1\r\nA: ");
    RUN_UNTIL(dribble_until_cut(fd));
    expect(fd, "408", "too long");
}

static void an_unread_answer_times_out(void **state)
{
    start(600 * NS_PER_SECOND, 50 * NS_PER_MS);
    AUTO_CLOSE int fd = call("GET /large HTTP/1.1\r\n\r\n");
    RUN_UNTIL(http_counts(http).cut_off == 1);
    assert_false(http_is_sending(http));
    assert_int_equal(http_counts(http).open, 0);
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(answers_once_and_closes, start_patient, stop),
        cmocka_unit_test_setup_teardown(refuses_malformed_requests, start_patient, stop),
        cmocka_unit_test_setup_teardown(refuses_large_requests_whether_or_not_they_end,
                                        start_patient, stop),
        cmocka_unit_test_setup_teardown(idle_connections_make_way, start_patient, stop),
        cmocka_unit_test_setup_teardown(a_stalled_reader_makes_way, start_patient, stop),
        cmocka_unit_test_setup_teardown(an_answer_may_outlast_its_client, start_patient, stop),
        cmocka_unit_test_teardown(a_dribbled_request_times_out, stop),
        cmocka_unit_test_teardown(an_unread_answer_times_out, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
