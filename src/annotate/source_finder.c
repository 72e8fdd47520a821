/* A profile can name any path, and holds no checksum, so the file itself has to give the evidence.
 */
#include "annotate/source_finder.h"

#include <limits.h>
#include <pwd.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "annotate/public_path.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/identity.h"
#include "base/text.h"

#define NAME_A_FOLDER "name a folder that has the right file with --source-dir"

struct candidate {
    char *path;    /* where it really lies */
    bool is_named; /* in a folder of --source-dir */
    bool is_copy;  /* at another path than the profile's */
    struct stat status;
    struct source_file file;
    struct error refusal;
};

static int64_t unix_ns(struct timespec time)
{
    return value_round((long double)time.tv_sec * NS_PER_SECOND + time.tv_nsec);
}

static bool has_source_name(const char *path)
{
    static const char *const endings[] = {
#define ENDING(text) text,
#define STARTS_AT_NAME(kind)
#include "annotate/sources.def"
#undef STARTS_AT_NAME
#undef ENDING
    };
    for (size_t i = 0; i < ARRAY_LEN(endings); i++)
        if (text_ends_with(path, endings[i]))
            return true;
    /* The standard headers of C++ have no ending. */
    return kind_of_source(path, strlen(path)) != FRAME_NATIVE ||
           path_lies_below(path, "/usr/include");
}

/* A script without an ending names its runtime in its first line. */
static bool is_script(const struct source_file *file)
{
    AUTO(buffer_free) struct buffer line = { 0 };
    source_file_add_line(file, 1, &line);
    for (uint32_t kind = 0; text_starts_with(buffer_text(&line), "#!") && kind < FRAME_KIND_COUNT;
         kind++)
        if (kind_is_runtime(kind) && strstr(buffer_text(&line), language_of(kind)->name))
            return true;
    return false;
}

/* The folder that the user works in counts as open, unless it is their whole home. */
static char *find_project(void)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    const struct identity *invoker = identity_of_invoker();
    const struct passwd *user = getpwuid(invoker ? invoker->uid : getuid());
    AUTO_FREE char *home = realpath(user ? user->pw_dir : "/", NULL);
    bool is_project = here && !(home && (strcmp(home, here) == 0 || path_lies_below(home, here)));
    return is_project ? take_pointer(here) : NULL;
}

static bool may_be_shown(const struct source_finder *finder, const char *path)
{
    if (!finder->is_for_others)
        return true;
    AUTO_FREE char *project = finder->is_served ? NULL : find_project();
    return path_is_public(path, &finder->files, project);
}

static char *real_path_of(int fd)
{
    AUTO_FREE char *link = alloc_printf("/proc/self/fd/%d", fd);
    char path[PATH_MAX];
    ssize_t size = readlink(link, path, sizeof(path));
    return size > 0 && size < PATH_MAX ? alloc_printf("%.*s", (int)size, path) : NULL;
}

static int refuse_private(const char *path, struct error *err)
{
    return error_set(
        err, "%.500s is private, and a page can be passed on; allow its folder with --source-dir",
        path);
}

static int refuse_unread(const char *path, int cause, struct error *err)
{
    if (cause == EINVAL || cause == EILSEQ)
        return error_set(err, "%.500s is not a source file", path);
    errno = cause;
    error_format_errno(err, "cannot read %.500s", path);
    return error_remedy(err, NAME_A_FOLDER);
}

/*
 * `fd` is -1 with errno set if the file could not be opened. A refusal goes into the page, so a
 * private path gets the same one whatever is there.
 */
static int load(const struct source_finder *finder, int fd, const char *path,
                struct candidate *candidate)
{
    int open_errno = errno;
    struct error *err = &candidate->refusal;
    if (!may_be_shown(finder, path))
        return refuse_private(path, err);
    if (fd < 0)
        return refuse_unread(path, open_errno, err);
    AUTO_FREE char *real_path = real_path_of(fd);
    if (!real_path || fstat(fd, &candidate->status) < 0)
        return refuse_unread(path, errno, err);
    /* A link may have been changed since the file was opened. */
    candidate->is_named = path_lies_in_dirs(real_path, &finder->files);
    if (finder->is_for_others && !candidate->is_named &&
        (!(candidate->status.st_mode & S_IROTH) || !may_be_shown(finder, real_path)))
        return refuse_private(path, err);
    candidate->path = take_pointer(real_path);
    if (source_file_load(&candidate->file, fd) < 0)
        return refuse_unread(path, errno, err);
    if (!has_source_name(candidate->path) && !is_script(&candidate->file))
        return refuse_unread(path, EINVAL, err);
    return 0;
}

