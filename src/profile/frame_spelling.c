/* Follows the frame's row of languages.def, in both directions. */
#include "profile/frame_spelling.h"

#include <ctype.h>

#include "base/text.h"

void frame_spell(struct buffer *out, const struct profile *profile, const struct frame *frame,
                 bool with_line)
{
    buffer_add_text(out, frame->function ? profile_string(profile, frame->function) : "[unknown]");
    if (frame->flags & FRAME_SPELLED)
        return;
    const struct language *language = language_of(frame->kind);
    with_line = frame->line && (with_line || (frame->flags & FRAME_LINED));
    if (frame->file && with_line)
        buffer_printf(out, " (%s:%u)", profile_string(profile, frame->file), frame->line);
    else if (frame->file && language->level == LEVEL_RUNTIME)
        buffer_printf(out, " (%s)", profile_string(profile, frame->file));
    if (language->suffix)
        buffer_add_text(out, language->suffix);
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

static enum frame_kind kind_of_file(const char *file, size_t size)
{
    bool is_pseudo = *file == '<' && text_has_suffix(file, size, ">");
    for (enum frame_kind kind = 0; is_pseudo && kind < FRAME_KIND_COUNT; kind++)
        if (language_of(kind)->has_pseudo_files)
            return kind;
    return kind_of_source(file, size);
}

/* Recognises a runtime's " (file)" or " (file:3)". Returns the size of the function before it. */
static size_t take_place(struct profile *profile, const char *text, size_t size,
                         struct frame *frame)
{
    const char *opening = text_has_suffix(text, size, ")") ? memrchr(text, '(', size) : NULL;
    if (!opening || opening < text + 2 || opening[-1] != ' ')
        return size;
    const char *file = opening + 1;
    size_t file_size = (size_t)(text + size - 1 - file);
    uint32_t line = take_line(file, &file_size);
    frame->kind = kind_of_file(file, file_size);
    if (frame->kind == FRAME_NATIVE)
        return size;
    frame->file = frame->path = profile_add_bytes(profile, file, file_size);
    frame->line = line;
    frame->flags = line ? FRAME_LINED : 0;
    return (size_t)(opening - 1 - text);
}

/* Sets the frame's kind if the text ends in a language's suffix, and takes hotwalk's own off. */
static bool take_suffix(const char *text, size_t *size, struct frame *frame)
{
    for (enum frame_kind kind = 0; kind < FRAME_KIND_COUNT; kind++) {
        const char *own = language_of(kind)->suffix, *foreign = language_of(kind)->foreign_suffix;
        if (own && text_has_suffix(text, *size, own))
            *size -= strlen(own);
        else if (!foreign || !text_has_suffix(text, *size, foreign))
            continue;
        frame->kind = kind;
        return true;
    }
    return false;
}

struct frame frame_from_spelling(struct profile *profile, const char *text, size_t size)
{
    struct frame frame = { 0 };
    if (text_has_suffix(text, size, "_[i]"))
        frame.flags = FRAME_INLINED;
    else if (!take_suffix(text, &size, &frame))
        size = take_place(profile, text, size, &frame);
    frame.function = profile_add_bytes(profile, text, size);
    const char *function = profile_string(profile, frame.function);
    if (frame.kind == FRAME_NATIVE && strcmp(function, "[truncated]") == 0)
        frame.kind = FRAME_TRUNCATED;
    else if (*function == '[' && text_ends_with(function, "]") && strstr(function, "+0x"))
        frame.flags |= FRAME_UNNAMED;
    return frame;
}
