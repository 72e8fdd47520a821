/* The input is a number, a duration, a size, a network or a host, as a user or a client gives it.
 */
#include "base/buffer.h"
#include "base/number.h"
#include "base/scope.h"
#include "serve/address.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(buffer_free) struct buffer input = { 0 };
    buffer_add(&input, data, size);
    const char *text = buffer_text(&input);
    struct error err;

    uint64_t whole;
    if (number_parse_whole(text, 1, UINT64_MAX - 1, &whole, &err) == 0 &&
        whole != strtoull(text, NULL, 10))
        abort();
    int64_t duration_ns;
    if (number_parse_duration(text, &duration_ns, &err) == 0 && duration_ns < 0)
        abort();
    number_parse_size(text, &whole, &err);

    struct network network;
    if (network_parse(text, &network, &err) == 0) {
        struct sockaddr_in6 member = { .sin6_family = AF_INET6, .sin6_addr = network.address };
        if (network.prefix_bits > 128 || !network_contains(&network, (struct sockaddr *)&member))
            abort();
    }
    char host[NI_MAXHOST];
    if (address_split(text, host))
        address_is_numeric(host);
    return 0;
}
