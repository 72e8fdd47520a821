/* The table of languages, and kinds of frame that it lacks. */
#include "profile/language.h"

#include "base/clock.h"
#include "profile/frame_spelling.h"
#include "profiles.h"
#include "unit.h"

static void released_ids_stay(void **state)
{
    static const char *const names[] = { "native", "kernel", "python", "jit", "truncated" };
    for (uint32_t id = 0; id < ARRAY_LEN(names); id++)
        assert_string_equal(language_of(id)->name, names[id]);
}

static struct profile *main_calls_kind(uint32_t kind, const char *file)
{
    struct profile *profile = cpu_profile_new();
    profile->has_timeline = true;
    struct frame callee = { .function = profile_add_string(profile, "f"), .kind = kind };
    callee.file = profile_add_string(profile, file);
    struct frame caller = frame_from_spelling(profile, "main", strlen("main"));
    uint32_t frames[] = { profile_add_frame(profile, &caller),
                          profile_add_frame(profile, &callee) };
    struct sample sample = { .stack = profile_add_stack(profile, frames, ARRAY_LEN(frames)) };
    profile_add_sample(profile, sample, (int64_t[]){ 1, NS_PER_MS });
    return profile;
}

static void assert_output_has(const struct profile *profile, const char *format, const char *before,
                              const char *text)
{
    AUTO_FREE char *output = rendered(profile, format, &(struct shaping){ 0 });
    AUTO(buffer_free) struct buffer part = { 0 };
    buffer_printf(&part, "%s%s", before, text);
    assert_contains(output, buffer_text(&part));
}

static void every_runtime_reaches_every_output(void **state)
{
    for (enum frame_kind kind = 0; kind < FRAME_KIND_COUNT; kind++) {
        if (!kind_is_runtime(kind))
            continue;
        const struct language *language = language_of(kind);
        AUTO(profile_freep) struct profile *recorded = main_calls_kind(kind, "a");
        AUTO(profile_freep) struct profile *stored = reread(recorded, "pprof");
        struct shaping shaping = { 0 };
        struct error err;
        assert_int_equal(frame_choice_parse(language->name, &shaping.frames, &err), 0);
        assert_rendered(stored, "folded", &shaping, "f (a) 1\n");
        assert_output_has(stored, "trace", "\"cat\":\"", language->name);
        assert_output_has(stored, "svg", "\">", language->title);
        assert_output_has(stored, "html", "\"title\":\"", language->title);
    }
}

static void a_later_kind_stays_unknown(void **state)
{
    const uint32_t kinds[] = { FRAME_KIND_COUNT, FRAME_KIND_COUNT + 2, UINT32_MAX };
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
        AUTO(profile_freep) struct profile *later = main_calls_kind(kinds[i], "a.z");
        AUTO(profile_freep) struct profile *stored = reread(later, "pprof");
        assert_int_equal(profile_frame(stored, profile_stack(stored, 1).frames[1])->kind, kinds[i]);
        assert_rendered(stored, "folded", &(struct shaping){ 0 }, "main;f (a.z) 1\n");
        assert_rendered(stored, "folded", &(struct shaping){ .frames = FRAMES_NATIVE }, "main 1\n");
        assert_output_has(stored, "trace", "\"cat\":\"", "unknown");
        assert_output_has(stored, "svg", "\">", "Unknown language");
    }
}

static void standard_libraries_are_told_by_path(void **state)
{
    const struct language *python = language_of(FRAME_PYTHON), *native = language_of(FRAME_NATIVE);
    assert_true(language_is_standard(python, "/opt/env/lib/python3.12/json/decoder.py"));
    assert_true(language_is_standard(python, "<frozen os>"));
    assert_false(language_is_standard(python, "/usr/lib/python3/dist-packages/yaml/parser.py"));
    assert_true(language_is_standard(native, "/usr/include/c++/12/bits/stl_algo.h"));
    assert_false(language_is_standard(native, "/home/a/usr/include/mine.h"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(released_ids_stay),
        cmocka_unit_test(every_runtime_reaches_every_output),
        cmocka_unit_test(a_later_kind_stays_unknown),
        cmocka_unit_test(standard_libraries_are_told_by_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
