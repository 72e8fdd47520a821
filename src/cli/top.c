/* hotwalk top: shows the hottest processes and functions as they run. */
#include <poll.h>
#include <signal.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/outfile.h"
#include "cli/message.h"
#include "cli/recording.h"
#include "cli/subcommand.h"
#include "formats/format.h"
#include "profile/bounded_sum.h"
#include "profile/grouping.h"
#include "record/export_profile.h"
#include "serve/feed.h"
#include "view/screen.h"

enum {
    DEFAULT_HZ = 99,
    RECENT_SLICES = 10,
    MAX_PROFILE_BYTES = 16 << 20,
    NOTE_SECONDS = 8,
};

struct top {
    struct event_base *base;
    VEC(struct event *) events;
    struct event *tick;
    struct feed *feed;
    struct screen *screen;
    struct top_model model;

    VEC(struct profile *) recent; /* one slice for each of the last seconds */
    struct bounded_sum all;
    bool paused, since_start;
    struct profile *other_period; /* while paused, the one that the key `a` would show */
    bool ends_with_command;       /* which then only sets the time */
    char *note;
    int64_t note_until_ns;
    VEC(char *) saved; /* the names of the files */
};

struct top_settings {
    struct recorder_options recorder; /* first, where the shared options expect it */
    const char *group, *metric;
};

static void on_slice(void *context, const struct profile *slice)
{
    struct top *top = context;
    /* The last seconds of a target that has ended stay on display. */
    if (feed_target_has_ended(top->feed) && top_slice_is_idle(slice) && top->recent.len)
        return;
    bounded_sum_add_slice(&top->all, slice, MAX_PROFILE_BYTES);
    vec_push(&top->recent, profile_coarsen(slice, DETAIL_NO_TIMES));
    if (top->recent.len > RECENT_SLICES) {
        profile_free(top->recent.items[0]);
        vec_drop_first(&top->recent, 1);
    }
}

static void forget(struct top *top)
{
    while (top->recent.len)
        profile_free(top->recent.items[--top->recent.len]);
    bounded_sum_free(&top->all);
    profile_free(take_pointer(top->other_period));
    top->all = (struct bounded_sum){ .detail = DETAIL_NO_TIMES };
}

/* NULL before the first slice. */
static struct profile *sum_period(const struct top *top, bool since_start)
{
    struct bounded_sum sum = { .detail = DETAIL_NO_TIMES };
    if (since_start && top->all.profile)
        bounded_sum_add_slice(&sum, top->all.profile, MAX_PROFILE_BYTES);
    else
        vec_for_each(slice, &top->recent)
            bounded_sum_add_slice(&sum, *slice, MAX_PROFILE_BYTES);
    return sum.profile;
}

static void update_tables(struct top *top)
{
    top_model_show(&top->model, sum_period(top, top->since_start));
}

static void switch_pause(struct top *top)
{
    top->paused = !top->paused;
    profile_free(top->other_period);
    top->other_period = top->paused ? sum_period(top, !top->since_start) : NULL;
    if (!top->paused)
        update_tables(top);
}

static void switch_period(struct top *top)
{
    top->since_start = !top->since_start;
    if (!top->paused) {
        update_tables(top);
        return;
    }
    struct profile *shown = take_pointer(top->model.profile);
    top_model_show(&top->model, top->other_period);
    top->other_period = shown;
}

/* Printing it would garble the screen. The callback has no context, and there is one top. */
static char *warning;

static void keep_warning(const char *text)
{
    free(warning);
    warning = alloc_string(text);
}

static void show_note(struct top *top, char *note)
{
    free(top->note);
    top->note = note;
    top->note_until_ns = clock_monotonic_ns() + NOTE_SECONDS * NS_PER_SECOND;
}

static void draw(struct top *top)
{
    if (warning)
        show_note(top, take_pointer(warning));
    screen_draw(top->screen,
                &(struct screen_status){
                    .state = top->paused ? "paused" : feed_trouble(top->feed),
                    .note = clock_monotonic_ns() < top->note_until_ns ? top->note : NULL,
                    .since_start = top->since_start,
                });
}

static void on_tick(evutil_socket_t fd, short what, void *context)
{
    struct top *top = context;
    feed_cut(top->feed);
    if (!top->paused)
        update_tables(top);
    draw(top);
    loop_schedule(top->tick, NS_PER_SECOND);
}

static char *choose_file_name(void)
{
    char stamp[32];
    struct tm calendar;
    time_t now = time(NULL);
    strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime_r(&now, &calendar));
    char *name = alloc_printf("top-%s.pb.gz", stamp);
    for (unsigned number = 2; access(name, F_OK) == 0; number++) {
        free(name);
        name = alloc_printf("top-%s-%u.pb.gz", stamp, number);
    }
    return name;
}

/* Returns the line to show. */
static char *save(struct top *top)
{
    if (!top->model.profile)
        return alloc_string("There is nothing to save yet.");
    struct error err;
    AUTO(buffer_free) struct buffer bytes = { 0 };
    pprof_encode(top->model.profile, &bytes);
    AUTO_FREE char *name = choose_file_name();
    AUTO(outfile_freep) struct outfile *file = outfile_open(name, &err);
    if (!file || outfile_commit(file, bytes.items, bytes.len, &err) < 0)
        return alloc_printf("Not saved: %s", err.message);
    vec_push(&top->saved, alloc_string(name));
    return alloc_printf("Saved %s", name);
}

