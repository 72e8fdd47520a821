/* Parses endpoints and networks. */
#include "serve/address.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/scope.h"

enum {
    IPV4_OFFSET = 12, /* of the IPv4 address within its mapped form */
    ADDRESS_BITS = 128,
};

static struct in6_addr map_ipv4(struct in_addr address)
{
    struct in6_addr mapped = { .s6_addr = { [10] = 0xff, [11] = 0xff } };
    memcpy(mapped.s6_addr + IPV4_OFFSET, &address, sizeof(address));
    return mapped;
}

static struct in6_addr widen(const struct sockaddr *address)
{
    return address->sa_family == AF_INET ? map_ipv4(((const struct sockaddr_in *)address)->sin_addr)
                                         : ((const struct sockaddr_in6 *)address)->sin6_addr;
}

int network_parse(const char *text, struct network *network, struct error *err)
{
    AUTO_FREE char *address = alloc_string(text);
    char *prefix = strchr(address, '/');
    if (prefix)
        *prefix++ = '\0';

    struct in_addr ipv4;
    uint64_t width = ADDRESS_BITS;
    if (inet_pton(AF_INET, address, &ipv4) == 1) {
        network->address = map_ipv4(ipv4);
        width = 8 * sizeof(ipv4);
    } else if (inet_pton(AF_INET6, address, &network->address) != 1) {
        return error_set(err, "'%s' is not a network; write it like 10.0.0.0/8 or fd00::/8", text);
    }
    uint64_t bits = width;
    if (prefix && number_parse_whole(prefix, 0, width, &bits, err) < 0)
        return error_prefix(err, "the prefix length of '%s'", text);
    network->prefix_bits = (unsigned)(bits + ADDRESS_BITS - width);
    return 0;
}

bool network_contains(const struct network *network, const struct sockaddr *address)
{
    struct in6_addr wide = widen(address);
    /* Otherwise ::/0 would let in all of IPv4. */
    if (IN6_IS_ADDR_V4MAPPED(&wide) && network->prefix_bits < 8 * IPV4_OFFSET)
        return false;
    for (unsigned bit = 0; bit < network->prefix_bits; bit++)
        if ((wide.s6_addr[bit / 8] ^ network->address.s6_addr[bit / 8]) & (0x80 >> bit % 8))
            return false;
    return true;
}

const char *address_split(const char *text, char host[NI_MAXHOST])
{
    bool bracketed = *text == '[';
    const char *start = text + bracketed;
    const char *end = strchrnul(start, bracketed ? ']' : ':');
    if ((bracketed && !*end) || end - start >= NI_MAXHOST)
        return NULL;
    *(char *)mempcpy(host, start, (size_t)(end - start)) = '\0';

    const char *port = end + bracketed;
    if (*port && *port++ != ':')
        return NULL;
    return port[strspn(port, "0123456789")] ? NULL : port;
}

bool address_is_numeric(const char *host)
{
    struct in6_addr unused;
    return inet_pton(AF_INET, host, &unused) == 1 || inet_pton(AF_INET6, host, &unused) == 1;
}

int endpoint_parse(const char *text, struct endpoint *endpoint, struct error *err)
{
    const char *port = address_split(text, endpoint->host);
    if (!port || !*port)
        return error_set(err, "'%s' is not HOST:PORT; write it like 127.0.0.1:16384 or [::1]:16384",
                         text);
    uint64_t number;
    if (number_parse_whole(port, 0, UINT16_MAX, &number, err) < 0)
        return error_prefix(err, "the port");

    const char *host = *endpoint->host ? endpoint->host : "0.0.0.0";
    struct addrinfo *found, hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
    int status = getaddrinfo(host, port, &hints, &found);
    if (status != 0)
        return error_set(err, "cannot resolve '%s': %s; give an address such as 127.0.0.1", host,
                         gai_strerror(status));
    /* Of a name's addresses, IPv4 is the one that every client tries. */
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next)
        chosen = chosen->ai_next;
    memcpy(&endpoint->address, chosen->ai_addr, chosen->ai_addrlen);
    endpoint->address_size = chosen->ai_addrlen;
    freeaddrinfo(found);
    return 0;
}

char *endpoint_spell(const struct endpoint *endpoint)
{
    char host[NI_MAXHOST] = "?", port[NI_MAXSERV] = "?";
    getnameinfo((const struct sockaddr *)&endpoint->address, endpoint->address_size, host,
                sizeof(host), port, sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV);
    return alloc_printf(endpoint->address.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

bool endpoint_is_loopback(const struct endpoint *endpoint)
{
    struct in6_addr wide = widen((const struct sockaddr *)&endpoint->address);
    return IN6_IS_ADDR_LOOPBACK(&wide) ||
           (IN6_IS_ADDR_V4MAPPED(&wide) && wide.s6_addr[IPV4_OFFSET] == IN_LOOPBACKNET);
}
