/* The file's size is sealed, so a process cannot cut it short under us. */
#include "runtime/python/counts_socket.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/scope.h"
#include "process/descriptor_message.h"

int python_counts_listen(const char *folder, struct error *err)
{
    struct sockaddr_un address = { AF_UNIX };
    snprintf(address.sun_path, sizeof(address.sun_path), "%s/" PYTHON_COUNTS_SOCKET, folder);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    /* A command may become any user. Whoever is no target is turned away. */
    if (fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0 &&
        chmod(address.sun_path, 0666) == 0 && listen(fd, SOMAXCONN) == 0)
        return take_fd(&fd);
    error_format_errno(err, "cannot make the socket %s", address.sun_path);
    return error_remedy(err, "make room in that file system, or raise 'ulimit -n'");
}

int python_counts_accept(int listener, uint32_t *pid)
{
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    struct ucred peer = { 0 };
    if (fd >= 0)
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
    *pid = (uint32_t)peer.pid;
    return fd;
}

struct python_counts_header *python_counts_send_file(int connection,
                                                     const struct python_counts_header *header)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) < 0 || limit.rlim_cur < PYTHON_COUNTS_FILE_SIZE)
        return NULL;
    AUTO_CLOSE int fd = memfd_create("hotwalk-calls", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 || ftruncate(fd, PYTHON_COUNTS_FILE_SIZE) < 0 ||
        write(fd, header, sizeof(*header)) != sizeof(*header) ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
        return NULL;
    void *file = mmap(NULL, PYTHON_COUNTS_FILE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (file == MAP_FAILED)
        return NULL;
    if (descriptor_send(connection, fd))
        return file;
    munmap(file, PYTHON_COUNTS_FILE_SIZE);
    return NULL;
}
