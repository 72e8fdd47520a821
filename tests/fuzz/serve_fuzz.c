/* The text that the server takes from clients, folders and cgroups. */
#include "base/base64.h"
#include "formats/windows.h"
#include "serve/access.h"
#include "serve/workload.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    AUTO(buffer_free) struct buffer input = { 0 };
    AUTO(buffer_free) struct buffer decoded = { 0 };
    buffer_add(&input, bytes, size);
    const char *text = buffer_text(&input);

    char host[NI_MAXHOST];
    struct network network;
    struct stretch window;
    struct error err;
    if (address_split(text, host))
        address_is_numeric(host);
    network_parse(text, &network, &err);
    base64_decode(&decoded, text);
    workload_of(text, text);
    if (window_parse_name(text, &window) && window.to_ns <= window.from_ns)
        abort();
    return 0;
}
