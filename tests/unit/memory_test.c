/* Reading the memory of a child, and never that of what comes after it. */
#include "unit.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "process/memory.h"
#include "process/procfs.h"
#include "process/target_reader.h"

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

/* 0, or why not. A busy machine may need more rounds for a page that is not resident. */
static enum read_failure read_in_rounds(struct target_reader *reader, struct target_memory *memory,
                                        uint64_t addr, char copy[static sizeof(text)])
{
    do {
        target_reader_begin_round(reader, clock_monotonic_ns());
        if (target_read(reader, memory, addr, copy, sizeof(text)))
            return READ_NO_FAILURE;
    } while (memory->failure == READ_LATER);
    return memory->failure;
}

static void a_reader_keeps_pages_for_one_round_and_says_why_it_fails(void **state)
{
    struct child *child = *state;
    AUTO(target_reader_free) struct target_reader reader = { 0 };
    AUTO(target_memory_close) struct target_memory memory = { child->owner };
    char copy[sizeof(text)];
    assert_int_equal(read_in_rounds(&reader, &memory, 8, copy), READ_UNMAPPED);
    assert_int_equal(read_in_rounds(&reader, &memory, UINT64_MAX - 8, copy), READ_UNMAPPED);
    /* A fork copies no page table for a file's constants, so this page is absent. */
    assert_int_equal(read_in_rounds(&reader, &memory, (uint64_t)text, copy), READ_NO_FAILURE);
    assert_string_equal(copy, text);

    close(take_fd(&child->go_fd));
    assert_int_equal(read(child->done_fd, &(char){ 0 }, 1), 0);
    assert_true(target_read(&reader, &memory, (uint64_t)text, copy, sizeof(copy)));
    AUTO(target_memory_close) struct target_memory another = { child->owner };
    assert_false(target_read(&reader, &another, (uint64_t)text, copy, sizeof(copy)));
    assert_int_equal(read_in_rounds(&reader, &memory, (uint64_t)text, copy), READ_ENDED);
}

static void rounds_come_soon_after_new_code_and_then_ever_later(void **state)
{
    AUTO(target_reader_free) struct target_reader reader = { 0 };
    target_reader_begin_round(&reader, NS_PER_SECOND);
    assert_true(target_reader_pause_ns(&reader) == INT64_MAX);
    target_reader_hurry(&reader);
    assert_int_equal(target_reader_pause_ns(&reader), 5 * NS_PER_MS);
    target_reader_begin_round(&reader, NS_PER_SECOND + 1600 * NS_PER_MS);
    assert_int_equal(target_reader_pause_ns(&reader), 100 * NS_PER_MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(reads_are_whole_and_within_the_budget, start_child,
                                        end_child),
        cmocka_unit_test_setup_teardown(a_later_program_is_never_read, start_child, end_child),
        cmocka_unit_test_setup_teardown(a_later_owner_of_the_pid_is_refused, start_child,
                                        end_child),
        cmocka_unit_test_setup_teardown(a_reader_keeps_pages_for_one_round_and_says_why_it_fails,
                                        start_child, end_child),
        cmocka_unit_test(rounds_come_soon_after_new_code_and_then_ever_later),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
