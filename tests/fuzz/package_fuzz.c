/* The input is a program's path on one line, then the text of os-release and of dpkg's files. */
#include <sys/mman.h>

#include "base/scope.h"
#include "runtime/runtimes.h"
#include "symbols/package.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int open_input(const struct root *root, const char *path) __asm__("__wrap_root_open");

static struct buffer input;

int open_input(const struct root *root, const char *path)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    if (pwrite(fd, input.items, input.len, 0) != (ssize_t)input.len)
        abort();
    return fd;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct root *root;
    if (!root)
        root = root_of_self();
    input.len = 0;
    buffer_add(&input, data, size);
    const char *text = buffer_text(&input);
    AUTO_FREE char *path = strndup(text, strcspn(text, "\n"));
    AUTO(buffer_free) struct buffer remedy = { 0 };
    if (package_may_hold(path))
        package_add_remedy(&remedy, root, path, runtimes_for_symbolizer());
    return 0;
}
