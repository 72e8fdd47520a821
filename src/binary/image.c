/* Maps or copies a file, and turns the fault of reading a truncated one into zeros. */
#include "binary/image.h"

#include <signal.h>
#include <sys/mman.h>
#include <time.h>

#include "base/alloc.h"
#include "base/scope.h"

enum {
    MAX_COPY_BYTES = 6 << 20,
    COPY_BUDGET_BYTES = 12 << 20,
    RECENT_SECONDS = 24 * 60 * 60,
};

static LIST_HEAD(, image) mapped_images;
static struct sigaction other_bus_action;
static size_t copied_bytes;

static size_t page_size(void)
{
    return (size_t)getpagesize();
}

static size_t whole_pages(size_t size)
{
    return (size + page_size() - 1) & ~(page_size() - 1);
}

static void *map_zeros(void *at, size_t size)
{
    return mmap(at, size, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0), -1, 0);
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    struct image *image = info->si_code > 0 ? LIST_FIRST(&mapped_images) : NULL;
    for (; image; image = LIST_NEXT(image, link)) {
        size_t offset = (uintptr_t)info->si_addr - (uintptr_t)image->bytes;
        if (offset >= whole_pages(image->size))
            continue;
        offset -= offset % page_size();
        image->was_cut = true;
        if (map_zeros(image->bytes + offset, whole_pages(image->size) - offset) != MAP_FAILED)
            return;
    }
    sigaction(number, &other_bus_action, NULL);
    raise(number);
}

static void catch_bus_errors(void)
{
    struct sigaction ours = { .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO }, before;
    if (sigaction(SIGBUS, &ours, &before) == 0 && before.sa_sigaction != on_bus_error)
        other_bus_action = before;
}

/* A page of zeros follows the file, so that a string ends even if its NUL is overwritten. */
static int map_file(struct image *image, int fd)
{
    size_t span = whole_pages(image->size) + page_size();
    void *bytes = map_zeros(NULL, span);
    if (bytes == MAP_FAILED)
        return -1;
    /* Writable, because libelf updates section headers in place. */
    if (mmap(bytes, image->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE | MAP_FIXED,
             fd, 0) == MAP_FAILED) {
        munmap(bytes, span);
        return -1;
    }
    image->bytes = bytes;
    image->kind = IMAGE_MAPPED;
    catch_bus_errors();
    LIST_INSERT_HEAD(&mapped_images, image, link);
    return 0;
}

/* A mapping shows what is written to its file later, and a fresh file is the likeliest to change.
 */
static bool is_worth_copying(const struct image *image)
{
    return image->size <= MAX_COPY_BYTES && copied_bytes + image->size <= COPY_BUDGET_BYTES &&
           image->status.st_mtime > time(NULL) - RECENT_SECONDS;
}

static bool copy_file(struct image *image, int fd)
{
    AUTO_FREE uint8_t *bytes = alloc_resize(NULL, 1, image->size);
    if (pread(fd, bytes, image->size, 0) != (ssize_t)image->size)
        return false;
    image->bytes = take_pointer(bytes);
    image->kind = IMAGE_COPIED;
    copied_bytes += image->size;
    return true;
}

int image_load(struct image *image, int fd)
{
    if (fstat(fd, &image->status) < 0)
        return -1;
    if (!S_ISREG(image->status.st_mode) || image->status.st_size <= 0) {
        errno = ENOEXEC;
        return -1;
    }
    image->size = (size_t)image->status.st_size;
    return is_worth_copying(image) && copy_file(image, fd) ? 0 : map_file(image, fd);
}

void image_release(struct image *image)
{
    if (image->kind == IMAGE_MAPPED) {
        LIST_REMOVE(image, link);
        munmap(image->bytes, whole_pages(image->size) + page_size());
        return;
    }
    if (image->kind == IMAGE_COPIED)
        copied_bytes -= image->size;
    free(image->bytes);
}

bool image_stat(const struct image *image, struct stat *status)
{
    uintptr_t start = (uintptr_t)image->bytes;
    AUTO_FREE char *link =
        alloc_printf("/proc/self/map_files/%lx-%lx", start, start + whole_pages(image->size));
    return stat(link, status) == 0;
}

void image_drop_pages(const struct image *image, size_t start, size_t end)
{
    if (image->kind != IMAGE_MAPPED || start >= image->size)
        return;
    start = whole_pages(start);
    end = end < image->size ? end - end % page_size() : whole_pages(image->size);
    if (start < end)
        madvise(image->bytes + start, end - start, MADV_DONTNEED);
}
