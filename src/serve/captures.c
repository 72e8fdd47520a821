/* Keeps a sum and a timer for each waiting request. */
#include "serve/captures.h"

#include <sys/param.h>
#include <sys/queue.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/number.h"
#include "formats/format.h"
#include "profile/grouping.h"
#include "serve/family.h"
#include "serve/label_frames.h"

enum {
    MAX_CAPTURES = 64,
    SHARED_BYTES = 16 << 20,
    DEFAULT_SECONDS = 30,
    MAX_SECONDS = 3600,
};

struct capture {
    LIST_ENTRY(capture) link;
    struct captures *captures;
    struct exchange *exchange;
    struct event *timer;
    struct bounded_sum sum;
    const char *family; /* or NULL for all metrics */
    bool only_levels, with_ids;
    struct interner texts; /* holds the keys */
    vec_text groups;
};

struct captures {
    struct event_base *base;
    struct feed *feed;
    LIST_HEAD(, capture) waiting;
    size_t count, most;
    uint64_t folded;
};

struct captures *captures_new(struct event_base *base, struct feed *feed, size_t most)
{
    struct captures *captures = alloc_one(struct captures);
    captures->most = MIN(most, MAX_CAPTURES);
    captures->base = base;
    captures->feed = feed;
    return captures;
}

static void capture_free(struct capture *capture)
{
    LIST_REMOVE(capture, link);
    capture->captures->count--;
    event_free(capture->timer);
    bounded_sum_free(&capture->sum);
    vec_free(&capture->groups);
    interner_free(&capture->texts);
    free(capture);
}

static void encode(const struct capture *capture, struct buffer *body)
{
    if (!capture->groups.len) {
        pprof_encode(capture->sum.profile, body);
        return;
    }
    AUTO(profile_freep)
    struct profile *grouped = label_frames_add(capture->sum.profile, &capture->groups);
    AUTO(profile_freep)
    struct profile *coarse = capture->with_ids ? NULL : profile_coarsen(grouped, DETAIL_NO_IDS);
    pprof_encode(coarse ?: grouped, body);
}

static void capture_answer(struct capture *capture)
{
    if (capture->sum.profile) {
        struct buffer body = { 0 };
        /* Parca adds up the profiles that have a duration, and takes the others for levels. */
        if (capture->only_levels)
            capture->sum.profile->duration_ns = 0;
        encode(capture, &body);
        capture->captures->folded += capture->sum.folded;
        exchange_add_header(capture->exchange, "Content-Disposition",
                            "attachment; filename=\"profile.pb.gz\"");
        exchange_answer(capture->exchange, "application/octet-stream", &body);
    } else {
        exchange_refuse(capture->exchange, STATUS_UNAVAILABLE,
                        "the request ended before anything was recorded; try again");
    }
    capture_free(capture);
}

void captures_finish(struct captures *captures)
{
    for (struct capture *next, *each = LIST_FIRST(&captures->waiting); each; each = next) {
        next = LIST_NEXT(each, link);
        capture_answer(each);
    }
}

void captures_free(struct captures *captures)
{
    if (!captures)
        return;
    captures_finish(captures);
    free(captures);
}

static void on_time_up(evutil_socket_t fd, short what, void *context)
{
    struct capture *capture = context;
    feed_cut(capture->captures->feed);
    capture_answer(capture);
}

/* Only when room is short: a client that closed its sending side may still want its answer. */
static void drop_abandoned(struct captures *captures)
{
    for (struct capture *next, *each = LIST_FIRST(&captures->waiting); each; each = next) {
        next = LIST_NEXT(each, link);
        if (exchange_is_abandoned(each->exchange)) {
            exchange_refuse(each->exchange, STATUS_UNAVAILABLE,
                            "the request made way for another; keep the connection open");
            capture_free(each);
        }
    }
}

static int read_duration(const struct exchange *exchange, int64_t *duration_ns, struct error *err)
{
    const char *text = exchange_parameter(exchange, "seconds");
    *duration_ns = DEFAULT_SECONDS * NS_PER_SECOND;
    if (text && (number_parse_duration(text, duration_ns, err) < 0 || *duration_ns == 0 ||
                 *duration_ns > MAX_SECONDS * NS_PER_SECOND))
        return error_set(err, "seconds=%.40s is not valid; give a number above 0, up to %d", text,
                         MAX_SECONDS);
    return 0;
}

static int take_group(void *groups, const char *name, const char *value, struct error *err)
{
    if (strcmp(name, "group-by") != 0)
        return 0;
    vec_push((vec_text *)groups, value);
    return grouping_check(groups, err);
}

void captures_start(struct captures *captures, struct exchange *exchange, const char *family,
                    bool only_levels)
{
    struct error err;
    int64_t duration_ns;
    bool with_ids = true;
    AUTO(vec_release) vec_text groups = { 0 };
    if (read_duration(exchange, &duration_ns, &err) < 0 ||
        exchange_visit_parameters(exchange, take_group, &groups, &err) < 0 ||
        exchange_read_flag(exchange, "ids", &with_ids, &err) < 0) {
        exchange_refuse(exchange, STATUS_BAD_REQUEST, "%s", err.message);
        return;
    }
    if (captures->count == captures->most)
        drop_abandoned(captures);
    if (captures->count == captures->most) {
        exchange_refuse(exchange, STATUS_UNAVAILABLE,
                        "%zu profiles are being taken already; try again when one has ended",
                        captures->most);
        return;
    }

    feed_cut(captures->feed);
    struct capture *capture = alloc_one(struct capture);
    capture->captures = captures;
    capture->exchange = exchange;
    /* The labels to group by may be among those that ids=false drops, so they stay until then. */
    capture->with_ids = with_ids;
    capture->sum.detail = with_ids || groups.len ? DETAIL_NO_TIMES : DETAIL_NO_IDS;
    capture->family = family;
    vec_for_each(key, &groups)
        vec_push(&capture->groups,
                 interner_bytes(&capture->texts, interner_add_text(&capture->texts, *key)));
    capture->only_levels = only_levels;
    capture->timer = evtimer_new(captures->base, on_time_up, capture);
    loop_schedule(capture->timer, capture->only_levels ? 0 : duration_ns);
    LIST_INSERT_HEAD(&captures->waiting, capture, link);
    captures->count++;
}

static struct profile *take_family(const struct capture *capture, const struct profile *slice)
{
    return family_keep(slice, capture->only_levels ? family_levels(slice, capture->family)
                                                   : family_metrics(slice, capture->family));
}

void captures_add(struct captures *captures, const struct profile *slice)
{
    for (struct capture *each = LIST_FIRST(&captures->waiting); each;
         each = LIST_NEXT(each, link)) {
        AUTO(profile_freep) struct profile *part = each->family ? take_family(each, slice) : NULL;
        bounded_sum_add_slice(&each->sum, part ?: slice, SHARED_BYTES / captures->count);
    }
}

size_t captures_count(const struct captures *captures)
{
    return captures->count;
}

uint64_t captures_folded(const struct captures *captures)
{
    return captures->folded;
}
