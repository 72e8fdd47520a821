/* Gets the file through hotwalk's socket, and appends to it. */
#include "calls/records.h"

#include <dlfcn.h>
#include <errno.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "calls/table.h"
#include "process/descriptor_message.h"

enum {
    ANSWER_SECONDS = 10,
};

static struct python_counts_header unshared;
struct python_counts_header *shared = &unshared;

static enum {
    UNASKED,
    OPEN,
    REFUSED
} state;
static struct sockaddr_un address = { AF_UNIX };
static struct table interned;
static uint8_t lock;

static bool find_socket(void)
{
    Dl_info library;
    const char *slash = dladdr(&unshared, &library) ? strrchr(library.dli_fname, '/') : NULL;
    size_t length = slash ? (size_t)(slash + 1 - library.dli_fname) : 0;
    if (!length || length + sizeof(PYTHON_COUNTS_SOCKET) > sizeof(address.sun_path))
        return false;
    memcpy(address.sun_path, library.dli_fname, length);
    memcpy(address.sun_path + length, PYTHON_COUNTS_SOCKET, sizeof(PYTHON_COUNTS_SOCKET));
    return true;
}

static int receive_file(int channel)
{
    struct timeval patience = { ANSWER_SECONDS };
    setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    setsockopt(channel, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
    return TEMP_FAILURE_RETRY(connect(channel, (struct sockaddr *)&address, sizeof(address))) < 0
               ? -1
               : descriptor_receive(channel);
}

/* No descriptor stays open, where the program could close or inherit it. */
static void *map_file(void)
{
    int channel = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (channel < 0)
        return MAP_FAILED;
    int fd = receive_file(channel);
    close(channel);
    if (fd < 0)
        return MAP_FAILED;
    void *file = mmap(NULL, PYTHON_COUNTS_FILE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (file != MAP_FAILED)
        madvise(file, PYTHON_COUNTS_FILE_SIZE, MADV_DONTDUMP);
    return file;
}

bool records_open(void)
{
    if (state != UNASKED)
        return state == OPEN;
    int saved = errno;
    struct python_counts_header *parents = shared;
    void *file = address.sun_path[0] || find_socket() ? map_file() : MAP_FAILED;
    state = file == MAP_FAILED ? REFUSED : OPEN;
    if (state == REFUSED)
        records_note_fault(PYTHON_FAULT_FORK);
    unshared.is_over = true;
    unshared.is_counting = false;
    shared = state == OPEN ? file : &unshared;
    shared->own_pid = (uint32_t)getpid();
    /* Another thread may be reading the header still. */
    if (parents != &unshared)
        munmap((char *)parents + (1 << 20), PYTHON_COUNTS_FILE_SIZE - (1 << 20));
    errno = saved;
    return state == OPEN;
}

void records_forget(void)
{
    if (state == OPEN)
        state = UNASKED;
    table_free(&interned);
    lock = 0;
}

void records_check_reader(void)
{
    int saved = errno;
    /* Once hotwalk has gone, its socket is removed and the folder stays. After a chroot, both are
     * out of sight. */
    char folder[sizeof(address.sun_path)] = "";
    memcpy(folder, address.sun_path, strlen(address.sun_path) - strlen(PYTHON_COUNTS_SOCKET));
    if (access(address.sun_path, F_OK) < 0 && errno == ENOENT && access(folder, F_OK) == 0) {
        shared->is_over = true;
        shared->is_counting = false;
    }
    errno = saved;
}

void records_lock(void)
{
    /* A thread that spun would keep the others from stopping the world. */
    if (layout.is_free_threaded)
        PyMutex_Lock(&lock);
    else
        while (__atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE))
            sched_yield();
}

void records_unlock(void)
{
    if (layout.is_free_threaded)
        PyMutex_Unlock(&lock);
    else
        __atomic_store_n(&lock, 0, __ATOMIC_RELEASE);
}

uint32_t records_append(const struct python_record *record)
{
    uint64_t id = shared->end, end = id + (record->size + 7UL) / 8 * 8;
    if (end > PYTHON_COUNTS_FILE_SIZE)
        return 0;
    memcpy(record_at((uint32_t)id), record, record->size);
    __atomic_store_n(&shared->end, end, __ATOMIC_RELEASE);
    return (uint32_t)id;
}

static uint64_t hash_bytes(const char *bytes, size_t size)
{
    uint64_t hash = 0, word;
    for (; size >= sizeof(word); bytes += sizeof(word), size -= sizeof(word)) {
        memcpy(&word, bytes, sizeof(word));
        hash = hash_mix(hash, word);
    }
    for (word = 0; size; size--)
        word = word << 8 | (uint8_t)*bytes++;
    return hash_mix(hash, word);
}

uint32_t records_intern(const struct python_record *record, bool may_add)
{
    size_t size = record->type == PYTHON_RECORD_COUNTER
                      ? offsetof(struct python_counter_record, calls)
                      : record->size;
    uint64_t key = hash_bytes((const char *)record, size) | 1;
    for (const char *known; (known = table_find(&interned, key)); key += 2)
        if (memcmp(known, record, sizeof(*record)) == 0 && memcmp(known, record, size) == 0)
            return (uint32_t)(known - (char *)shared);
    uint32_t id = may_add ? records_append(record) : 0;
    return id && table_add(&interned, key, record_at(id)) ? id : 0;
}

bool records_are_crowded(void)
{
    return shared->end > PYTHON_COUNTS_FILE_SIZE / 2;
}
