/* The parts of recording that need no root: versions, CPU lists, rings and wall
 * time. */
#include "unit.h"

#include <sys/mman.h>

#include "base/clock.h"
#include "base/scope.h"
#include "kernel/cpus.h"
#include "kernel/rings.h"
#include "kernel/support.h"
#include "mode/wall_time.h"

static bool can_freeze(const char *release, const char *version, const char *signature)
{
    return kernel_version_can_freeze(kernel_version_parse(release, version, signature));
}

static void kernels_that_can_freeze_are_known(void **state)
{
    static const char *const bad[] = { "5.19.0", "6.0.19", "6.1.35", "6.2.16-arch1", "6.3.9" };
    static const char *const good[] = {
        "5.15.0-91", "5.18.19", "6.1.36", "6.3.10", "6.4", "7.0.1"
    };
    for (size_t i = 0; i < ARRAY_LEN(bad); i++)
        assert_true(can_freeze(bad[i], "#1 SMP", ""));
    for (size_t i = 0; i < ARRAY_LEN(good); i++)
        assert_false(can_freeze(good[i], "#1 SMP", ""));
    assert_true(can_freeze("6.1.0-9-amd64", "#1 SMP Debian 6.1.27-1 (2023-05-08)", ""));
    assert_false(can_freeze("6.1.0-18-amd64", "#1 SMP Debian 6.1.76-1 (2024-02-01)", ""));
    assert_false(
        can_freeze("6.1.0-1036-oem", "#36-Ubuntu SMP", "Ubuntu 6.1.0-1036.36-oem 6.1.78\n"));
}

static void cpu_lists_may_have_gaps(void **state)
{
    AUTO(vec_release) vec_u32 cpus = { 0 };
    assert_true(cpu_list_parse("0,2-3\n", &cpus));
    assert_int_equal(cpus.len, 3);
    assert_memory_equal(cpus.items, ((uint32_t[]){ 0, 2, 3 }), 3 * sizeof(uint32_t));
    assert_false(cpu_list_parse("3-2", &cpus) || cpu_list_parse("", &cpus) ||
                 cpu_list_parse("0-99999999", &cpus));
}

/* A file laid out as a BPF ring, written as the kernel would. */
struct fake_ring {
    uint8_t *memory;
    struct rings rings;
};

enum {
    PAGE = 4096,
    FILE_SIZE = 4 * PAGE,
};

static void produce(const struct fake_ring *ring, uint32_t type, uint32_t stream, uint64_t time_ns)
{
    uint64_t *produced = (uint64_t *)(ring->memory + PAGE);
    struct {
        uint64_t size;
        struct record_header header;
    } record = { sizeof(record.header), { type, stream, time_ns } };
    memcpy(ring->memory + 2 * PAGE + *produced, &record, sizeof(record));
    *produced += sizeof(record);
}

static void parts_find_their_sample_across_streams_and_rounds(void **state)
{
    AUTO_CLOSE int fd = memfd_create("ring", 0);
    struct error err;
    assert_int_equal(ftruncate(fd, FILE_SIZE), 0);
    struct fake_ring ring = { mmap(NULL, FILE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) };
    assert_int_equal(rings_add(&ring.rings, fd, PAGE, &err), 0);

    produce(&ring, RECORD_STACK_PART, 0, 5); /* its sample is lost */
    produce(&ring, RECORD_STACK_PART, 0, 30);
    produce(&ring, RECORD_STACK_PART, 1, 20);
    produce(&ring, RECORD_SAMPLE, 2, 25);
    produce(&ring, RECORD_SAMPLE, 1, 20);
    const struct ring_batch *batch = rings_collect(&ring.rings);
    assert_int_equal(batch->items.len, 2);
    assert_true(batch->items.items[0].time_ns == 20 && batch->items.items[0].part_count == 1);
    assert_true(batch->items.items[1].time_ns == 25 && batch->items.items[1].part_count == 0);
    rings_release(&ring.rings);

    memset(ring.memory + 2 * PAGE, 0xff, *(uint64_t *)ring.memory);
    produce(&ring, RECORD_STACK_PART, 0, 30);
    produce(&ring, RECORD_SAMPLE, 0, 30);
    batch = rings_collect(&ring.rings);
    assert_true(batch->items.len == 1 && batch->items.items[0].part_count == 2);
    assert_int_equal(batch->parts.items[0].header->time_ns, 30);
    rings_free(&ring.rings);
    munmap(ring.memory, FILE_SIZE);
}

