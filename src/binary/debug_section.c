/* Decompresses zlib and zstd sections step by step, into memory that is only reserved at first. */
#include "binary/debug_section.h"

#define ZLIB_CONST
#include <endian.h>
#include <sys/mman.h>
#include <zlib.h>
#include <zstd.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "base/vec.h"

enum {
    COMPRESSED_BY_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older systems do not define */
    STEP_BYTES = 32 << 10,
    MAX_STRING_BYTES = 64 << 10,
    /* Real sections expand 3 to 10 times, and the abbreviations of many like units far more. */
    MAX_EXPANSION = 32,
    ZLIB_POSSIBLE_EXPANSION = 1032, /* by their formats */
    ZSTD_POSSIBLE_EXPANSION = 1 << 15,
    ALWAYS_BELIEVED_BYTES = 8 << 20,
    MAX_KEPT_BYTES = 512 << 20, /* by all open sections together */
    PIECE_BYTES = 128 << 10,
    MAX_ZSTD_WINDOW_LOG = 25,
};

/* Bytes that were decompressed on the way to others, and not kept. */
struct hole {
    uint64_t start, end;
};

struct inflater {
    z_stream zlib;
    ZSTD_DStream *zstd; /* NULL for zlib */
    struct cursor stored, unread;
    uint64_t kept_bytes;
    VEC(struct hole) holes; /* in rising order */
};

static uint64_t all_kept_bytes;

static const GElf_Shdr *find_header(const struct binary *binary, const char *name, bool *is_zdebug)
{
    const GElf_Shdr *header = binary_find_section(binary, name);
    *is_zdebug = !header;
    if (header)
        return header;
    AUTO_FREE char *old_name = alloc_printf(".z%s", name + 1);
    return binary_find_section(binary, old_name);
}

bool debug_section_exists(const struct binary *binary, const char *name)
{
    bool is_zdebug;
    return find_header(binary, name, &is_zdebug);
}

static void rewind_inflater(struct inflater *inflater)
{
    inflater->unread = inflater->stored;
    all_kept_bytes -= inflater->kept_bytes;
    inflater->kept_bytes = inflater->holes.len = 0;
    if (inflater->zstd) {
        ZSTD_DCtx_reset(inflater->zstd, ZSTD_reset_session_only);
        return;
    }
    inflateReset(&inflater->zlib);
    inflateValidate(&inflater->zlib, 0); /* the checksum is at an end that we seldom reach */
}

static bool fits(const struct debug_section *section, uint64_t bytes, uint64_t limit_bytes)
{
    return section->budget ? budget_requires(section->budget, bytes, limit_bytes)
                           : bytes <= limit_bytes;
}

static bool is_believable(const struct debug_section *section, uint64_t size, uint64_t stored_size)
{
    return fits(section, size, ALWAYS_BELIEVED_BYTES + stored_size * MAX_EXPANSION);
}

static bool start_inflater(struct debug_section *section, uint32_t method, struct cursor stored,
                           uint64_t size)
{
    uint64_t possible =
        method == ELFCOMPRESS_ZLIB ? ZLIB_POSSIBLE_EXPANSION : ZSTD_POSSIBLE_EXPANSION;
    section->is_damaged = stored.failed || size / possible > stored.left ||
                          (method != ELFCOMPRESS_ZLIB && method != COMPRESSED_BY_ZSTD);
    if (section->is_damaged || !size || !fits(section, size, UINT32_MAX) ||
        !is_believable(section, size, stored.left))
        return false;
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes == MAP_FAILED)
        return false;

    struct inflater *inflater = alloc_one(struct inflater);
    section->bytes = bytes;
    section->size = size;
    section->inflater = inflater;
    inflater->stored = stored;
    if (method == ELFCOMPRESS_ZLIB ? inflateInit(&inflater->zlib) != Z_OK
                                   : !(inflater->zstd = ZSTD_createDStream()))
        alloc_fail();
    if (inflater->zstd)
        ZSTD_DCtx_setParameter(inflater->zstd, ZSTD_d_windowLogMax, MAX_ZSTD_WINDOW_LOG);
    rewind_inflater(inflater);
    return true;
}

bool debug_section_open(struct debug_section *section, const struct binary *binary,
                        const char *name, struct budget *budget)
{
    *section = (struct debug_section){ .budget = budget };
    bool is_zdebug;
    const GElf_Shdr *header = find_header(binary, name, &is_zdebug);
    struct cursor stored = binary_section_bytes(binary, header);
    section->is_damaged = header && stored.failed;
    if (!header || stored.failed)
        return false;
    if (header->sh_flags & SHF_COMPRESSED) {
        bool is_wide = binary_header(binary)->e_ident[EI_CLASS] == ELFCLASS64;
        uint32_t method = is_wide ? (uint32_t)cursor_u64(&stored) : cursor_u32(&stored);
        uint64_t size = is_wide ? cursor_u64(&stored) : cursor_u32(&stored);
        cursor_skip(&stored, is_wide ? 8 : 4); /* the alignment */
        return start_inflater(section, method, stored, size);
    }
    if (is_zdebug) {
        cursor_skip(&stored, strlen("ZLIB"));
        uint64_t size = be64toh(cursor_u64(&stored));
        return start_inflater(section, ELFCOMPRESS_ZLIB, stored, size);
    }
    section->bytes = stored.next;
    section->size = section->ready_size = stored.left;
    return true;
}

