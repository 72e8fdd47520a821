/* What can be opened through a target's root. The tests with another user need root. */
#include "unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <grp.h>
#include <linux/capability.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "binary/root.h"

enum {
    NOBODY = 65534,
    EXTRA_GROUP = 4321,
};

static char folder[] = "/tmp/hotwalk-root-XXXXXX";

static int make_file(const char *path, mode_t mode)
{
    return mknod(path, S_IFREG | mode, 0);
}

static int make_folder(void **state)
{
    umask(0);
    return !mkdtemp(folder) || chdir(folder) || mkdir("jail", 0755) || make_file("outside", 0644) ||
           make_file("jail/public", 0644) || make_file("jail/private", 0600) ||
           make_file("jail/shared", 0640) || mkdir("jail/closed", 0700) ||
           make_file("jail/closed/public", 0644) || mkfifo("jail/fifo", 0666) ||
           symlink("/public", "jail/absolute") || symlink("../outside", "jail/upward") ||
           symlink("closed/public", "jail/inward");
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *at)
{
    return remove(path);
}

static int remove_folder(void **state)
{
    return nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static bool opens(const struct root *root, const char *path)
{
    AUTO_CLOSE int fd = root_open(root, path);
    return fd >= 0;
}

/* The process is gone again when this returns. */
static struct root *root_of_jailed_nobody(void)
{
    if (geteuid() != 0) {
        assert_null(getenv("CI"));
        skip();
    }
    assert_int_equal(chown("jail/shared", 0, EXTRA_GROUP), 0);
    pid_t pid = fork();
    if (pid == 0)
        _exit(chroot("jail") || setgroups(1, &(gid_t){ EXTRA_GROUP }) || setgid(NOBODY) ||
              setuid(NOBODY) || raise(SIGSTOP));
    int status;
    assert_true(waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status));
    struct root *root = root_of_process(pid);
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    assert_non_null(root);
    return root;
}

static void expect_rights_of_nobody(const struct root *root)
{
    assert_true(opens(root, "/public") && opens(root, "/shared") && opens(root, "/absolute"));
    static const char *const refused[] = {
        "/private", "/closed/public", "/inward", "/upward", "/../outside", "/fifo", "/closed",
    };
    for (size_t i = 0; i < sizeof(refused) / sizeof(*refused); i++)
        if (opens(root, refused[i]))
            fail_msg("opened %s", refused[i]);
    assert_int_equal(root_open_no_link(root, "/absolute"), -1);
}

static void a_target_gets_its_own_files_and_no_others(void **state)
{
    struct root *root = root_of_jailed_nobody();
    expect_rights_of_nobody(root);
    root_unref(root);
    assert_int_equal(faccessat(AT_FDCWD, "jail/private", R_OK, AT_EACCESS), 0);
}

static void set_may_change_user(bool may)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct caps[_LINUX_CAPABILITY_U32S_3];
    assert_int_equal(syscall(SYS_capget, &header, caps), 0);
    caps[0].effective = caps[0].permitted & ~(may ? 0 : CAP_TO_MASK(CAP_SETUID));
    assert_int_equal(syscall(SYS_capset, &header, caps), 0);
}

static void the_same_holds_when_we_cannot_change_user(void **state)
{
    struct root *root = root_of_jailed_nobody();
    set_may_change_user(false);
    expect_rights_of_nobody(root);
    set_may_change_user(true);
    root_unref(root);
}

static void equal_roots_are_shared(void **state)
{
    struct root *first = root_of_process(getpid()), *second = root_of_process(getpid());
    assert_non_null(first);
    assert_ptr_equal(first, second);
    root_unref(first);
    root_unref(second);
}

static void only_stored_files_are_opened(void **state)
{
    struct root *root = root_of_self();
    AUTO_FREE char *stored = alloc_printf("%s/outside", folder);
    assert_true(opens(root, stored));
    assert_false(opens(root, "/proc/self/status") || opens(root, "/proc/self/exe") ||
                 opens(root, "/dev/null"));
    root_unref(root);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_target_gets_its_own_files_and_no_others),
        cmocka_unit_test(the_same_holds_when_we_cannot_change_user),
        cmocka_unit_test(equal_roots_are_shared),
        cmocka_unit_test(only_stored_files_are_opened),
    };
    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
