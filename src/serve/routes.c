/* Admits a request, and gives it to its route. */
#include "base/text.h"
#include "serve/family.h"
#include "serve/metrics.h"
#include "serve/nylas.h"
#include "serve/state.h"
#include "view/assets.h"

#define PPROF_PREFIX "/debug/pprof/"

static void answer_totals(struct server *server, struct exchange *exchange)
{
    const size_t max_text_bytes = 8 << 20;
    /* As in stacksampler, a value that is not understood means no. */
    struct error err;
    bool reset = false;
    exchange_read_flag(exchange, "reset", &reset, &err);

    feed_cut(server->feed);
    AUTO(buffer_free) struct buffer body = { 0 };
    const struct shaping shaping = { .groups = server->options->groups,
                                     .metric = exchange_parameter(exchange, "metric") };
    if (nylas_write(server->totals.profile, &shaping, max_text_bytes, &body,
                    &server->folded_in_totals, &err) < 0) {
        exchange_refuse(exchange, STATUS_BAD_REQUEST, "%s", err.message);
        return;
    }
    if (reset && !exchange_is_head(exchange))
        server_reset_totals(server);
    exchange_answer(exchange, CONTENT_TEXT, &body);
}

/* Each mode has a route by its name, which gives the family of its first metric. */
static void answer_profile(struct server *server, struct exchange *exchange)
{
    /* With this header, pprof shows the text of a refusal. */
    exchange_add_header(exchange, "X-Go-Pprof", "1");
    const char *name = exchange_path(exchange) + strlen(PPROF_PREFIX);
    if (strcmp(name, "profile") == 0) {
        captures_start(server->captures, exchange, NULL, false);
        return;
    }
    /* With any parameter of its own, Parca sends `seconds` to all routes. This one ignores it. */
    if (strcmp(name, "live") == 0 && mode_list_has(&server->options->recorder.modes, MODE_HEAP)) {
        captures_start(server->captures, exchange, FAMILY_HEAP, true);
        return;
    }
    AUTO(buffer_free) struct buffer others = { 0 };
    for (enum mode_id id = 0; id < MODE_COUNT; id++) {
        const struct mode *mode = mode_of(id);
        if (!mode_list_has(&server->options->recorder.modes, id))
            continue;
        if (strcmp(name, mode->name) == 0) {
            /* As Go answers it: without a time, what is in use now. */
            captures_start(server->captures, exchange,
                           metric_traits_of(mode->metrics[0].name, mode->metrics[0].unit).family,
                           id == MODE_HEAP && !exchange_parameter(exchange, "seconds"));
            return;
        }
        buffer_printf(&others, ", %s", mode->name);
    }
    exchange_refuse(exchange, STATUS_NOT_FOUND,
                    "there is only " PPROF_PREFIX "profile%s; switch the other scrapes off, or "
                    "start hotwalk with another --mode",
                    buffer_text(&others));
}

static void answer_flame(struct server *server, struct exchange *exchange)
{
    feed_cut(server->feed);
    exchange_add_header(exchange, "X-Frame-Options", "SAMEORIGIN");
    flame_start(server->flame, exchange, server->window.profile, feed_target_end_ns(server->feed));
}

static void answer_page(struct server *server, struct exchange *exchange)
{
    exchange_add_header(exchange, "X-Frame-Options", "DENY");
    struct buffer body = { 0 };
    buffer_add_text(&body, history_page);
    exchange_answer(exchange, CONTENT_HTML, &body);
}

static void answer_history(struct server *server, struct exchange *exchange)
{
    feed_cut(server->feed);
    history_start(server->history, exchange, server->window.profile, feed_trouble(server->feed));
}

static void answer_metrics(struct server *server, struct exchange *exchange)
{
    struct metrics metrics = {
        .sampling = !feed_trouble(server->feed),
        .frequency_hz = server->options->recorder.frequency_hz,
        .start_unix_ns = server->start_unix_ns,
        .counts = feed_sample_counts(server->feed),
        .windows = server->window_count,
        .folded = { .windows = server->folded_in_windows + server->window.folded,
                    .totals = server->folded_in_totals + server->totals.folded,
                    .profiles = captures_folded(server->captures),
                    .pages = flame_folded(server->flame) },
        .waiting_profiles = captures_count(server->captures),
        .http = http_counts(server->http),
    };
    if (server->store)
        metrics.store = store_counts(server->store);
    if (server->push)
        metrics.push = outbox_counts(push_outbox(server->push));
    struct buffer body = { 0 };
    metrics_write(&metrics, &body);
    exchange_answer(exchange, CONTENT_METRICS, &body);
}

