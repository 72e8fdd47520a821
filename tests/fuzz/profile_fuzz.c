/* The input is a profile in any format. What can be read is written, and has to read back. */
#include "formats/read.h"
#include "profile/merge.h"
#include "view/output_formats.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void write_as(const struct format *format, const struct profile *profile,
                     const struct shaping *shaping)
{
    struct error err;
    AUTO(buffer_free) struct buffer out = { 0 };
    if (format_render(format, profile, shaping, &out, &err) < 0 || !format->stores)
        return;
    AUTO(profile_freep) struct profile *copy = profile_read_bytes(out.items, out.len, "copy", &err);
    if (!copy)
        abort();
    profile_merge(copy, profile, &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    AUTO(profile_freep) struct profile *profile = profile_read_bytes(data, size, "input", &err);
    struct shaping shaping = {
        .by_thread = size & 1,
        .lines = size & 2,
        .collapse_recursion = size & 4,
        .from = size & 8 ? "1ms" : NULL,
        .groups = { (const char *[]){ LABEL_SPAN, "user" }, size & 16 ? 2 : 0 },
        .wheres = { (const char *[]){ "span_number=1" }, size & 32 ? 1 : 0 }
    };
    for (size_t i = 0; profile && i < profile_formats.len; i++)
        write_as(&profile_formats.items[i], profile, &shaping);
    return 0;
}
