/* Makes uprobe_multi links, which libbpf 1.1 does not know, or else perf events. */
#include "kernel/uprobe_links.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "process/procfs.h"

enum {
    ATTACH_UPROBE_MULTI = 48,
    SEMAPHORE_SHIFT = 32, /* within a perf event's config */
};

/* The part of union bpf_attr for such a link. */
struct multi_request {
    uint32_t program_fd, target_fd, attach_type, flags;
    uint64_t path, offsets, semaphore_offsets, cookies;
    uint32_t count, probe_flags, pid, padding;
};

static int create_multi_link(struct multi_request request)
{
    request.attach_type = ATTACH_UPROBE_MULTI;
    int fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));
    return fd < 0 ? -errno : fd;
}

static bool try_multi_links(void)
{
    const struct bpf_insn code[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
                                     { .code = BPF_JMP | BPF_EXIT } };
    LIBBPF_OPTS(bpf_prog_load_opts, options,
                .expected_attach_type = (enum bpf_attach_type)ATTACH_UPROBE_MULTI);
    AUTO_CLOSE int program =
        bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", code, ARRAY_LEN(code), &options);
    const uint64_t offset = 0;
    struct multi_request request = { (uint32_t)program, .path = (uint64_t) "/",
                                     .offsets = (uint64_t)&offset, .count = 1 };
    /* Only a kernel that has them gets as far as to see that the path is no file. */
    if (program < 0 || create_multi_link(request) != -EBADF)
        return false;
    /* The change that made them see all threads also refuses a negative PID, and does so first. */
    request.pid = UINT32_MAX;
    return create_multi_link(request) == -EINVAL;
}

bool uprobe_links_are_multiple(void)
{
    static int answer = -1;
    if (answer < 0)
        answer = !getenv("HOTWALK_SINGLE_UPROBES") && try_multi_links();
    return answer;
}

void uprobe_links_prepare(struct bpf_object *object)
{
    struct bpf_program *program;
    bpf_object__for_each_program(program, object)
        if (bpf_program__type(program) == BPF_PROG_TYPE_KPROBE && uprobe_links_are_multiple())
            bpf_program__set_expected_attach_type(program,
                                                  (enum bpf_attach_type)ATTACH_UPROBE_MULTI);
}

static uint64_t cookie_of(const struct probe_site *site)
{
    return (uint64_t)site->spec << 32 | site->cookie;
}

static int attach_many(int program_fd, const char *path, const struct probe_site *sites,
                       size_t count, uint32_t pid)
{
    AUTO_FREE uint64_t *offsets = alloc_zeroed(count, 3 * sizeof(*offsets));
    uint64_t *semaphores = offsets + count, *cookies = semaphores + count;
    for (size_t i = 0; i < count; i++) {
        offsets[i] = sites[i].file_offset;
        semaphores[i] = sites[i].semaphore_offset;
        cookies[i] = cookie_of(&sites[i]);
    }
    return create_multi_link((struct multi_request){
        (uint32_t)program_fd, .path = (uint64_t)path, (uint64_t)offsets, (uint64_t)semaphores,
        (uint64_t)cookies, (uint32_t)count, .pid = pid });
}

static int attach_one(int program_fd, const char *path, const struct probe_site *site, uint32_t pid)
{
    int64_t type = procfs_number("/sys/bus/event_source/devices/uprobe/type", -1);
    if (type < 0)
        return -EOPNOTSUPP;
    struct perf_event_attr attr = {
        .type = (uint32_t)type,
        .size = sizeof(attr),
        .config = site->semaphore_offset << SEMAPHORE_SHIFT,
        .uprobe_path = (uint64_t)path,
        .probe_offset = site->file_offset,
    };
    /* The program runs on every CPU, and for every thread that shares the process's memory. */
    AUTO_CLOSE int event = (int)syscall(SYS_perf_event_open, &attr, pid ? (pid_t)pid : -1,
                                        pid ? -1 : 0, -1, PERF_FLAG_FD_CLOEXEC);
    if (event < 0)
        return -errno;
    LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie_of(site));
    return bpf_link_create(program_fd, event, BPF_PERF_EVENT, &options);
}

int uprobe_links_attach(int program_fd, int file_fd, const struct probe_site *sites, size_t count,
                        uint32_t pid, vec_fd *links)
{
    AUTO_FREE char *path = alloc_printf("/proc/self/fd/%d", file_fd);
    bool at_once = uprobe_links_are_multiple();
    for (size_t i = 0; i < count; i += at_once ? count : 1) {
        int link = at_once ? attach_many(program_fd, path, sites, count, pid)
                           : attach_one(program_fd, path, &sites[i], pid);
        if (link < 0)
            return link;
        vec_push(links, link);
    }
    return 0;
}
