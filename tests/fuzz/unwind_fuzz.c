/* The input is registers and stack bytes, which are walked through the C library's code. */
#include <dlfcn.h>
#include <fcntl.h>

#include "walking.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct binary *open_libc(void)
{
    Dl_info info;
    struct error err;
    AUTO_CLOSE int fd = dladdr(stdin, &info) ? open(info.dli_fname, O_RDONLY | O_CLOEXEC) : -1;
    return binary_open(fd, "libc", NULL, &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct binary *libc;
    if (!libc)
        libc = open_libc();
    struct user_snapshot snapshot;
    struct cursor in = cursor_over(data, size);
    if (!read_snapshot(&in, &snapshot))
        return 0;
    snapshot.registers[REGISTER_IP] %= STACK_START;
    walk(libc, &snapshot, in);
    return 0;
}
