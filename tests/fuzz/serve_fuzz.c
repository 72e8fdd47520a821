/* The text that the server takes from clients, token files, folders, cgroups and stores. */
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/gzip.h"
#include "base/scope.h"
#include "formats/windows.h"
#include "serve/access.h"
#include "serve/chart.h"
#include "serve/parcel.h"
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

static void offer_as_index(const uint8_t *bytes, size_t size)
{
    AUTO(buffer_free) struct buffer raw = { 0 }, file = { 0 }, out = { 0 };
    buffer_add_text(&raw, "hotwalk index 1\n");
    buffer_add(&raw, bytes, size);
    gzip_compress(&file, raw.items, raw.len);
    AUTO(hour_index_free) struct hour_index index = { 0 };
    if (!hour_index_decode(&index, file.items, file.len))
        return;
    const struct chart_options options = { { 0, 1000 }, 1, .by = "service" };
    AUTO(chart_freep) struct chart *chart = chart_new(&options, &options.range, 1);
    chart_begin_index(chart, &index);
    vec_for_each(entry, &index.entries)
        chart_add(chart, 0, entry);
    struct json json = json_onto(&out);
    chart_add_json(chart, &json);
}

static void offer_as_refusal(const char *text)
{
    AUTO(parcel_free) struct parcel parcel = { 0 };
    parcel_add(&parcel, "{}", 2, 1);
    struct parcel_split split;
    if (parcel_split(&parcel, text, true, &split) &&
        split.rejected.samples + split.to_retry.samples != 1)
        abort();
    parcel_free(&split.rejected);
    parcel_free(&split.to_retry);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    AUTO(buffer_free) struct buffer input = { 0 };
    buffer_add(&input, bytes, size);
    const char *text = buffer_text(&input);

    offer_as_headers(text);
    offer_as_index(bytes, size);
    offer_as_refusal(text);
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
