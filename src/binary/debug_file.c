/*
 * Tries the places where debug files lie, and checks that each find belongs to the binary.
 * A path that the binary spells is followed only in the target's root, with the target's rights.
 */
#include "binary/debug_file.h"

#include <limits.h>
#include <lzma.h>
#include <stdarg.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/scope.h"
#include "base/text.h"
#include "binary/debug_section.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

enum {
    MAX_ID_BYTES = 64,
    CHECKSUM_STEP_BYTES = 1 << 20,
    MINI_STEP_BYTES = 64 << 10,
    MAX_MINI_BYTES = 64 << 20,
    MAX_MINI_EXPANSION = 64,
    MAX_MINI_DECODER_BYTES = 80 << 20, /* what xz -9 reserves; only the part in use is touched */
};

/* What a link says about the file that it wants. */
struct link {
    char path[PATH_MAX];
    char id[2 * MAX_ID_BYTES + 1];
    bool has_checksum;
    uint32_t checksum;
};

struct hunt {
    struct debug_search *search;
    struct link wanted;
    struct binary *found;
};

static void read_path(struct cursor *in, struct link *link)
{
    if (in->left > PATH_MAX + MAX_ID_BYTES)
        in->left = PATH_MAX + MAX_ID_BYTES;
    const char *path = cursor_string(in);
    snprintf(link->path, sizeof(link->path), "%.*s", PATH_MAX - 1, path);
}

static void read_id(struct cursor bytes, struct link *link)
{
    for (char *digits = link->id; bytes.left && bytes.left <= MAX_ID_BYTES; digits += 2)
        snprintf(digits, 3, "%02x", cursor_u8(&bytes));
}

/* DWARF 5's .debug_sup, which both a file and its supplement have. */
static bool read_sup_section(const struct binary *file, bool of_supplement, struct link *link)
{
    struct cursor in = cursor_at(binary_section(file, ".debug_sup", NULL), 2);
    if (cursor_u8(&in) != of_supplement || in.failed)
        return false;
    read_path(&in, link);
    read_id(cursor_take(&in, cursor_varint(&in)), link);
    return link->id[0];
}

static bool read_supplement_link(const struct binary *file, struct link *link)
{
    struct cursor in = binary_section(file, ".gnu_debugaltlink", NULL);
    if (in.failed)
        return read_sup_section(file, false, link);
    read_path(&in, link);
    read_id(in, link);
    return link->id[0];
}

static void read_debug_link(const struct binary *binary, struct link *link)
{
    struct cursor start = binary_section(binary, ".gnu_debuglink", NULL), in = start;
    read_path(&in, link);
    in = cursor_at(start, (strlen(link->path) + 4) & ~(size_t)3);
    link->checksum = cursor_u32(&in);
    link->has_checksum = !in.failed;
    if (in.failed || strchr(link->path, '/'))
        link->path[0] = '\0';
}

static bool has_checksum(const struct binary *file, uint32_t checksum, struct budget *budget)
{
    uLong sum = 0;
    struct cursor in = binary_bytes(file);
    while (in.left && budget_allows(budget, CHECKSUM_STEP_BYTES)) {
        struct cursor step =
            cursor_take(&in, in.left < CHECKSUM_STEP_BYTES ? in.left : CHECKSUM_STEP_BYTES);
        sum = crc32_z(sum, step.next, step.left);
        binary_drop_pages(file);
    }
    return !in.left && sum == checksum;
}

static bool is_wanted_build(const struct hunt *hunt, const struct binary *file)
{
    struct link own = { 0 };
    const char *id = read_sup_section(file, true, &own) ? own.id : binary_build_id(file);
    if (hunt->wanted.id[0] && id[0])
        return strcmp(hunt->wanted.id, id) == 0;
    return hunt->wanted.has_checksum &&
           has_checksum(file, hunt->wanted.checksum, hunt->search->budget);
}

/* A supplement may hold nothing but strings. */
static bool has_dwarf(const struct binary *file)
{
    return debug_section_exists(file, ".debug_info") || debug_section_exists(file, ".debug_str");
}

/* A file with symbols alone is kept in case no better one turns up. */
static bool is_over(const struct hunt *hunt)
{
    return hunt->found && has_dwarf(hunt->found);
}

