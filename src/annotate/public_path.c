/* Follows a path a name at a time, as the kernel would for a user who owns nothing. */
#include "annotate/public_path.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/scope.h"
#include "base/text.h"

enum {
    MAX_LINKS = 40
}; /* as in Linux */

struct walk {
    const struct local_files *files;
    const char *project;
    struct buffer reached; /* a real path; empty for the root */
    size_t links;
};

static void walk_free(struct walk *walk)
{
    buffer_free(&walk->reached);
}

bool path_lies_below(const char *path, const char *folder)
{
    return text_starts_with(path, folder) && path[strlen(folder)] == '/';
}

bool path_lies_in_dirs(const char *path, const struct local_files *files)
{
    vec_for_each(dir, &files->dirs)
        if (path_lies_below(path, *dir))
            return true;
    return false;
}

static bool leads_to(const char *path, const char *folder)
{
    return folder && (strcmp(path, folder) == 0 || path_lies_below(folder, path));
}

/* What does not exist hides nothing. */
static bool allows_others(const char *path, mode_t permission)
{
    struct stat status;
    return stat(*path ? path : "/", &status) == 0 ? status.st_mode & permission : errno == ENOENT;
}

/* `entry` is a name in `folder`, with its whole path. */
static bool may_look_up(const struct walk *walk, const char *folder, const char *entry)
{
    vec_for_each(dir, &walk->files->dirs)
        if (leads_to(entry, *dir))
            return true;
    return path_lies_in_dirs(entry, walk->files) || leads_to(entry, walk->project) ||
           (walk->project && strcmp(folder, walk->project) == 0) || allows_others(folder, S_IXOTH);
}

static bool follow(struct walk *walk, const char *path);

static bool step(struct walk *walk, const char *name)
{
    const char *folder = buffer_text(&walk->reached);
    AUTO_FREE char *entry = alloc_printf("%s/%s", folder, name);
    if (!may_look_up(walk, folder, entry))
        return false;
    if (strcmp(name, "..") == 0) {
        walk->reached.len = *folder ? (size_t)(strrchr(folder, '/') - folder) : 0;
        return true;
    }
    AUTO_FREE char *target = alloc_zeroed(PATH_MAX, 1);
    if (readlink(entry, target, PATH_MAX - 1) > 0)
        return ++walk->links <= MAX_LINKS && follow(walk, target);
    if (strcmp(name, ".") != 0)
        buffer_printf(&walk->reached, "/%s", name);
    return true;
}

static bool follow(struct walk *walk, const char *path)
{
    if (*path == '/')
        walk->reached.len = 0;
    AUTO_FREE char *names = alloc_string(path);
    for (char *rest = names, *name; (name = strsep(&rest, "/"));)
        if (*name && !step(walk, name))
            return false;
    return true;
}

bool path_is_public(const char *path, const struct local_files *files, const char *project)
{
    AUTO(walk_free) struct walk walk = { files, project };
    AUTO_FREE char *here = *path == '/' ? alloc_string("/") : getcwd(NULL, 0);
    if (!here || strlen(path) >= PATH_MAX || !follow(&walk, here) || !follow(&walk, path))
        return false;
    const char *file = buffer_text(&walk.reached);
    return path_lies_in_dirs(file, files) || allows_others(file, S_IROTH);
}
