/* Names every frame and task once, so that a path is a row of look-ups. */
#include "profile/display.h"

#include "base/alloc.h"

static const struct frame no_frame;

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

static void add_group(struct display *display, struct display_head *head, const char *label_key,
                      const char *value)
{
    if (!value)
        return;
    AUTO(buffer_free) struct buffer key = { 0 };
    start_key(&key, NAME_GROUP);
    buffer_printf(&key, "%s=%s", label_key, value);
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
        head->task_len = head->len;
        vec_for_each(key, &display->shaping->groups)
            add_group(display, head, *key, profile_label(profile, set, *key));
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
    bool hides = display->has_hidden_frames && profile_stack_has_runtime(profile, stack);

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
    return (struct path){ names, len, head->len, head->task_len };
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
