/* Decides who may read profiles. */
#pragma once

#include "base/vec.h"
#include "serve/address.h"

typedef VEC(struct network) vec_network;

struct access_options {
    const char *token_file;
    vec_network networks; /* whose members need no token */
    vec_text hosts;       /* names that clients may use, besides the machine's own */
};

struct access;

/* Refuses an endpoint beyond loopback that nothing guards. Keeps `options`. */
struct access *access_new(const struct access_options *options, const struct endpoint *endpoint,
                          struct error *err);
void access_free(struct access *access);

/*
 * A web page can reach this machine under a name of its own by changing what that name resolves
 * to. It cannot do so under an address, or under a name that is known here.
 */
bool access_knows_host(const struct access *access, const char *host_header);

enum access_verdict {
    ACCESS_GRANTED,
    ACCESS_NEEDS_TOKEN,
    ACCESS_WRONG_NETWORK,
};

/* `authorization` is that header, or NULL. The token is a bearer token or a basic password. */
enum access_verdict access_check(const struct access *access, const struct sockaddr *peer,
                                 const char *authorization);
