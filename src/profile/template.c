/* Replaces the fields of a template. Braces around anything but a word are plain text. */
#include "profile/template.h"

#include <ctype.h>

#include "base/text.h"

enum field {
    FIELD_FUNCTION,
    FIELD_MODULE,
    FIELD_FILE,
    FIELD_PATH,
    FIELD_LINE,
    FIELD_THREAD,
    FIELD_NONE,
};

static const char *const field_names[FIELD_NONE] = { "{function}", "{module}", "{file}",
                                                     "{path}",     "{line}",   "{thread}" };

static enum field field_at(const char *text)
{
    enum field field = 0;
    while (field < FIELD_NONE && !text_starts_with(text, field_names[field]))
        field++;
    return field;
}

int template_check(const char *layout, struct error *err)
{
    static const char choices[] = "{function}, {module}, {file}, {path}, {line} or {thread}";
    bool has_field = false;
    for (const char *brace = layout; (brace = strchr(brace, '{')); brace++) {
        if (field_at(brace) != FIELD_NONE)
            has_field = true;
        else if (isalpha((unsigned char)brace[1]))
            return error_set(err, "'%.*s' is not a field; use %s", (int)strcspn(brace, "}") + 1,
                             brace, choices);
    }
    return has_field ? 0 : error_set(err, "the template has no field; use %s", choices);
}

static void add_field(struct buffer *out, enum field field, const struct profile *profile,
                      const struct frame *frame, const char *thread)
{
    const char *module = profile_string(profile, profile_module(profile, frame->module)->path);
    if (field == FIELD_FUNCTION)
        buffer_add_text(out, profile_string(profile, frame->function));
    else if (field == FIELD_MODULE && kind_is_runtime(frame->kind))
        language_add_module(language_of(frame->kind), profile_string(profile, frame->file), out);
    else if (field == FIELD_MODULE)
        buffer_add_text(out, text_basename(module));
    else if (field == FIELD_FILE)
        buffer_add_text(out, profile_string(profile, frame->file));
    else if (field == FIELD_PATH)
        buffer_add_text(out, profile_source(profile, frame));
    else if (field == FIELD_LINE)
        buffer_printf(out, "%u", frame->line);
    else if (thread)
        buffer_add_text(out, thread);
}

void template_fill(struct buffer *out, const char *layout, const struct profile *profile,
                   const struct frame *frame, const char *thread)
{
    while (*layout) {
        enum field field = *layout == '{' ? field_at(layout) : FIELD_NONE;
        if (field == FIELD_NONE) {
            buffer_add_char(out, *layout++);
            continue;
        }
        add_field(out, field, profile, frame, thread);
        layout += strlen(field_names[field]);
    }
}
