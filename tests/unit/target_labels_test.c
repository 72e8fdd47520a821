/* The bounds on labels whose text a target controls. */
#include "unit.h"

#include <math.h>
#include <stdio.h>

#include "tally/label_value.h"
#include "tally/target_labels.h"

static void set(struct target_labels *labels, struct context *context, const char *key,
                const char *value)
{
    target_labels_set_own(labels, context, cursor_over(key, strlen(key)),
                          cursor_over(value, strlen(value)));
}

static void assert_one_notice(const struct target_labels *labels, const char *part)
{
    AUTO(profile_freep) struct profile *profile = profile_new();
    target_labels_add_notices(labels, profile);
    assert_int_equal(profile->notices.len, 1);
    assert_non_null(strstr(profile_string(profile, profile->notices.items[0].text), part));
}

static void values_past_the_limit_are_shown_and_counted_and_spare_other_keys(void **state)
{
    AUTO(target_labels_free) struct target_labels labels = { 0 };
    struct context context = { 0 };
    char value[16];
    for (int i = 0; i < TARGET_LABELS_MAX_VALUES + 3; i++) {
        snprintf(value, sizeof(value), "%d", i);
        set(&labels, &context, "id", value);
    }
    assert_string_equal(context.labels[0].text, LABEL_VALUE_OVERFLOW);
    set(&labels, &context, "id", "7");
    set(&labels, &context, "tenant", "a");
    assert_int_equal(context.label_count, 2);
    assert_string_equal(context.labels[0].text, "7");
    assert_string_equal(context.labels[1].text, "a");
    assert_one_notice(&labels, "'id' is [too many values] on 3 samples");
}

static void keys_past_the_limit_are_counted_and_leave_room_for_hotwalks_own(void **state)
{
    AUTO(target_labels_free) struct target_labels labels = { 0 };
    for (int i = 0; i < TARGET_LABELS_MAX_KEYS + 2; i++) {
        struct context context = { 0 };
        char key[16];
        snprintf(key, sizeof(key), "key%d", i);
        set(&labels, &context, key, "value");
        assert_int_equal(context.label_count, i < TARGET_LABELS_MAX_KEYS);
    }
    struct context context = { 0 };
    set(&labels, &context, "task", "mine");
    assert_non_null(context_find(&context, LABEL_TASK));
    assert_one_notice(&labels, "2 of the programs' labels were left out, since a profile keeps");
}

static void a_sample_keeps_room_for_hotwalks_labels(void **state)
{
    AUTO(target_labels_free) struct target_labels labels = { 0 };
    struct context context = { 0 };
    for (int i = 0; i < MAX_CONTEXT_LABELS; i++) {
        char key[16];
        snprintf(key, sizeof(key), "key%d", i);
        set(&labels, &context, key, "value");
    }
    assert_int_equal(context.label_count, MAX_CONTEXT_LABELS - TARGET_LABELS_SPARE);
    assert_one_notice(&labels, "8 of the programs' labels were left out, since a sample keeps");
}

static void a_program_cannot_set_a_key_of_hotwalks(void **state)
{
    for (const struct label_key *key = label_keys; key->name; key++) {
        AUTO(target_labels_free) struct target_labels labels = { 0 };
        struct context context = { 0 };
        set(&labels, &context, key->name, "forged");
        assert_false(key->is_reserved && key->is_open);
        assert_string_equal(context.labels[0].key + (key->is_open ? 0 : strlen("program.")),
                            key->name);
    }
    AUTO(buffer_free) struct buffer key = { 0 };
    target_labels_spell_key(&key, cursor_over("pid\0x", 5));
    assert_string_equal(buffer_text(&key), "pid?x");
}

static void a_float_is_spelt_as_python_does(void **state)
{
    static const struct {
        double number;
        const char *text;
    } cases[] = {
        { -0.0, "-0.0" },
        { 100, "100.0" },
        { 0.1 + 0.2, "0.30000000000000004" },
        { 1e-4, "0.0001" },
        { 1e-5, "1e-05" },
        { 1.7e15, "1700000000000000.0" },
        { 1.2345678901234568e16, "1.2345678901234568e+16" },
        { 5e-324, "5e-324" },
        { -NAN, "nan" },
        { -INFINITY, "-inf" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(buffer_free) struct buffer text = { 0 };
        label_value_decode(&text, LABEL_AS_DOUBLE, cursor_over(&cases[i].number, sizeof(double)));
        assert_string_equal(buffer_text(&text), cases[i].text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_past_the_limit_are_shown_and_counted_and_spare_other_keys),
        cmocka_unit_test(keys_past_the_limit_are_counted_and_leave_room_for_hotwalks_own),
        cmocka_unit_test(a_sample_keeps_room_for_hotwalks_labels),
        cmocka_unit_test(a_program_cannot_set_a_key_of_hotwalks),
        cmocka_unit_test(a_float_is_spelt_as_python_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
