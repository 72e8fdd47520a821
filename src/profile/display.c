/* Names every frame and task once, so that a path is a row of look-ups. */
#include "profile/display.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/text.h"

static const char kernel_suffix[] = "_[k]";
static const struct frame no_frame;

void frame_spell(struct buffer *out, const struct profile *profile, const struct frame *frame,
                 bool with_line)
{
    buffer_add_text(out, frame->function ? profile_string(profile, frame->function) : "[unknown]");
    if (frame->flags & FRAME_SPELLED)
        return;
    with_line = frame->line && (with_line || (frame->flags & FRAME_LINED));
    if (frame->file && with_line)
        buffer_printf(out, " (%s:%u)", profile_string(profile, frame->file), frame->line);
    else if (frame->file && frame->kind == FRAME_PYTHON)
        buffer_printf(out, " (%s)", profile_string(profile, frame->file));
    if (frame->kind == FRAME_KERNEL)
        buffer_add_text(out, kernel_suffix);
}

static bool has_suffix(const char *text, size_t size, const char *suffix)
{
    size_t length = strlen(suffix);
    return size > length && memcmp(text + size - length, suffix, length) == 0;
}

/* Takes ":12" off the end, if it is a number that would be spelled the same again. */
static uint32_t take_line(const char *text, size_t *size)
{
    size_t start = *size;
    uint32_t line = 0;
    for (uint32_t weight = 1; start && *size - start < 9 && isdigit((unsigned char)text[start - 1]);
         weight *= 10)
        line += weight * (uint32_t)(text[--start] - '0');
    if (!line || !start || text[start - 1] != ':' || text[start] == '0')
        return 0;
    *size = start - 1;
    return line;
}

/* Recognises "function (file.py)" and "function (<string>:3)". Returns the size of the function. */
static size_t take_python_place(struct profile *profile, const char *text, size_t size,
                                struct frame *frame)
{
    const char *opening = has_suffix(text, size, ")") ? memrchr(text, '(', size) : NULL;
    if (!opening || opening < text + 2 || opening[-1] != ' ')
        return size;
    const char *file = opening + 1;
    size_t file_size = (size_t)(text + size - 1 - file);
    uint32_t line = take_line(file, &file_size);
    if (!has_suffix(file, file_size, ".py") && !(*file == '<' && has_suffix(file, file_size, ">")))
        return size;
    frame->kind = FRAME_PYTHON;
    frame->file = frame->path = profile_add_bytes(profile, file, file_size);
    frame->line = line;
    frame->flags = line ? FRAME_LINED : 0;
    return (size_t)(opening - 1 - text);
}

struct frame frame_from_spelling(struct profile *profile, const char *text, size_t size)
{
    struct frame frame = { 0 };
    if (has_suffix(text, size, kernel_suffix)) {
        frame.kind = FRAME_KERNEL;
        size -= strlen(kernel_suffix);
    } else if (has_suffix(text, size, "_[j]")) {
        frame.kind = FRAME_JIT;
    } else if (has_suffix(text, size, "_[i]")) {
        frame.flags = FRAME_INLINED;
    } else {
        size = take_python_place(profile, text, size, &frame);
    }
    frame.function = profile_add_bytes(profile, text, size);
    const char *function = profile_string(profile, frame.function);
    if (frame.kind == FRAME_NATIVE && strcmp(function, "[truncated]") == 0)
        frame.kind = FRAME_TRUNCATED;
    else if (*function == '[' && text_ends_with(function, "]") && strstr(function, "+0x"))
        frame.flags |= FRAME_UNNAMED;
    return frame;
}

/* A key is the role, as one byte, and the text. */
static uint32_t add_name(struct display *display, const struct buffer *key,
                         const struct frame *frame)
{
    uint32_t id = interner_add(&display->keys, key->items, key->len);
    if (id == display->names.len) {
        const char *stored = interner_bytes(&display->keys, id);
        vec_push(&display->names, { stored + 1, key->len - 1, (enum name_role)stored[0], frame });
    }
    return id;
}

static void start_key(struct buffer *key, enum name_role role)
{
    key->len = 0;
    buffer_add_char(key, (char)role);
}

static void add_task(struct display *display, struct display_head *head, enum name_role role,
                     const char *name, const char *id)
{
    if (!name)
        return;
    AUTO(buffer_free) struct buffer key = { 0 };
    start_key(&key, role);
    buffer_add_text(&key, *name ? name : "[unnamed]");
    if (id && display->shaping->show_ids)
        buffer_printf(&key, " [%s]", id);
    head->names[head->len++] = add_name(display, &key, &no_frame);
}

