/* Follows #! lines as the kernel does, and searches the folders that ld.so would. */
#include "runtime/command_files.h"

#include <limits.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "base/text.h"

#define ORIGIN "$ORIGIN"
#define USUAL_FOLDERS "/usr/local/lib:/usr/lib/%s-linux-gnu:/usr/lib64:/usr/lib"

enum {
    /* The kernel's own limits. */
    MAX_SCRIPT_LINE_SIZE = 256,
    MAX_SCRIPT_DEPTH = 5,

    MAX_DYNAMIC_ENTRIES = 512,
};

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

/* Sets `real_path`, which the caller frees. */
static int open_own_file(const char *path, char **real_path)
{
    struct root *root = root_of_self();
    *real_path = realpath(path, NULL);
    int fd = root && *real_path ? root_open(root, *real_path) : -1;
    root_unref(root);
    return fd;
}

struct binary *command_files_open_program(const char *path)
{
    AUTO_FREE char *next_path = alloc_string(path);
    for (int depth = 0; depth <= MAX_SCRIPT_DEPTH; depth++) {
        AUTO_FREE char *real_path = NULL;
        AUTO_CLOSE int fd = open_own_file(next_path, &real_path);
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

/* The text of the first dynamic entry with that tag that starts so, or "". */
static const char *dynamic_text(const struct binary *binary, int64_t tag, const char *prefix)
{
    struct cursor names = binary_section(binary, ".dynstr", NULL);
    struct cursor in = binary_section(binary, ".dynamic", NULL);
    for (int i = 0; i < MAX_DYNAMIC_ENTRIES && in.left; i++) {
        Elf64_Dyn entry;
        cursor_read(&in, &entry, sizeof(entry));
        if (entry.d_tag != tag)
            continue;
        struct cursor name = cursor_at(names, entry.d_un.d_val);
        name = cursor_take(&name, name.left < PATH_MAX ? name.left : PATH_MAX);
        const char *text = cursor_string(&name);
        if (text_starts_with(text, prefix))
            return text;
    }
    return "";
}

struct binary *command_files_open_library(const struct binary *program, const char *prefix)
{
    const char *name = dynamic_text(program, DT_NEEDED, prefix), *own_path = binary_path(program);
    struct utsname system = { 0 };
    uname(&system);
    AUTO_FREE char *folders = alloc_printf(
        "%s:%s:%s:" USUAL_FOLDERS, dynamic_text(program, DT_RPATH, ""),
        getenv("LD_LIBRARY_PATH") ?: "", dynamic_text(program, DT_RUNPATH, ""), system.machine);
    for (char *rest = folders, *folder; *name && (folder = strsep(&rest, ":"));) {
        bool is_relative = text_starts_with(folder, ORIGIN);
        int own_size = is_relative ? (int)(text_basename(own_path) - own_path) : 0;
        AUTO_FREE char *path = alloc_printf("%.*s%s/%s", own_size, own_path,
                                            folder + (is_relative ? strlen(ORIGIN) : 0), name);
        AUTO_FREE char *real_path = NULL;
        AUTO_CLOSE int fd = *folder ? open_own_file(path, &real_path) : -1;
        struct error err;
        if (fd >= 0)
            return binary_open(fd, real_path, NULL, &err);
    }
    return NULL;
}
