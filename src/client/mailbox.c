/* The file is mapped, since a write would wait for a lock that its owner can hold without end. */
#include "client/mailbox.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "abi/client.h"
#include "base/clock.h"
#include "base/scope.h"
#include "process/procfs.h"

/* A process with a root of its own can give any file a memfd's name, but not a memfd's device. */
static bool is_on_device_of_memfds(int handle)
{
    static struct stat own;
    if (!own.st_ino) {
        AUTO_CLOSE int fd = memfd_create("device", MFD_CLOEXEC);
        fstat(fd, &own);
    }
    /* Without DONT_SYNC, a FUSE file system could keep us waiting. */
    struct statx status;
    return statx(handle, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status) == 0 &&
           status.stx_dev_major == major(own.st_dev) && status.stx_dev_minor == minor(own.st_dev);
}

/* Returns NULL if it is anything but a file of that name and size. */
static void *map_file(uint32_t pid, uint64_t addr, uint64_t room, const char *name, size_t size)
{
    char path[96], found[64] = "";
    struct proc_stat process;
    snprintf(path, sizeof(path), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64,
             procfs_live_thread(pid, &process), addr, addr + room);
    AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);
    snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
    if (handle < 0 || !is_on_device_of_memfds(handle) ||
        readlink(path, found, sizeof(found) - 1) < 0 || strcmp(found, name) != 0)
        return NULL;
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
    int seals = fd < 0 ? -1 : fcntl(fd, F_GET_SEALS);
    struct stat status;
    /* A page that is not there yet would be charged to us. */
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) < 0 ||
        (size_t)status.st_size != size || (size_t)status.st_blocks * 512 < size)
        return NULL;
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return bytes == MAP_FAILED ? NULL : bytes;
}

static bool store(uint32_t pid, uint64_t root_addr, size_t offset, uint64_t word)
{
    const size_t size = sizeof(struct client_mailbox);
    uint64_t *words = map_file(pid, root_addr, CLIENT_MAILBOX_ROOM, CLIENT_MAILBOX_PATH, size);
    if (!words)
        return false;
    __atomic_store_n(&words[offset / sizeof(word)], word, __ATOMIC_RELEASE);
    munmap(words, size);
    return true;
}

bool mailbox_knock(uint32_t pid, uint64_t root_addr)
{
    /* Any number will do that the client has not seen before. */
    return store(pid, root_addr, offsetof(struct client_mailbox, knock),
                 (uint64_t)clock_monotonic_ns());
}

bool mailbox_give_receipt(uint32_t pid, uint64_t root_addr, uint64_t serial)
{
    size_t offset =
        offsetof(struct client_mailbox, receipts) + serial % CLIENT_RECEIPTS * sizeof(serial);
    return store(pid, root_addr, offset, serial);
}

bool mailbox_reply(uint32_t pid, uint64_t reply_addr, const struct buffer *text)
{
    if (text->len > CLIENT_REPLY_SIZE - sizeof(uint64_t))
        return false;
    uint64_t *reply =
        map_file(pid, reply_addr, CLIENT_REPLY_SIZE, CLIENT_REPLY_PATH, CLIENT_REPLY_SIZE);
    if (!reply)
        return false;
    reply[0] = text->len;
    memcpy(reply + 1, text->items, text->len);
    munmap(reply, CLIENT_REPLY_SIZE);
    return true;
}
