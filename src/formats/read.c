/* Loads a file, undoes its compression and its encoding, and chooses the reader by content. */
#include "formats/read.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/encoding.h"
#include "base/gzip.h"
#include "formats/json_document.h"
#include "formats/readers.h"

enum {
    SNIFF_BYTES = 512
};

static struct cursor skip_space(struct cursor in)
{
    while (in.left && *in.next && strchr(" \t\r\n", *in.next))
        cursor_skip(&in, 1);
    return in;
}

/* A folded stack can begin with "{closure}" or "[unknown]". */
static bool is_json(struct cursor in)
{
    in = skip_space(in);
    uint8_t opening = cursor_u8(&in);
    in = skip_space(in);
    if (opening == '{')
        return cursor_starts_with(in, "\"") ||
               (cursor_starts_with(in, "}") && !skip_space(cursor_at(in, 1)).left);
    return opening == '[' && cursor_starts_with(in, "{") &&
           cursor_starts_with(skip_space(cursor_at(in, 1)), "\"");
}

static bool is_binary(struct cursor in)
{
    size_t controls = 0, size = in.left < SNIFF_BYTES ? in.left : SNIFF_BYTES;
    for (size_t i = 0; i < size; i++)
        controls += in.next[i] < '\t' || (in.next[i] > '\r' && in.next[i] < ' ');
    return controls > size / 16;
}

/* Replaces the folded reader's complaint where the input was never meant as folded text. */
static int explain_failure(struct cursor in, struct error *err)
{
    if (cursor_starts_with(in, "PERFILE2"))
        return error_set(err, "this is perf's own format; turn it into folded text with 'perf "
                              "script' and a stack collapser");
    if (cursor_starts_with(in, "<!") || cursor_starts_with(in, "<?xml") ||
        cursor_starts_with(in, "<svg"))
        return error_set(err, "a page or picture cannot be read back; give the profile that it was "
                              "made from");
    if (!is_binary(in))
        return -1;
    if (pprof_recognise(in) == PPROF_BEGINS_ALIKE) {
        AUTO(profile_freep) struct profile *scratch = profile_new();
        struct profile_builder builder = builder_start(scratch, in.left, err);
        if (pprof_read(&builder, in) < 0)
            return -1;
    }
    return error_set(err, "byte 0 starts no known format; give pprof, folded text, a .cpuprofile "
                          "or speedscope's JSON");
}

static int read_json(struct profile_builder *builder, struct cursor in)
{
    json_auto_t *root = json_document_parse((const char *)in.next, in.left, builder->err);
    if (!root)
        return -1;
    if (json_object_get(root, "nodes") || json_object_get(root, "head"))
        return cpuprofile_read(builder, root);
    if (json_object_get(root, "profiles"))
        return speedscope_read(builder, root);
    return error_set(builder->err,
                     "the JSON has neither the \"nodes\" of a .cpuprofile nor the "
                     "\"profiles\" of speedscope; give one of those, pprof or folded text");
}

static int read_text(struct profile_builder *builder, struct cursor in)
{
    AUTO(buffer_free) struct buffer decoded = { 0 };
    if (encoding_to_utf8(&in, &decoded, builder->err) < 0)
        return -1;
    if (is_json(in))
        return read_json(builder, in);
    if (folded_read(builder, (const char *)in.next, in.left) < 0)
        return explain_failure(in, builder->err);
    return 0;
}

static int refuse_size(struct error *err)
{
    return error_set(err, "it is larger than the limit of %s; split the profile",
                     units_bytes(READ_MAX_BYTES).text);
}

static int read_any(struct profile *profile, struct cursor in, struct error *err)
{
    AUTO(buffer_free) struct buffer expanded = { 0 };
    if (in.left > READ_MAX_BYTES)
        return refuse_size(err);
    /* Twice, for a .pb.gz that an archive step compressed again. */
    for (int layer = 0; layer < 2 && gzip_is_compressed(in.next, in.left); layer++) {
        AUTO(buffer_free) struct buffer outer = expanded;
        expanded = (struct buffer){ 0 };
        if (gzip_expand(&expanded, in.next, in.left, READ_MAX_BYTES, err) < 0)
            return -1;
        in = cursor_over(expanded.items, expanded.len);
    }
    if (!in.left)
        return error_set(err, "the file is empty; check the step that wrote it");
    struct profile_builder builder = builder_start(profile, in.left, err);
    return pprof_recognise(in) == PPROF_WELL_FORMED ? pprof_read(&builder, in)
                                                    : read_text(&builder, in);
}

struct profile *profile_read_bytes(const void *bytes, size_t size, const char *name,
                                   struct error *err)
{
    AUTO(profile_freep) struct profile *profile = profile_new();
    if (read_any(profile, cursor_over(bytes, size), err) == 0)
        return take_pointer(profile);
    error_format_prefix(err, "%.500s", name);
    return NULL;
}

static int load(int fd, struct buffer *out, struct error *err)
{
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        if (status.st_size > READ_MAX_BYTES)
            return refuse_size(err);
        vec_reserve(out, (size_t)status.st_size + 1);
    }
    while (out->len <= READ_MAX_BYTES) {
        vec_reserve(out, out->cap ? 1 : 1 << 16);
        ssize_t got = read(fd, out->items + out->len, out->cap - out->len);
        if (got == 0)
            return 0;
        if (got > 0) {
            out->len += (size_t)got;
        } else if (errno != EINTR) {
            error_format_errno(err, "cannot read it");
            return error_remedy(err, "give a file that holds a profile");
        }
    }
    return refuse_size(err);
}

struct profile *profile_read_path(const char *path, struct error *err)
{
    bool is_stdin = strcmp(path, "-") == 0;
    const char *name = is_stdin ? "standard input" : path;
    AUTO_CLOSE int fd = is_stdin ? -1 : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 && !is_stdin) {
        error_format_errno(err, "cannot open %.500s", path);
        error_format_remedy(err, "check its name and its permissions");
        return NULL;
    }
    AUTO(buffer_free) struct buffer bytes = { 0 };
    if (load(is_stdin ? STDIN_FILENO : fd, &bytes, err) < 0) {
        error_format_prefix(err, "%.500s", name);
        return NULL;
    }
    return profile_read_bytes(bytes.items, bytes.len, name, err);
}
