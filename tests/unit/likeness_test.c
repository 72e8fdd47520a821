/* Which functions of like cost are guessed to be one, by where in their code the samples fell. */
#include "analysis/diff.h"
#include "unit.h"

enum {
    PLACES = 4
};

struct code {
    const char *name;
    enum frame_kind kind;
    uint64_t start; /* an offset, or a line */
    uint32_t places[PLACES];
    int64_t samples[PLACES];
};

static struct profile *profile_of(const struct code *code)
{
    struct profile *profile = profile_new();
    profile_add_metric(profile, "samples", "count");
    struct frame caller = { .function = profile_add_string(profile, "main") };
    for (size_t i = 0; i < PLACES; i++) {
        struct frame frame = { .function = profile_add_string(profile, code->name),
                               .kind = code->kind };
        if (code->kind == FRAME_NATIVE) {
            frame.file_offset = code->start + code->places[i];
        } else {
            frame.file = profile_add_string(profile, "a.py");
            frame.start_line = (uint32_t)code->start;
            frame.line = frame.start_line + code->places[i];
        }
        uint32_t frames[] = { profile_add_frame(profile, &caller),
                              profile_add_frame(profile, &frame) };
        struct sample sample = { profile_add_stack(profile, frames, 2), 0, SAMPLE_NO_TIME };
        profile_add_sample(profile, sample, &code->samples[i]);
    }
    return profile;
}

static enum evidence evidence_for(struct code before, struct code after)
{
    static const struct shaping shaping;
    AUTO(profile_freep) struct profile *base = profile_of(&before);
    AUTO(profile_freep) struct profile *new = profile_of(&after);
    AUTO(display_freep) struct display *shown_base = display_new(base, &shaping);
    AUTO(display_freep) struct display *shown_new = display_new(new, &shaping);
    AUTO(cost_table_free) struct cost_table table = { 0 };
    diff_build_table(&table, (struct cost_input[]){ { shown_base }, { shown_new } });
    vec_for_each(function, &table.functions)
        if (function->guess)
            return function->evidence;
    return EVIDENCE_NONE;
}

static void the_same_instructions_are_a_sign_wherever_they_moved(void **state)
{
    struct code mix = { "mix", FRAME_NATIVE, 0x1200, { 3, 9, 14, 22 }, { 500, 300, 150, 50 } };
    struct code blend = { "blend", FRAME_NATIVE, 0x1200, { 3, 9, 14, 22 }, { 460, 330, 170, 40 } };
    assert_int_equal(evidence_for(mix, blend), EVIDENCE_CODE);
    blend.start = 0x1040;
    assert_int_equal(evidence_for(mix, blend), EVIDENCE_CODE);
    struct code other = { "zip", FRAME_NATIVE, 0x1200, { 3, 7, 12, 30 }, { 700, 100, 150, 50 } };
    assert_int_equal(evidence_for(mix, other), EVIDENCE_NONE);
}

static void the_same_place_is_no_sign_without_the_same_hot_lines(void **state)
{
    struct code mix = { "mix", FRAME_PYTHON, 10, { 1, 2, 3, 4 }, { 500, 300, 150, 50 } };
    struct code blend = { "blend", FRAME_PYTHON, 10, { 1, 2, 3, 4 }, { 480, 310, 160, 50 } };
    assert_int_equal(evidence_for(mix, blend), EVIDENCE_CODE);
    struct code other = { "zip", FRAME_PYTHON, 10, { 1, 2, 3, 4 }, { 100, 300, 150, 450 } };
    assert_int_equal(evidence_for(mix, other), EVIDENCE_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_same_instructions_are_a_sign_wherever_they_moved),
        cmocka_unit_test(the_same_place_is_no_sign_without_the_same_hot_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
