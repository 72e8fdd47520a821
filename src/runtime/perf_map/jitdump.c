/* Keeps each load's place, time and name. Code and lines stay in the file until they are wanted. */
#include "runtime/perf_map/jitdump.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/scope.h"

enum record_type {
    RECORD_LOAD,
    RECORD_MOVE,
    RECORD_LINES,
    RECORD_CLOSE,
};

enum {
    MAGIC = 0x4a695444,
    FLAG_ARCH_TIMESTAMP = 1,
    RECORD_HEADER_SIZE = 16,
    MAX_NAME_BYTES = 1024,
    RECORD_START_BYTES = MAX_NAME_BYTES + 64, /* all that is read of one at first */
    CHUNK_BYTES = 64 << 10,
    MAX_LOADS = 1 << 22,
    MAX_NAMES_BYTES = 256 << 20,
    MAX_WAITING_LINES = 1 << 16,
    MAX_LINES_BYTES = 16 << 20,
    /* V8 and LLVM add this to the address of each line, for the ELF header that perf puts first. */
    ELF_HEADER_SHIFT = 64,
};

struct record {
    uint32_t type, size;
    uint64_t timestamp, offset;
    struct cursor body; /* may hold only its start */
};

struct jitdump *jitdump_new(int fd, const char *path, struct jitdump_clock clock)
{
    struct jitdump *dump = alloc_one(struct jitdump);
    *dump = (struct jitdump){ .references = 1,
                              .fd = fd,
                              .path = alloc_string(path),
                              .clock = clock,
                              .growth.looked_ns = INT64_MIN,
                              .first_reading = tsc_read(),
                              .least_line_offset = UINT64_MAX };
    return dump;
}

void jitdump_unref(struct jitdump *dump)
{
    if (!dump || --dump->references)
        return;
    close(dump->fd);
    free(dump->path);
    growth_free(&dump->growth);
    heirs_free(&dump->heirs);
    vec_free(&dump->loads);
    interner_free(&dump->names);
    map_free(&dump->waiting_lines);
    map_free(&dump->loads_by_index);
    free(dump);
}

