/* The input is a program, a divider, and the file that lies wherever hotwalk looks for another. */
#include <fcntl.h>

#include "naming.h"

#define DIVIDER "\n====\n"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int open_nothing(const struct root *root, const char *path) __asm__("__wrap_root_open");
struct binary *open_companion(int fd, const char *path, struct root *root,
                              struct error *err) __asm__("__wrap_binary_open");

static struct cursor companion;

int open_nothing(const struct root *root, const char *path)
{
    return open("/dev/null", O_RDONLY | O_CLOEXEC);
}

/* On the heap, where ASan sees a read past its end. */
struct binary *open_companion(int fd, const char *path, struct root *root, struct error *err)
{
    return binary_open_memory(alloc_copy(companion.next, companion.left), companion.left, path,
                              err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct debug_places places;
    if (!places.own_root) {
        places.own_root = root_of_self();
        vec_push(&places.own_dirs, "/debug");
    }
    const uint8_t *divider = memmem(data, size, DIVIDER, strlen(DIVIDER));
    if (!divider)
        return 0;
    size_t program_size = (size_t)(divider - data);
    companion = cursor_at(cursor_over(data, size), program_size + strlen(DIVIDER));
    name_addresses(data, program_size, &places);
    return 0;
}