static void name_tasks(struct display *display)
{
    const struct profile *profile = display->profile;
    vec_resize(&display->head_of_labels, interner_count(&profile->label_sets));
    for (uint32_t set = 0; set < display->head_of_labels.len; set++) {
        struct display_head *head = &display->head_of_labels.items[set];
        add_task(display, head, NAME_PROCESS, profile_label(profile, set, LABEL_PROCESS),
                 profile_label(profile, set, LABEL_PID));
        if (display->shaping->by_thread)
            add_task(display, head, NAME_THREAD, profile_label(profile, set, LABEL_THREAD),
                     profile_label(profile, set, LABEL_TID));
    }
}

static void name_frames(struct display *display)
{
    AUTO(buffer_free) struct buffer key = { 0 };
    for (uint32_t id = 0; id < interner_count(&display->profile->frames); id++) {
        const struct frame *frame = profile_frame(display->profile, id);
        display->has_hidden_frames |= (frame->flags & FRAME_INTERPRETER) != 0;
        start_key(&key, NAME_PROCESS);
        frame_spell(&key, display->profile, frame, display->shaping->lines);
        /* Where folded text was merged with a recording, both have the same processes. */
        uint32_t name;
        if (!(frame->flags & FRAME_HEAD) ||
            !interner_find(&display->keys, key.items, key.len, &name)) {
            key.items[0] = NAME_FRAME;
            name = add_name(display, &key, frame);
        }
        vec_push(&display->name_of_frame, name);
    }
    start_key(&key, NAME_FRAME);
    buffer_add_text(&key, "[unknown]");
    display->unknown_name = add_name(display, &key, &no_frame);
}

struct display *display_new(const struct profile *profile, const struct shaping *shaping)
{
    struct display *display = alloc_one(struct display);
    display->profile = profile;
    display->shaping = shaping;
    display->measure = measure_of(profile, profile->default_metric);
    name_tasks(display);
    name_frames(display);
    return display;
}

void display_free(struct display *display)
{
    if (!display)
        return;
    vec_free(&display->names);
    vec_free(&display->name_of_frame);
    vec_free(&display->head_of_labels);
    interner_free(&display->keys);
    vec_free(&display->path);
    vec_free(&display->path_frames);
    free(display);
}

struct path display_path(struct display *display, uint32_t sample)
{
    const struct profile *profile = display->profile;
    const struct sample *key = profile_sample(profile, sample);
    const struct display_head *head = &display->head_of_labels.items[key->labels];
    struct stack stack = profile_stack(profile, key->stack);
    bool hides = display->has_hidden_frames && profile_stack_has_python(profile, stack);

    vec_reserve(&display->path, ARRAY_LEN(head->names) + stack.len);
    vec_reserve(&display->path_frames, ARRAY_LEN(head->names) + stack.len);
    uint32_t *names = display->path.items, *frames = display->path_frames.items;
    memcpy(names, head->names, sizeof(head->names));
    memset(frames, 0, sizeof(head->names));
    size_t len = head->len;
    for (size_t i = 0; i < stack.len; i++) {
        if (hides && (profile_frame(profile, stack.frames[i])->flags & FRAME_INTERPRETER))
            continue;
        frames[len] = stack.frames[i] + 1;
        names[len++] = display->name_of_frame.items[stack.frames[i]];
    }
    if (!len)
        names[len++] = display->unknown_name;
    return (struct path){ names, len, head->len };
}

const struct frame *display_path_frame(const struct display *display, size_t index)
{
    uint32_t slot = display->path_frames.items[index];
    return slot ? profile_frame(display->profile, slot - 1) : &no_frame;
}

void display_add_folded(const struct display *display, struct buffer *out, struct path path)
{
    size_t line_start = out->len;
    for (size_t i = 0; i < path.len; i++) {
        const struct name *name = display_name(display, path.names[i]);
        if (i)
            buffer_add_char(out, ';');
        buffer_add(out, name->text, name->size);
        char *end = out->items + out->len;
        for (char *at = end - name->size; (at = memchr(at, ';', (size_t)(end - at)));)
            *at = ':';
    }
    /* Readers would skip the line as a comment. */
    if (out->len > line_start && out->items[line_start] == '#')
        out->items[line_start] = '?';
}

int display_compare_names(const struct display *display, uint32_t a, uint32_t b)
{
    const struct name *left = display_name(display, a), *right = display_name(display, b);
    int order = strcmp(left->text, right->text);
    return order ? order : COMPARE(left->role, right->role);
}

uint32_t display_line(const struct display *display, const struct name *name)
{
    bool names_a_line = display->shaping->lines || (name->frame->flags & FRAME_LINED);
    return names_a_line ? name->frame->line : name->frame->start_line;
}
