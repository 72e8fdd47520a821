/* Keeps each target process's probes in step with the files that it maps. */
#include "kernel/probes.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "kernel/holds.h"
#include "kernel/probed_files.h"
#include "kernel/support.h"
#include "process/mapped_file.h"

enum {
    EVERY_PROCESS = 0,       /* as a PID */
    MAX_SINGLE_PROBES = 128, /* at a time, where each is a perf event */
};

/* One client's probes in one file and one process. */
struct attachment {
    struct probed_file *file;
    vec_fd links;
    bool is_late; /* the process may have run the file without them */
};

struct probed_process {
    uint64_t start_ticks;
    VEC(struct attachment) attachments;
};

struct probes {
    struct probed_files files;
    struct processes *processes;
    struct holds holds;
    struct map by_pid;
    struct map unprobed; /* PIDs that map a file which is not probed in them, to that file */
    struct map ending;   /* PIDs that may have ended, or be no targets any more */
    size_t link_count;
    bool is_started, is_machine_wide, may_stop, holds_failed;
};

static struct attachment *find_attachment(const struct probes *probes, uint32_t pid,
                                          const struct probed_file *file)
{
    const struct probed_process *process = map_pointer(
        &probes->by_pid, probes->is_machine_wide || file->is_private ? EVERY_PROCESS : pid);
    for (size_t i = 0; process && i < process->attachments.len; i++)
        if (process->attachments.items[i].file == file)
            return &process->attachments.items[i];
    return NULL;
}

static bool is_wanted_in(uint32_t pid, const struct probed_file *file)
{
    const struct probe_user *user = file->user;
    return !user->is_suspended &&
           (!user->client->wants_process || user->client->wants_process(user->context, pid));
}

/* Those of one user, or for NULL all. */
static void detach(struct probes *probes, struct probed_process *process,
                   const struct probe_user *user)
{
    size_t kept = 0;
    vec_for_each(attachment, &process->attachments) {
        if (user && attachment->file->user != user) {
            process->attachments.items[kept++] = *attachment;
            continue;
        }
        attachment->file->user->late_files += attachment->is_late;
        probes->link_count -= attachment->links.len;
        vec_for_each(link, &attachment->links)
            close(*link);
        vec_free(&attachment->links);
    }
    process->attachments.len = kept;
}

static void forget_process(struct probes *probes, uint32_t pid)
{
    AUTO_FREE struct probed_process *process = map_pointer(&probes->by_pid, pid);
    if (!process)
        return;
    detach(probes, process, NULL);
    vec_free(&process->attachments);
    map_remove(&probes->by_pid, pid);
}

static bool wants_holds(const struct probes *probes)
{
    vec_for_each(user, &probes->files.users)
        if (!(*user)->is_suspended && ((*user)->client->holds_from_start || (*user)->is_in_use))
            return true;
    return false;
}

/* Returns 0 or a negative errno. */
static int update_holds(struct probes *probes)
{
    bool is_wanted = probes->is_started && !probes->is_machine_wide && wants_holds(probes);
    int result = 0;
    if (is_wanted && !probes->holds.settings && !probes->holds_failed)
        result = holds_start(&probes->holds, probes->files.programs, probes->may_stop);
    probes->holds_failed |= result < 0;
    holds_enable(&probes->holds, is_wanted);
    return result;
}

/* Later files and children may have sites for the client too. */
static void note_use(struct probes *probes, const struct probed_file *file)
{
    if (file->is_private || file->user->is_in_use)
        return;
    file->user->is_in_use = true;
    update_holds(probes);
}

static void attach(struct probes *probes, struct probed_file *file, uint32_t pid,
                   uint64_t start_ticks, bool is_late)
{
    file->user->was_found_late |= is_late && !wants_holds(probes);
    note_use(probes, file);
    if (probes->is_machine_wide || file->is_private)
        pid = EVERY_PROCESS;
    struct map_entry *entry = map_insert(&probes->by_pid, pid, NULL);
    struct probed_process *process = entry->pointer =
        entry->pointer ?: alloc_one(struct probed_process);
    process->start_ticks = start_ticks;
    struct attachment attachment = { file, .is_late = is_late };
    holds_mark_probed(&probes->holds, pid);
    if (!uprobe_links_are_multiple() && probes->link_count + file->sites.len > MAX_SINGLE_PROBES)
        probed_file_fail(file,
                         "this kernel sets probes one by one, and %d at a time are the limit; "
                         "record fewer processes, or use Linux 6.10 or later",
                         MAX_SINGLE_PROBES);
    else
        probed_file_attach(&probes->files, file, pid, &attachment.links);
    probes->link_count += attachment.links.len;
    vec_push(&process->attachments, attachment);
}

