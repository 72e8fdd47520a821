/*
 * Feeds the real rings and pipeline with samples of real programs, at the rate of a big machine.
 * Usage: replay CPUS HZ SECONDS WINDOW_SECONDS PID[:FOLDER]...
 *
 * It records the PIDs, keeps the raw records in memory, and stops the processes. A thread then
 * plays the kernel: it writes the records into rings of the recorder's own layout, and drops what
 * does not fit. A FOLDER holds copies of the process's program, named 0, 1 and so on. The samples
 * are then dealt out over made-up processes that run those. The link wraps pipeline_feed, to see
 * the records.
 */
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "kernel/ring_layout.h"
#include "record/pipeline.h"
#include "record/session.h"

enum {
    PAGE = 4096,
    WRAP_ROOM = 64 * 1024,
    RING_HEADER_SIZE = 8,
    FIRST_COPY_PID = 1 << 21,
    LISTENING_SECONDS = 4,
};

/* Its parts, then its closing record. */
typedef VEC(struct ring_record) held_sample;

struct source {
    uint32_t pid;
    const char *folder; /* or NULL */
    uint32_t first_copy_pid, copy_count;
    VEC(held_sample) samples;
};

typedef VEC(struct source) vec_source;

static struct {
    struct pipeline *pipeline;
    vec_source single, copied; /* each kind gets half of the samples */
    uint64_t held_bytes;
    bool is_listening;

    uint32_t cpus, hz, seconds, window_seconds;
    struct ring_layout layout;
    VEC(uint8_t *) rings;
    sem_t filling;
    uint64_t sent, lost, bytes;
    _Atomic bool is_done, is_named;
    uint64_t kept, whole, distinct;
    uint64_t heap_kb, resident_kb; /* at their peaks, with the held samples */
} bench;

void __real_pipeline_feed(struct pipeline *pipeline, const struct ring_batch *batch,
                          int64_t now_ns);
void __wrap_pipeline_feed(struct pipeline *pipeline, const struct ring_batch *batch,
                          int64_t now_ns);

static struct ring_record copy_of(struct ring_record record)
{
    bench.held_bytes += record.size;
    return (struct ring_record){ alloc_copy(record.header, record.size), record.size };
}

static struct source *find_source(vec_source *sources, uint32_t pid)
{
    vec_for_each(source, sources)
        if (source->pid == pid)
            return source;
    return NULL;
}

