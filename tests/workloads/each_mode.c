/* A known amount of work for each mode. Usage: each_mode STEP..., with the steps of main. */
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

enum {
    MIB = 1 << 20,
    BLOCK = 32 * 1024,
    TRANSFER = 16 * MIB,
    GROWTH = 64 * MIB,
};

static char block[BLOCK];

static void require(int holds, const char *what)
{
    if (holds)
        return;
    perror(what);
    exit(1);
}

KEEP static void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        spin(0.5);
}

KEEP static void nap(void)
{
    sleep(1);
}

KEEP static void grow(void)
{
    char *memory = mmap(NULL, GROWTH, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED, "mmap");
    for (size_t at = 0; at < GROWTH; at += 4096)
        memory[at] = 1;
}

KEEP static void send_blocks(int fd)
{
    for (int sent = 0; sent < TRANSFER; sent += BLOCK)
        require(write(fd, block, BLOCK) == BLOCK, "write");
}

KEEP static void send_file(int fd)
{
    int file = memfd_create("blocks", 0);
    require(ftruncate(file, TRANSFER) == 0, "ftruncate");
    for (off_t sent = 0; sent < TRANSFER;)
        require(sendfile(fd, file, &sent, TRANSFER) > 0, "sendfile");
}

KEEP static void receive(int fd)
{
    while (read(fd, block, BLOCK) > 0)
        continue;
}

static void transfer(int family, void (*sender)(int fd))
{
    /* With no address, the kernel chooses a name for a Unix socket. */
    struct sockaddr_storage address = { .ss_family = family };
    socklen_t size = family == AF_UNIX ? sizeof(sa_family_t) : sizeof(address);
    if (family == AF_INET)
        ((struct sockaddr_in *)&address)->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    if (family == AF_INET6)
        ((struct sockaddr_in6 *)&address)->sin6_addr = in6addr_loopback;
    int listener = socket(family, SOCK_STREAM, 0);
    require(bind(listener, (void *)&address, size) == 0 && listen(listener, 1) == 0, "listen");
    size = sizeof(address);
    require(getsockname(listener, (void *)&address, &size) == 0, "getsockname");
    if (fork() == 0) {
        int fd = socket(family, SOCK_STREAM, 0);
        require(connect(fd, (void *)&address, size) == 0, "connect");
        sender(fd);
        _exit(0);
    }
    receive(accept(listener, NULL, NULL));
    wait(NULL);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "spin") == 0)
            spin(0.5);
        else if (strcmp(argv[i], "forever") == 0)
            spin(600);
        else if (strcmp(argv[i], "deep") == 0)
            descend(3000);
        else if (strcmp(argv[i], "nap") == 0)
            nap();
        else if (strcmp(argv[i], "grow") == 0)
            grow();
        else if (strcmp(argv[i], "tcp") == 0)
            transfer(AF_INET, send_blocks);
        else if (strcmp(argv[i], "tcp6") == 0)
            transfer(AF_INET6, send_blocks);
        else if (strcmp(argv[i], "unix") == 0)
            transfer(AF_UNIX, send_blocks);
        else if (strcmp(argv[i], "sendfile") == 0)
            transfer(AF_INET, send_file);
        else
            require(0, argv[i]);
    }
    return 0;
}
