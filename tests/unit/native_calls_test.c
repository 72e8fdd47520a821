/* What --count does past its limits. */
#include "unit.h"

#include <sys/mman.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "count/edges.h"

static void calls_without_an_edge_are_added_once_even_if_a_fork_collects_them(void **state)
{
    struct call_settings *settings =
        mmap(NULL, sizeof(*settings), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(settings, MAP_FAILED);
    struct tally tally = { 0 };
    struct processes processes = { 0 };
    struct counting counting = { 0 };
    AUTO(callees_stop) struct callees callees = { &counting };
    vec_push(&callees.counted, { .name = "syscall:read", .is_syscall = true });
    AUTO(edges_free) struct edges edges = { &tally, &processes, &callees, -1, settings };

    settings->unplaced[0] = 5;
    pid_t child = fork();
    if (child == 0) {
        edges_collect(&edges, true);
        _exit(0);
    }
    assert_int_equal(waitpid(child, NULL, 0), child);
    edges_collect(&edges, true);
    settings->unplaced[0] += 2;
    edges_collect(&edges, false);
    assert_int_equal(tally_entry_count(&tally), 1);
    assert_int_equal(tally_entry_values(&tally, 0)[counting.value], 7);
    tally_clear(&tally, NULL);
    munmap(settings, sizeof(*settings));
}

static void count_sweep(void *sweeps)
{
    ++*(int *)sweeps;
}

static void a_full_map_is_swept_again_while_calls_find_no_room(void **state)
{
    AUTO_FREE struct call_settings *settings = calloc(1, sizeof(*settings));
    assert_non_null(settings);
    struct counting counting = { 0 };
    AUTO(callees_stop) struct callees callees = { &counting };
    vec_push(&callees.counted, { .name = "syscall:read", .is_syscall = true });
    AUTO(edges_free)
    struct edges edges = { .callees = &callees, .map_fd = -1, .settings = settings };
    for (uint64_t key = 0; key < MAX_EDGES; key++)
        map_insert(&edges.known, key, NULL);

    const struct {
        int second, unplaced, sweeps;
    } steps[] = { { 100, 0, 1 }, { 101, 5, 1 }, { 102, 5, 2 }, { 200, 5, 2 }, { 201, 6, 3 } };
    int sweeps = 0;
    for (size_t i = 0; i < ARRAY_LEN(steps); i++) {
        settings->unplaced[0] = steps[i].unplaced;
        edges_sweep(&edges, steps[i].second * NS_PER_SECOND, count_sweep, &sweeps);
        assert_int_equal(sweeps, steps[i].sweeps);
    }
}

static void too_many_functions_are_not_blamed_on_their_instructions(void **state)
{
    struct counting counting = { 0 };
    AUTO(callees_stop)
    struct callees callees = { &counting, .unprobed = strdup("parse"), .unprobed_count = 1 };
    vec_resize(&callees.counted, MAX_COUNTED);
    AUTO(profile_freep) struct profile *profile = profile_new();
    callees_add_notices(&callees, profile);
    assert_int_equal(profile->notices.len, 1);
    assert_non_null(strstr(profile_string(profile, profile->notices.items[0].text), "65,536"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_without_an_edge_are_added_once_even_if_a_fork_collects_them),
        cmocka_unit_test(a_full_map_is_swept_again_while_calls_find_no_room),
        cmocka_unit_test(too_many_functions_are_not_blamed_on_their_instructions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
