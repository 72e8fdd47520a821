/* Holds the index of the kernel's types against libbpf's reading of the same file. */
#include "kernel/kernel_types.h"

#include <bpf/btf.h>

#include "unit.h"

static void every_type_is_the_one_that_libbpf_reads(void **state)
{
    AUTO(kernel_types_freep) struct kernel_types *types = kernel_types_load();
    struct btf *expected = btf__parse_raw(KERNEL_TYPES_PATH);
    assert_true(types && expected);
    for (uint32_t id = 1; id < btf__type_cnt(expected); id++) {
        const struct btf_type *type = kernel_types_at(types, id);
        assert_non_null(type);
        assert_memory_equal(type, btf__type_by_id(expected, id), sizeof(*type));
        assert_string_equal(kernel_types_name(types, type->name_off),
                            btf__name_by_offset(expected, type->name_off));
    }
    assert_null(kernel_types_at(types, 0));
    assert_null(kernel_types_at(types, btf__type_cnt(expected)));
    btf__free(expected);
}

static void hooks_are_found_by_name_and_kind(void **state)
{
    AUTO(kernel_types_freep) struct kernel_types *types = kernel_types_load();
    assert_true(kernel_types_has_tracepoint(types, "sched_process_fork"));
    assert_true(kernel_types_has_function(types, "schedule"));
    assert_false(kernel_types_has_tracepoint(types, "schedule"));
    assert_false(kernel_types_has_function(types, "task_struct"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_is_the_one_that_libbpf_reads),
        cmocka_unit_test(hooks_are_found_by_name_and_kind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
