/* Reads a target's os-release, and a little of its dpkg database. */
#include "symbols/package.h"

#include "base/alloc.h"
#include "base/scope.h"
#include "base/text.h"

#include "arch_abi.h"

#define DPKG_DIR "/var/lib/dpkg"
#define PACKAGE_FIELD "\nPackage: "

enum {
    READ_STEP_BYTES = 64 << 10,
    MAX_FILE_BYTES = 4 << 20,
    MAX_CANDIDATES = 32,
    LIKE_LETTERS = 4,
};

bool package_may_hold(const char *path)
{
    static const char *const folders[] = { "/usr/", "/lib", "/bin/", "/sbin/" };
    for (size_t i = 0; i < ARRAY_LEN(folders); i++)
        if (text_starts_with(path, folders[i]))
            return !text_starts_with(path, "/usr/local/");
    return false;
}

/* The file's text after a newline, so that every line follows one. The caller frees it. */
static char *read_lines(const struct root *root, const char *path)
{
    struct buffer text = { 0 };
    buffer_add_char(&text, '\n');
    AUTO_CLOSE int fd = root ? root_open(root, path) : -1;
    for (ssize_t got = 0; fd >= 0 && text.len < MAX_FILE_BYTES; text.len += (size_t)got) {
        vec_reserve(&text, READ_STEP_BYTES);
        got = read(fd, text.items + text.len, READ_STEP_BYTES);
        if (got <= 0)
            break;
    }
    return buffer_text(&text);
}

static bool package_lists(const struct root *root, const char *package, const char *path)
{
    static const char *const endings[] = { ".list", ":" ARCH_DEBIAN_NAME ".list" };
    /* A package can list /bin/ls, which is /usr/bin/ls once it is installed. */
    AUTO_FREE char *line = alloc_printf("%s\n", path + (text_starts_with(path, "/usr/") ? 4 : 0));
    for (size_t i = 0; i < ARRAY_LEN(endings); i++) {
        AUTO_FREE char *list_path = alloc_printf(DPKG_DIR "/info/%s%s", package, endings[i]);
        AUTO_FREE char *list = read_lines(root, list_path);
        if (strstr(list, line))
            return true;
    }
    return false;
}

/* To read every package's list takes too long, so only those named like the file are read. */
static char *find_debian_package(const struct root *root, const char *path)
{
    const char *name = text_basename(path);
    size_t like = strcspn(name, "._-"),
           most = LIKE_LETTERS + (text_starts_with(name, "lib") ? 3 : 0);
    like = like < most ? like : most;
    AUTO_FREE char *status = read_lines(root, DPKG_DIR "/status");
    int tries = 0;
    for (const char *at = status; tries < MAX_CANDIDATES && (at = strstr(at, PACKAGE_FIELD));) {
        at += strlen(PACKAGE_FIELD);
        if (strncasecmp(at, name, like) != 0)
            continue;
        tries++;
        int length = (int)strspn(at, "abcdefghijklmnopqrstuvwxyz0123456789+-.");
        AUTO_FREE char *package = alloc_printf("%.*s", length, at);
        if (package_lists(root, package, path))
            return take_pointer(package);
    }
    return NULL;
}

static void add_debian_remedy(struct buffer *out, const struct root *root, const char *path,
                              struct symbol_runtimes runtimes)
{
    for (size_t i = 0; i < runtimes.len; i++) {
        const struct symbol_hooks *hooks = runtimes.hooks[i];
        AUTO_FREE char *known =
            hooks->debian_package ? hooks->debian_package(text_basename(path)) : NULL;
        if (known) {
            buffer_printf(out, "install %s", known);
            return;
        }
    }
    AUTO_FREE char *package = find_debian_package(root, path);
    if (!package)
        buffer_add_text(out, "install its -dbgsym package");
    else if (strcmp(package, "libc6") == 0)
        buffer_add_text(out, "install libc6-dbg");
    else
        buffer_printf(out, "install %s-dbgsym", package);
}

void package_add_remedy(struct buffer *out, const struct root *root, const char *path,
                        struct symbol_runtimes runtimes)
{
    AUTO_FREE char *release = read_lines(root, "/etc/os-release");
    if (strstr(release, "debian") || strstr(release, "ubuntu"))
        add_debian_remedy(out, root, path, runtimes);
    else if (strstr(release, "fedora") || strstr(release, "rhel"))
        buffer_printf(out, "install its symbols with 'dnf debuginfo-install %s'", path);
    else if (strstr(release, "alpine"))
        buffer_add_text(out, "install its -dbg package");
    else
        buffer_add_text(out, "install its debug symbols");
}
