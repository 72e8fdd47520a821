/*
 * Feeds the real rings and pipeline with samples of real programs, at the rate of a big machine.
 * Usage: replay CPUS HZ SECONDS PROCESSES PID...
 *
 * It records the PIDs for two seconds and keeps the raw records in memory. A thread then plays the
 * kernel: it writes them, dealt out over PROCESSES forks of each, into rings of the recorder's own
 * layout, and drops what does not fit. The link wraps pipeline_feed, to see the records.
 */
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "kernel/ring_layout.h"
#include "record/pipeline.h"
#include "record/session.h"

enum {
    PAGE = 4096,
    WRAP_ROOM = 64 * 1024,
    RING_HEADER_SIZE = 8,
    FIRST_FORKED_PID = 1 << 21,
};

/* Its parts, then its closing record. */
typedef VEC(struct ring_record) held_sample;

static struct {
    struct pipeline *pipeline;
    VEC(held_sample) samples;
    bool is_listening;

    uint32_t cpus, hz, seconds, processes;
    struct map first_fork; /* by real PID */
    struct ring_layout layout;
    VEC(uint8_t *) rings;
    sem_t filling;
    uint64_t sent, lost, bytes;
    _Atomic bool is_done;
} bench;

void __real_pipeline_feed(struct pipeline *pipeline, const struct ring_batch *batch,
                          int64_t now_ns);
void __wrap_pipeline_feed(struct pipeline *pipeline, const struct ring_batch *batch,
                          int64_t now_ns);

static struct ring_record copy_of(struct ring_record record)
{
    return (struct ring_record){ alloc_copy(record.header, record.size), record.size };
}

void __wrap_pipeline_feed(struct pipeline *pipeline, const struct ring_batch *batch, int64_t now_ns)
{
    bench.pipeline = pipeline;
    vec_for_each(item, &batch->items) {
        if (!bench.is_listening || item->record.header->type != RECORD_SAMPLE)
            continue;
        held_sample sample = { 0 };
        for (uint32_t i = 0; i < item->part_count; i++)
            vec_push(&sample, copy_of(batch->parts.items[item->first_part + i]));
        vec_push(&sample, copy_of(item->record));
        vec_push(&bench.samples, sample);
    }
    __real_pipeline_feed(pipeline, batch, now_ns);
}

/* Returns the record as it lies in the ring, not yet published; or NULL if the ring is full. */
static struct record_header *reserve(uint8_t *ring, uint64_t *end, struct ring_record record)
{
    uint64_t size = RING_HEADER_SIZE + ((record.size + 7) & ~(size_t)7);
    if (*end + size - __atomic_load_n((uint64_t *)ring, __ATOMIC_ACQUIRE) >= bench.layout.bytes)
        return NULL;
    uint8_t *start = ring + 2 * PAGE + *end % bench.layout.bytes;
    *(uint64_t *)start = record.size;
    *end += size;
    return memcpy(start + RING_HEADER_SIZE, record.header, record.size);
}

static void send_sample(uint64_t number)
{
    const held_sample *sample = &bench.samples.items[number % bench.samples.len];
    uint32_t cpu = number % bench.cpus;
    uint8_t *ring = bench.rings.items[cpu / bench.layout.cpus_per_ring];
    uint64_t *produced = (uint64_t *)(ring + PAGE), end = *produced;
    uint64_t now_ns = (uint64_t)clock_monotonic_ns();
    struct record_header *header = NULL;
    vec_for_each(record, sample) {
        if (!(header = reserve(ring, &end, *record)))
            break;
        header->stream = cpu * MODE_COUNT;
        header->time_ns = now_ns;
    }
    if (!header) {
        bench.lost++;
        return;
    }
    struct process_id *id = &((struct sample_record *)header)->id;
    id->pid = id->tid = (uint32_t)(map_find(&bench.first_fork, id->pid)->value +
                                   number / bench.samples.len % bench.processes);
    uint64_t wake_at = __atomic_load_n((uint64_t *)ring, __ATOMIC_ACQUIRE) + bench.layout.bytes / 4;
    bool wakes = *produced < wake_at && end >= wake_at;
    bench.sent++;
    bench.bytes += end - *produced;
    __atomic_store_n(produced, end, __ATOMIC_RELEASE);
    if (wakes)
        sem_post(&bench.filling);
}

