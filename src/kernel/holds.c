/* Loads holds.bpf.c, and starts a guardian: a process that continues those that we do not. */
#include "kernel/holds.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <holds.skel.h>

#include "base/scope.h"

enum {
    MAX_HOLD_SECONDS = 5,
    SETTLING_MS = 20, /* for a BPF program that had begun before holds were turned off */
};

void holds_list(const struct holds *holds, vec_held_thread *threads)
{
    struct held_thread thread = { 0 };
    /* A key that is deleted meanwhile sends the search back to the start. */
    for (size_t i = 0; holds->settings && i < MAX_HOLDS; i++) {
        if (bpf_map_get_next_key(holds->list_fd, i ? &thread.tid : NULL, &thread.tid) < 0)
            break;
        if (bpf_map_lookup_elem(holds->list_fd, &thread.tid, &thread.hold) == 0 && thread.hold.pid)
            vec_push(threads, thread);
    }
}

bool holds_release(const struct holds *holds, const struct held_thread *thread)
{
    struct hold now;
    if (bpf_map_lookup_elem(holds->list_fd, &thread->tid, &now) < 0 || !now.pid)
        return false;
    /* One that ran on may have been listed anew, and is then left for the next turn. */
    if (now.is_stopped > thread->hold.is_stopped || now.addr != thread->hold.addr ||
        now.cause != thread->hold.cause)
        return false;
    /* It leaves the list first, or its next entry could be deleted. Should we die just then, the
     * guardian knows it from here. */
    holds->settings->releasing_pid = now.is_stopped ? now.pid : 0;
    bpf_map_delete_elem(holds->list_fd, &thread->tid);
    if (now.is_stopped)
        kill((pid_t)now.pid, SIGCONT);
    holds->settings->releasing_pid = 0;
    return now.is_stopped;
}

static void release_all(const struct holds *holds)
{
    if (holds->settings->releasing_pid)
        kill((pid_t)holds->settings->releasing_pid, SIGCONT);
    AUTO(vec_release) vec_held_thread threads = { 0 };
    holds_list(holds, &threads);
    vec_for_each(thread, &threads)
        holds_release(holds, thread);
}

/* hotwalk may be stopped, or be writing to a pipe whose reader is held. */
static void release_overdue(const struct holds *holds)
{
    AUTO(vec_release) vec_held_thread threads = { 0 };
    holds_list(holds, &threads);
    vec_for_each(thread, &threads) {
        if (!thread->hold.is_stopped)
            continue;
        thread->hold.is_stopped = ++thread->hold.seconds < MAX_HOLD_SECONDS;
        if (bpf_map_update_elem(holds->list_fd, &thread->tid, &thread->hold, BPF_EXIST) == 0 &&
            !thread->hold.is_stopped)
            kill((pid_t)thread->hold.pid, SIGCONT);
    }
}

__attribute__((noreturn)) static void guard(struct holds *holds, int pipe_fd)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_NAME, "hw-guardian");
    /* Out of reach of a signal to our group, and with no descriptor that keeps a probe alive. */
    setsid();
    dup2(pipe_fd, 0);
    holds->list_fd = dup2(holds->list_fd, 1);
    syscall(SYS_close_range, 2, ~0U, 0);
    while (poll(&(struct pollfd){ 0, POLLIN }, 1, 1000) <= 0)
        release_overdue(holds);
    holds->settings->is_on = false;
    release_all(holds);
    poll(NULL, 0, SETTLING_MS);
    release_all(holds);
    _exit(EXIT_SUCCESS);
}

static int start_guardian(struct holds *holds)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    AUTO_CLOSE int far_end = ends[0], near_end = ends[1];
    pid_t pid = fork();
    if (pid == 0) {
        /* Where a seccomp filter refuses close_range, it would keep its own pipe open for ever. */
        close(near_end);
        guard(holds, far_end);
    }
    if (pid < 0)
        return -errno;
    holds->guardian = pid;
    holds->guardian_fd = take_fd(&near_end);
    return 0;
}

int holds_start(struct holds *holds, struct programs *programs, bool may_stop)
{
    int result = programs_add_object(programs, holds_bpf__elf_bytes, NULL, NULL);
    if (result < 0)
        return result;
    holds->list_fd = programs_map_fd(programs, "holds");
    holds->plain_files_fd = programs_map_fd(programs, "plain_files");
    void *settings = mmap(NULL, sizeof(*holds->settings), PROT_READ | PROT_WRITE, MAP_SHARED,
                          programs_map_fd(programs, "hold_settings"), 0);
    if (settings == MAP_FAILED)
        return -errno;
    holds->settings = settings;
    holds->settings->own_pid = (uint32_t)getpid();
    holds->settings->may_stop = may_stop && start_guardian(holds) == 0;
    return 0;
}

void holds_free(struct holds *holds)
{
    if (!holds->settings)
        return;
    holds_enable(holds, false);
    if (holds->guardian) {
        close(holds->guardian_fd);
        TEMP_FAILURE_RETRY(waitpid(holds->guardian, NULL, 0));
    }
    munmap(holds->settings, sizeof(*holds->settings));
    *holds = (struct holds){ 0 };
}

void holds_enable(struct holds *holds, bool is_on)
{
    if (!holds->settings)
        return;
    holds->settings->is_on = is_on;
    if (!is_on)
        release_all(holds);
}

void holds_pass_file(const struct holds *holds, uint64_t file_key)
{
    bpf_map_update_elem(holds->plain_files_fd, &file_key, &(uint8_t){ 1 }, BPF_ANY);
}

void holds_forget_files(const struct holds *holds)
{
    for (uint64_t key; holds->settings && !bpf_map_get_next_key(holds->plain_files_fd, NULL, &key);)
        bpf_map_delete_elem(holds->plain_files_fd, &key);
}

void holds_mark_probed(const struct holds *holds, uint32_t pid)
{
    if (holds->settings)
        __atomic_fetch_or(&holds->settings->probed.words[pid % MAX_PID / 64], 1ULL << pid % 64,
                          __ATOMIC_SEQ_CST);
}

uint32_t holds_take_unlisted(const struct holds *holds)
{
    return holds->settings ? __atomic_exchange_n(&holds->settings->unlisted, 0, __ATOMIC_SEQ_CST)
                           : 0;
}
