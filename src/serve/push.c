/* Turns the user's options into an outbox, and each window into its parcels. */
#include "serve/push.h"

#include <fcntl.h>
#include <limits.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "serve/pyroscope.h"
#include "serve/secret.h"

static const struct outbox_limits outbox_limits = {
    .queued_bytes = 8 << 20,
    .first_delay_ns = NS_PER_SECOND / 2,
    .max_delay_ns = 60 * NS_PER_SECOND,
    .max_age_ns = 3600 * NS_PER_SECOND, /* Pyroscope refuses older profiles */
    .attempts = 20,
};

struct push {
    struct outbox *outbox;
    log_function *log;
    char host[HOST_NAME_MAX + 1];
};

/* No error quotes the URL, since it may hold a password. */
static char *make_url(const char *given, struct error *err)
{
    static const char route[] = "/push.v1.PusherService/Push";
    if (strncasecmp(given, "http://", 7) != 0 && strncasecmp(given, "https://", 8) != 0) {
        error_format(err, "the URL must start with http:// or https://; write it like "
                          "https://pyroscope.example:4040");
        return NULL;
    }
    if (strchr(given, '@')) {
        error_format(err, "every user can read a password in the URL; use --push-user with "
                          "--push-password-file or HOTWALK_PUSH_PASSWORD");
        return NULL;
    }
    const char *authority = strstr(given, "//") + 2;
    if (!*authority || *authority == '/' || strpbrk(given, "?#")) {
        error_format(err, "the URL needs a host, and can have no query; write it like "
                          "https://pyroscope.example:4040");
        return NULL;
    }
    AUTO_FREE char *base = alloc_string(given);
    for (size_t length = strlen(base); base[length - 1] == '/';)
        base[--length] = '\0';
    return alloc_printf("%s%s", base, text_ends_with(base, route) ? "" : route);
}

static const char *given_or_environment(const char *given, const char *variable)
{
    const char *text = given ? given : getenv(variable);
    return text && *text ? text : NULL;
}

static int check_credentials(const struct http_client_options *client, const char *tenant,
                             struct error *err)
{
    if (client->user && !client->password)
        return error_set(err, "the user has no password; add --push-password-file, or set "
                              "HOTWALK_PUSH_PASSWORD");
    if (client->password && !client->user)
        return error_set(err,
                         "the password has no user; add --push-user, or set HOTWALK_PUSH_USER");
    if (client->user && strchr(client->user, ':'))
        return error_set(err, "a user's name cannot hold ':'; give the password with "
                              "--push-password-file");
    if (tenant && (!text_is_clean(tenant, strlen(tenant)) || strchr(tenant, ' ')))
        return error_set(err, "the tenant holds a space or a control character; give its bare id");
    if (client->ca_file && faccessat(AT_FDCWD, client->ca_file, R_OK, AT_EACCESS) < 0) {
        error_format_errno(err, "cannot read %s", client->ca_file);
        return error_remedy(err, "give --push-ca-file a file of PEM certificates");
    }
    return 0;
}

static struct outbox *open_outbox(struct event_base *base, const struct push_options *options,
                                  log_function *log, struct error *err)
{
    AUTO_FREE char *url = make_url(options->url, err);
    AUTO_FREE char *password = NULL;
    if (!url || (options->password_file && !(password = secret_read(options->password_file, err))))
        return NULL;
    const char *tenant = given_or_environment(options->tenant, "HOTWALK_PUSH_TENANT");
    AUTO_FREE char *header = tenant ? alloc_printf("X-Scope-OrgID: %s", tenant) : NULL;
    struct http_client_options client = {
        .url = url,
        .user = given_or_environment(options->user, "HOTWALK_PUSH_USER"),
        .password = given_or_environment(password, "HOTWALK_PUSH_PASSWORD"),
        .header = header,
        .ca_file = options->ca_file,
    };
    if (check_credentials(&client, tenant, err) < 0)
        return NULL;
    struct outbox *outbox = outbox_new(base, &client, &outbox_limits, log, err);
    /* A command is not to inherit it. */
    unsetenv("HOTWALK_PUSH_PASSWORD");
    return outbox;
}

struct push *push_new(struct event_base *base, const struct push_options *options,
                      const vec_text *labels, log_function *log, struct error *err)
{
    struct outbox *outbox =
        pyroscope_check_labels(labels, err) < 0 ? NULL : open_outbox(base, options, log, err);
    if (!outbox) {
        error_format_prefix(err, "--push");
        return NULL;
    }
    struct push *push = alloc_one(struct push);
    push->outbox = outbox;
    push->log = log;
    gethostname(push->host, sizeof(push->host) - 1);
    return push;
}

void push_free(struct push *push)
{
    if (!push)
        return;
    outbox_free(push->outbox);
    free(push);
}

void push_add(struct push *push, const struct profile *window)
{
    AUTO(vec_release) vec_parcel parcels = { 0 };
    struct error err;
    if (pyroscope_pack(window, push->host, &parcels, &err) < 0)
        push->log("cannot push a window: %s", err.message);
    vec_for_each(parcel, &parcels)
        outbox_add(push->outbox, *parcel);
}

struct outbox *push_outbox(const struct push *push)
{
    return push->outbox;
}
