/* Loads a file, undoes its compression and its encoding, and chooses the reader by content. */
#include "formats/read.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/encoding.h"
#include "base/gzip.h"
#include "formats/foreign.h"
#include "formats/perf_data.h"
#include "formats/perf_script.h"
#include "formats/readers.h"

#define READABLE                                                                                \
    "pprof, folded text, perf.data, the text of 'perf script', or the JSON of Chrome, Firefox " \
    "or speedscope"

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
    return error_set(err, "byte 0 starts no known format; give " READABLE);
}

static int read_document(struct profile_builder *builder, struct json_document *document,
                         struct read_context *context)
{
    const json_t *root = document->root;
    if (json_object_get(root, "nodes") || json_object_get(root, "head"))
        return cpuprofile_read(builder, document);
    if (json_object_get(root, "profiles"))
        return speedscope_read(builder, document);
    if (json_object_get(root, "traceEvents") || json_list_open(document, root).is_list)
        return trace_read(builder, document);
    if (json_object_get(root, "meta") && json_object_get(root, "threads"))
        return firefox_read(builder, document, &context->has_bare_addresses);
    return error_set(builder->err,
                     "the JSON has neither the \"nodes\" of a .cpuprofile nor \"profiles\", "
                     "\"traceEvents\" or \"threads\"; give " READABLE);
}

static int read_json(struct profile_builder *builder, struct cursor in,
                     struct read_context *context)
{
    AUTO(json_document_free) struct json_document document = { 0 };
    if (json_document_parse(&document, in, builder->err) < 0)
        return -1;
    int result = read_document(builder, &document, context);
    if (!*document.failure.message)
        return result;
    *builder->err = document.failure;
    return -1;
}

static int read_text(struct profile_builder *builder, struct cursor in,
                     struct read_context *context)
{
    AUTO(buffer_free) struct buffer decoded = { 0 };
    if (encoding_to_utf8(&in, &decoded, builder->err) < 0)
        return -1;
    if (is_json(in))
        return read_json(builder, in, context);
    if (perf_script_recognise(in))
        return perf_script_read(builder, in);
    if (folded_read(builder, (const char *)in.next, in.left) < 0)
        return explain_failure(in, builder->err);
    return 0;
}

static int refuse_size(struct error *err)
{
    return error_set(err, "it is larger than the limit of %s; split the profile",
                     units_bytes(READ_MAX_BYTES).text);
}

static int read_any(struct profile *profile, struct cursor in, struct read_context *context,
                    struct error *err)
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
    if (context->may_run_perf && cursor_starts_with(in, PERF_DATA_MAGIC))
        return perf_data_read_bytes(&builder, in);
    int result = pprof_recognise(in) == PPROF_WELL_FORMED ? pprof_read(&builder, in)
                                                          : read_text(&builder, in, context);
    if (result < 0)
        foreign_explain(in, err);
    return result;
}

struct profile *profile_read_bytes(const void *bytes, size_t size, const char *name,
                                   struct error *err)
{
    AUTO(profile_freep) struct profile *profile = profile_new();
    if (read_any(profile, cursor_over(bytes, size), &(struct read_context){ 0 }, err) == 0)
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

static int read_file(struct profile *profile, int fd, struct read_context *context,
                     struct error *err)
{
    if (context->may_run_perf && perf_data_recognise(fd)) {
        struct profile_builder builder = builder_start(profile, 0, err);
        return perf_data_read(&builder, fd);
    }
    AUTO(buffer_free) struct buffer bytes = { 0 };
    return load(fd, &bytes, err) < 0
               ? -1
               : read_any(profile, cursor_over(bytes.items, bytes.len), context, err);
}

struct profile *profile_read_path(const char *path, struct error *err)
{
    return profile_read_with(path, &(struct read_context){ 0 }, err);
}

struct profile *profile_read_with(const char *path, struct read_context *context, struct error *err)
{
    bool is_stdin = strcmp(path, "-") == 0;
    const char *name = is_stdin ? "standard input" : path;
    AUTO_CLOSE int fd = is_stdin ? -1 : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 && !is_stdin) {
        error_format_errno(err, "cannot open %.500s", path);
        error_format_remedy(err, "check its name and its permissions");
        return NULL;
    }
    AUTO(profile_freep) struct profile *profile = profile_new();
    if (read_file(profile, is_stdin ? STDIN_FILENO : fd, context, err) == 0)
        return take_pointer(profile);
    error_format_prefix(err, "%.500s", name);
    return NULL;
}
