/*
 * Moves bytes over loopback TCP. "calls": 1,000 bytes through each of several system calls, beside
 * a pipe and a file. "flood N": N times, 300 bytes from send_much and 100 from send_little.
 */
#include <fcntl.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <unistd.h>

#include "../spin.h"

enum {
    SIZE = 1000
};

static char bytes[SIZE];
static int near_end, far_end, pipe_ends[2], file;

/* Defines a function whose one system call must move `size` bytes. */
#define MOVES(name, size, call) \
    KEEP static void name(void) \
    {                           \
        if ((call) != (size))   \
            exit(1);            \
    }

MOVES(by_write, SIZE, write(near_end, bytes, SIZE))
MOVES(by_writev, SIZE, writev(near_end, &(struct iovec){ bytes, SIZE }, 1))
MOVES(by_sendfile, SIZE, sendfile(near_end, file, &(off_t){ 0 }, SIZE))
MOVES(by_peek, SIZE, recv(far_end, bytes, SIZE, MSG_PEEK | MSG_WAITALL))
MOVES(by_read, SIZE, read(far_end, bytes, SIZE))
MOVES(by_recv, SIZE, recv(far_end, bytes, SIZE, MSG_WAITALL))
MOVES(by_splice, SIZE, splice(far_end, NULL, pipe_ends[1], NULL, SIZE, 0))
MOVES(from_pipe, SIZE, read(pipe_ends[0], bytes, SIZE))
MOVES(to_file, SIZE, write(file, bytes, SIZE))
MOVES(send_much, 300, send(near_end, bytes, 300, MSG_MORE))
MOVES(send_little, 100, send(near_end, bytes, 100, 0))
MOVES(drain, 400, recv(far_end, bytes, 400, MSG_WAITALL))

static void connect_ends(void)
{
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    socklen_t size = sizeof(address);
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    near_end = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (void *)&address, size) || listen(listener, 1) ||
        getsockname(listener, (void *)&address, &size) ||
        connect(near_end, (void *)&address, size) || pipe(pipe_ends))
        exit(1);
    far_end = accept(listener, NULL, NULL);
    file = memfd_create("file", 0);
}

int main(int argc, char **argv)
{
    connect_ends();
    if (strcmp(argv[1], "flood") == 0) {
        for (long i = strtol(argv[2], NULL, 10); i > 0; i--) {
            send_much();
            send_little();
            drain();
        }
        return 0;
    }
    to_file();
    by_write();
    by_peek();
    by_read();
    by_writev();
    by_recv();
    by_sendfile();
    by_splice();
    from_pipe();
    return 0;
}
