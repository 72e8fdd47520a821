/* A function's file must be the same from run to run, wherever its library is installed. */
#include "runtime/perl/spelling.h"

#include <ctype.h>

#include "base/scope.h"
#include "base/text.h"

#define EVAL "(eval)"

/* Perl keeps a name in Latin-1 wherever it can. */
static void add_name(struct buffer *out, const char *name)
{
    if (text_is_clean(name, strlen(name))) {
        buffer_add_text(out, name);
        return;
    }
    for (; *name; name++)
        text_encode(out, (unsigned char)*name);
}

/* The end of the path, if that is `file` in some folder; or NULL. */
static const char *ending_as(const char *path, const char *file)
{
    const char *start = text_ends_with(path, file) ? path + strlen(path) - strlen(file) : NULL;
    return start && (start == path || start[-1] == '/') ? start : NULL;
}

/* Shop::Cart, and Shop::Cart::Item too, give "Shop/Cart.pm" for a path that ends so. */
static const char *within_package(const char *path, const char *package)
{
    AUTO(buffer_free) struct buffer file = { 0 };
    const char *found = NULL;
    while (*package) {
        size_t size = strcspn(package, ":");
        buffer_add(&file, package, size);
        buffer_add_text(&file, ".pm");
        found = ending_as(path, buffer_text(&file)) ?: found;
        file.len -= strlen(".pm");
        buffer_add_char(&file, '/');
        package += size + strspn(package + size, ":");
    }
    return found;
}

/* Libraries lie in folders such as "lib" and "5.36", and their packages' names are capitalised. */
static const char *within_library(const char *path)
{
    const char *within = NULL;
    for (const char *folder = path, *end; (end = strchr(folder, '/')); folder = end + 1) {
        if (text_starts_with(folder, "lib/") || text_starts_with(folder, "perl") ||
            text_starts_with(folder, "5.") ||
            (folder == within && !isupper((unsigned char)*folder)))
            within = end + 1;
    }
    return within && text_ends_with(path, ".pm") ? within : text_basename(path);
}

void perl_spell(const struct walked_texts *texts, struct walked_spelling *spelling)
{
    const char *path = texts->path;
    if (texts->kind == WALKED_FUNCTION) {
        add_name(&spelling->function, texts->scope);
        buffer_add_text(&spelling->function, *texts->scope ? "::" : "");
        add_name(&spelling->function, *texts->name ? texts->name : "__ANON__");
    } else if (texts->kind == WALKED_BLOCK) {
        buffer_add_text(&spelling->function, EVAL);
    } else {
        buffer_add_text(&spelling->function, *texts->scope ? "(require)" : "(main)");
    }
    /* While a file is being compiled, its statement is one that all such files share. */
    if (texts->kind == WALKED_TOP_LEVEL && *texts->scope && !ending_as(path, texts->scope)) {
        spelling->lacks_line = true;
        spelling->path = path = texts->scope;
    }
    /* Each string that is evaluated gets the next number. */
    if (text_starts_with(path, "(eval "))
        spelling->file = spelling->path = "<eval>";
    else if (texts->kind == WALKED_TOP_LEVEL && *texts->scope && !strchr("./", *texts->scope))
        spelling->file = texts->scope;
    else
        spelling->file = within_package(path, texts->scope) ?: within_library(path);
}
