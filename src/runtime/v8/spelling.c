/* A file is shown from its package's folder on. */
#include "runtime/v8/spelling.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/text.h"

#define FILE_URL "file://"
#define MODULES "/node_modules/"

enum {
    MAX_FOLDERS_IN_PACKAGE = 12,
};

char *spelling_path(const char *script_name)
{
    /* That URL is the whole source. */
    if (text_starts_with(script_name, "data:"))
        return alloc_string("data:");
    if (!text_starts_with(script_name, FILE_URL "/"))
        return alloc_string(script_name);
    AUTO(buffer_free) struct buffer path = { 0 };
    /* A query only has the file loaded anew. */
    for (const char *at = script_name + strlen(FILE_URL); *at && !strchr("?#", *at); at++) {
        char c = *at;
        if (c == '%' && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2])) {
            c = (char)(strtoul((char[]){ at[1], at[2], '\0' }, NULL, 16) ?: '?');
            at += 2;
        }
        buffer_add_char(&path, c);
    }
    return alloc_string(buffer_text(&path));
}

/* These return NULL if the path has no such part. */
static const char *after_modules(const char *path)
{
    const char *found = NULL;
    for (const char *at = path; (at = strstr(at, MODULES)); at++)
        found = at + strlen(MODULES);
    return found;
}

static const char *within_package(const char *path, const struct root *root)
{
    const char *slash = strrchr(path, '/');
    for (int depth = 0; slash && slash != path && depth < MAX_FOLDERS_IN_PACKAGE; depth++) {
        AUTO_FREE char *manifest = alloc_printf("%.*s/package.json", (int)(slash - path), path);
        AUTO_CLOSE int fd = root_open(root, manifest);
        if (fd >= 0)
            return slash + 1;
        slash = memrchr(path, '/', (size_t)(slash - path));
    }
    return NULL;
}

/* Without a package, any folder but these may be the checkout's own. */
static const char *from_usual_folder(const char *path)
{
    static const char *const folders[] = { "/lib/", "/src/", "/dist/" };
    const char *base = text_basename(path);
    for (size_t i = 0; i < ARRAY_LEN(folders); i++)
        if (text_has_suffix(path, (size_t)(base - path), folders[i]))
            return base - strlen(folders[i]) + 1;
    return base;
}

void spelling_choose_file(struct script *script, const struct root *root)
{
    const char *path = script->path;
    if (script->file || !path)
        return;
    if (*path != '/') {
        script->file = alloc_string(*path ? path : "<anonymous>");
        return;
    }
    const char *file = after_modules(path) ?: root ? within_package(path, root) : NULL;
    script->file = alloc_string(file ?: from_usual_folder(path));
}
