/* Joins the pieces of each text, and forgets them by epoch. */
#include "runtime/python/code_objects.h"

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"
#include "runtime/python/import_path.h"
#include "runtime/python/lines.h"
#include "runtime/source_frames.h"

enum {
    /* For each epoch. Past the first, new code gets no lines; past the second, no name either. */
    LINES_BUDGET = 32 << 20,
    TEXT_BUDGET = 32 << 20,
    FIRST_ESCAPED_BYTE = 0xdc80,
    LAST_ESCAPED_BYTE = 0xdcff,
};

/* A code object, or with only a name, a thread's. */
struct code {
    const char *name, *package, *path; /* in the epoch's `texts` */
    int32_t first_line;
    struct buffer table; /* until it is whole, and decoded */
    python_lines lines;
    bool has_lines;
    uint64_t numbering; /* the one in which `entry` was filled */
    struct source_frame_key entry;
};

struct epoch {
    struct map codes;
    struct interner texts;
    size_t text_bytes, lines_bytes;
};

struct python_code_objects {
    struct epoch current, previous;
    uint64_t epoch_number;
    struct source_frames numbered;
    uint64_t numbering;
    struct buffer scratch;
};

static void epoch_free(struct epoch *epoch)
{
    map_for_each(entry, &epoch->codes) {
        struct code *code = entry->pointer;
        buffer_free(&code->table);
        vec_free(&code->lines);
        free(code);
    }
    map_free(&epoch->codes);
    interner_free(&epoch->texts);
}

struct python_code_objects *python_code_objects_new(void)
{
    struct python_code_objects *codes = alloc_one(struct python_code_objects);
    codes->numbering = 1;
    return codes;
}

void python_code_objects_free(struct python_code_objects *codes)
{
    if (!codes)
        return;
    epoch_free(&codes->current);
    epoch_free(&codes->previous);
    python_code_objects_forget_frames(codes);
    buffer_free(&codes->scratch);
    free(codes);
}