/* One reading of a process's mappings. */
struct look {
    struct probes *probes;
    uint32_t pid, tid;
    uint64_t start_ticks;
    struct root *root;
    bool is_late;
    const struct hold *hold;               /* or NULL */
    VEC(struct probed_file *) held_files;  /* of the mappings that the hold is about */
    size_t held_mappings, unread_mappings; /* of those */
};

static bool open_file(struct look *look, struct probed_file *file,
                      const struct mapping_report *mapping)
{
    struct error err;
    struct stat status;
    if (file->fd < 0)
        file->fd = mapped_file_open(mapping, &(struct mapped_file_places){ look->tid, look->root },
                                    &status, &err);
    if (file->fd < 0)
        probed_file_fail(file, "%s", err.message);
    return file->fd >= 0;
}

static void probe_mapping(void *context, const struct mapping_report *mapping)
{
    struct look *look = context;
    struct probes *probes = look->probes;
    if (!mapping->inode)
        return;
    const struct hold *hold = look->hold;
    bool is_held = hold && (hold->cause != HOLD_MAPPING ||
                            (mapping->start_addr <= hold->addr && hold->addr < mapping->end_addr));
    struct origin *origin = origins_of_file(probes->files.origins, mapping,
                                            &(struct origin_access){ look->tid, &look->root });
    look->held_mappings += is_held;
    look->unread_mappings += is_held && !origin->binary && !origin->is_not_elf;
    for (struct probed_file *file = probed_files_of(&probes->files, origin); file;
         file = file->next) {
        if (file->is_private || file->user->is_suspended)
            continue;
        if (is_held)
            vec_push(&look->held_files, file);
        bool is_wanted = is_wanted_in(look->pid, file);
        struct probed_process *process = map_pointer(&probes->by_pid, look->pid);
        /* Probes outlast an exec. */
        if (!is_wanted && process)
            detach(probes, process, file->user);
        if (is_wanted && !find_attachment(probes, look->pid, file) &&
            open_file(look, file, mapping))
            attach(probes, file, look->pid, look->start_ticks, look->is_late);
    }
    origins_unref(probes->files.origins, origin);
}

/* Returns false if the process is gone. */
static bool probe_process(struct look *look)
{
    struct probes *probes = look->probes;
    struct proc_stat stat;
    if (look->pid == (uint32_t)getpid() || look->pid == (uint32_t)probes->holds.guardian)
        return true;
    look->tid = procfs_live_thread(look->pid, &stat);
    if (!look->tid || !procfs_read_stat(look->pid, &stat))
        return false;
    const struct probed_process *known = map_pointer(&probes->by_pid, look->pid);
    if (known && (known->start_ticks != stat.start_ticks ||
                  (look->hold && look->hold->cause == HOLD_EXEC_BY_THREAD)))
        forget_process(probes, look->pid);
    else if (known)
        holds_mark_probed(&probes->holds, look->pid);
    look->start_ticks = stat.start_ticks;
    look->root = root_of_process((pid_t)look->tid);
    bool is_read = procfs_visit_code_mappings(look->tid, probe_mapping, look);
    root_unref(look->root);
    /* The kernel finds a process's memory through its first thread. */
    known = map_pointer(&probes->by_pid, look->pid);
    if (known && known->attachments.len && look->tid != look->pid)
        probed_file_fail(known->attachments.items[0].file,
                         "the first thread of process %u has ended; probe it before that",
                         look->pid);
    return is_read;
}

static void serve_hold(struct probes *probes, const struct held_thread *thread)
{
    struct look look = { probes, thread->hold.pid, .is_late = true, .hold = &thread->hold };
    bool is_read = probe_process(&look);
    bool is_settled =
        is_read && look.held_mappings && !look.unread_mappings && !look.held_files.len;
    /* A program that ran on may be another by now. */
    if (is_settled && thread->hold.file_key && thread->hold.is_stopped)
        holds_pass_file(&probes->holds, thread->hold.file_key);
    bool has_waited = holds_release(&probes->holds, thread);
    vec_for_each(file, &look.held_files) {
        struct attachment *attachment = find_attachment(probes, look.pid, *file);
        if (attachment && attachment->is_late) {
            attachment->is_late = false;
            (*file)->user->late_files += !has_waited;
        }
    }
    vec_free(&look.held_files);
}