void __wrap_pipeline_feed(struct pipeline *pipeline, const struct ring_batch *batch, int64_t now_ns)
{
    bench.pipeline = pipeline;
    vec_for_each(item, &batch->items) {
        if (!bench.is_listening || item->record.header->type != RECORD_SAMPLE)
            continue;
        uint32_t pid = ((const struct sample_record *)item->record.header)->id.pid;
        struct source *source = find_source(&bench.single, pid) ?: find_source(&bench.copied, pid);
        if (!source)
            continue;
        held_sample sample = { 0 };
        for (uint32_t i = 0; i < item->part_count; i++)
            vec_push(&sample, copy_of(batch->parts.items[item->first_part + i]));
        vec_push(&sample, copy_of(item->record));
        vec_push(&source->samples, sample);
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
    const vec_source *sources = number % 2 ? &bench.single : &bench.copied;
    const struct source *source = &sources->items[number / 2 % sources->len];
    const held_sample *sample = &source->samples.items[(size_t)random() % source->samples.len];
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
    if (source->copy_count)
        id->pid = id->tid = source->first_copy_pid + (uint32_t)random() % source->copy_count;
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

static void *watch_memory(void *unused)
{
    for (; !bench.is_named; usleep(10000)) {
        uint64_t heap_kb = procfs_status_number((uint32_t)getpid(), "RssAnon");
        uint64_t files_kb = procfs_status_number((uint32_t)getpid(), "RssFile");
        bench.heap_kb = MAX(bench.heap_kb, heap_kb);
        bench.resident_kb = MAX(bench.resident_kb, heap_kb + files_kb);
    }
    return NULL;
}

/* Makes a process that is like the source, but for the file of its program. False if there is no
 * such file. */
static bool start_copy(const struct source *source, uint32_t pid)
{
    struct processes *processes = &bench.pipeline->processes;
    AUTO_FREE char *link = alloc_printf("/proc/%u/exe", source->pid);
    AUTO_FREE char *path = alloc_printf("%s/%u", source->folder, pid - source->first_copy_pid);
    struct stat original, copy;
    if (stat(link, &original) < 0 || stat(path, &copy) < 0)
        return false;
    processes_fork(processes, source->pid, pid, clock_monotonic_ns());
    struct process *process = map_pointer(&processes->by_pid, pid);
    AUTO(vec_release) vec_mapping mappings = { 0 };
    space_list(&process->space, &mappings);
    for (size_t i = 0; i < mappings.len; i++) {
        struct mapping *old = mappings.items[i];
        if (old->origin->inode != original.st_ino)
            continue;
        struct mapping_report report = { old->start_addr, old->end_addr,         old->file_offset,
                                         copy.st_ino,     .device = copy.st_dev, .path = path,
                                         .is_code = true };
        space_remove(&process->space, &processes->origins, old);
        processes_map(processes, pid, pid, &report, clock_monotonic_ns());
    }
    return true;
}

static void start_copies(void)
{
    uint32_t next_pid = FIRST_COPY_PID;
    vec_for_each(source, &bench.copied)
        for (source->first_copy_pid = next_pid; start_copy(source, next_pid); next_pid++)
            source->copy_count++;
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

static void take_profile(struct recorder *recorder)
{
    AUTO(profile_freep) struct profile *profile = recorder_take(recorder);
    bench.kept += sample_counts_kept(&profile->counts);
    bench.whole += profile->counts.kept_by_end[STACK_WHOLE];
    bench.distinct = MAX(bench.distinct, profile_sample_count(profile));
}

static void consume(struct recorder *recorder, struct rings *rings)
{
    int64_t start_ns = clock_monotonic_ns();
    uint32_t window_end = bench.window_seconds;
    for (bool is_last = false; !is_last;) {
        int64_t due_ns = clock_monotonic_ns() + 50 * NS_PER_MS;
        sem_clockwait(&bench.filling, CLOCK_MONOTONIC,
                      &(struct timespec){ due_ns / NS_PER_SECOND, due_ns % NS_PER_SECOND });
        while (sem_trywait(&bench.filling) == 0)
            continue;
        is_last = bench.is_done;
        pipeline_feed(bench.pipeline, rings_collect(rings), clock_monotonic_ns());
        rings_release(rings);
        if (is_last || (window_end < bench.seconds &&
                        clock_monotonic_ns() - start_ns >= window_end * NS_PER_SECOND)) {
            take_profile(recorder);
            window_end += bench.window_seconds;
        }
    }
}

static bool all_gave_samples(const vec_source *sources)
{
    vec_for_each(source, sources)
        if (!source->samples.len)
            return false;
    return sources->len;
}

static int replay(struct recorder *recorder, struct error *err)
{
    AUTO(rings_free) struct rings rings = { 0 };
    if (!all_gave_samples(&bench.single) || !all_gave_samples(&bench.copied))
        return error_set(err, "a process gave no samples");
    if (make_rings(&rings, err) < 0)
        return -1;
    pipeline_clear(bench.pipeline);
    pthread_t watcher, kernel;
    pthread_create(&watcher, NULL, watch_memory, NULL);
    int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    start_copies();
    pthread_create(&kernel, NULL, play_kernel, NULL);
    consume(recorder, &rings);
    double cpu_seconds = (double)(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / 1e9;
    bench.is_named = true;
    pthread_join(kernel, NULL);
    pthread_join(watcher, NULL);
    printf("{\"sent\": %lu, \"lost\": %lu, \"kept\": %lu, \"whole\": %lu, \"bytes\": %lu, "
           "\"distinct\": %lu, \"cpu\": %f, \"heap_kb\": %lu, \"resident_kb\": %lu, "
           "\"rings_kb\": %lu}\n",
           bench.sent, bench.lost, bench.kept, bench.whole, bench.bytes, bench.distinct,
           cpu_seconds, bench.heap_kb - bench.held_bytes / 1024,
           bench.resident_kb - bench.held_bytes / 1024,
           (uint64_t)bench.layout.count * bench.layout.bytes / 1024);
    return 0;
}

int main(int argc, char **argv)
{
    static struct recorder_options options = { .frequency_hz = 2000,
                                               .symbols = { .inlines = true, .lines = true } };
    uint32_t *numbers[] = { &bench.cpus, &bench.hz, &bench.seconds, &bench.window_seconds };
    for (size_t i = 0; i + 1 < (size_t)argc; i++) {
        char *rest;
        uint32_t number = (uint32_t)strtoul(argv[i + 1], &rest, 10);
        if (i < ARRAY_LEN(numbers)) {
            *numbers[i] = number;
            continue;
        }
        vec_source *sources = *rest ? &bench.copied : &bench.single;
        vec_push(sources, { number, *rest ? rest + 1 : NULL });
        vec_push(&options.target.pids, number);
    }
    if (!options.target.pids.len)
        return 2;
    sem_init(&bench.filling, 0, 0);
    struct error err;
    struct session_result result;
    AUTO(recorder_freep) struct recorder *recorder = recorder_new(&options, &err);
    bench.is_listening = true;
    int status =
        recorder ? session_record(recorder, NULL,
                                  &(struct session_options){ LISTENING_SECONDS * NS_PER_SECOND },
                                  &result, &err)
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