void debug_search_refuse(struct debug_search *search, const char *path, bool is_damaged)
{
    if (search->refused_path)
        return;
    search->refused_path = alloc_string(path);
    search->refused_is_damaged = is_damaged;
}

/* The section headers come last, so a file that was cut short has lost them. */
static bool is_damaged(const struct binary *file, const char *path)
{
    return file ? binary_header(file)->e_shoff && !binary_section_at(file, 1)
                : text_ends_with(path, ".debug");
}

static void consider(struct hunt *hunt, int fd, const char *path, struct root *root)
{
    struct error ignored;
    AUTO(binary_freep) struct binary *file = binary_open(fd, path, root, &ignored);
    if (is_damaged(file, path))
        debug_search_refuse(hunt->search, path, true);
    if (!file ||
        !(has_dwarf(file) || (!hunt->found && binary_find_section_of_type(file, SHT_SYMTAB))))
        return;
    if (is_wanted_build(hunt, file)) {
        binary_free(hunt->found);
        hunt->found = take_pointer(file);
    } else {
        debug_search_refuse(hunt->search, path, false);
    }
}

__attribute__((format(printf, 3, 4))) static void try_path(struct hunt *hunt, struct root *root,
                                                           const char *format, ...)
{
    if (!root || is_over(hunt))
        return;
    char path[PATH_MAX];
    va_list args;
    va_start(args, format);
    int length = vsnprintf(path, sizeof(path), format, args);
    va_end(args);
    AUTO_CLOSE int fd = length < PATH_MAX ? root_open(root, path) : -1;
    if (fd >= 0)
        consider(hunt, fd, path, root);
}

static void try_build_id(struct hunt *hunt, struct root *target_root)
{
    const char *id = hunt->wanted.id;
    if (!id[0])
        return;
    const struct debug_places *places = hunt->search->places;
    vec_for_each(dir, &places->own_dirs) {
        try_path(hunt, places->own_root, "%s/.build-id/%.2s/%s.debug", *dir, id, id + 2);
        try_path(hunt, places->own_root, "%s/%s/debuginfo", *dir, id); /* debuginfod's cache */
    }
    try_path(hunt, places->own_root, SYSTEM_DEBUG_DIR "/.build-id/%.2s/%s.debug", id, id + 2);
    try_path(hunt, target_root, SYSTEM_DEBUG_DIR "/.build-id/%.2s/%s.debug", id, id + 2);
}

/* `name` has no slash. `code_dir` is where the kernel says that the binary lies. */
static void try_own_dirs(struct hunt *hunt, const char *code_dir, const char *name)
{
    const struct debug_places *places = hunt->search->places;
    bool stays_below = code_dir && code_dir[0] == '/' && !strstr(code_dir, "/..");
    vec_for_each(dir, &places->own_dirs) {
        try_path(hunt, places->own_root, "%s/%s", *dir, name);
        if (stays_below)
            try_path(hunt, places->own_root, "%s%s/%s", *dir, code_dir, name);
    }
    if (stays_below)
        try_path(hunt, places->own_root, SYSTEM_DEBUG_DIR "%s/%s", code_dir, name);
}

static void try_download(struct hunt *hunt, const char *for_path)
{
    const struct debug_places *places = hunt->search->places;
    if (is_over(hunt) || !places->download || !hunt->wanted.id[0])
        return;
    int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    AUTO_CLOSE int fd = places->download(places->context, hunt->wanted.id, for_path);
    /* Downloads have a time limit of their own. */
    hunt->search->budget->end_cpu_ns += clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    if (fd >= 0)
        consider(hunt, fd, "the file from debuginfod", NULL);
}

static char *folder_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return alloc_printf("%.*s", slash ? (int)(slash - path) : 0, path);
}

struct binary *debug_file_find(struct debug_search *search, const struct binary *binary)
{
    struct hunt hunt = { .search = search };
    snprintf(hunt.wanted.id, sizeof(hunt.wanted.id), "%s", binary_build_id(binary));
    read_debug_link(binary, &hunt.wanted);
    struct root *root = binary_root(binary);
    AUTO_FREE char *dir = folder_of(binary_path(binary));

