/* The input is the contents of every file in /proc and /sys that hotwalk parses. */
#include "base/identity.h"
#include "base/scope.h"
#include "kernel/cpus.h"
#include "kernel/support.h"
#include "process/cgroup.h"
#include "process/invoker.h"
#include "process/procfs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int read_input(struct buffer *buffer, int dir_fd, const char *path,
               size_t max_size) __asm__("__wrap_buffer_add_file");

static struct buffer input;

int read_input(struct buffer *buffer, int dir_fd, const char *path, size_t max_size)
{
    buffer_add(buffer, input.items, input.len);
    return 0;
}

static void check_mapping(void *context, const struct mapping_report *mapping)
{
    if (strchr(mapping->path, '\n'))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input.len = 0;
    buffer_add(&input, data, size);
    const char *text = buffer_text(&input);

    struct proc_stat stat;
    procfs_read_stat(1, &stat);
    procfs_visit_code_mappings(1, check_mapping, NULL);
    AUTO(proc_maps_free) struct proc_maps maps = { 0 };
    procfs_read_maps(1, &maps);
    procfs_status_number(1, "NSpid");
    procfs_number("number", 0);

    AUTO(cgroup_mounts_free) struct cgroup_mounts mounts = { 0 };
    cgroup_mounts_read(&mounts);
    AUTO_FREE char *group = cgroup_of_thread(1, 3);
    if (group)
        free(cgroup_host_path(&(struct cgroup_mount){ .namespace_root = "/a/b" }, group));

    setenv("SUDO_UID", "65534", 1);
    setenv("SUDO_GID", "65534", 1);
    AUTO(environment_free) struct environment environment = { 0 };
    if (identity_of_invoker())
        environment_of_invoker(&environment);

    AUTO(vec_release) vec_u32 cpus = { 0 };
    cpu_list_parse(text, &cpus);
    kernel_version_parse(text, text, text);
    return 0;
}
