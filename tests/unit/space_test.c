/* Address spaces, small and very large. */
#include "unit.h"

#include "base/clock.h"
#include "base/scope.h"
#include "process/sweep.h"

enum {
    PAGE = 4096,
    MANY = 200000,
};

static struct origin *special(struct origins *origins, const char *name)
{
    return origins_of_special(origins, &(struct mapping_report){ .path = name });
}

static const struct code_range *range_at(struct space *space, uint64_t addr)
{
    struct code_map code = space_code_at(space, 1);
    return code.find(code.context, addr);
}

static void a_mapping_splits_what_it_covers(void **state)
{
    AUTO(origins_free) struct origins origins = { 0 };
    struct origin *wide = special(&origins, "[wide]"), *narrow = special(&origins, "[narrow]");
    struct space space = { 0 };
    space_add(&space, &origins, (struct mapping){ 0x1000, 0x9000, 0x100000, wide });
    assert_true(
        space_add(&space, &origins, (struct mapping){ 0x3000, 0x4000, 0, narrow })->is_contested);

    assert_int_equal(space.len, 3);
    assert_int_equal(range_at(&space, 0x1000)->end_addr, 0x3000);
    assert_int_equal(range_at(&space, 0x3fff)->tag, narrow->id);
    assert_int_equal(range_at(&space, 0x4000)->bias, range_at(&space, 0x1000)->bias);
    assert_null(range_at(&space, 0x9000));
    space_distrust_contested(&space);
    assert_null(range_at(&space, 0x3000));
    assert_non_null(range_at(&space, 0x4000));
    space_free(&space, &origins);
    assert_int_equal(origins.by_id.len, 0);
}

/* From the top down, as the kernel gives out addresses. */
static void add_pages(struct space *space, struct origins *origins, int64_t time_ns)
{
    for (uint64_t i = MANY; i > 0; i--)
        space_add(space, origins,
                  (struct mapping){ 2 * i * PAGE, (2 * i + 1) * PAGE, 0, special(origins, "[page]"),
                                    time_ns });
}

static void no_number_of_mappings_costs_an_earlier_one(void **state)
{
    AUTO(origins_free) struct origins origins = { 0 };
    struct space space = { 0 };
    add_pages(&space, &origins, 1);
    for (uint64_t i = 1; i <= MANY; i++) {
        assert_int_equal(range_at(&space, 2 * i * PAGE)->tag, MANY + 1 - i);
        assert_null(range_at(&space, (2 * i + 1) * PAGE));
    }
    space_free(&space, &origins);
}

static void a_sweep_waits_for_older_samples_and_spares_what_is_live_or_new(void **state)
{
    AUTO(origins_free) struct origins origins = { 0 };
    AUTO(sweep_free) struct sweep sweep = { 0 };
    struct space space = { 0 };
    struct proc_stat stat;
    uint32_t pid = (uint32_t)getpid();
    assert_true(procfs_read_stat(pid, &stat));
    uint64_t live = (uint64_t)add_pages;
    add_pages(&space, &origins, 1);
    space_add(&space, &origins, (struct mapping){ live, live + 1, 0, special(&origins, "[live]") });

    origins.round_ns = clock_monotonic_ns();
    sweep_advance(&sweep, &space, &origins, pid, stat.first_stack_top);
    sweep_advance(&sweep, &space, &origins, pid, stat.first_stack_top);
    assert_int_equal(space.len, MANY + 1);
    space_add(&space, &origins,
              (struct mapping){ 0, PAGE, 0, special(&origins, "[new]"), clock_monotonic_ns() });
    origins.round_ns = clock_monotonic_ns();
    sweep_advance(&sweep, &space, &origins, pid, stat.first_stack_top);
    assert_true(space_find(&space, live) && space_find(&space, 0));
    assert_int_equal(origins.by_id.len, 2);
    space_free(&space, &origins);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mapping_splits_what_it_covers),
        cmocka_unit_test(no_number_of_mappings_costs_an_earlier_one),
        cmocka_unit_test(a_sweep_waits_for_older_samples_and_spares_what_is_live_or_new),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
