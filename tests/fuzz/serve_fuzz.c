/* The text that the server takes from clients, token files, folders and cgroups. */
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/scope.h"
#include "formats/windows.h"
#include "serve/access.h"
#include "serve/secret.h"
#include "serve/workload.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Returns the path, which lasts until the next call. */
static const char *file_holding(const void *bytes, size_t size)
{
    static char *path;
    static int fd;
    if (!path) {
        fd = memfd_create("secret", MFD_CLOEXEC);
        path = alloc_printf("/proc/self/fd/%d", fd);
    }
    if (ftruncate(fd, 0) < 0 || pwrite(fd, bytes, size, 0) != (ssize_t)size)
        abort();
    return path;
}

static void offer_as_headers(const char *text)
{
    static struct access_options options;
    static struct access *access;
    if (!access) {
        struct error err;
        options.token_file = file_holding("sesame", strlen("sesame"));
        access = access_new(&options, &(struct endpoint){ "localhost" }, &err);
    }
    access_knows_host(access, text);
    if (access_check(access, &(struct sockaddr){ AF_INET }, text) == ACCESS_GRANTED &&
        !strstr(text, "sesame") && strncasecmp(text, "Basic ", strlen("Basic ")) != 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    AUTO(buffer_free) struct buffer input = { 0 };
    buffer_add(&input, bytes, size);
    const char *text = buffer_text(&input);

    offer_as_headers(text);
    struct error err;
    AUTO_FREE char *secret = secret_read(file_holding(bytes, size), &err);
    if (secret && !*secret)
        abort();
    workload_of(text, text);
    struct stretch window;
    if (window_parse_name(text, &window) && window.to_ns <= window.from_ns)
        abort();
    return 0;
}
