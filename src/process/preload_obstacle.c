/* Reads a program's first bytes, its mode and whether it has a dynamic loader. */
#include "process/preload_obstacle.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include "base/alloc.h"
#include "base/identity.h"
#include "base/scope.h"
#include "binary/binary.h"

enum {
    /* As the kernel has them. */
    MAX_SCRIPT_DEPTH = 5,
    FIRST_LINE_BYTES = 256,
};

static bool gains_privileges(int fd, const struct stat *status, const struct identity *user)
{
    uid_t uid = user ? user->uid : getuid();
    gid_t gid = user ? user->gid : getgid();
    struct statvfs mount;
    if (fstatvfs(fd, &mount) == 0 && (mount.f_flag & ST_NOSUID))
        return false;
    return ((status->st_mode & S_ISUID) && status->st_uid != uid) ||
           ((status->st_mode & S_ISGID) && status->st_gid != gid) ||
           (uid != 0 && fgetxattr(fd, "security.capability", NULL, 0) > 0);
}

static enum preload_obstacle obstacle_of_loader(int fd, const char *path)
{
    struct error ignored;
    AUTO(binary_freep) struct binary *binary = binary_open(fd, path, NULL, &ignored);
    if (!binary)
        return PRELOAD_UNHINDERED;
    bool is_dynamic = binary_find_segment(binary, PT_INTERP) || strstr(path, "/ld-linux");
    return is_dynamic ? PRELOAD_UNHINDERED : PRELOAD_STATIC;
}

static enum preload_obstacle obstacle_of(const char *path, const struct identity *user, int depth)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return PRELOAD_UNHINDERED;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char start[FIRST_LINE_BYTES] = "";
    if (fd < 0 || read(fd, start, sizeof(start) - 1) <= 0)
        return PRELOAD_UNHINDERED;
    if (start[0] == '#' && start[1] == '!' && depth < MAX_SCRIPT_DEPTH) {
        char *interpreter = start + 2 + strspn(start + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        return obstacle_of(interpreter, user, depth + 1);
    }
    if (memcmp(start, ELFMAG, SELFMAG) != 0)
        return PRELOAD_UNHINDERED;
    if (start[EI_CLASS] == ELFCLASS32)
        return PRELOAD_32_BIT;
    return gains_privileges(fd, &status, user) ? PRELOAD_PRIVILEGED : obstacle_of_loader(fd, path);
}

enum preload_obstacle preload_obstacle_of(const char *executable, const struct identity *user)
{
    /* With the user's rights, so that a script's first line cannot have root read another file. */
    AUTO(identity_leave) struct identity_scope scope = { 0 };
    return identity_enter(user, &scope) < 0 ? PRELOAD_UNHINDERED : obstacle_of(executable, user, 0);
}

char *preload_obstacle_notice(enum preload_obstacle obstacle, const char *executable)
{
    static const struct {
        const char *cause, *remedy;
    } words[] = {
        [PRELOAD_STATIC] = { "is linked statically", "link it dynamically" },
        [PRELOAD_PRIVILEGED] = { "gains privileges when it starts",
                                 "run it as its owner, as with --as-root" },
        [PRELOAD_32_BIT] = { "is a 32-bit program", "use a 64-bit build" },
    };
    return alloc_printf("%s %s, so hotwalk's preloaded library measures nothing in it; %s",
                        executable, words[obstacle].cause, words[obstacle].remedy);
}
