/* A suspended frame has what it awaits on top of its stack of values. */
#include "runtime/python/live_frames.h"

#include "base/hash.h"
#include "base/text.h"

enum {
    WORD = sizeof(uint64_t),
    REFERENCE_TAGS = 7,
    CODE_UNIT_SIZE = 2,
    RESUME_AFTER_YIELD_FROM = 2, /* and after `await`, 3 */
    STATES_TO_YIELD_FROM = 2,    /* from 3.13 on: how far that state lies from a new frame's */
};

static const struct python_waiting_function waiting_functions[] = {
    { "/asyncio/tasks.py", "_wait" },
    { "/asyncio/tasks.py", "wait_for" },
    { "/asyncio/tasks.py", "_cancel_and_wait" },
    { "/asyncio/tasks.py", "_wait_for_one", "_todo" },
    { "/asyncio/taskgroups.py", "__aexit__", "_tasks" },
    { "/anyio/_backends/_asyncio.py", "__aexit__", "_tasks" },
};

void python_frames_free(struct python_frames *frames)
{
    map_free(&frames->by_code);
    vec_free(&frames->known);
    buffer_free(&frames->name);
    buffer_free(&frames->path);
    buffer_free(&frames->piece);
}

void python_frames_begin(struct python_frames *frames, int64_t now_ns)
{
    map_free(&frames->by_code);
    frames->known.len = 0;
    frames->now_ns = now_ns;
}

static int32_t read_int(struct python_objects *objects, uint64_t addr)
{
    int32_t number;
    page_cache_read(&objects->pages, addr, &number, sizeof(number));
    return number;
}

static uint8_t read_byte(struct python_objects *objects, uint64_t addr)
{
    uint8_t byte;
    page_cache_read(&objects->pages, addr, &byte, sizeof(byte));
    return byte;
}

static uint64_t read_reference(struct python_objects *objects, uint64_t addr)
{
    return python_word(objects, addr) & ~(uint64_t)REFERENCE_TAGS;
}

/* As the walker would have sent it. */
static void add_piece(struct python_frames *frames, struct python_piece piece,
                      enum python_piece_kind kind, uint64_t object)
{
    struct python_chars chars = python_chars_of(frames->objects, object);
    size_t max_size = kind == PYTHON_PIECE_LINES ? PYTHON_MAX_LINES_SIZE : PYTHON_PIECE_SIZE;
    piece.kind = kind;
    piece.char_size = chars.char_size;
    frames->piece.len = 0;
    buffer_add(&frames->piece, &piece, sizeof(piece));
    if (chars.addr && python_add_chars(frames->objects, chars, max_size, &frames->piece))
        python_code_objects_add_piece(frames->codes, (uint64_t)frames->now_ns,
                                      cursor_over(frames->piece.items, frames->piece.len));
}

static uint64_t digest_text(struct python_objects *objects, uint64_t object, struct buffer *text)
{
    text->len = 0;
    python_add_chars(objects, python_chars_of(objects, object), PYTHON_PIECE_SIZE, text);
    return hash_bytes(buffer_text(text), text->len);
}

static const struct python_waiting_function *find_waiting_function(const char *name,
                                                                   const char *path)
{
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; i < ARRAY_LEN(waiting_functions); i++)
        if (strcmp(dot ? dot + 1 : name, waiting_functions[i].name) == 0 &&
            text_ends_with(path, waiting_functions[i].path_end))
            return &waiting_functions[i];
    return NULL;
}

/* The key is of the contents, so processes that run the same code share it. */
static struct python_known_code learn_code(struct python_frames *frames, uint64_t code,
                                           uint64_t globals)
{
    struct python_objects *objects = frames->objects;
    const struct python_layout *layout = objects->layout;
    if (python_kind_of(objects, code) != PYTHON_IS_CODE)
        return (struct python_known_code){ 0 };
    uint64_t name = python_word(objects, code + layout->code_name);
    uint64_t path = python_word(objects, code + layout->code_path);
    uint64_t lines = python_word(objects, code + layout->code_lines);
    struct python_piece piece = {
        .lines_size = (uint32_t)python_chars_of(objects, lines).size,
        .first_line = read_int(objects, code + layout->code_first_line),
        .minor = (uint8_t)layout->minor,
    };
    const uint64_t identity[] = {
        digest_text(objects, name, &frames->name),
        digest_text(objects, path, &frames->path),
        digest_text(objects, lines, &frames->piece),
        (uint32_t)piece.first_line,
        layout->minor,
        (uint64_t)frames->now_ns >> PYTHON_EPOCH_SHIFT,
    };
    piece.key = hash_bytes(identity, sizeof(identity)) | 1;
    uint32_t number;
    if (python_code_objects_number_frame(frames->codes, &(struct python_step){ piece.key, -1 },
                                         &number) == PYTHON_CODE_UNKNOWN) {
        add_piece(frames, piece, PYTHON_PIECE_NAME, name);
        add_piece(frames, piece, PYTHON_PIECE_PACKAGE,
                  python_dict_value(objects, globals, "__package__"));
        add_piece(frames, piece, PYTHON_PIECE_PATH, path);
        add_piece(frames, piece, PYTHON_PIECE_LINES, lines);
    }
    return (struct python_known_code){
        piece.key, find_waiting_function(buffer_text(&frames->name), buffer_text(&frames->path))
    };
}