void debug_section_close(struct debug_section *section)
{
    struct inflater *inflater = section->inflater;
    if (inflater) {
        if (inflater->zstd)
            ZSTD_freeDStream(inflater->zstd);
        else
            inflateEnd(&inflater->zlib);
        munmap((void *)section->bytes, section->size);
        all_kept_bytes -= inflater->kept_bytes;
        vec_free(&inflater->holes);
        free(inflater);
    }
    *section = (struct debug_section){ 0 };
}

/* Less than `size` only at the end of what can be read. */
static size_t inflate_piece(struct inflater *inflater, uint8_t *out, size_t size)
{
    /* Input that gives no output could go on for ever. */
    size_t left = inflater->unread.left, most = 4 * PIECE_BYTES;
    ZSTD_inBuffer input = { .src = inflater->unread.next, .size = left < most ? left : most };
    ZSTD_outBuffer output = { .dst = out, .size = size };
    if (inflater->zstd) {
        /* Linkers compress in parallel, into many frames, and each call stops at the end of one. */
        while (!ZSTD_isError(ZSTD_decompressStream(inflater->zstd, &output, &input)) &&
               output.pos < size && input.pos < input.size)
            continue;
    } else {
        z_stream *zlib = &inflater->zlib;
        zlib->next_in = input.src;
        zlib->avail_in = (uInt)input.size;
        zlib->next_out = out;
        zlib->avail_out = (uInt)size;
        inflate(zlib, Z_NO_FLUSH);
        input.pos = input.size - zlib->avail_in;
        output.pos = size - zlib->avail_out;
    }
    cursor_skip(&inflater->unread, input.pos);
    if (output.pos < size)
        cursor_fail(&inflater->unread);
    return output.pos;
}

/* The stated sizes prove nothing, since a sparse file is as large as it likes. */
static bool may_continue(const struct debug_section *section)
{
    const struct inflater *inflater = section->inflater;
    return !section->is_damaged && fits(section, all_kept_bytes, MAX_KEPT_BYTES) &&
           is_believable(section, section->ready_size,
                         inflater->stored.left - inflater->unread.left);
}

static void inflate_until(struct debug_section *section, uint64_t end, bool keeps)
{
    struct inflater *inflater = section->inflater;
    uint8_t scratch[PIECE_BYTES];
    uint64_t start = section->ready_size;
    while (section->ready_size < end && may_continue(section)) {
        uint64_t left = end - section->ready_size;
        uint8_t *out = keeps ? (uint8_t *)section->bytes + section->ready_size : scratch;
        size_t size = inflate_piece(inflater, out, left < PIECE_BYTES ? left : PIECE_BYTES);
        section->is_damaged |= inflater->unread.failed;
        section->ready_size += size;
        inflater->kept_bytes += keeps ? size : 0;
        all_kept_bytes += keeps ? size : 0;
    }
    if (!keeps && section->ready_size > start)
        vec_push(&inflater->holes, { start, section->ready_size });
}

static bool touches_hole(const struct inflater *inflater, uint64_t start, uint64_t end)
{
    for (size_t i = inflater->holes.len; i-- > 0 && inflater->holes.items[i].end > start;)
        if (inflater->holes.items[i].start < end)
            return true;
    return false;
}

static void make_ready(struct debug_section *section, uint64_t start, uint64_t end)
{
    struct inflater *inflater = section->inflater;
    if (touches_hole(inflater, start, end)) {
        /* Once more from the top. Bytes that are in use are written again as they are. */
        section->is_read_in_order = false;
        section->ready_size = 0;
        rewind_inflater(inflater);
    }
    if (section->is_read_in_order && start > section->ready_size + STEP_BYTES)
        inflate_until(section, start, false);
    if (end > section->ready_size)
        inflate_until(section, end + STEP_BYTES < section->size ? end + STEP_BYTES : section->size,
                      true);
}

struct cursor debug_section_range(struct debug_section *section, uint64_t offset, uint64_t size)
{
    if (!section->bytes || offset > section->size || size > section->size - offset)
        return (struct cursor){ .failed = true };
    if (section->inflater)
        make_ready(section, offset, offset + size);
    struct cursor rest = cursor_at(cursor_over(section->bytes, section->ready_size), offset);
    return cursor_take(&rest, size);
}

struct cursor debug_section_from(struct debug_section *section, uint64_t offset)
{
    return debug_section_range(section, offset, section->size - offset);
}

const char *debug_section_string(struct debug_section *section, uint64_t offset)
{
    uint64_t left = section->size - offset;
    struct cursor in =
        debug_section_range(section, offset, left < MAX_STRING_BYTES ? left : MAX_STRING_BYTES);
    const char *text = cursor_string(&in);
    return in.failed ? NULL : text;
}