static void probe_targets(struct probes *probes)
{
    AUTO(vec_release) vec_u32 pids = { 0 };
    processes_list_targets(probes->processes, &pids);
    vec_for_each(pid, &pids) {
        /* One that is only expected still runs our own code. */
        if (*pid != probes->files.programs->control->armed_pid)
            probe_process(&(struct look){ probes, *pid });
    }
    map_free(&probes->unprobed);
}

static void note_mapping(void *context, struct process *process, const struct mapping *mapping)
{
    struct probes *probes = context;
    if (!probes->files.users.len)
        return;
    for (struct probed_file *file = probed_files_of(&probes->files, mapping->origin); file;
         file = file->next)
        if (!file->user->is_suspended && !find_attachment(probes, process->pid, file))
            map_insert(&probes->unprobed, process->pid, NULL)->pointer = file;
}

static void note_fork(void *context, struct process *child, struct process *parent)
{
    struct probes *probes = context;
    AUTO(vec_release) vec_mapping mappings = { 0 };
    if (map_find(&probes->by_pid, parent->pid) && !map_find(&probes->by_pid, child->pid))
        space_list(&parent->space, &mappings);
    vec_for_each(mapping, &mappings)
        note_mapping(probes, child, *mapping);
}

static void note_end(void *context, struct process *process)
{
    struct probes *probes = context;
    if (map_find(&probes->by_pid, process->pid))
        map_insert(&probes->ending, process->pid, NULL);
}

static void forget_origin(void *context, struct origin *origin)
{
    struct probes *probes = context;
    map_remove(&probes->files.by_origin, origin->id);
}

static const struct process_observer process_observer = {
    .on_mapped = note_mapping,
    .on_forked = note_fork,
    .detach_process = note_end,
    .detach_origin = forget_origin,
};

struct probes *probes_new(struct programs *programs, struct processes *processes)
{
    struct probes *probes = alloc_one(struct probes);
    probes->files = (struct probed_files){ programs, &processes->origins };
    probes->processes = processes;
    processes_observe(processes, &process_observer, probes);
    return probes;
}

void probes_stop(struct probes *probes)
{
    if (!probes)
        return;
    holds_free(&probes->holds);
    while (probes->by_pid.len)
        forget_process(probes, (uint32_t)map_next(&probes->by_pid, NULL)->key);
    probed_files_free(&probes->files);
}

void probes_free(struct probes *probes)
{
    if (!probes)
        return;
    map_free(&probes->by_pid);
    map_free(&probes->unprobed);
    map_free(&probes->ending);
    free(probes);
}

void probes_add_client(struct probes *probes, const struct probe_client *client, void *context)
{
    struct probe_user user = { client, context };
    vec_push(&probes->files.users, alloc_copy(&user, sizeof(user)));
}

static void attach_private_files(struct probes *probes)
{
    map_for_each(entry, &probes->files.by_origin)
        for (struct probed_file *file = entry->pointer; file; file = file->next)
            if (file->is_private && !file->user->is_suspended && !find_attachment(probes, 0, file))
                attach(probes, file, EVERY_PROCESS, 0, false);
}

void probes_suspend_client(struct probes *probes, const struct probe_client *client,
                           bool is_suspended)
{
    vec_for_each(user, &probes->files.users) {
        if ((*user)->client != client || (*user)->is_suspended == is_suspended)
            continue;
        (*user)->is_suspended = is_suspended;
        update_holds(probes);
        if (is_suspended) {
            map_for_each(entry, &probes->by_pid)
                detach(probes, entry->pointer, *user);
        } else {
            holds_forget_files(&probes->holds);
            attach_private_files(probes);
            probe_targets(probes);
        }
    }
}

/* Our own mapping of the file tells the identity that a target's will have. */
static struct probed_file *files_behind(struct probes *probes, int fd)
{
    struct stat status;
    void *page = fstat(fd, &status) < 0 || !S_ISREG(status.st_mode)
                     ? MAP_FAILED
                     : mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
    if (page == MAP_FAILED)
        return NULL;
    AUTO(proc_maps_free) struct proc_maps maps = { 0 };
    procfs_read_maps((uint32_t)getpid(), &maps);
    struct probed_file *first = NULL;
    vec_for_each(mapping, &maps.list) {
        if (mapping->start_addr != (uint64_t)page)
            continue;
        struct root *root = root_of_self();
        struct origin_access access = { (uint32_t)getpid(), &root };
        struct origin *origin = origins_of_file(probes->files.origins, mapping, &access);
        first = probed_files_of(&probes->files, origin);
        origins_unref(probes->files.origins, origin);
        root_unref(root);
    }
    munmap(page, 1);
    return first;
}

