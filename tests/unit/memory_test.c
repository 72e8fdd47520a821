/* Reading the memory of a child, and never that of what comes after it. */
#include "unit.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "process/memory.h"
#include "process/procfs.h"

static const char text[] = "the same in a forked child";

struct child {
    struct memory_owner owner;
    int go_fd, done_fd;
};

/* It executes another program when `go_fd` is closed, which in turn closes `done_fd`. */
static int start_child(void **state)
{
    static struct child child;
    int go[2] = { -1, -1 }, done[2] = { -1, -1 };
    assert_true(pipe(go) == 0 && pipe2(done, O_CLOEXEC) == 0);
    pid_t pid = fork();
    if (!pid) {
        close(go[1]);
        if (read(go[0], &(char){ 0 }, 1) == 0)
            execlp("sleep", "sleep", "60", NULL);
        _exit(1);
    }
    close(go[0]);
    close(done[1]);
    struct proc_stat stat;
    assert_true(procfs_read_stat((uint32_t)pid, &stat));
    child = (struct child){ { (uint32_t)pid, stat.first_stack_top, clock_monotonic_ns() },
                            go[1],
                            done[0] };
    *state = &child;
    return 0;
}

static int end_child(void **state)
{
    const struct child *child = *state;
    kill((pid_t)child->owner.pid, SIGKILL);
    waitpid((pid_t)child->owner.pid, NULL, 0);
    scope_close(&child->go_fd);
    scope_close(&child->done_fd);
    return 0;
}

/* 0, or the errno. */
static int read_text(const struct memory *memory, uint64_t addr, struct memory_budget *budget)
{
    char copy[sizeof(text)];
    if (!memory_read(memory, addr, copy, sizeof(copy), budget))
        return errno;
    assert_string_equal(copy, text);
    return 0;
}

static void reads_are_whole_and_within_the_budget(void **state)
{
    const struct child *child = *state;
    AUTO(memory_freep) struct memory *memory = memory_open(&child->owner);
    assert_non_null(memory);
    struct memory_budget budget = { 3 * 4096, 60 * NS_PER_SECOND };
    assert_int_equal(read_text(memory, 8, &budget), EFAULT);
    assert_int_equal(read_text(memory, UINT64_MAX - 8, &budget), EFAULT);
    assert_int_equal(read_text(memory, (uint64_t)text, &budget), 0);
    budget.bytes = 4095;
    assert_int_equal(read_text(memory, (uint64_t)text, &budget), EDQUOT);
}

static void a_later_program_is_never_read(void **state)
{
    struct child *child = *state;
    AUTO(memory_freep) struct memory *memory = memory_open(&child->owner);
    assert_non_null(memory);
    close(take_fd(&child->go_fd));
    assert_int_equal(read(child->done_fd, &(char){ 0 }, 1), 0);
    assert_null(memory_open(&child->owner));
    assert_int_equal(errno, ESRCH);
    struct memory_budget budget = { 1 << 20, 60 * NS_PER_SECOND };
    assert_int_equal(read_text(memory, (uint64_t)text, &budget), ESRCH);
}

static void a_later_owner_of_the_pid_is_refused(void **state)
{
    struct child *child = *state;
    child->owner.seen_ns -= 60 * NS_PER_SECOND;
    assert_null(memory_open(&child->owner));
    assert_int_equal(errno, ESRCH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(reads_are_whole_and_within_the_budget, start_child,
                                        end_child),
        cmocka_unit_test_setup_teardown(a_later_program_is_never_read, start_child, end_child),
        cmocka_unit_test_setup_teardown(a_later_owner_of_the_pid_is_refused, start_child,
                                        end_child),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
