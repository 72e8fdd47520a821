/* Traces the child to its fault, and reads its registers, stack and mappings there. */
#include "capture.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "../unit/unit.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/scope.h"
#include "base/text.h"

static void wait_for_signal(pid_t pid, int expected)
{
    int status;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    if (!WIFSTOPPED(status) || WSTOPSIG(status) != expected)
        fail_msg("the workload has the status %#x; run this test from the repository's top, where "
                 "ptrace is allowed",
                 (unsigned)status);
}

static pid_t run_to_fault(const char *const *argv, int handled_faults)
{
    pid_t pid = fork();
    assert_true(pid >= 0);
    if (pid == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            execv(argv[0], (char *const *)argv);
        _exit(127);
    }
    wait_for_signal(pid, SIGTRAP);
    assert_int_equal(ptrace(PTRACE_SETOPTIONS, pid, NULL, (long)PTRACE_O_EXITKILL), 0);
    for (int i = 0; i <= handled_faults; i++) {
        assert_int_equal(ptrace(PTRACE_CONT, pid, NULL, i ? (long)SIGSEGV : 0L), 0);
        wait_for_signal(pid, SIGSEGV);
    }
    return pid;
}

static void read_memory(uint32_t pid, uint64_t addr, void *bytes, size_t size)
{
    AUTO_FREE char *path = alloc_printf("/proc/%u/mem", pid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    assert_int_equal(pread(fd, bytes, size, (off_t)addr), size);
}

struct capture capture_alive(const char *const *argv, int handled_faults)
{
    uint64_t start_ns = (uint64_t)clock_monotonic_ns();
    uint32_t pid = (uint32_t)run_to_fault(argv, handled_faults);
    struct proc_stat stat;
    assert_true(procfs_read_stat(pid, &stat));
    struct capture capture = {
        .id = { .start_ns = start_ns,
                .exec_count = 1,
                .first_stack_top = stat.first_stack_top,
                .pid = pid,
                .tid = pid },
        .user.first_stack_top = stat.first_stack_top,
    };
    capture_registers((pid_t)pid, &capture.user);
    assert_true(procfs_read_maps(pid, &capture.maps));
    read_memory(pid, capture.user.registers[REGISTER_IP], capture.user.code,
                sizeof(capture.user.code));
    capture.stack_addr = capture.user.registers[REGISTER_SP];
    vec_resize(&capture.stack, stat.first_stack_top - capture.stack_addr);
    read_memory(pid, capture.stack_addr, capture.stack.items, capture.stack.len);
    return capture;
}

void capture_end(const struct capture *capture)
{
    siginfo_t info;
    assert_int_equal(kill((pid_t)capture->id.pid, SIGKILL), 0);
    assert_int_equal(waitid(P_PID, capture->id.pid, &info, WEXITED | WNOWAIT), 0);
}

struct capture capture_living_scene(const char *scene)
{
    static const char program[] = WORKLOADS "scenes", library[] = WORKLOADS "libold.so";
    return capture_alive((const char *[]){ program, scene, library, NULL },
                         strcmp(scene, "signal") == 0);
}

struct capture capture_scene(const char *scene)
{
    struct capture capture = capture_living_scene(scene);
    capture_end(&capture);
    return capture;
}

void capture_free(struct capture *capture)
{
    kill((pid_t)capture->id.pid, SIGKILL);
    waitpid((pid_t)capture->id.pid, NULL, 0);
    buffer_free(&capture->stack);
    proc_maps_free(&capture->maps);
}

struct mapping_report capture_library_as(const struct capture *capture, const char *name)
{
    static char path[PATH_MAX];
    AUTO_FREE char *relative = alloc_printf(WORKLOADS "%s", name);
    struct stat status;
    assert_non_null(realpath(relative, path));
    assert_int_equal(stat(path, &status), 0);
    struct mapping_report found = { 0 };
    vec_for_each(mapping, &capture->maps.list)
        if (mapping->is_code && text_ends_with(mapping->path, "/libold.so"))
            found = *mapping;
    assert_true(found.is_code);
    found.path = path;
    found.device = status.st_dev;
    found.inode = status.st_ino;
    return found;
}
