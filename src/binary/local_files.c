/* Opens through root.h, which refuses devices, pipes and the kernel's own files. */
#include "binary/local_files.h"

#include <sys/stat.h>

#include "base/alloc.h"
#include "base/identity.h"
#include "base/scope.h"

int local_files_add_dir(struct local_files *files, const char *dir, struct error *err)
{
    AUTO_FREE char *path = realpath(dir, NULL);
    struct stat status;
    if (!path || stat(path, &status) < 0 || !S_ISDIR(status.st_mode))
        return error_set(err, "%s: %s; give a folder", dir,
                         path ? "not a folder" : strerror(errno));
    vec_push(&files->dirs, take_pointer(path));
    return 0;
}

void local_files_free(struct local_files *files)
{
    root_unref(files->root);
    vec_for_each(dir, &files->dirs)
        free(*dir);
    vec_free(&files->dirs);
}

int local_files_open(struct local_files *files, const char *path)
{
    if (!files->root)
        files->root = root_of_self();
    AUTO(identity_leave) struct identity_scope scope = { 0 };
    if (!files->root || identity_enter(identity_of_invoker(), &scope) < 0)
        return -1;
    if (*path == '/')
        return root_open(files->root, path);
    AUTO_FREE char *here = getcwd(NULL, 0);
    AUTO_FREE char *absolute = here ? alloc_printf("%s/%s", here, path) : NULL;
    return absolute ? root_open(files->root, absolute) : -1;
}

int local_files_open_in_dirs(struct local_files *files, const char *path, size_t least_size,
                             char **found)
{
    /* What follows the last "..", which could lead out of the folder. */
    for (const char *up; (up = strstr(path, "../"));)
        path = up + strlen("../");
    for (; *(path += strspn(path, "/")) && strlen(path) >= least_size; path += strcspn(path, "/")) {
        vec_for_each(dir, &files->dirs) {
            AUTO_FREE char *candidate = alloc_printf("%s/%s", *dir, path);
            int fd = local_files_open(files, candidate);
            if (fd >= 0) {
                *found = take_pointer(candidate);
                return fd;
            }
        }
    }
    return -1;
}

static struct binary *open_build(struct local_files *files, int fd, const char *path,
                                 const char *build_id, struct error *err)
{
    AUTO(binary_freep) struct binary *binary = binary_open(fd, path, files->root, err);
    if (binary && strcmp(binary_build_id(binary), build_id) != 0) {
        error_format(err, "%.500s is not the build that was recorded", path);
        return NULL;
    }
    return take_pointer(binary);
}

struct binary *local_files_open_binary(struct local_files *files, const char *path,
                                       const char *build_id, struct error *err)
{
    if (!*build_id) {
        error_format(err, "the profile has no build id by which to recognise %.500s", path);
        return NULL;
    }
    AUTO(binary_freep) struct binary *vdso = strcmp(path, "[vdso]") ? NULL : binary_open_vdso();
    if (vdso && strcmp(binary_build_id(vdso), build_id) == 0)
        return take_pointer(vdso);
    AUTO_FREE char *found = NULL;
    AUTO_CLOSE int copy_fd = local_files_open_in_dirs(files, path, 0, &found);
    struct binary *copy = copy_fd < 0 ? NULL : open_build(files, copy_fd, found, build_id, err);
    if (copy)
        return copy;
    AUTO_CLOSE int fd = local_files_open(files, path);
    if (fd < 0 && copy_fd < 0)
        error_format_errno(err, "cannot open %.500s", path);
    return fd < 0 ? NULL : open_build(files, fd, path, build_id, err);
}