/* The path itself, or a file in a named folder. That must keep the short name, "json/tool.py". */
static const struct candidate *candidate_at(struct source_finder *finder, const char *path,
                                            const char *short_name)
{
    size_t least_size = short_name && *short_name != '/' ? strlen(short_name) : 0;
    AUTO_FREE char *key = alloc_printf("%d %zu %s", short_name != NULL, least_size, path);
    uint32_t id = interner_add_text(&finder->paths, key);
    if (id == finder->candidates.len) {
        struct candidate *candidate = alloc_one(struct candidate);
        vec_push(&finder->candidates, candidate);
        candidate->is_copy = short_name != NULL;
        AUTO_FREE char *named = NULL;
        AUTO_CLOSE int fd = short_name
                                ? local_files_open_in_dirs(&finder->files, path, least_size, &named)
                                : local_files_open(&finder->files, path);
        if (load(finder, fd, named ?: path, candidate) < 0)
            source_file_free(&candidate->file);
    }
    return finder->candidates.items[id];
}

/* Binaries are for the recorder's thread alone, so a server goes by whatever is at the path. */
static bool stat_program(struct source_finder *finder, const char *path, const char *build_id,
                         struct stat *status)
{
    if (finder->is_served) {
        AUTO_CLOSE int fd = local_files_open(&finder->files, path);
        return fd >= 0 && fstat(fd, status) == 0;
    }
    struct error ignored;
    AUTO(binary_freep)
    struct binary *binary = local_files_open_binary(&finder->files, path, build_id, &ignored);
    return binary && stat(binary_path(binary), status) == 0;
}

static int64_t build_time(struct source_finder *finder, const struct profile *profile,
                          const struct frame *frame)
{
    const struct module *module = profile_module(profile, frame->module);
    const char *build_id = profile_string(profile, module->build_id);
    if (frame->kind != FRAME_NATIVE || !*build_id)
        return 0;
    uint32_t id = interner_add_text(&finder->builds, build_id);
    if (id == finder->build_unix_ns.len) {
        struct stat status;
        bool is_here =
            stat_program(finder, profile_string(profile, module->path), build_id, &status);
        int64_t built_ns = is_here ? unix_ns(status.st_mtim) : 0;
        /* Without its build id, a later program may be a new build from an edited file. */
        if (finder->is_served && built_ns > finder->recorded_unix_ns)
            built_ns = 0;
        vec_push(&finder->build_unix_ns, built_ns);
    }
    return finder->build_unix_ns.items[id];
}

/* What the file was changed after, or NULL. Its ctime also shows an older file moved into place. */
static const char *changed_after(const struct candidate *candidate, int64_t built_ns,
                                 int64_t recorded_ns)
{
    if (built_ns && unix_ns(candidate->status.st_mtim) > built_ns)
        return "the program was built";
    return recorded_ns && unix_ns(candidate->status.st_ctim) > MAX(recorded_ns, built_ns)
               ? "the recording began"
               : NULL;
}

static int check(struct source_finder *finder, const struct candidate *candidate,
                 const struct profile *profile, const struct listing *listing,
                 struct found_source *found, struct error *err)
{
    if (*candidate->refusal.message) {
        *err = candidate->refusal;
        return -1;
    }
    int64_t built_ns = build_time(finder, profile, listing->frame);
    const char *moment = changed_after(candidate, built_ns, finder->recorded_unix_ns);
    if (moment && !candidate->is_named)
        return error_set(err, "%.500s was changed after %s; record again, or " NAME_A_FOLDER,
                         candidate->path, moment);
    bool predates_build = built_ns && !finder->is_served && !candidate->is_copy &&
                          unix_ns(candidate->status.st_ctim) <= built_ns;
    if (!source_file_has_lines(&candidate->file, listing) ||
        !source_file_may_define(&candidate->file, profile, listing, predates_build))
        return error_set(err,
                         "%.500s is not the file that ran, as its lines differ; " NAME_A_FOLDER,
                         candidate->path);
    *found = (struct found_source){ &candidate->file, candidate->path, moment != NULL };
    return 0;
}

int source_finder_find(struct source_finder *finder, const struct profile *profile,
                       const struct listing *listing, struct found_source *found, struct error *err)
{
    const char *path = profile_source(profile, listing->frame);
    if (!*path || *path == '<' || !listing_first_line(listing))
        return error_set(err, "the profile names no file for it");
    int result = check(finder, candidate_at(finder, path, NULL), profile, listing, found, err);
    if (result == 0 || !finder->files.dirs.len)
        return result;
    const struct candidate *copy =
        candidate_at(finder, path, profile_string(profile, listing->frame->file));
    return copy->path ? check(finder, copy, profile, listing, found, err) : -1;
}

void source_finder_forget(struct source_finder *finder)
{
    vec_for_each(candidate, &finder->candidates) {
        source_file_free(&(*candidate)->file);
        free((*candidate)->path);
        free(*candidate);
    }
    vec_free(&finder->candidates);
    vec_free(&finder->build_unix_ns);
    interner_free(&finder->paths);
    interner_free(&finder->builds);
}

void source_finder_free(struct source_finder *finder)
{
    source_finder_forget(finder);
    local_files_free(&finder->files);
}
