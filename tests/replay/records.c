/* Lays records out as perf and the BPF ring buffer do. */
#include "replay.h"

#include <linux/bpf.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

static bool write_if_it_fits(struct perf_event_mmap_page *ring, struct perf_event_header header,
                             const void *fields, size_t size, const char *text, int64_t time_ns)
{
    AUTO(buffer_free) struct buffer record = { 0 };
    buffer_add(&record, &header, sizeof(header));
    buffer_add(&record, fields, size);
    if (text)
        buffer_add(&record, text, strlen(text) + 1);
    vec_resize(&record, roundup(record.len, 8));
    buffer_add(&record, &time_ns, sizeof(time_ns));
    header.size = (uint16_t)record.len;
    memcpy(record.items, &header, sizeof(header));
    if (ring->data_head - ring->data_tail + record.len >= ring->data_size)
        return false;
    vec_for_each(byte, &record)
        ((char *)ring)[ring->data_offset + ring->data_head++ % ring->data_size] = *byte;
    return true;
}

static void send_event(struct replay *replay, struct perf_event_header header, const void *fields,
                       size_t size, const char *text, int64_t time_ns)
{
    struct replay_cpu *cpu = &replay->cpus[replay->cpu];
    const uint64_t loss[] = { 0, cpu->unreported_losses };
    if (cpu->unreported_losses &&
        write_if_it_fits(cpu->sideband_ring, (struct perf_event_header){ PERF_RECORD_LOST }, loss,
                         sizeof(loss), NULL, time_ns))
        cpu->unreported_losses = 0;
    if (cpu->unreported_losses ||
        !write_if_it_fits(cpu->sideband_ring, header, fields, size, text, time_ns))
        cpu->unreported_losses++;
}

static void send_task(struct replay *replay, uint32_t type, int64_t time_ns, uint32_t parent_pid,
                      uint32_t pid, uint32_t tid)
{
    struct {
        uint32_t pid, parent_pid, tid, parent_tid;
        int64_t time_ns;
    } fields = { pid, parent_pid, tid, parent_pid, time_ns };
    send_event(replay, (struct perf_event_header){ type }, &fields, sizeof(fields), NULL, time_ns);
}

static void send_name(struct replay *replay, uint32_t pid, uint16_t misc)
{
    const uint32_t ids[] = { pid, pid };
    send_event(replay, (struct perf_event_header){ PERF_RECORD_COMM, misc }, ids, sizeof(ids),
               "workload", now());
}

void replay_fork(struct replay *replay, int64_t time_ns, uint32_t parent_pid, uint32_t pid,
                 uint32_t tid)
{
    send_task(replay, PERF_RECORD_FORK, time_ns, parent_pid, pid, tid);
}

void replay_exit(struct replay *replay, int64_t time_ns, uint32_t pid, uint32_t tid)
{
    send_task(replay, PERF_RECORD_EXIT, time_ns, (uint32_t)getpid(), pid, tid);
}

void replay_map(struct replay *replay, int64_t time_ns, uint32_t pid, struct mapping_report mapping)
{
    struct {
        uint32_t pid, tid;
        uint64_t addr, size, file_offset;
        uint32_t major, minor;
        uint64_t inode, generation;
        uint32_t protection, flags;
    } fields = {
        .pid = pid,
        .tid = pid,
        .addr = mapping.start_addr,
        .size = mapping.end_addr - mapping.start_addr,
        .file_offset = mapping.file_offset,
        .major = major(mapping.device),
        .minor = minor(mapping.device),
        .inode = mapping.inode,
        .protection = PROT_READ | PROT_EXEC,
        .flags = mapping.is_shared ? MAP_SHARED : MAP_PRIVATE,
    };
    send_event(replay, (struct perf_event_header){ PERF_RECORD_MMAP2 }, &fields, sizeof(fields),
               mapping.path, time_ns);
}

void replay_exec(struct replay *replay, const struct capture *capture)
{
    send_name(replay, capture->id.pid, PERF_RECORD_MISC_COMM_EXEC);
    vec_for_each(mapping, &capture->maps.list)
        if (mapping->is_code)
            replay_map(replay, now(), capture->id.pid, *mapping);
}

void replay_command(struct replay *replay, const struct capture *capture)
{
    processes_expect(&replay->pipeline.processes, capture->id.pid);
    replay_exec(replay, capture);
}

void replay_flood(struct replay *replay, uint32_t pid)
{
    while (!replay->cpus[replay->cpu].unreported_losses)
        send_name(replay, pid, 0);
}

/* The file has a page for the consumer's position, one for the producer's, and then the data. */
void replay_send(struct replay *replay, const void *record, size_t size)
{
    struct replay_cpu *cpu = &replay->cpus[replay->cpu];
    const uint32_t ring_header[BPF_RINGBUF_HDR_SZ / sizeof(uint32_t)] = { (uint32_t)size };
    AUTO(buffer_free) struct buffer bytes = { 0 };
    buffer_add(&bytes, ring_header, sizeof(ring_header));
    buffer_add(&bytes, record, size);
    ((struct record_header *)(bytes.items + sizeof(ring_header)))->stream = replay->cpu;
    off_t page_size = sysconf(_SC_PAGESIZE);
    assert_int_equal(
        pwrite(cpu->sample_ring_fd, bytes.items, bytes.len, 2 * page_size + (off_t)cpu->produced),
        bytes.len);
    cpu->produced += roundup(bytes.len, 8);
    assert_true(cpu->produced < REPLAY_SAMPLE_RING_SIZE);
    assert_int_equal(pwrite(cpu->sample_ring_fd, &cpu->produced, sizeof(cpu->produced), page_size),
                     sizeof(cpu->produced));
}

struct sample_record replay_record(const struct capture *capture, enum mode_id mode)
{
    return (struct sample_record){
        .header = { RECORD_SAMPLE, .time_ns = (uint64_t)now() },
        .id = capture->id,
        .thread_start_ns = capture->id.start_ns,
        .cgroup_id = CGROUP_ROOT_ID,
        .process_name = "workload",
        .thread_name = "first",
        .user = capture->user,
        .mode = mode,
        .flags = SAMPLE_HAS_USER_STACK,
    };
}

void replay_stack(struct replay *replay, const struct sample_record *record,
                  const struct capture *capture, size_t size)
{
    for (size_t offset = 0; offset < size; offset += STACK_CHUNK_SIZE) {
        struct stack_part part = { { RECORD_STACK_PART, .time_ns = record->header.time_ns },
                                   capture->stack_addr + offset };
        size_t part_size = MIN(size - offset, STACK_CHUNK_SIZE);
        memcpy(part.bytes, capture->stack.items + offset, part_size);
        replay_send(replay, &part, offsetof(struct stack_part, bytes) + part_size);
    }
}

void replay_close(struct replay *replay, const struct sample_record *record)
{
    replay_send(replay, record,
                offsetof(struct sample_record, kernel_addrs) +
                    record->kernel_depth * sizeof(*record->kernel_addrs));
}

void replay_sample(struct replay *replay, const struct sample_record *record,
                   const struct capture *capture)
{
    replay_stack(replay, record, capture, capture->stack.len);
    replay_close(replay, record);
}

void replay_tick(struct replay *replay, int64_t time_ns, const struct capture *capture)
{
    struct sample_record record = replay_record(capture, TICK_MODE);
    record.header.time_ns = (uint64_t)time_ns;
    replay_sample(replay, &record, capture);
}