static bool read_at(const struct jitdump *dump, uint64_t offset, void *bytes, size_t size)
{
    return !dump->is_replaced && pread(dump->fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

static bool is_plausible(const struct jitdump *dump, double time_ns)
{
    return time_ns >= (double)(dump->clock.born_ns - NS_PER_SECOND) &&
           time_ns <= (double)(dump->last_reading.time_ns + NS_PER_MS);
}

/* The format only recommends a clock, so a time must lie within the writer's life to be believed.
 */
static void date_load(const struct jitdump *dump, const struct record *record,
                      struct jitdump_load *load)
{
    double time_ns = dump->counts_cycles
                         ? tsc_time_ns(dump->first_reading, dump->last_reading, record->timestamp)
                         : (double)record->timestamp - (double)dump->clock.offset_ns;
    if (!is_plausible(dump, time_ns))
        time_ns = (double)record->timestamp - (double)(clock_unix_ns() - clock_monotonic_ns());
    load->has_time = is_plausible(dump, time_ns);
    if (load->has_time) {
        load->came = (struct time_span){ (int64_t)time_ns, (int64_t)time_ns };
        return;
    }
    const struct growth_step *step = growth_step_to(&dump->growth, record->offset + record->size);
    load->came = (struct time_span){ step->absent_ns, step->present_ns };
}

static bool read_load(struct jitdump *dump, struct record *record)
{
    struct cursor *in = &record->body;
    struct jitdump_load load = { .pid = cursor_u32(in) };
    load.tid = cursor_u32(in);
    cursor_skip(in, sizeof(uint64_t)); /* a second address */
    load.addr = cursor_u64(in);
    uint64_t size = cursor_u64(in);
    load.code_index = cursor_u64(in);
    if (in->failed || size > UINT32_MAX)
        return false;
    load.size = (uint32_t)size;
    size_t length = strnlen((const char *)in->next, MIN(in->left, MAX_NAME_BYTES));
    load.name = length ? interner_add(&dump->names, in->next, length) : JITDUMP_VACATED;
    /* The code follows the name, if it is there at all. */
    const uint64_t name_offset = RECORD_HEADER_SIZE + 2 * sizeof(uint32_t) + 4 * sizeof(uint64_t);
    if (length < MAX_NAME_BYTES && name_offset + length + 1 + size <= record->size)
        load.code_offset = record->offset + name_offset + length + 1;
    const struct map_entry *lines = map_find(&dump->waiting_lines, load.addr);
    load.lines_offset = lines ? lines->value : 0;
    map_remove(&dump->waiting_lines, load.addr);
    date_load(dump, record, &load);
    vec_push(&dump->loads, load);
    return true;
}

static bool read_move(struct jitdump *dump, struct record *record)
{
    struct cursor *in = &record->body;
    struct jitdump_load left = { .pid = cursor_u32(in), .name = JITDUMP_VACATED };
    left.tid = cursor_u32(in);
    cursor_skip(in, sizeof(uint64_t));
    left.addr = cursor_u64(in);
    uint64_t new_addr = cursor_u64(in), size = cursor_u64(in), code_index = cursor_u64(in);
    if (in->failed || size > UINT32_MAX)
        return false;
    for (; dump->indexed_loads < dump->loads.len; dump->indexed_loads++)
        map_insert(&dump->loads_by_index, dump->loads.items[dump->indexed_loads].code_index, NULL)
            ->value = dump->indexed_loads;
    const struct map_entry *known = map_find(&dump->loads_by_index, code_index);
    left.size = (uint32_t)size;
    left.code_index = code_index;
    date_load(dump, record, &left);
    struct jitdump_load moved = left;
    moved.addr = new_addr;
    if (known) {
        const struct jitdump_load *original = &dump->loads.items[known->value];
        moved.name = original->name;
        moved.code_offset = original->size == size ? original->code_offset : 0;
        moved.lines_offset = original->lines_offset;
    }
    vec_push(&dump->loads, left);
    vec_push(&dump->loads, moved);
    return true;
}

static bool note_lines(struct jitdump *dump, struct record *record)
{
    uint64_t addr = cursor_u64(&record->body), count = cursor_u64(&record->body);
    if (!count || record->body.failed)
        return !record->body.failed;
    dump->least_line_offset = MIN(dump->least_line_offset, cursor_u64(&record->body) - addr);
    if (dump->waiting_lines.len >= MAX_WAITING_LINES)
        map_free(&dump->waiting_lines);
    map_insert(&dump->waiting_lines, addr, NULL)->value = record->offset;
    return true;
}

static void read_record(struct jitdump *dump, struct record *record)
{
    dump->is_closed = record->type == RECORD_CLOSE;
    if ((record->type == RECORD_LOAD && !read_load(dump, record)) ||
        (record->type == RECORD_MOVE && !read_move(dump, record)) ||
        (record->type == RECORD_LINES && !note_lines(dump, record)))
        dump->fault = "is damaged";
    else if (dump->loads.len >= MAX_LOADS || interner_footprint(&dump->names) > MAX_NAMES_BYTES)
        dump->fault = "lists more code than hotwalk reads";
}

/* Returns false if the next record is not whole yet, or cannot be read. */
static bool read_records(struct jitdump *dump, struct cursor chunk, uint64_t file_size)
{
    while (!dump->fault && (chunk.left >= RECORD_START_BYTES ||
                            (chunk.left && chunk.left == file_size - dump->read_offset))) {
        struct cursor in = chunk;
        struct record record = { .type = cursor_u32(&in), .offset = dump->read_offset };
        record.size = cursor_u32(&in);
        record.timestamp = cursor_u64(&in);
        /* Zeros are room that the writer has set aside. */
        if (in.failed || record.size > file_size - record.offset || (!record.type && !record.size))
            return false;
        if (record.size < RECORD_HEADER_SIZE) {
            dump->fault = "is damaged";
            break;
        }
        record.body = cursor_take(&in, MIN(in.left, record.size - RECORD_HEADER_SIZE));
        read_record(dump, &record);
        dump->read_offset += record.size;
        chunk = in;
    }
    return !dump->fault;
}

/* The header has the time of its writing, so another one means another dump. */
static bool check_header(struct jitdump *dump, uint64_t file_size)
{
    uint8_t header[JITDUMP_HEADER_SIZE];
    bool is_there = read_at(dump, 0, header, sizeof(header));
    if (dump->read_offset) {
        dump->is_replaced = !is_there || file_size < growth_size(&dump->growth) ||
                            memcmp(header, dump->header, sizeof(header)) != 0;
        return !dump->is_replaced;
    }
    if (!is_there)
        return false;
    memcpy(dump->header, header, sizeof(header));
    struct cursor in = cursor_over(header, sizeof(header));
    uint32_t magic = cursor_u32(&in), version = cursor_u32(&in), size = cursor_u32(&in);
    in = cursor_at(in, in.left - sizeof(uint64_t));
    uint64_t flags = cursor_u64(&in);
    if (magic != MAGIC || size < sizeof(header))
        dump->fault = "is not a jitdump file";
    else if (version > 2 || flags & ~(uint64_t)FLAG_ARCH_TIMESTAMP)
        dump->fault = "is of a later version than hotwalk reads";
    dump->counts_cycles = flags & FLAG_ARCH_TIMESTAMP;
    dump->read_offset = MAX(size, sizeof(header));
    return true;
}

void jitdump_update(struct jitdump *dump, struct budget *budget)
{
    int64_t before_ns = clock_monotonic_ns();
    struct stat status;
    if (fstat(dump->fd, &status) < 0 || !check_header(dump, (uint64_t)status.st_size))
        return;
    growth_note(&dump->growth, &status, before_ns);
    dump->last_reading = tsc_read();
    uint64_t file_size = (uint64_t)status.st_size;
    AUTO_FREE uint8_t *chunk = alloc_resize(NULL, 1, CHUNK_BYTES);
    while (!dump->fault && dump->read_offset < file_size && budget_allows(budget, CHUNK_BYTES)) {
        size_t size = MIN(CHUNK_BYTES, file_size - dump->read_offset);
        if (!read_at(dump, dump->read_offset, chunk, size) ||
            !read_records(dump, cursor_over(chunk, size), file_size))
            break;
    }
    dump->is_behind = budget->is_spent && dump->read_offset < file_size;
}

static bool read_lines(const struct jitdump *dump, uint64_t offset, struct buffer *lines)
{
    uint32_t header[2]; /* the type and the size */
    if (!offset || !read_at(dump, offset, header, sizeof(header)) || header[0] != RECORD_LINES ||
        header[1] > MAX_LINES_BYTES)
        return false;
    vec_resize(lines, header[1]);
    return read_at(dump, offset, lines->items, lines->len);
}

static bool has_control_character(const char *text)
{
    while (*text && !iscntrl((unsigned char)*text))
        text++;
    return *text;
}

bool jitdump_find_line(const struct jitdump *dump, const struct jitdump_load *load, uint64_t offset,
                       struct budget *budget, char **path, uint32_t *line)
{
    AUTO(buffer_free) struct buffer lines = { 0 };
    if (budget->is_spent || !read_lines(dump, load->lines_offset, &lines) ||
        !budget_allows(budget, lines.len))
        return false;
    struct cursor in = cursor_at(cursor_over(lines.items, lines.len), RECORD_HEADER_SIZE);
    uint64_t start = cursor_u64(&in), best_offset = 0;
    if (dump->least_line_offset >= ELF_HEADER_SHIFT)
        start += ELF_HEADER_SHIFT;
    const char *file = "", *best_file = NULL;
    for (uint64_t count = cursor_u64(&in); count && !in.failed; count--) {
        uint64_t entry_offset = cursor_u64(&in) - start;
        uint32_t entry_line = cursor_u32(&in);
        cursor_u32(&in); /* the column */
        const char *name = cursor_string(&in);
        file = strcmp(name, "\xff") == 0 ? file : name;
        if (entry_offset <= offset && entry_offset >= best_offset) {
            best_offset = entry_offset;
            best_file = file;
            *line = entry_line;
        }
    }
    /* Only padding may follow. Node 20 writes freed memory in place of some file names. */
    if (in.failed || in.left >= sizeof(uint64_t) || !best_file || has_control_character(best_file))
        return false;
    *path = alloc_printf("%.*s", PATH_MAX, best_file);
    return true;
}

bool jitdump_read_code(const struct jitdump *dump, const struct jitdump_load *load, uint64_t offset,
                       void *bytes, size_t size)
{
    return load->code_offset && offset + size <= load->size &&
           read_at(dump, load->code_offset + offset, bytes, size);
}