/* CPython stores one, two or four bytes for each character. */
static void add_as_utf8(struct buffer *out, struct cursor in, unsigned char_size)
{
    while (in.left >= char_size) {
        uint32_t point = 0;
        cursor_read(&in, &point, char_size);
        /* Bytes of a file's name that the locale could not decode. */
        if (point >= FIRST_ESCAPED_BYTE && point <= LAST_ESCAPED_BYTE)
            buffer_add_char(out, (char)(point & 0xff));
        else if (!point || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
            text_encode(out, 0xfffd);
        else
            text_encode(out, point);
    }
}

static void set_text(struct python_code_objects *codes, const char **text, struct cursor in,
                     unsigned char_size)
{
    struct epoch *epoch = &codes->current;
    if (*text || epoch->text_bytes > TEXT_BUDGET ||
        (char_size != 1 && char_size != 2 && char_size != 4))
        return;
    codes->scratch.len = 0;
    add_as_utf8(&codes->scratch, in, char_size);
    uint32_t count = interner_count(&epoch->texts);
    uint32_t id = interner_add_text(&epoch->texts, buffer_text(&codes->scratch));
    if (id == count)
        epoch->text_bytes += codes->scratch.len + sizeof(struct interned);
    *text = interner_bytes(&epoch->texts, id);
}

/* Each CPU sends a table for itself, so its stretches may come more than once. */
static void add_lines(struct epoch *epoch, struct code *code, const struct python_piece *piece,
                      struct cursor in)
{
    if (code->has_lines || epoch->lines_bytes > LINES_BUDGET || piece->offset != code->table.len ||
        code->table.len + in.left > PYTHON_MAX_LINES_SIZE)
        return;
    buffer_add(&code->table, in.next, in.left);
    epoch->lines_bytes += in.left;
    if (code->table.len != piece->lines_size)
        return;
    python_lines_decode(&code->lines, cursor_over(code->table.items, code->table.len), piece->minor,
                        code->first_line);
    code->has_lines = true;
    epoch->lines_bytes += code->lines.cap * sizeof(*code->lines.items) - code->table.len;
    buffer_free(&code->table);
}

static struct code *code_for_piece(struct epoch *epoch, const struct python_piece *piece)
{
    struct code *code = map_pointer(&epoch->codes, piece->key);
    if (code || epoch->text_bytes > TEXT_BUDGET)
        return code;
    code = alloc_one(struct code);
    code->first_line = piece->first_line;
    map_insert(&epoch->codes, piece->key, NULL)->pointer = code;
    epoch->text_bytes += sizeof(*code) + 2 * sizeof(struct map_entry);
    return code;
}

void python_code_objects_add_piece(struct python_code_objects *codes, uint64_t time_ns,
                                   struct cursor in)
{
    if (time_ns >> PYTHON_EPOCH_SHIFT > codes->epoch_number) {
        codes->epoch_number = time_ns >> PYTHON_EPOCH_SHIFT;
        epoch_free(&codes->previous);
        codes->previous = codes->current;
        codes->current = (struct epoch){ 0 };
    }
    struct python_piece piece;
    cursor_read(&in, &piece, sizeof(piece));
    struct code *code = in.failed ? NULL : code_for_piece(&codes->current, &piece);
    if (!code)
        return;
    switch (piece.kind) {
    case PYTHON_PIECE_NAME:
    case PYTHON_PIECE_THREAD_NAME:
        set_text(codes, &code->name, in, piece.char_size);
        break;
    case PYTHON_PIECE_PACKAGE:
        set_text(codes, &code->package, in, piece.char_size);
        break;
    case PYTHON_PIECE_PATH:
        set_text(codes, &code->path, in, piece.char_size);
        /* An empty table is not sent, and before 3.10 it means that all is on the first line. */
        if (!piece.lines_size)
            add_lines(&codes->current, code, &piece, cursor_over(NULL, 0));
        break;
    case PYTHON_PIECE_LINES:
        add_lines(&codes->current, code, &piece, in);
        break;
    default:
        break;
    }
}

static struct code *find_code(const struct python_code_objects *codes, uint64_t key)
{
    struct code *code = map_pointer(&codes->current.codes, key);
    return code ? code : map_pointer(&codes->previous.codes, key);
}

const char *python_code_objects_thread_name(const struct python_code_objects *codes, uint64_t key)
{
    const struct code *code = find_code(codes, key);
    return code ? code->name : NULL;
}

/* From 3.13, a specialised call of a class puts this frame below its __init__. */
static bool is_shim(const struct code *code)
{
    return strcmp(code->path, "__init__") == 0 && strcmp(code->name, "__init__") == 0;
}

static struct source_frame_key entry_of(struct python_code_objects *codes,
                                        const struct python_function *function)
{
    struct interner *texts = &codes->numbered.texts;
    return (struct source_frame_key){
        .function = interner_add_text(texts, function->name),
        .file = interner_add_text(texts, python_import_path(function->path, function->package)),
        .path = interner_add_text(texts, function->path),
        .start_line = function->first_line > 0 ? (uint32_t)function->first_line : 0,
    };
}

uint32_t python_code_objects_number_function(struct python_code_objects *codes,
                                             const struct python_function *function, uint32_t line)
{
    struct source_frame_key entry = entry_of(codes, function);
    entry.line = line;
    return source_frames_number(&codes->numbered, entry);
}

uint32_t python_code_objects_add_suffix(struct python_code_objects *codes, uint32_t number,
                                        const char *suffix)
{
    struct source_frame_key entry = source_frames_key(&codes->numbered, number);
    codes->scratch.len = 0;
    buffer_add_text(&codes->scratch, interner_bytes(&codes->numbered.texts, entry.function));
    buffer_add_text(&codes->scratch, suffix);
    entry.function = interner_add_text(&codes->numbered.texts, buffer_text(&codes->scratch));
    return source_frames_number(&codes->numbered, entry);
}

enum python_code_status python_code_objects_number_frame(struct python_code_objects *codes,
                                                         const struct python_step *step,
                                                         uint32_t *number)
{
    struct code *code = find_code(codes, step->value);
    if (!code || !code->name || !code->path)
        return PYTHON_CODE_UNKNOWN;
    if (code->numbering != codes->numbering) {
        if (is_shim(code))
            return PYTHON_CODE_SHIM;
        code->numbering = codes->numbering;
        code->entry =
            entry_of(codes, &(struct python_function){ code->name, code->path, code->package ?: "",
                                                       code->first_line });
    }
    struct source_frame_key entry = code->entry;
    entry.line = step->instruction < 0
                     ? entry.start_line
                     : python_lines_find(&code->lines, (uint32_t)step->instruction);
    *number = source_frames_number(&codes->numbered, entry);
    return PYTHON_CODE_KNOWN;
}

uint32_t python_code_objects_add_frame(const struct python_code_objects *codes, uint32_t number,
                                       struct profile *profile)
{
    return source_frames_export(&codes->numbered, number, FRAME_PYTHON, profile);
}

void python_code_objects_forget_frames(struct python_code_objects *codes)
{
    source_frames_free(&codes->numbered);
    codes->numbering++;
}
