/* Parses perf's side-band records. Each ends with its time. */
#include "kernel/sideband.h"

#include <limits.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/cursor.h"

enum {
    MAX_RECORD_SIZE = PATH_MAX + 256,
    RECORD_GAP = 0x8000, /* ours, not the kernel's */
};

void sideband_configure(struct perf_event_attr *attr)
{
    attr->type = PERF_TYPE_SOFTWARE;
    attr->config = PERF_COUNT_SW_DUMMY;
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
    attr->sample_id_all = 1;
    attr->sample_type = PERF_SAMPLE_TIME;
    attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
}

void sideband_free(struct sideband *sideband)
{
    buffer_free(&sideband->records);
    vec_free(&sideband->queue);
}

static struct cursor record_at(const struct sideband *sideband, size_t offset,
                               struct perf_event_header *header)
{
    struct cursor in =
        cursor_at(cursor_over(sideband->records.items, sideband->records.len), offset);
    cursor_read(&in, header, sizeof(*header));
    return cursor_take(&in, (uint64_t)header->size - sizeof(*header));
}

void sideband_add_gap(struct sideband *sideband, int64_t from_ns)
{
    struct {
        struct perf_event_header header;
        int64_t until_ns;
    } gap = { { .type = RECORD_GAP, .size = sizeof(gap) }, clock_monotonic_ns() };
    vec_push(&sideband->queue, { from_ns, sideband->records.len });
    buffer_add(&sideband->records, &gap, sizeof(gap));
}

/* Returns the time of the last record before a loss, or of the last of all. */
static int64_t queue_records(struct sideband *sideband, size_t offset)
{
    int64_t complete_until_ns = 0;
    bool has_hole = false;
    while (offset < sideband->records.len) {
        struct perf_event_header header;
        struct cursor body = record_at(sideband, offset, &header);
        struct cursor end = cursor_at(body, body.left - sizeof(int64_t));
        if (end.failed)
            break;
        int64_t time_ns = (int64_t)cursor_u64(&end);
        if (header.type == PERF_RECORD_LOST) {
            cursor_u64(&body);
            sideband->lost_records += sideband->events_count_losses ? 0 : cursor_u64(&body);
            /* A short record can still fit after long ones did not. A loss before the first record
             * lies in the previous gap. */
            has_hole |= complete_until_ns != 0;
        } else if (header.type == PERF_RECORD_THROTTLE || header.type == PERF_RECORD_UNTHROTTLE) {
            sideband->throttles += header.type == PERF_RECORD_THROTTLE;
        } else {
            vec_push(&sideband->queue, { time_ns, offset });
            if (!has_hole)
                complete_until_ns = time_ns;
        }
        offset += header.size;
    }
    return complete_until_ns;
}

bool sideband_collect(struct sideband *sideband, struct perf_event_mmap_page *ring)
{
    const char *data = (const char *)ring + ring->data_offset;
    uint64_t tail = ring->data_tail, head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
    if (head == tail)
        return false;
    size_t first_offset = sideband->records.len;
    uint64_t start = tail % ring->data_size, size = head - tail;
    uint64_t before_wrap = size < ring->data_size - start ? size : ring->data_size - start;
    buffer_add(&sideband->records, data + start, before_wrap);
    buffer_add(&sideband->records, data, size - before_wrap);
    __atomic_store_n(&ring->data_tail, head, __ATOMIC_SEQ_CST);

    /*
     * The kernel owns up to a loss only with its next record, which is too late for the samples
     * taken meanwhile. A ring without room for the longest record may have lost any since its last.
     */
    uint64_t fullest = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE) - tail;
    int64_t complete_until_ns = queue_records(sideband, first_offset);
    if (fullest + MAX_RECORD_SIZE < ring->data_size)
        return false;
    sideband_add_gap(sideband, complete_until_ns);
    return true;
}

static int compare_events(const void *left, const void *right)
{
    const struct sideband_event *a = left, *b = right;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
                                    : COMPARE(a->offset, b->offset);
}

void sideband_sort(struct sideband *sideband)
{
    vec_sort(&sideband->queue, compare_events);
}

static void apply_mapping(struct cursor in, uint32_t pid, int64_t time_ns,
                          struct processes *processes)
{
    uint32_t tid = cursor_u32(&in);
    struct mapping_report report = { .start_addr = cursor_u64(&in) };
    report.end_addr = report.start_addr + cursor_u64(&in);
    report.file_offset = cursor_u64(&in);
    uint32_t major = cursor_u32(&in);
    report.device = makedev(major, cursor_u32(&in));
    report.inode = cursor_u64(&in);
    report.generation = cursor_u64(&in);
    uint32_t access = cursor_u32(&in);
    report.is_code = access & PROT_EXEC;
    report.is_writable = access & PROT_WRITE;
    report.is_shared = cursor_u32(&in) & MAP_SHARED;
    report.path = cursor_string(&in);
    if (!in.failed)
        processes_map(processes, pid, tid, &report, time_ns);
}

static void apply(const struct sideband *sideband, const struct sideband_event *event,
                  struct processes *processes)
{
    struct perf_event_header header;
    struct cursor in = record_at(sideband, event->offset, &header);
    if (header.type == RECORD_GAP) {
        processes_gap(processes, (int64_t)cursor_u64(&in));
        return;
    }
    /* A task outside our PID namespace has the number 0. */
    uint32_t pid = cursor_u32(&in);
    if (!pid || pid >= MAX_PID)
        return;
    if (header.type == PERF_RECORD_MMAP2) {
        apply_mapping(in, pid, event->time_ns, processes);
    } else if (header.type == PERF_RECORD_COMM && (header.misc & PERF_RECORD_MISC_COMM_EXEC)) {
        cursor_u32(&in);
        processes_exec(processes, pid, cursor_string(&in), event->time_ns);
    } else if (header.type == PERF_RECORD_FORK || header.type == PERF_RECORD_EXIT) {
        uint32_t parent_pid = cursor_u32(&in);
        uint32_t tid = cursor_u32(&in);
        if (header.type == PERF_RECORD_EXIT)
            processes_exit(processes, pid, tid, event->time_ns);
        else if (tid == pid)
            processes_fork(processes, parent_pid, pid, event->time_ns);
    }
}

void sideband_apply_until(struct sideband *sideband, int64_t time_ns, struct processes *processes)
{
    while (sideband->applied < sideband->queue.len &&
           sideband->queue.items[sideband->applied].time_ns <= time_ns)
        apply(sideband, &sideband->queue.items[sideband->applied++], processes);
}

void sideband_release(struct sideband *sideband)
{
    struct buffer kept = { 0 };
    size_t count = 0;
    for (size_t i = sideband->applied; i < sideband->queue.len; i++) {
        struct sideband_event event = sideband->queue.items[i];
        struct perf_event_header header;
        record_at(sideband, event.offset, &header);
        sideband->queue.items[count++] = (struct sideband_event){ event.time_ns, kept.len };
        buffer_add(&kept, sideband->records.items + event.offset, header.size);
    }
    sideband->records.len = 0;
    buffer_add(&sideband->records, kept.items, kept.len);
    buffer_free(&kept);
    sideband->queue.len = count;
    sideband->applied = 0;
}