struct scene {
    struct tally tally;
    struct wall_time wall;
};

/* Stacks are told apart by one number. Times are in milliseconds. */
static struct tally_entry entry_at(struct scene *scene, uint32_t place,
                                   enum thread_state thread_state)
{
    uint32_t site =
        tally_add_site(&scene->tally, (struct site){ place, .kind = SITE_KERNEL }, NULL);
    struct context context = { .thread = 7 };
    wall_time_set_state(&context, thread_state);
    return (struct tally_entry){ tally_add_stack(&scene->tally, &site, 1),
                                 tally_add_context(&scene->tally, &context) };
}

static void look(struct scene *scene, int64_t now_ms, uint32_t place, struct thread_times ms)
{
    struct sample_record record = {
        .header.time_ns = now_ms * NS_PER_MS,
        .id.tid = 7,
        .thread_start_ns = 1000 * NS_PER_MS,
        .times = { ms.run_ns * NS_PER_MS, ms.delay_ns * NS_PER_MS, ms.sleep_count,
                   ms.unchanged_until_ns * NS_PER_MS, ms.state },
        .flags = place ? SAMPLE_HAS_USER_STACK : SAMPLE_WITHOUT_STACKS,
    };
    wall_time_observe(&scene->wall, &scene->tally, &record, entry_at(scene, place, ms.state));
}

static int64_t wall_ms(struct scene *scene, uint32_t place, enum thread_state thread_state)
{
    return tally_values(&scene->tally, entry_at(scene, place, thread_state))[scene->wall.value] /
           NS_PER_MS;
}

static void a_life_is_shared_out_once(void **state)
{
    struct scene scene = { .tally.mode_values = 1,
                           .wall = { .resumed_ns = 900 * NS_PER_MS, .value = 1 } };
    /* Born at 1000, it runs 10 and sleeps at 1 until 1505; waits 20 at 2; runs 75, and exits. */
    look(&scene, 1020, 1, (struct thread_times){ 10, 0, 1, 0, THREAD_SLEEPING });
    look(&scene, 1505, 2, (struct thread_times){ 10, 0, 1, 1500, THREAD_RUNNABLE });
    tally_values(&scene.tally, entry_at(&scene, 3, THREAD_RUNNING))[VALUE_TICKS] = 4;
    tally_values(&scene.tally, entry_at(&scene, 4, THREAD_RUNNING))[VALUE_TICKS] = 1;
    look(&scene, 1600, 0, (struct thread_times){ 85, 20, 1, 1505, THREAD_EXITED });
    wall_time_finish(&scene.wall, &scene.tally, 10 * NS_PER_MS, 1700 * NS_PER_MS);

    assert_int_equal(wall_ms(&scene, 1, THREAD_SLEEPING), 495);
    assert_int_equal(wall_ms(&scene, 2, THREAD_RUNNABLE), 20);
    assert_int_equal(wall_ms(&scene, 3, THREAD_RUNNING), 68);
    assert_int_equal(wall_ms(&scene, 4, THREAD_RUNNING), 17);
    int64_t total_ns = 0;
    for (uint32_t i = 0; i < tally_entry_count(&scene.tally); i++)
        total_ns += tally_entry_values(&scene.tally, i)[scene.wall.value];
    assert_int_equal(total_ns, 600 * NS_PER_MS);
    assert_int_equal(scene.wall.threads.len, 0);
    wall_time_free(&scene.wall);
    tally_clear(&scene.tally, NULL);
}

