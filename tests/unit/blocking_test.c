/* Which of a holder's stacks is charged with the others' waiting. */
#include "unit.h"

#include "base/clock.h"
#include "mode/blocking.h"
#include "mode/lock_waits.h"
#include "mode/modes.h"

enum {
    HOLDER = 7,
    LOCK = 0x1000,
    OTHER_LOCK = 0x2000,
    NOT_SAMPLED = 0,
};

struct scene {
    struct tally tally;
    struct blocking blocking;
};

static int set_up(void **state)
{
    struct scene *scene = *state = calloc(1, sizeof(*scene));
    if (!scene)
        return -1;
    scene->tally.mode_values = 1;
    scene->blocking = (struct blocking){ &scene->tally, .value = 1 };
    return 0;
}

static int tear_down(void **state)
{
    struct scene *scene = *state;
    blocking_free(&scene->blocking);
    tally_clear(&scene->tally, NULL);
    free(scene);
    return 0;
}

/* Stacks are told apart by one number. */
static struct tally_entry entry_at(struct scene *scene, uint32_t place)
{
    struct site site = { place, .kind = place == NOT_SAMPLED ? SITE_NOT_SAMPLED : SITE_KERNEL };
    uint32_t id = tally_add_site(&scene->tally, site, NULL);
    return (struct tally_entry){ tally_add_stack(&scene->tally, &id, 1),
                                 tally_add_context(&scene->tally, &(struct context){ 0 }) };
}

static struct sample_record record_at(int64_t now_ms, uint64_t run_ns)
{
    return (struct sample_record){ .header.time_ns = now_ms * NS_PER_MS,
                                   .id.tid = HOLDER,
                                   .thread_start_ns = 1,
                                   .times.run_ns = run_ns };
}

static void look(struct scene *scene, int64_t now_ms, uint32_t place, uint64_t run_ns)
{
    struct sample_record record = record_at(now_ms, run_ns);
    blocking_note_look(&scene->blocking, &record, entry_at(scene, place));
}

static void tick(struct scene *scene, int64_t now_ms, uint32_t place, uint64_t held_lock)
{
    struct sample_record record = record_at(now_ms, 0);
    if (held_lock)
        blocking_note_held(&scene->blocking, HOLDER, held_lock, now_ms * NS_PER_MS);
    blocking_note_tick(&scene->blocking, &record, entry_at(scene, place));
}

/* A `run_ns` of 0 stands for a holder that runs. */
static void charge(struct scene *scene, int64_t seen_ms, uint64_t run_ns, int64_t ns)
{
    struct lock_sighting sighting = {
        { LOCK, .holder.tid = HOLDER, .holder_run_ns = run_ns, .holder_runs = !run_ns },
        seen_ms * NS_PER_MS,
        "lock",
    };
    blocking_charge(&scene->blocking, &sighting, entry_at(scene, 99), ns);
}

static int64_t charged_at(struct scene *scene, uint32_t place)
{
    blocking_finish(&scene->blocking);
    uint32_t stack = entry_at(scene, place).stack;
    int64_t ns = 0;
    for (uint32_t i = 0; i < tally_entry_count(&scene->tally); i++)
        if (tally_entry(&scene->tally, i)->stack == stack)
            ns += tally_entry_values(&scene->tally, i)[scene->blocking.value];
    return ns;
}

static void a_holder_that_waits_is_charged_where_it_was_then(void **state)
{
    look(*state, 10, 1, 500);
    look(*state, 30, 2, 600);
    charge(*state, 29, 500, 7);
    assert_int_equal(charged_at(*state, 1), 7);
    assert_int_equal(charged_at(*state, 2), 0);
}

static void a_holder_that_runs_is_charged_at_its_nearest_tick_with_that_lock(void **state)
{
    tick(*state, 10, 1, LOCK);
    tick(*state, 20, 2, 0);
    charge(*state, 20, 0, 3);
    tick(*state, 30, 3, OTHER_LOCK);
    charge(*state, 31, 0, 5);
    tick(*state, 40, 4, LOCK);
    charge(*state, 38, 0, 100);
    charge(*state, 90, 0, 1000);
    assert_int_equal(charged_at(*state, 1), 3);
    assert_int_equal(charged_at(*state, 2) + charged_at(*state, 3), 0);
    assert_int_equal(charged_at(*state, 4), 1105);
}

static void without_such_a_tick_no_stack_is_guessed(void **state)
{
    look(*state, 5, 1, 500);
    tick(*state, 20, 2, 0);
    for (int i = 0; i < 10000; i++)
        charge(*state, 20, 0, 1);
    assert_int_equal(charged_at(*state, NOT_SAMPLED), 10000);
}

/* The kernel adds to the run time of a thread on a CPU only now and then. */
static void a_holder_that_has_just_woken_is_not_charged_where_it_slept(void **state)
{
    struct scene *scene = *state;
    look(scene, 10, 1, 500);
    struct lock_sighting sighting = {
        { LOCK, .holder.tid = HOLDER, .holder_run_ns = 500, .holder_runs = true,
          .holder_is_on_cpu = true },
        12 * NS_PER_MS,
        "lock",
    };
    blocking_charge(&scene->blocking, &sighting, entry_at(scene, 99), 7);
    assert_int_equal(charged_at(scene, NOT_SAMPLED), 7);
}

static void it_follows_the_released_metrics_and_a_brief_recording_lacks_it(void **state)
{
    struct mode_list list = { { MODE_WALL, MODE_CPU }, 2 };
    AUTO(vec_release) vec_metric_column all = { 0 }, brief = { 0 };
    mode_list_columns(&list, &all);
    list.is_brief = true;
    mode_list_columns(&list, &brief);
    assert_int_equal(brief.len, 3);
    assert_string_equal(all.items[2].metric->name, "cpu");
    assert_string_equal(all.items[3].metric->name, "blocking");
}

static void deadlocks_that_are_not_listed_are_counted(void **state)
{
    AUTO(lock_waits_free) struct lock_waits waits = { 0 };
    for (const char *name = "abcdefg"; *name; name++)
        interner_add(&waits.deadlocks, name, 1);
    AUTO(profile_freep) struct profile *profile = profile_new();
    lock_waits_add_notices(&waits, profile);
    assert_int_equal(profile->notices.len, 6);
    assert_non_null(strstr(profile_string(profile, profile->notices.items[5].text), "7 deadlocks"));
}

#define SCENE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_holder_that_waits_is_charged_where_it_was_then),
        SCENE_TEST(a_holder_that_runs_is_charged_at_its_nearest_tick_with_that_lock),
        SCENE_TEST(without_such_a_tick_no_stack_is_guessed),
        SCENE_TEST(a_holder_that_has_just_woken_is_not_charged_where_it_slept),
        cmocka_unit_test(it_follows_the_released_metrics_and_a_brief_recording_lacks_it),
        cmocka_unit_test(deadlocks_that_are_not_listed_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