static void obey(struct top *top, enum screen_request request)
{
    top->note_until_ns = 0;
    switch (request) {
    case SCREEN_QUIT:
        event_base_loopbreak(top->base);
        break;
    case SCREEN_SAVE:
        show_note(top, save(top));
        break;
    case SCREEN_PAUSE:
        switch_pause(top);
        break;
    case SCREEN_SWITCH_PERIOD:
        switch_period(top);
        break;
    case SCREEN_CLEAR:
        feed_cut(top->feed);
        forget(top);
        update_tables(top);
        break;
    default:
        break;
    }
}

static void on_input(evutil_socket_t fd, short what, void *context)
{
    struct top *top = context;
    struct pollfd terminal = { .fd = fd };
    if (poll(&terminal, 1, 0) > 0) { /* it has hung up, and would stay readable for ever */
        event_base_loopbreak(top->base);
        return;
    }
    for (enum screen_request request; (request = screen_read_key(top->screen)) != SCREEN_NO_KEY;)
        obey(top, request);
    draw(top);
}

static void on_signal(evutil_socket_t number, short what, void *context)
{
    struct top *top = context;
    int wait_status;
    if (number == SIGWINCH) {
        screen_resize(top->screen);
        draw(top);
    } else if (number != SIGCHLD ||
               (top->ends_with_command && feed_command_has_ended(top->feed, &wait_status))) {
        event_base_loopbreak(top->base);
    }
}

static struct event *watch(struct top *top, int source, short what, event_callback_fn callback)
{
    struct event *event = event_new(top->base, source, what, callback, top);
    event_add(event, NULL);
    vec_push(&top->events, event);
    return event;
}

static void top_free(struct top *top)
{
    screen_free(top->screen);
    vec_for_each(name, &top->saved) {
        message_print("saved %s", *name);
        free(*name);
    }
    vec_free(&top->saved);
    feed_free(top->feed);
    vec_for_each(event, &top->events)
        event_free(*event);
    vec_free(&top->events);
    if (top->base)
        event_base_free(top->base);
    forget(top);
    vec_free(&top->recent);
    top_model_free(&top->model);
    free(top->note);
}

/* The screen's header says what the feed would log. */
static void stay_silent(const char *format, ...)
{
}

static int check_metric(const struct mode_list *modes, const char *name, struct error *err)
{
    AUTO(profile_freep) struct profile *blank = profile_new();
    export_metrics(modes, blank);
    struct measure measure;
    return measure_find(blank, name, &measure, err);
}

static int run(void *settings, const struct arguments *arguments, struct error *err)
{
    static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH, SIGCHLD };
    struct recorder_options *options = settings;
    const char *group = ((const struct top_settings *)settings)->group;
    const char *metric = ((const struct top_settings *)settings)->metric;
    options->modes.is_continuous = true;
    recording_add_counts(options);
    if (grouping_check(&(vec_text){ &group, group != NULL }, err) < 0 ||
        check_metric(&options->modes, metric, err) < 0 ||
        recording_take_command(options, arguments, err) < 0 ||
        recording_finish_options(options, DEFAULT_HZ, err) < 0)
        return -1;
    options->symbols.progress = NULL;
    options->warn = keep_warning;
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return error_set(err, "top needs a terminal; for a table in a file or a pipe, use "
                              "'hotwalk record -d 10 -f top'");

    AUTO(top_free) struct top top = { .base = loop_new(err), .all.detail = DETAIL_NO_TIMES };
    if (!top.base)
        return -1;
    top.model.group = group;
    snprintf(top.model.metric, sizeof(top.model.metric), "%s", metric ?: "");
    command_remember_inheritance();
    /* Before ncurses starts, which then leaves these signals alone. */
    for (size_t i = 0; i < ARRAY_LEN(signals); i++)
        watch(&top, signals[i], EV_SIGNAL | EV_PERSIST, on_signal);
    if (!(top.feed = feed_new(top.base, options, stay_silent, on_slice, &top, err)) ||
        !(top.screen = screen_new(&top.model, err)))
        return -1;
    struct command command = { arguments->after_dashes, .quiet = true, .hides_errors = true };
    top.ends_with_command = !options->target.commands;
    if (command.argv && feed_launch(top.feed, &command, err) < 0)
        return -1;
    watch(&top, STDIN_FILENO, EV_READ | EV_PERSIST, on_input);
    top.tick = watch(&top, -1, 0, on_tick);
    loop_schedule(top.tick, NS_PER_SECOND / 2);
    draw(&top);
    event_base_dispatch(top.base);
    return EXIT_OK;
}

static void free_settings(void *settings)
{
    recording_free_options(settings);
}

static const struct option view_options[] = {
    { "group-by", 0, "KEY", "list the values of that label, such as span, in place of processes",
      option_text, offsetof(struct top_settings, group) },
    { "metric", 0, "NAME", "the metric to show first; the key m goes to the next", option_text,
      offsetof(struct top_settings, metric) },
    { 0 },
};

static const struct option_group groups[] = {
    { "Target", target_options, 0 },
    { "Recording", mode_options, 0 },
    { "", count_options, 0 },
    { "", sampling_options, 0 },
    { "", inline_options, 0 },
    { "View", view_options, 0 },
    { 0 },
};

const struct subcommand top_subcommand = {
    .name = "top",
    .summary = "Show the hottest processes and functions live",
    .usage = "[TARGET] [OPTIONS] [-- COMMAND...]",
    .examples = "  sudo hotwalk top                    the whole machine; ? lists the keys\n"
                "  sudo hotwalk top --unit postgresql\n"
                "  sudo hotwalk top -p 1234 -F 999\n"
                "  sudo hotwalk top -p 1234 --mode wall,cpu\n",
    .groups = groups,
    .settings_size = sizeof(struct top_settings),
    .run = run,
    .free_settings = free_settings,
};