static void a_wait_for_a_cpu_across_a_take_counts_once(void **state)
{
    struct scene scene = { .tally.mode_values = 1,
                           .wall = { .resumed_ns = 900 * NS_PER_MS, .value = 1 } };
    look(&scene, 1100, 1, (struct thread_times){ .state = THREAD_RUNNABLE });
    wall_time_finish(&scene.wall, &scene.tally, NS_PER_MS, 1100 * NS_PER_MS);
    look(&scene, 1110, 1, (struct thread_times){ .delay_ns = 110, .state = THREAD_RUNNABLE });
    wall_time_finish(&scene.wall, &scene.tally, NS_PER_MS, 1110 * NS_PER_MS);
    assert_int_equal(wall_ms(&scene, 1, THREAD_RUNNABLE), 110);
    wall_time_free(&scene.wall);
    tally_clear(&scene.tally, NULL);
}

static void time_stolen_while_it_runs_is_no_part_of_a_sleep(void **state)
{
    struct scene scene = { .tally.mode_values = 1,
                           .wall = { .resumed_ns = 900 * NS_PER_MS, .value = 1 } };
    /* It loses 100 of its first 500, sleeps 200 at 1, and loses 50 of its last 300. */
    look(&scene, 1500, 0, (struct thread_times){ 400, 0, 0, 0, THREAD_RUNNING });
    look(&scene, 1510, 1, (struct thread_times){ 400, 0, 1, 1500, THREAD_SLEEPING });
    look(&scene, 1700, 0, (struct thread_times){ 400, 0, 1, 1690, THREAD_RUNNING });
    tally_values(&scene.tally, entry_at(&scene, 2, THREAD_RUNNING))[VALUE_TICKS] = 1;
    look(&scene, 2000, 0, (struct thread_times){ 650, 0, 1, 1700, THREAD_EXITED });
    wall_time_finish(&scene.wall, &scene.tally, NS_PER_MS, 2000 * NS_PER_MS);
    assert_int_equal(wall_ms(&scene, 1, THREAD_SLEEPING), 200);
    assert_int_equal(wall_ms(&scene, 2, THREAD_RUNNING), 800);
    wall_time_free(&scene.wall);
    tally_clear(&scene.tally, NULL);
}

static void a_gap_starts_at_the_first_loss_though_a_short_record_fits_later(void **state)
{
    struct short_record {
        struct perf_event_header header;
        uint64_t id, count;
        int64_t time_ns;
    };
    const uint16_t size = sizeof(struct short_record);
    struct {
        struct perf_event_mmap_page page;
        struct short_record records[4];
    } ring = { .records = { { { PERF_RECORD_LOST, 0, size }, 0, 1, 10 },
                            { { PERF_RECORD_EXIT, 0, size }, 0, 0, 10 },
                            { { PERF_RECORD_LOST, 0, size }, 0, 500, 90 },
                            { { PERF_RECORD_EXIT, 0, size }, 0, 0, 90 } } };
    ring.page.data_offset = sizeof(ring.page);
    ring.page.data_head = ring.page.data_size = sizeof(ring.records);
    AUTO(sideband_free) struct sideband sideband = { 0 };
    AUTO(processes_free) struct processes processes = { 0 };
    sideband_collect(&sideband, &ring.page);
    sideband_sort(&sideband);
    sideband_apply_until(&sideband, 9, &processes);
    assert_int_equal(processes.gap_until_ns, 0);
    sideband_apply_until(&sideband, 11, &processes);
    assert_true(processes.gap_until_ns > 90);
    assert_int_equal(sideband.lost_records, 501);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_that_can_freeze_are_known),
        cmocka_unit_test(cpu_lists_may_have_gaps),
        cmocka_unit_test(parts_find_their_sample_across_streams_and_rounds),
        cmocka_unit_test(a_life_is_shared_out_once),
        cmocka_unit_test(a_wait_for_a_cpu_across_a_take_counts_once),
        cmocka_unit_test(time_stolen_while_it_runs_is_no_part_of_a_sleep),
        cmocka_unit_test(a_gap_starts_at_the_first_loss_though_a_short_record_fits_later),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
