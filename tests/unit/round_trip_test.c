/* Seeded properties of the formats: what is written can be read, and what is broken is refused. */
#include <jansson.h>

#include "base/text.h"
#include "formats/format.h"
#include "formats/read.h"
#include "profile/merge.h"
#include "profiles.h"
#include "unit.h"
#include "view/output_formats.h"

enum {
    SEEDS = 150
};

static void pprof_loses_nothing(void **state)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        AUTO(profile_freep) struct profile *profile = random_profile_new(seed);
        AUTO(profile_freep) struct profile *copy = reread(profile, "pprof");
        AUTO_FREE char *before = dumped(profile);
        AUTO_FREE char *after = dumped(copy);
        assert_string_equal(before, after);
    }
}

static void stacks_and_counts_survive_each_format(void **state)
{
    static const char *const formats[] = { "folded", "cpuprofile", "speedscope" };
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        AUTO(profile_freep) struct profile *profile = random_profile_new(seed);
        AUTO_FREE char *expected = rendered(profile, "folded", NULL);
        for (size_t i = 0; i < ARRAY_LEN(formats); i++) {
            AUTO(profile_freep) struct profile *copy = reread(profile, formats[i]);
            AUTO_FREE char *text = rendered(copy, "folded", NULL);
            /* Under half a microsecond is written as 0, and a count of 0 is no sample. */
            if (strcmp(formats[i], "folded") != 0 || !strstr(expected, " 0\n"))
                assert_string_equal(text, expected);
        }
    }
}

static void every_text_format_is_valid(void **state)
{
    static const char *const formats[] = { "folded",     "top",       "tree",
                                           "callgrind",  "blackfire", "cpuprofile",
                                           "speedscope", "vprof",     "trace" };
    for (uint64_t seed = 0; seed < SEEDS / 3; seed++) {
        AUTO(profile_freep) struct profile *profile = random_profile_new(seed);
        struct shaping shaping = { .by_thread = seed & 1, .show_ids = seed & 2, .lines = seed & 4 };
        for (size_t i = 0; i < ARRAY_LEN(formats) - !profile->has_timeline; i++) {
            struct error err;
            AUTO_FREE char *text = rendered(profile, formats[i], &shaping);
            assert_false(text_starts_with(text, "error: "));
            if (strcmp(format_named(formats[i], &err)->media_type, "application/json") == 0) {
                json_auto_t *root = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
                assert_true(json_is_object(root));
            }
            for (char *rest = text; rest;) {
                const char *line = strsep(&rest, "\n");
                assert_true(text_is_clean(line, strlen(line)));
            }
        }
    }
}

static void merging_into_nothing_copies(void **state)
{
    for (uint64_t seed = 0; seed < SEEDS / 3; seed++) {
        struct error err;
        AUTO(profile_freep) struct profile *profile = random_profile_new(seed);
        AUTO(profile_freep) struct profile *sum = profile_new();
        assert_int_equal(profile_merge(sum, profile, &err), 0);
        AUTO_FREE char *before = dumped(profile);
        AUTO_FREE char *after = dumped(sum);
        assert_string_equal(before, after);
    }
}

static void assert_every_cut_is_refused(const struct buffer *file, size_t whole_size)
{
    for (size_t size = 0; size < whole_size; size++) {
        struct error err;
        AUTO(profile_freep)
        struct profile *cut = profile_read_bytes(file->items, size, "cut", &err);
        assert_null(cut);
        assert_true(text_starts_with(err.message, "cut: "));
    }
}

static void a_cut_file_is_refused_wherever_it_ends(void **state)
{
    AUTO(profile_freep) struct profile *profile = cpu_profile_new();
    add_cpu_samples(profile, "process=app pid=7", "main;+parse;read_[k]", 3);
    AUTO(buffer_free) struct buffer file = { 0 };
    pprof_encode_raw(profile, &file);
    assert_every_cut_is_refused(&file, file.len);
    file.len = 0;
    pprof_encode(profile, &file);
    assert_every_cut_is_refused(&file, file.len);
    for (int i = 0; i < 2; i++) {
        AUTO_FREE char *text = rendered(profile, i ? "cpuprofile" : "speedscope", NULL);
        assert_every_cut_is_refused(&(struct buffer){ text }, strlen(text) - strlen("\n"));
    }
}

static void a_label_stays_a_number_or_a_text(void **state)
{
    AUTO(profile_freep) struct profile *profile = cpu_profile_new();
    struct label labels[] = {
        profile_number_label(profile, "zero", 0),      profile_number_label(profile, "debt", -7),
        profile_text_label(profile, "version", "7"),   profile_text_label(profile, LABEL_PID, "12"),
        profile_text_label(profile, LABEL_TID, "012"),
    };
    struct sample sample = { .labels = profile_add_label_set(profile, labels, ARRAY_LEN(labels)) };
    profile_add_sample(profile, sample, (int64_t[]){ 1, 1 });
    AUTO(profile_freep) struct profile *stored = reread(profile, "pprof");
    uint32_t set = profile_sample(stored, 0)->labels;
    assert_true(profile_find_label(stored, set, "zero")->is_number);
    assert_int_equal(profile_find_label(stored, set, "debt")->number, -7);
    assert_string_equal(profile_label(stored, set, "debt"), "-7");
    assert_int_equal(profile_find_label(stored, set, LABEL_PID)->number, 12);
    assert_false(profile_find_label(stored, set, "version")->is_number);
    assert_string_equal(profile_label(stored, set, LABEL_TID), "012");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pprof_loses_nothing),
        cmocka_unit_test(stacks_and_counts_survive_each_format),
        cmocka_unit_test(every_text_format_is_valid),
        cmocka_unit_test(merging_into_nothing_copies),
        cmocka_unit_test(a_cut_file_is_refused_wherever_it_ends),
        cmocka_unit_test(a_label_stays_a_number_or_a_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
