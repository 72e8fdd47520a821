/* Drives zlib. */
#include "base/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "base/units.h"

enum {
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
    MEMORY_LEVEL = 8,
    LEVEL = 4, /* on profiles, within 1% of the size of level 6 in under half its time */
    STEP_BYTES = 256 << 10,
    UNQUESTIONED_BYTES = 64 << 20,
    MAX_RATIO = 200,
};

bool gzip_is_compressed(const void *bytes, size_t size)
{
    return size >= 2 && memcmp(bytes, "\x1f\x8b", 2) == 0;
}

static bool is_bomb(size_t compressed_size, size_t expanded_size)
{
    return expanded_size > UNQUESTIONED_BYTES && expanded_size / MAX_RATIO > compressed_size;
}

/* Gives zlib the next input up to `end`, and room in `out`. */
static void prepare_step(z_stream *stream, const Bytef *end, struct buffer *out)
{
    size_t left = (size_t)(end - stream->next_in);
    stream->avail_in = left < STEP_BYTES ? (uInt)left : STEP_BYTES;
    vec_reserve(out, STEP_BYTES);
    stream->next_out = (Bytef *)out->items + out->len;
    stream->avail_out = STEP_BYTES;
}

/* Fails if the result is so small that gzip_expand could refuse it. */
static bool compress_with(int strategy, struct buffer *out, const Bytef *bytes, size_t size)
{
    AUTO(deflateEnd) z_stream stream = { .next_in = bytes };
    if (deflateInit2(&stream, LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL, strategy) != Z_OK)
        alloc_fail();
    for (int status = Z_OK; status != Z_STREAM_END;) {
        prepare_step(&stream, bytes + size, out);
        bool is_last = stream.total_in + stream.avail_in == size;
        status = deflate(&stream, is_last ? Z_FINISH : Z_NO_FLUSH);
        out->len += STEP_BYTES - stream.avail_out;
        if (is_bomb(stream.total_out, stream.total_in + STEP_BYTES))
            return false;
    }
    return true;
}

void gzip_compress(struct buffer *out, const void *bytes, size_t size)
{
    size_t start = out->len;
    if (compress_with(Z_DEFAULT_STRATEGY, out, size ? bytes : "", size))
        return;
    /* Without matches, nothing shrinks to less than an eighth. */
    out->len = start;
    compress_with(Z_HUFFMAN_ONLY, out, bytes, size);
}

int gzip_expand(struct buffer *out, const void *bytes, size_t size, size_t max_size,
                struct error *err)
{
    AUTO(inflateEnd) z_stream stream = { .next_in = bytes };
    if (inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK)
        alloc_fail();
    const Bytef *first = bytes, *end = first + size;
    for (size_t start = out->len;;) {
        prepare_step(&stream, end, out);
        int status = inflate(&stream, Z_NO_FLUSH);
        out->len += STEP_BYTES - stream.avail_out;
        size_t used = (size_t)(stream.next_in - first);
        if (out->len - start > max_size)
            return error_set(err, "the gzip data expands past the limit of %s; split the profile",
                             units_bytes((double)max_size).text);
        if (is_bomb(used, out->len - start))
            return error_set(err,
                             "the gzip data expands past the limit of %d times its size; if you "
                             "trust it, unpack it with gunzip first",
                             MAX_RATIO);
        if (status == Z_STREAM_END && used == size)
            return 0;
        if (status == Z_STREAM_END)
            inflateReset(&stream);
        else if (status == Z_MEM_ERROR)
            alloc_fail();
        else if (status == Z_BUF_ERROR)
            return error_set(err, "the gzip data is cut short at byte %zu; get a whole copy", used);
        else if (status != Z_OK)
            return error_set(err, "the gzip data is corrupt at byte %zu (%s); get a sound copy",
                             used, stream.msg ? stream.msg : "no detail");
    }
}
