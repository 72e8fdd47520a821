/* Watches over the recorder and its target. */
#include "serve/feed.h"

#include <signal.h>

#include "base/alloc.h"
#include "base/clock.h"

#define CHECK_INTERVAL_NS NS_PER_SECOND
/* Bounds what the recorder holds, and the time that one cut takes. */
#define MAX_SLICE_NS (15 * NS_PER_SECOND)
/* The recorder's timers make it work several times a second. */
#define MAX_SILENCE_NS (10 * NS_PER_SECOND)

struct feed {
    struct event_base *base;
    const struct recorder_options *options;
    log_function *log;
    slice_consumer *consumer;
    void *context;

    struct recorder *recorder;
    struct running_command launch;
    struct event *readable, *check;
    struct sample_counts earlier; /* of the recorders that were replaced */
    struct sample_counts checked;
    int64_t worked_at_ns, cut_at_ns, ended_unix_ns;
    bool target_ended, losing_all;
};

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    struct feed *feed = context;
    recorder_work(feed->recorder);
    feed->worked_at_ns = clock_monotonic_ns();
}

static void attach(struct feed *feed, struct recorder *recorder)
{
    feed->recorder = recorder;
    feed->readable =
        event_new(feed->base, recorder_fd(recorder), EV_READ | EV_PERSIST, on_readable, feed);
    event_priority_set(feed->readable, LOOP_URGENT);
    event_add(feed->readable, NULL);
    feed->worked_at_ns = feed->cut_at_ns = clock_monotonic_ns();
    feed->target_ended = false;
    recorder_resume(recorder);
}

static void detach(struct feed *feed)
{
    event_free(feed->readable);
    recorder_free(feed->recorder);
}

static bool find_target_ended(struct feed *feed)
{
    return feed->options->target.commands ? running_command_has_ended(&feed->launch)
                                          : recorder_target_ended(feed->recorder);
}

static void try_again(struct feed *feed)
{
    struct error ignored;
    struct recorder *recorder = recorder_new(feed->options, &ignored);
    if (!recorder)
        return;
    feed_cut(feed);
    feed->earlier = feed_sample_counts(feed);
    detach(feed);
    attach(feed, recorder);
    feed->log("the target is back; recording it again");
}

static void on_check(evutil_socket_t fd, short what, void *context)
{
    struct feed *feed = context;
    struct sample_counts now = feed_sample_counts(feed);
    feed->losing_all = now.lost > feed->checked.lost &&
                       sample_counts_kept(&now) == sample_counts_kept(&feed->checked);
    feed->checked = now;

    bool may_return = target_is_cgroup(&feed->options->target);
    if (feed->target_ended) {
        if (may_return)
            try_again(feed);
    } else if (find_target_ended(feed)) {
        feed->target_ended = true;
        feed->ended_unix_ns = clock_unix_ns();
        feed->log("the target has ended; %s",
                  may_return ? "waiting for it to come back" : "what was recorded stays available");
    }
    if (clock_monotonic_ns() - feed->cut_at_ns >= MAX_SLICE_NS)
        feed_cut(feed);
    loop_schedule(feed->check, CHECK_INTERVAL_NS);
}

struct feed *feed_new(struct event_base *base, const struct recorder_options *options,
                      log_function *log, slice_consumer *consumer, void *context, struct error *err)
{
    /* They pause and resume `record`, and `pkill -USR1 hotwalk` reaches this process too. */
    command_remember_inheritance();
    signal(SIGUSR1, SIG_IGN);
    signal(SIGUSR2, SIG_IGN);
    struct recorder *recorder = recorder_new(options, err);
    if (!recorder)
        return NULL;
    struct feed *feed = alloc_one(struct feed);
    *feed = (struct feed){ base, options, log, consumer, context };
    feed->check = evtimer_new(base, on_check, feed);
    loop_schedule(feed->check, CHECK_INTERVAL_NS);
    attach(feed, recorder);
    return feed;
}

static void stop_command(struct running_command *launch)
{
    if (running_command_has_ended(launch) || !running_command_signal(launch, SIGTERM))
        return;
    int64_t deadline_ns = clock_monotonic_ns() + LAUNCH_GRACE_NS;
    do {
        nanosleep(&(struct timespec){ .tv_nsec = 10 * NS_PER_MS }, NULL);
        running_command_has_ended(launch);
    } while (running_command_signal(launch, clock_monotonic_ns() < deadline_ns ? 0 : SIGKILL) &&
             clock_monotonic_ns() < deadline_ns + LAUNCH_GRACE_NS);
}

void feed_free(struct feed *feed)
{
    if (!feed)
        return;
    event_free(feed->check);
    stop_command(&feed->launch);
    detach(feed);
    free(feed);
}

int feed_launch(struct feed *feed, const struct command *command, struct error *err)
{
    recorder_prepare_for_command(feed->recorder, command);
    if (running_command_start(&feed->launch, feed->recorder, command, err) < 0)
        return -1;
    if (!feed->launch.exec_errno)
        return 0;
    errno = feed->launch.exec_errno;
    error_format_errno(err, "cannot run %s", command->argv[0]);
    return error_remedy(err, "check its spelling, its permissions and PATH");
}

bool feed_command_has_ended(struct feed *feed, int *wait_status)
{
    if (!running_command_has_ended(&feed->launch))
        return false;
    *wait_status = feed->launch.wait_status;
    return true;
}

void feed_cut(struct feed *feed)
{
    AUTO(profile_freep) struct profile *slice = recorder_take(feed->recorder);
    feed->cut_at_ns = clock_monotonic_ns();
    feed->consumer(feed->context, slice);
}

void feed_stop(struct feed *feed)
{
    event_del(feed->check);
    recorder_pause(feed->recorder);
    feed_cut(feed);
}

struct sample_counts feed_sample_counts(const struct feed *feed)
{
    struct sample_counts counts = recorder_account(feed->recorder);
    sample_counts_add(&counts, &feed->earlier);
    return counts;
}

const char *feed_trouble(const struct feed *feed)
{
    if (feed->target_ended)
        return "the target has ended";
    if (feed->losing_all)
        return "every sample is being lost; raise --ring-size or lower -F";
    if (clock_monotonic_ns() - feed->worked_at_ns > MAX_SILENCE_NS)
        return "the recorder has stalled; restart hotwalk";
    return NULL;
}

bool feed_target_has_ended(const struct feed *feed)
{
    return feed->target_ended;
}

int64_t feed_target_end_ns(const struct feed *feed)
{
    return feed->target_ended ? feed->ended_unix_ns : 0;
}
