/* Cuts a path by its package, or at a known root. */
#include "runtime/python/import_path.h"

#include <ctype.h>

#include "base/text.h"

/* "a.b" and ".../a/b/c.py" give "a/b/c.py". NULL if the folders are not the package's. */
static const char *within_package(const char *path, const char *package)
{
    size_t length = strlen(package);
    const char *file = text_basename(path);
    if (!length || (size_t)(file - path) < length + 1)
        return NULL;
    const char *start = file - length - 1;
    for (size_t i = 0; i < length; i++) {
        if (start[i] != (package[i] == '.' ? '/' : package[i]))
            return NULL;
    }
    return start == path || start[-1] == '/' ? start : NULL;
}

static bool is_standard_library(const char *path, const char *folder)
{
    size_t before = (size_t)(folder - path);
    bool is_in_lib = (before >= 4 && text_starts_with(folder - 4, "lib/")) ||
                     (before >= 6 && text_starts_with(folder - 6, "lib64/"));
    return is_in_lib && text_starts_with(folder, "python3.") && isdigit((unsigned char)folder[8]);
}

/* What follows the last folder that is an import root in every installation, or NULL. */
static const char *within_known_root(const char *path)
{
    const char *within = NULL;
    for (const char *folder = path, *end; (end = strchr(folder, '/')); folder = end + 1) {
        if (text_starts_with(folder, "site-packages/") ||
            text_starts_with(folder, "dist-packages/") || is_standard_library(path, folder))
            within = end + 1;
    }
    return within;
}

const char *python_import_path(const char *path, const char *package)
{
    /* Such as "<string>" and "<frozen os>", which name no file. */
    if (path[0] == '<')
        return path;
    const char *within = within_package(path, package);
    if (!within)
        within = within_known_root(path);
    return within ? within : text_basename(path);
}
