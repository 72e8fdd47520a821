/* Passes a descriptor over a Unix socket, with one byte. The preloaded libraries use this too. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

struct descriptor_message {
    char byte;
    struct iovec data;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr header;
};

static inline struct cmsghdr *descriptor_message_init(struct descriptor_message *message)
{
    *message = (struct descriptor_message){ .data = { &message->byte, 1 } };
    message->header = (struct msghdr){
        .msg_iov = &message->data,
        .msg_iovlen = 1,
        .msg_control = message->control,
        .msg_controllen = sizeof(message->control),
    };
    return (struct cmsghdr *)message->control;
}

static inline bool descriptor_send(int socket, int fd)
{
    struct descriptor_message message;
    struct cmsghdr *control = descriptor_message_init(&message);
    *control = (struct cmsghdr){ CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS };
    memcpy(CMSG_DATA(control), &fd, sizeof(fd));
    return sendmsg(socket, &message.header, MSG_NOSIGNAL) == 1;
}

/* -1 if none came. */
static inline int descriptor_receive(int socket)
{
    struct descriptor_message message;
    struct cmsghdr *control = descriptor_message_init(&message);
    int fd = -1;
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC)) == 1 &&
        control->cmsg_type == SCM_RIGHTS)
        memcpy(&fd, CMSG_DATA(control), sizeof(fd));
    return fd;
}
