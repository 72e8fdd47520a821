/* Asks the clients about each file, loads their programs, and explains the kernel's refusals. */
#include "kernel/probed_files.h"

#include <bpf/bpf.h>
#include <stdarg.h>

#include "base/alloc.h"

enum {
    KERNEL_ENOTSUPP = 524,
};

struct probed_file *probed_files_of(struct probed_files *files, struct origin *origin)
{
    const struct map_entry *known = map_find(&files->by_origin, origin->id);
    if (known || !origin->binary || !origin->inode || origin->is_fragment)
        return known ? known->pointer : NULL;
    struct probed_file *first = NULL;
    bool is_native = binary_header(origin->binary)->e_machine == ARCH_ELF_MACHINE &&
                     binary_header(origin->binary)->e_ident[EI_CLASS] == ELFCLASS64;
    for (size_t i = 0; is_native && i < files->users.len; i++) {
        struct probed_file file = { files->users.items[i], origin, -1, .next = first };
        file.user->client->choose(file.user->context, origin, &file.sites);
        if (!file.sites.len) {
            vec_free(&file.sites);
            continue;
        }
        origin_ref(origin);
        first = alloc_copy(&file, sizeof(file));
    }
    return map_insert(&files->by_origin, origin->id, NULL)->pointer = first;
}

void probed_files_free(struct probed_files *files)
{
    /* An origin that is freed is sought in the map. */
    AUTO(map_free) struct map by_origin = files->by_origin;
    files->by_origin = (struct map){ 0 };
    map_for_each(entry, &by_origin) {
        for (struct probed_file *file = entry->pointer, *next; file; file = next) {
            next = file->next;
            scope_close(&file->fd);
            vec_free(&file->sites);
            origins_unref(files->origins, file->origin);
            free(file);
        }
    }
    vec_for_each(user, &files->users) {
        free((*user)->failure);
        free(*user);
    }
    vec_free(&files->users);
    interner_free(&files->specs);
}

void probed_file_fail(const struct probed_file *file, const char *format, ...)
{
    char reason[sizeof(((struct error *)NULL)->message) / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof(reason), format, arguments);
    va_end(arguments);
    if (!file->user->failure)
        file->user->failure = alloc_printf("%s in %s are missing, as it could not be probed: %s",
                                           file->user->client->subject, file->origin->path, reason);
}

static int load_program(struct programs *programs, struct probe_user *user)
{
    int fd = programs_program_fd(programs, user->client->program);
    int result = fd < 0 ? programs_add_object(programs, user->client->object, NULL, NULL) : 0;
    if (result < 0)
        return result;
    if (user->client->on_loaded)
        user->client->on_loaded(user->context);
    return programs_program_fd(programs, user->client->program);
}

static void store_specs(struct probed_files *files, vec_probe_site *sites)
{
    int map = programs_map_fd(files->programs, "usdt_specs");
    vec_for_each(site, sites) {
        if (map < 0 || !site->arguments)
            continue;
        struct usdt_spec spec;
        usdt_read_arguments(take_pointer(site->arguments), &spec);
        uint32_t id = interner_add(&files->specs, &spec, sizeof(spec)) + 1;
        site->spec = bpf_map_update_elem(map, &id, &spec, BPF_ANY) == 0 ? id : 0;
    }
}

static const char *explain(int errno_value)
{
    if (errno_value == EPERM || errno_value == EACCES)
        return "permission was denied; run hotwalk as root";
    if (errno_value == EMFILE || errno_value == ENFILE)
        return "too many files are open; raise the limit with 'ulimit -n'";
    if (errno_value == EOPNOTSUPP)
        return "the kernel lacks uprobes; use one with CONFIG_UPROBE_EVENTS";
    if (errno_value == KERNEL_ENOTSUPP || errno_value == ENOEXEC)
        return "the kernel takes no probe on one of the instructions";
    if (errno_value == EIO)
        return "its file system takes no probes; copy it to another";
    return strerror(errno_value);
}

int probed_file_attach(struct probed_files *files, struct probed_file *file, uint32_t pid,
                       vec_fd *links)
{
    struct probe_user *user = file->user;
    if (!user->program_fd)
        user->program_fd = load_program(files->programs, user);
    if (user->program_fd < 0) {
        probed_file_fail(file, "the kernel refused the BPF program (%s); see 'hotwalk doctor'",
                         strerror(-user->program_fd));
        return user->program_fd;
    }
    store_specs(files, &file->sites);
    int result = uprobe_links_attach(user->program_fd, file->fd, file->sites.items, file->sites.len,
                                     pid, links);
    if (result < 0 && result != -ESRCH)
        probed_file_fail(file, "%s", explain(-result));
    return result;
}
