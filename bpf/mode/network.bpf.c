// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Network: samples the bytes that targets move through sockets. User space loads the tracepoints
 * where the kernel has them, else the on_send_ and on_receive_ programs, and always the on_splice_
 * ones.
 */
#include "mode/byte_sampler.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

static __always_inline int moved(void *ctx, void *walkers, bool received, int bytes, int flags)
{
    const struct control *control = only_value(&control_map);
    __u64 weight = 0;
    if (bytes <= 0 || (flags & (MSG_PEEK | MSG_ERRQUEUE)) || !control || !control->recording)
        return 0;
    if (is_target(control, bpf_get_current_task_btf()) && choose_event(received, bytes, &weight))
        sample_bytes(ctx, walkers, control, MODE_NETWORK, received ? 0 : weight,
                     received ? weight : 0);
    return 0;
}

DEFINE_WALKER_SLOTS(socket_walkers);

SEC("raw_tp/sock_send_length")
int hotwalk_send(__u64 *args)
{
    return moved(args, &socket_walkers, false, (int)args[1], 0);
}

SEC("raw_tp/sock_recv_length")
int hotwalk_receive(__u64 *args)
{
    return moved(args, &socket_walkers, true, (int)args[1], (int)args[2]);
}

/* A function's result follows its arguments. */
#define ON_RETURN(prefix, function, received, result_index, flags)                         \
    DEFINE_WALKER_SLOTS(function##_walkers);                                               \
    SEC("fexit/" #function)                                                                \
    int prefix##function(__u64 *args)                                                      \
    {                                                                                      \
        return moved(args, &function##_walkers, received, (int)args[result_index], flags); \
    }
#define ON_SEND(function) ON_RETURN(on_send_, function, false, 3, 0)
#define ON_RECEIVE(function) ON_RETURN(on_receive_, function, true, 4, (int)args[3])
#define ON_SPLICE(function, received) ON_RETURN(on_splice_, function, received, 5, 0)

ON_SEND(inet_sendmsg)
ON_SEND(inet6_sendmsg)
ON_SEND(unix_stream_sendmsg)
ON_SEND(unix_dgram_sendmsg)
ON_RECEIVE(inet_recvmsg)
ON_RECEIVE(inet6_recvmsg)
ON_RECEIVE(unix_stream_recvmsg)
ON_RECEIVE(unix_dgram_recvmsg)

/* These pass neither the tracepoints nor the functions above. The last two went in 6.5. */
ON_SPLICE(tcp_splice_read, true)
ON_SPLICE(unix_stream_splice_read, true)
ON_SPLICE(inet_sendpage, false)
ON_SPLICE(unix_stream_sendpage, false)