static struct python_known_code find_code(struct python_frames *frames, uint64_t code,
                                          uint64_t frame)
{
    bool is_new;
    struct map_entry *entry = map_insert(&frames->by_code, code, &is_new);
    if (is_new) {
        uint64_t globals =
            python_word(frames->objects, frame + frames->objects->layout->frame_globals);
        entry->value = frames->known.len;
        vec_push(&frames->known, learn_code(frames, code, globals));
    }
    return frames->known.items[entry->value];
}

/* How far the frame has come in its bytecode, in bytes. */
static int32_t instruction_of(struct python_objects *objects, uint64_t frame, uint64_t code)
{
    const struct python_layout *layout = objects->layout;
    if (layout->minor < 11)
        return (int32_t)((uint32_t)read_int(objects, frame + layout->frame_instruction) *
                         (layout->minor == 10 ? CODE_UNIT_SIZE : 1));
    uint64_t start = code + layout->code_size;
    uint64_t copy = layout->code_bytecodes
                        ? (uint32_t)read_int(objects, frame + layout->frame_bytecode_index)
                        : 0;
    if (copy)
        start = python_word(objects, python_word(objects, code + layout->code_bytecodes) +
                                         layout->bytecodes_items + copy * WORD);
    return (int32_t)(python_word(objects, frame + layout->frame_instruction) - start);
}

/* 0 for one that has not started, and negative for one that runs or has ended. */
static int suspension_of(struct python_objects *objects, uint64_t generator, uint64_t frame)
{
    const struct python_layout *layout = objects->layout;
    if (!frame || (layout->minor < 10 && !python_word(objects, frame + layout->frame_stack_top)))
        return -1;
    if (layout->minor < 10)
        return read_int(objects, frame + layout->frame_instruction) >= 0;
    uint8_t state = read_byte(objects, layout->minor == 10 ? frame + layout->frame_state
                                                           : generator + layout->generator_state);
    uint8_t steps = (uint8_t)(state - layout->created_state);
    return steps < (uint8_t)(layout->running_state - layout->created_state) ? steps : -1;
}

/* Whether a generator has stopped at a `yield from`, and not at a `yield`. */
static bool is_delegating(struct python_objects *objects, uint64_t code, int32_t instruction,
                          int suspension)
{
    const struct python_layout *layout = objects->layout;
    uint64_t next = (uint64_t)instruction + CODE_UNIT_SIZE;
    if (layout->minor >= 13)
        return suspension >= STATES_TO_YIELD_FROM;
    if (layout->minor >= 11)
        return read_byte(objects, code + layout->code_size + next + 1) >= RESUME_AFTER_YIELD_FROM;
    uint64_t instructions = python_word(objects, code + layout->code_instructions);
    return read_byte(objects, instructions + layout->bytes_data + next) ==
           layout->yield_from_opcode;
}

static uint64_t awaited_by(struct python_objects *objects, uint64_t frame)
{
    const struct python_layout *layout = objects->layout;
    uint64_t top = python_word(objects, frame + layout->frame_stack_top);
    if (layout->minor == 10)
        top = python_word(objects, frame + layout->frame_stack) + (uint64_t)(uint32_t)top * WORD;
    else if (layout->minor >= 11 && layout->minor < 14)
        top = frame + layout->frame_locals + (uint64_t)(uint32_t)top * WORD;
    /* From 3.15 an index lies above it, for iterating without an iterator. */
    return read_reference(objects, top - (layout->minor >= 15 ? 2 * WORD : WORD));
}

static uint64_t held_by(struct python_objects *objects, uint64_t frame,
                        const struct python_waiting_function *function)
{
    uint64_t argument = read_reference(objects, frame + objects->layout->frame_locals);
    if (python_kind_of(objects, argument) == PYTHON_IS_CELL)
        argument = python_member(objects, argument, 0);
    return function->attribute ? python_attribute(objects, argument, function->attribute)
                               : argument;
}

enum python_frame_state python_frames_read(struct python_frames *frames, uint64_t generator,
                                           struct python_frame *result)
{
    struct python_objects *objects = frames->objects;
    const struct python_layout *layout = objects->layout;
    uint64_t frame = generator + layout->generator_frame;
    if (layout->minor < 11)
        frame = python_word(objects, frame);
    int suspension = suspension_of(objects, generator, frame);
    if (suspension < 0)
        return PYTHON_FRAME_NOT_WAITING;

    uint64_t code = read_reference(objects, frame + layout->frame_code);
    struct python_known_code known = find_code(frames, code, frame);
    struct python_step step = { known.key, suspension ? instruction_of(objects, frame, code) : -1 };
    *result = (struct python_frame){ 0 };
    if (!known.key || python_code_objects_number_frame(frames->codes, &step, &result->number) !=
                          PYTHON_CODE_KNOWN)
        return PYTHON_FRAME_UNREADABLE;
    if (suspension && (python_kind_of(objects, generator) != PYTHON_IS_GENERATOR ||
                       is_delegating(objects, code, step.instruction, suspension)))
        result->awaited = awaited_by(objects, frame);
    if (suspension && known.waits)
        result->held = held_by(objects, frame, known.waits);
    return PYTHON_FRAME_SUSPENDED;
}
