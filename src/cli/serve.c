/* hotwalk serve: records without end, and answers HTTP. */
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "cli/message.h"
#include "cli/recording.h"
#include "cli/subcommand.h"
#include "profile/grouping.h"
#include "serve/server.h"

enum {
    DEFAULT_HZ = 19,
    DEFAULT_WINDOW_SECONDS = 10,
    MAX_WINDOW_SECONDS = 600,
    MIN_WINDOW_MS = 100,
    DEFAULT_MAX_AGE_SECONDS = 7 * 86400,
    DEFAULT_MAX_BYTES = 1 << 30,
};

static int option_networks(void *field, const char *value, struct error *err)
{
    AUTO_FREE char *list = alloc_string(value);
    for (char *rest = list, *text; (text = strsep(&rest, ","));) {
        struct network network;
        if (network_parse(text, &network, err) < 0)
            return -1;
        vec_push((vec_network *)field, network);
    }
    return 0;
}

static int option_host(void *field, const char *value, struct error *err)
{
    if (strpbrk(value, ":/*, "))
        return error_set(err, "'%s' is not a host's name; give one bare name each time", value);
    return option_texts(field, value, err);
}

#define FIELD(name) offsetof(struct server_options, name)

static const struct option http_options[] = {
    { "listen", 0, "HOST:PORT", "where to answer; 127.0.0.1:16384 by default, port 0 for any",
      option_text, FIELD(listen) },
    { "token-file", 0, "FILE", "clients must send the token in this file", option_text,
      FIELD(access.token_file) },
    { "allow", 0, "CIDR", "clients in this network need no token; repeatable", option_networks,
      FIELD(access.networks) },
    { "allow-host", 0, "NAME", "another name that clients may use for this machine; repeatable",
      option_host, FIELD(access.hosts) },
    { "group-by", 0, "KEY", "in / and /flame, add that label as a frame below the process",
      option_texts, FIELD(groups) },
    { "source", 0, NULL, "put the source of hot functions into the page", option_flag,
      FIELD(source) },
    { "source-dir", 0, "DIR", "also look for sources here, even private or newer ones",
      option_texts, FIELD(source_dirs) },
    { 0 },
};

static const struct option window_options[] = {
    { "window", 0, "DURATION", "how long one window lasts; 10s by default", option_duration,
      FIELD(window_ns) },
    { "dir", 0, "DIR", "keep one pprof file for each window in this folder", option_text,
      FIELD(store.path) },
    { "max-age", 0, "DURATION", "delete older windows; 7d by default", option_duration,
      FIELD(store.limits.max_age_ns) },
    { "max-size", 0, "SIZE", "delete the oldest windows beyond this size; 1G by default",
      option_size, FIELD(store.limits.max_bytes) },
    { 0 },
};

static const struct option push_options[] = {
    { "push", 0, "URL", "send each window to this Pyroscope", option_text, FIELD(push.url) },
    { "push-user", 0, "NAME", "for basic authentication; or HOTWALK_PUSH_USER", option_text,
      FIELD(push.user) },
    { "push-password-file", 0, "FILE", "its password; or HOTWALK_PUSH_PASSWORD", option_text,
      FIELD(push.password_file) },
    { "push-tenant", 0, "ID", "the tenant; or HOTWALK_PUSH_TENANT", option_text,
      FIELD(push.tenant) },
    { "push-ca-file", 0, "FILE", "trust these certificates in place of the system's", option_text,
      FIELD(push.ca_file) },
    { 0 },
};

static const struct option_group groups[] = {
    { "Target", target_options, FIELD(recorder) },
    { "Recording", mode_options, FIELD(recorder) },
    { "", count_options, FIELD(recorder) },
    { "", sampling_options, FIELD(recorder) },
    { "", inline_options, FIELD(recorder) },
    { "HTTP", http_options, 0 },
    { "Windows", window_options, 0 },
    { "Pyroscope", push_options, 0 },
    { 0 },
};

static int finish_options(struct server_options *options, struct error *err)
{
    struct folder_limits *limits = &options->store.limits;
    const struct push_options *push = &options->push;
    if (!options->store.path && (limits->max_age_ns || limits->max_bytes))
        return error_set(err, "--max-age and --max-size limit a folder; add --dir DIR");
    if (!push->url && (push->user || push->password_file || push->tenant || push->ca_file))
        return error_set(err, "there is nowhere to push to; add --push URL");

    if (options->source_dirs.len && !options->source)
        return error_set(err, "--source-dir says where --source looks; add --source");
    if (grouping_check(&options->groups, err) < 0)
        return -1;

    if (!options->listen)
        options->listen = "127.0.0.1:16384";
    if (!limits->max_age_ns)
        limits->max_age_ns = DEFAULT_MAX_AGE_SECONDS * NS_PER_SECOND;
    if (!limits->max_bytes)
        limits->max_bytes = DEFAULT_MAX_BYTES;
    if (!options->window_ns)
        options->window_ns = DEFAULT_WINDOW_SECONDS * NS_PER_SECOND;
    if (options->window_ns < MIN_WINDOW_MS * NS_PER_MS ||
        options->window_ns > MAX_WINDOW_SECONDS * NS_PER_SECOND)
        return error_set(err, "--window is out of range; give from %dms to %dm", MIN_WINDOW_MS,
                         MAX_WINDOW_SECONDS / 60);
    /* With its samples' times, a window can be cut at any moment later. */
    options->recorder.timeline = true;
    options->recorder.modes.is_continuous = true;
    options->recorder.modes.is_frugal =
        (options->recorder.frequency_hz ?: DEFAULT_HZ) <= DEFAULT_HZ;
    recording_add_counts(&options->recorder);
    return recording_finish_options(&options->recorder, DEFAULT_HZ, err);
}

static int run(void *settings, const struct arguments *arguments, struct error *err)
{
    struct server_options *options = settings;
    options->command.argv = arguments->after_dashes;
    if (recording_take_command(&options->recorder, arguments, err) < 0 ||
        finish_options(options, err) < 0)
        return -1;
    AUTO(server_freep) struct server *server = server_new(options, message_print, err);
    if (!server)
        return -1;
    AUTO_FREE char *address = endpoint_spell(server_endpoint(server));
    if (mode_list_uses_ticks(&options->recorder.modes))
        message_print("recording at %u Hz; listening on http://%s/", options->recorder.frequency_hz,
                      address);
    else
        message_print("recording; listening on http://%s/", address);
    int status = server_run(server);
    return WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

static void free_settings(void *settings)
{
    struct server_options *options = settings;
    recording_free_options(&options->recorder);
    vec_free(&options->access.networks);
    vec_free(&options->access.hosts);
    vec_free(&options->groups);
    vec_free(&options->source_dirs);
}

const struct subcommand serve_subcommand = {
    .name = "serve",
    .summary = "Record all the time, and serve, store or push the profiles",
    .usage = "[TARGET] [OPTIONS] [-- COMMAND...]",
    .examples = "  sudo hotwalk serve                  # open http://127.0.0.1:16384/\n"
                "  sudo hotwalk serve --dir profiles   # read with: hotwalk report profiles\n"
                "  sudo hotwalk serve --unit nginx --listen :16384 --token-file token.txt\n"
                "  sudo hotwalk serve --push http://pyroscope.example:4040\n",
    .groups = groups,
    .settings_size = sizeof(struct server_options),
    .run = run,
    .free_settings = free_settings,
};
