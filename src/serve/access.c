/* Checks a request's token, network and Host header. */
#include "serve/access.h"

#include <strings.h>

#include "base/alloc.h"
#include "base/base64.h"
#include "base/scope.h"
#include "serve/secret.h"

struct access {
    const struct access_options *options;
    char *token;
    char listen_host[NI_MAXHOST], machine_name[NI_MAXHOST];
};

struct access *access_new(const struct access_options *options, const struct endpoint *endpoint,
                          struct error *err)
{
    if (!endpoint_is_loopback(endpoint) && !options->token_file && !options->networks.len) {
        AUTO_FREE char *address = endpoint_spell(endpoint);
        error_format(err,
                     "listening on %s would show anyone what this machine runs; add --token-file "
                     "FILE, or --allow CIDR for collectors that cannot send a token",
                     address);
        return NULL;
    }
    char *token = NULL;
    if (options->token_file && !(token = secret_read(options->token_file, err))) {
        error_format_prefix(err, "--token-file");
        return NULL;
    }

    struct access *access = alloc_one(struct access);
    access->options = options;
    access->token = token;
    memcpy(access->listen_host, endpoint->host, sizeof(access->listen_host));
    gethostname(access->machine_name, sizeof(access->machine_name) - 1);
    return access;
}

void access_free(struct access *access)
{
    if (!access)
        return;
    free(access->token);
    free(access);
}

bool access_knows_host(const struct access *access, const char *host_header)
{
    char host[NI_MAXHOST];
    if (!address_split(host_header, host))
        return false;
    size_t length = strlen(host);
    if (length && host[length - 1] == '.')
        host[length - 1] = '\0';
    if (!*host)
        return false;

    vec_for_each(known, &access->options->hosts)
        if (strcasecmp(host, *known) == 0)
            return true;
    return address_is_numeric(host) || strcasecmp(host, "localhost") == 0 ||
           strcasecmp(host, access->listen_host) == 0 ||
           strcasecmp(host, access->machine_name) == 0;
}

/* What follows "SCHEME ", or NULL for another scheme. */
static const char *credentials_of(const char *authorization, const char *scheme)
{
    size_t length = strlen(scheme);
    if (strncasecmp(authorization, scheme, length) != 0 || authorization[length] != ' ')
        return NULL;
    return authorization + length + strspn(authorization + length, " ");
}

static bool carries_token(const char *authorization, const char *token)
{
    const char *bearer = credentials_of(authorization, "Bearer");
    if (bearer)
        return secret_matches(token, bearer, strlen(bearer));

    const char *basic = credentials_of(authorization, "Basic");
    AUTO(buffer_free) struct buffer pair = { 0 };
    if (!basic || !base64_decode(&pair, basic))
        return false;
    const char *colon = strchr(buffer_text(&pair), ':');
    return colon && secret_matches(token, colon + 1, (size_t)(pair.items + pair.len - colon - 1));
}

enum access_verdict access_check(const struct access *access, const struct sockaddr *peer,
                                 const char *authorization)
{
    vec_for_each(network, &access->options->networks)
        if (network_contains(network, peer))
            return ACCESS_GRANTED;
    if (access->token)
        return authorization && carries_token(authorization, access->token) ? ACCESS_GRANTED
                                                                            : ACCESS_NEEDS_TOKEN;
    return access->options->networks.len ? ACCESS_WRONG_NETWORK : ACCESS_GRANTED;
}