    try_build_id(&hunt, root);
    const char *link = hunt.wanted.path;
    if (link[0]) {
        try_path(&hunt, root, "%s/%s", dir, link);
        try_path(&hunt, root, "%s/.debug/%s", dir, link);
        try_path(&hunt, root, SYSTEM_DEBUG_DIR "%s/%s", dir, link);
        try_own_dirs(&hunt, dir, link);
    }
    if (hunt.wanted.id[0]) {
        const char *name = text_basename(binary_path(binary));
        AUTO_FREE char *debug_name = alloc_printf("%s.debug", name);
        try_own_dirs(&hunt, dir, debug_name);
        try_own_dirs(&hunt, dir, name); /* a copy that was never stripped */
    }
    try_download(&hunt, binary_path(binary));
    return hunt.found;
}

/* In our own folders, such a path counts only below ".dwz", where distributions put these files. */
static void try_own_dwz_dirs(struct hunt *hunt)
{
    const char *below = strstr(hunt->wanted.path, "/.dwz/");
    if (!below || strstr(below, "/.."))
        return;
    const struct debug_places *places = hunt->search->places;
    vec_for_each(dir, &places->own_dirs)
        try_path(hunt, places->own_root, "%s%s", *dir, below);
    try_path(hunt, places->own_root, SYSTEM_DEBUG_DIR "%s", below);
}

struct binary *debug_file_find_supplement(struct debug_search *search, const struct binary *file,
                                          struct root *target_root)
{
    struct hunt hunt = { .search = search };
    if (!read_supplement_link(file, &hunt.wanted))
        return NULL;
    const char *path = hunt.wanted.path;
    AUTO_FREE char *dir = folder_of(binary_path(file));

    try_build_id(&hunt, target_root);
    if (path[0] == '/')
        try_path(&hunt, target_root, "%s", path);
    else
        try_path(&hunt, target_root, "%s/%s", dir, path);
    try_own_dwz_dirs(&hunt);
    try_own_dirs(&hunt, NULL, text_basename(path));
    try_download(&hunt, text_basename(path));
    return hunt.found;
}

static struct binary *open_file(struct root *root, const char *path)
{
    struct error ignored;
    AUTO_CLOSE int fd = root ? root_open(root, path) : -1;
    return fd < 0 ? NULL : binary_open(fd, path, root, &ignored);
}

struct binary *debug_file_find_split(const struct debug_search *search, const struct binary *code,
                                     const char *path)
{
    const struct debug_places *places = search->places;
    struct binary *file = NULL;
    for (size_t i = 0; !file && i < places->own_dirs.len; i++) {
        AUTO_FREE char *own = alloc_printf("%s/%s", places->own_dirs.items[i], text_basename(path));
        file = open_file(places->own_root, own);
    }
    return file ?: open_file(binary_root(code), path);
}

char *debug_file_supplement_path(const struct binary *file)
{
    struct link link = { 0 };
    return read_supplement_link(file, &link) ? alloc_string(link.path) : NULL;
}

struct binary *debug_file_unpack_mini(const struct binary *binary)
{
    struct cursor packed = binary_section(binary, ".gnu_debugdata", NULL);
    AUTO(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
    if (!packed.left || lzma_stream_decoder(&stream, MAX_MINI_DECODER_BYTES, 0) != LZMA_OK)
        return NULL;
    stream.next_in = packed.next;
    stream.avail_in = packed.left;

    AUTO(buffer_free) struct buffer file = { 0 };
    lzma_ret status = LZMA_OK;
    while (status == LZMA_OK && file.len < MAX_MINI_BYTES &&
           file.len <= packed.left * MAX_MINI_EXPANSION) {
        vec_reserve(&file, MINI_STEP_BYTES);
        stream.next_out = (uint8_t *)file.items + file.len;
        stream.avail_out = MINI_STEP_BYTES;
        status = lzma_code(&stream, LZMA_FINISH);
        file.len += MINI_STEP_BYTES - stream.avail_out;
    }
    if (status != LZMA_STREAM_END)
        return NULL;
    struct error ignored;
    return binary_open_memory(take_pointer(file.items), file.len, binary_path(binary), &ignored);
}
