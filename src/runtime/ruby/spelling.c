/* What differs from run to run is left out: addresses, hashes and the places of evals. */
#include "runtime/ruby/spelling.h"

#include <ctype.h>

#include "base/text.h"

#define INTERNAL "<internal:"
#define TILT "__tilt_"

/* Passes the likes of "rescue in block (2 levels) in ". */
static const char *method_within(const char *label)
{
    while (text_starts_with(label, "block in ") || text_starts_with(label, "block (") ||
           text_starts_with(label, "rescue in ") || text_starts_with(label, "ensure in ")) {
        const char *end = strstr(label, " in ");
        if (!end)
            break;
        label = end + strlen(" in ");
    }
    return label;
}

/* No constant leads to a class such as "#<Module:0x00007f>::Cart", or to one with a made-up name.
 */
static bool is_constant_path(const char *name)
{
    for (const unsigned char *c = (const unsigned char *)name; *c; c++)
        if (isascii(*c) && !isalnum(*c) && *c != '_' && *c != ':')
            return false;
    return isupper((unsigned char)*name) || !isascii((unsigned char)*name);
}

static size_t without_last(const char *text, size_t size, const char *characters)
{
    while (size && strchr(characters, text[size - 1]))
        size--;
    return size;
}

/* Rails compiles a template to "_app_views_a_html_erb__HASH_ID", and Tilt to "__tilt_ID". */
static size_t stable_size(const char *method)
{
    size_t size = strlen(method), stem = without_last(method, size, "0123456789_");
    if (text_starts_with(method, TILT) && stem < strlen(TILT))
        return stem;
    const size_t min_digits = 12;
    bool is_template =
        *method == '_' && stem && size - stem > min_digits && text_starts_with(method + stem, "__");
    return is_template ? stem : size;
}

void ruby_spell(const struct walked_texts *texts, struct walked_spelling *spelling)
{
    const char *method = method_within(texts->name), *path = texts->path;
    buffer_add(&spelling->function, texts->name, (size_t)(method - texts->name));
    if (is_constant_path(texts->scope))
        buffer_printf(&spelling->function, "%s%c", texts->scope, texts->is_of_class ? '.' : '#');
    buffer_add(&spelling->function, method, stable_size(method));

    if (text_starts_with(path, "(eval")) {
        spelling->file = spelling->path = "<eval>";
    } else if (text_starts_with(path, INTERNAL "/") && text_ends_with(path, ">")) {
        /* RubyGems marks a file so, to keep it out of warnings. */
        buffer_add(&spelling->made_path, path + strlen(INTERNAL),
                   strlen(path) - strlen(INTERNAL ">"));
        spelling->path = buffer_text(&spelling->made_path);
        spelling->file = text_basename(spelling->path);
    } else {
        spelling->file = text_starts_with(path, INTERNAL) ? path : text_basename(path);
    }
}
