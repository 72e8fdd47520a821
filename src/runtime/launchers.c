/* Goes by what a program imports. One that is linked statically shows nothing. */
#include "runtime/launchers.h"

#include "base/alloc.h"
#include "base/scope.h"
#include "base/text.h"
#include "base/vec.h"
#include "binary/exports.h"

enum {
    /* The kernel's own limits. */
    MAX_SCRIPT_LINE_SIZE = 256,
    MAX_SCRIPT_DEPTH = 5,
};

bool is_launcher(const struct binary *binary)
{
    static const char *const calls[] = { "execl",  "execle", "execlp",      "execv",
                                         "execve", "execvp", "execvpe",     "fexecve",
                                         "popen",  "system", "posix_spawn", "posix_spawnp" };
    return binary_debug_slot(binary) && binary_imports_any(binary, calls, ARRAY_LEN(calls));
}

/* NULL for a file that is no script. */
static char *interpreter_of_script(int fd)
{
    char line[MAX_SCRIPT_LINE_SIZE + 1] = "";
    if (pread(fd, line, MAX_SCRIPT_LINE_SIZE, 0) < 0 || !text_starts_with(line, "#!"))
        return NULL;
    char *name = line + 2 + strspn(line + 2, " \t");
    name[strcspn(name, " \t\n")] = '\0';
    return alloc_string(name);
}

struct binary *open_program_of_command(const char *path)
{
    AUTO_FREE char *next_path = alloc_string(path);
    for (int depth = 0; depth <= MAX_SCRIPT_DEPTH; depth++) {
        struct root *root = root_of_self();
        AUTO_FREE char *real_path = realpath(next_path, NULL);
        AUTO_CLOSE int fd = root && real_path ? root_open(root, real_path) : -1;
        root_unref(root);
        if (fd < 0)
            return NULL;
        free(next_path);
        next_path = interpreter_of_script(fd);
        struct error err;
        if (!next_path)
            return binary_open(fd, real_path, NULL, &err);
    }
    return NULL;
}