int probes_add_private_file(struct probes *probes, const char *path, struct error *err)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_from_errno(err, "cannot open %s", path);
    struct probed_file *first = files_behind(probes, fd);
    for (struct probed_file *file = first; file; file = file->next) {
        file->is_private = true;
        if (file->fd < 0)
            file->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    }
    attach_private_files(probes);
    for (struct probed_file *file = first; file; file = file->next)
        if (file->user->failure)
            return error_set(err, "%s", file->user->failure);
    return 0;
}

bool probes_need_admin(const struct probes *probes)
{
    return probes->files.users.len && !uprobe_links_are_multiple();
}

int probes_start(struct probes *probes, bool targets_are_commands, struct error *err)
{
    const struct control *control = probes->files.programs->control;
    probes->is_started = true;
    probes->is_machine_wide = control->target_kind == TARGET_ALL && !control->pid_level;
    probes->may_stop = targets_are_commands || support_has_capability(CAP_KILL);
    errno = -update_holds(probes);
    if (errno) {
        error_format_errno(err, "the kernel refused the BPF programs that watch for new code");
        return error_remedy(err, "see 'hotwalk doctor'");
    }
    /* Without holds nothing has been found, in all that is mapped. */
    if (wants_holds(probes) || probes->unprobed.len)
        probe_targets(probes);
    return 0;
}

void probes_expect_command(struct probes *probes, const char *executable)
{
    AUTO_CLOSE int fd = probes->files.users.len && executable
                            ? open(executable, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                            : -1;
    for (struct probed_file *file = fd < 0 ? NULL : files_behind(probes, fd); file;
         file = file->next)
        note_use(probes, file);
}

static bool has_ended(const struct probes *probes, uint32_t pid)
{
    const struct probed_process *process = map_pointer(&probes->by_pid, pid);
    const struct programs *programs = probes->files.programs;
    struct proc_stat stat;
    return !process || !procfs_process_is_alive(pid) || !procfs_read_stat(pid, &stat) ||
           stat.start_ticks != process->start_ticks ||
           (programs->control->target_kind == TARGET_PROCESSES &&
            !programs_is_target(programs, pid));
}

void probes_work(struct probes *probes)
{
    if (!probes->is_started)
        return;
    AUTO(vec_release) vec_held_thread threads = { 0 };
    holds_list(&probes->holds, &threads);
    vec_for_each(thread, &threads)
        serve_hold(probes, thread);

    map_for_each(entry, &probes->unprobed) {
        const struct probed_file *file = entry->pointer;
        uint32_t pid = (uint32_t)entry->key;
        probe_process(&(struct look){ probes, pid, .is_late = true });
        /* It has ended, or has let go of the file. */
        if (is_wanted_in(pid, file) && !find_attachment(probes, pid, file))
            file->user->late_files++;
    }
    map_free(&probes->unprobed);
    map_for_each(entry, &probes->ending)
        if (has_ended(probes, (uint32_t)entry->key))
            forget_process(probes, (uint32_t)entry->key);
    map_free(&probes->ending);
}

static const char *why_late(const struct probes *probes, const struct probe_user *user)
{
    if (probes->is_machine_wide)
        return "no process is made to wait in a recording of the whole machine; name a command, a "
               "PID or a cgroup";
    if (!probes->may_stop)
        return "making a process wait takes CAP_KILL; run hotwalk as root";
    if (user->was_found_late)
        return "the first such file is found only once it is loaded";
    return "a process is not made to wait under a debugger, an interactive shell, su or the like, "
           "nor when it joins a cgroup; record the program itself";
}

void probes_add_notices(struct probes *probes, struct profile *profile)
{
    map_for_each(entry, &probes->by_pid) {
        struct probed_process *process = entry->pointer;
        vec_for_each(attachment, &process->attachments) {
            attachment->file->user->late_files += attachment->is_late;
            attachment->is_late = false;
        }
    }
    uint32_t unlisted = holds_take_unlisted(&probes->holds);
    vec_for_each(entry, &probes->files.users) {
        struct probe_user *user = *entry;
        AUTO_FREE char *failure = take_pointer(user->failure);
        if (failure)
            profile_add_notice(profile, failure);
        uint32_t late = user->late_files + (user->is_in_use ? unlisted : 0);
        AUTO_FREE char *text = alloc_printf(
            "some %s may be missing, as code could run before it was probed (%u time%s): %s",
            user->client->subject, late, late == 1 ? "" : "s", why_late(probes, user));
        if (late)
            profile_add_notice(profile, text);
        user->late_files = 0;
        user->was_found_late = false;
    }
}