static void answer_health(struct server *server, struct exchange *exchange)
{
    const char *trouble = feed_trouble(server->feed);
    if (trouble) {
        exchange_refuse(exchange, STATUS_UNAVAILABLE, "%s", trouble);
        return;
    }
    struct buffer body = { 0 };
    buffer_add_text(&body, "ok\n");
    exchange_answer(exchange, CONTENT_TEXT, &body);
}

static void answer_unknown(struct server *server, struct exchange *exchange)
{
    exchange_add_header(exchange, "X-Go-Pprof", "1");
    exchange_refuse(
        exchange, STATUS_NOT_FOUND,
        "no such page; there are /, /flame, /history, /debug/pprof/profile, /metrics and /healthz");
}

struct route {
    const char *path;
    void (*answer)(struct server *server, struct exchange *exchange);
    bool is_public;   /* it shows nothing of the machine, and probes can send no token */
    bool is_linkable; /* a link on another site, such as a dashboard, may lead to it */
};

static const struct route *find_route(const struct exchange *exchange)
{
    static const struct route page = { "/", answer_page, .is_linkable = true };
    static const struct route routes[] = {
        { "/", answer_totals },
        { PPROF_PREFIX, answer_profile },
        { "/flame", answer_flame, .is_linkable = true },
        { "/history", answer_history },
        { "/metrics", answer_metrics, .is_linkable = true },
        { "/healthz", answer_health, .is_public = true, .is_linkable = true },
        { NULL, answer_unknown },
    };
    const char *path = exchange_path(exchange);
    if (strcmp(path, page.path) == 0 && exchange_is_from_browser(exchange) &&
        !exchange_parameter(exchange, "reset"))
        return &page;
    if (text_starts_with(path, PPROF_PREFIX))
        path = PPROF_PREFIX;
    const struct route *route = routes;
    while (route->path && strcmp(route->path, path) != 0)
        route++;
    return route;
}

/* Another site's page cannot read an answer, but it could reset the totals or cause work. */
static bool is_forged(const struct exchange *exchange, const struct route *route)
{
    const char *site = exchange_header(exchange, "Sec-Fetch-Site");
    const char *destination = exchange_header(exchange, "Sec-Fetch-Dest");
    if (!site || strcmp(site, "none") == 0 || strcmp(site, "same-origin") == 0)
        return false;
    return !route->is_linkable || !destination || strcmp(destination, "document") != 0;
}

void routes_answer(void *context, struct exchange *exchange)
{
    struct server *server = context;
    const struct route *route = find_route(exchange);
    const char *host = exchange_host(exchange);
    enum access_verdict verdict = route->is_public
                                      ? ACCESS_GRANTED
                                      : access_check(server->access, exchange_peer(exchange),
                                                     exchange_header(exchange, "Authorization"));
    if (host && !access_knows_host(server->access, host)) {
        exchange_refuse(exchange, STATUS_FORBIDDEN,
                        "the Host header names another server; use an address, or start hotwalk "
                        "with --allow-host NAME");
    } else if (verdict == ACCESS_WRONG_NETWORK) {
        exchange_refuse(exchange, STATUS_FORBIDDEN,
                        "your address is not allowed; start hotwalk with --allow for its network");
    } else if (verdict == ACCESS_NEEDS_TOKEN) {
        exchange_add_header(exchange, "WWW-Authenticate", "Bearer realm=\"hotwalk\"");
        exchange_add_header(exchange, "WWW-Authenticate", "Basic realm=\"hotwalk\"");
        exchange_refuse(exchange, STATUS_UNAUTHORIZED,
                        "the token is missing or wrong; send 'Authorization: Bearer TOKEN', or the "
                        "token as the password of any user");
    } else if (is_forged(exchange, route)) {
        exchange_refuse(exchange, STATUS_FORBIDDEN,
                        "the request comes from another site's page; open the address directly");
    } else if (server->stopping) {
        exchange_refuse(exchange, STATUS_UNAVAILABLE, "the server is stopping; try again later");
    } else {
        route->answer(server, exchange);
    }
}