static void *play_kernel(void *unused)
{
    uint64_t rate = (uint64_t)bench.cpus * bench.hz, total = rate * bench.seconds;
    int64_t start_ns = clock_monotonic_ns();
    for (uint64_t number = 0; number < total; usleep(1000))
        while (number < total &&
               number < (uint64_t)(clock_monotonic_ns() - start_ns) * rate / NS_PER_SECOND)
            send_sample(number++);
    bench.is_done = true;
    sem_post(&bench.filling);
    return NULL;
}

static void fork_processes(void)
{
    uint32_t next_pid = FIRST_FORKED_PID;
    vec_for_each(sample, &bench.samples) {
        uint32_t pid =
            ((const struct sample_record *)sample->items[sample->len - 1].header)->id.pid;
        if (map_find(&bench.first_fork, pid))
            continue;
        map_insert(&bench.first_fork, pid, NULL)->value = next_pid;
        for (uint32_t i = 0; i < bench.processes; i++)
            processes_fork(&bench.pipeline->processes, pid, next_pid++, clock_monotonic_ns());
    }
}

static int make_rings(struct rings *rings, struct error *err)
{
    bench.layout = ring_layout_choose(bench.cpus, bench.hz, 0, 0);
    size_t size = 2 * PAGE + bench.layout.bytes + WRAP_ROOM;
    for (uint32_t i = 0; i < bench.layout.count; i++) {
        AUTO_CLOSE int fd = memfd_create("ring", 0);
        if (ftruncate(fd, (off_t)size) < 0)
            return error_from_errno(err, "cannot make a ring");
        vec_push(&bench.rings,
                 mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0));
        if (rings_add(rings, fd, bench.layout.bytes, err) < 0)
            return -1;
    }
    return 0;
}

static void consume(struct rings *rings)
{
    for (bool is_last = false; !is_last;) {
        int64_t due_ns = clock_monotonic_ns() + 50 * NS_PER_MS;
        sem_clockwait(&bench.filling, CLOCK_MONOTONIC,
                      &(struct timespec){ due_ns / NS_PER_SECOND, due_ns % NS_PER_SECOND });
        while (sem_trywait(&bench.filling) == 0)
            continue;
        is_last = bench.is_done;
        pipeline_feed(bench.pipeline, rings_collect(rings), clock_monotonic_ns());
        rings_release(rings);
    }
}

static int replay(struct recorder *recorder, struct error *err)
{
    AUTO(rings_free) struct rings rings = { 0 };
    if (!bench.samples.len)
        return error_set(err, "the processes gave no samples");
    if (make_rings(&rings, err) < 0)
        return -1;
    pipeline_clear(bench.pipeline);
    uint32_t heap_kb = procfs_status_number((uint32_t)getpid(), "RssAnon");
    int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    fork_processes();
    pthread_t kernel;
    pthread_create(&kernel, NULL, play_kernel, NULL);
    consume(&rings);
    pthread_join(kernel, NULL);
    AUTO(profile_freep) struct profile *profile = recorder_take(recorder);
    printf("{\"sent\": %lu, \"lost\": %lu, \"whole\": %lu, \"bytes\": %lu, \"distinct\": %u, "
           "\"cpu\": %f, \"heap_kb\": %u}\n",
           bench.sent, bench.lost, profile->counts.kept_by_end[STACK_WHOLE], bench.bytes,
           profile_sample_count(profile),
           (double)(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / 1e9,
           procfs_status_number((uint32_t)getpid(), "RssAnon") - heap_kb);
    return 0;
}

int main(int argc, char **argv)
{
    static struct recorder_options options = { .frequency_hz = 2000 };
    uint32_t *numbers[] = { &bench.cpus, &bench.hz, &bench.seconds, &bench.processes };
    for (size_t i = 0; i + 1 < (size_t)argc; i++) {
        uint32_t number = (uint32_t)strtoul(argv[i + 1], NULL, 10);
        if (i < ARRAY_LEN(numbers))
            *numbers[i] = number;
        else
            vec_push(&options.target.pids, number);
    }
    if (!options.target.pids.len)
        return 2;
    sem_init(&bench.filling, 0, 0);
    struct error err;
    struct session_result result;
    AUTO(recorder_freep) struct recorder *recorder = recorder_new(&options, &err);
    bench.is_listening = true;
    int status = recorder
                     ? session_record(recorder, NULL,
                                      &(struct session_options){ 2 * NS_PER_SECOND }, &result, &err)
                     : -1;
    bench.is_listening = false;
    /* The real programs would take the CPUs from the replay. */
    vec_for_each(pid, &options.target.pids)
        kill((pid_t)*pid, SIGSTOP);
    if (status == 0 && replay(recorder, &err) == 0)
        return 0;
    fprintf(stderr, "replay: %s\n", err.message);
    return 1;
}
