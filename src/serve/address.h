/* Reads, compares and spells network addresses. */
#pragma once

#include <netdb.h>
#include <netinet/in.h>
#include <stdbool.h>

#include "base/error.h"

/* IPv4 is held in its IPv6-mapped form, which is how a dual-stack socket reports it. */
struct network {
    struct in6_addr address;
    unsigned prefix_bits;
};

/* "10.0.0.0/8", "fd00::/8", or one address. */
int network_parse(const char *text, struct network *network, struct error *err);
bool network_contains(const struct network *network, const struct sockaddr *address);

struct endpoint {
    char host[NI_MAXHOST]; /* as it was typed, without brackets */
    struct sockaddr_storage address;
    socklen_t address_size;
};

/* "HOST:PORT" or "[IPV6]:PORT". Without a host it means every IPv4 address. May ask DNS. */
int endpoint_parse(const char *text, struct endpoint *endpoint, struct error *err);
/* The numeric "HOST:PORT", which the caller frees. */
char *endpoint_spell(const struct endpoint *endpoint);
bool endpoint_is_loopback(const struct endpoint *endpoint);

/* Copies the host of "HOST" or "HOST:PORT". Returns the port, "" if there is none, or NULL. */
const char *address_split(const char *text, char host[NI_MAXHOST]);
bool address_is_numeric(const char *host);
