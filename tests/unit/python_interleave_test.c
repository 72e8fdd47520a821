/*
 * Stacks are spelt leaf first. Native frames: E is an eval loop, i the rest of the interpreter,
 * j JIT code, g greenlet and x any other. Steps: a capital is a Python frame, a digit an anchor
 * within the native frame of that index, and - marks the frame before it as without a loop.
 */
#include "unit.h"

#include <ctype.h>

#include "base/scope.h"
#include "runtime/python/interleave.h"

enum {
    FRAME_SIZE = 100
};

struct example {
    const char *natives, *steps, *merged;
    enum stack_end end, native_end;
    bool is_broken;
};

static enum python_native_role role_of(char letter)
{
    return letter == 'E'   ? PYTHON_NATIVE_EVAL_LOOP
           : letter == 'i' ? PYTHON_NATIVE_INTERPRETER
           : letter == 'j' ? PYTHON_NATIVE_JIT
           : letter == 'g' ? PYTHON_NATIVE_GREENLET
                           : PYTHON_NATIVE_OTHER;
}

static void check(const struct example *examples, size_t count, bool has_anchors)
{
    for (const struct example *example = examples; example < examples + count; example++) {
        struct python_native natives[16];
        struct python_step steps[16];
        struct python_interleave_input input = {
            natives,     strlen(example->natives), example->native_end,
            steps,       strlen(example->steps),   !example->is_broken,
            has_anchors,
        };
        for (size_t i = 0; i < input.native_count; i++)
            natives[i] = (struct python_native){ i * FRAME_SIZE, role_of(example->natives[i]) };
        for (size_t i = 0; i < input.step_count; i++) {
            char letter = example->steps[i];
            steps[i] = (struct python_step){
                .value = (uint64_t)(letter - '0') * FRAME_SIZE + 8,
                .kind = isdigit(letter) ? PYTHON_STEP_ANCHOR
                        : letter == '-' ? PYTHON_STEP_NO_LOOP
                                        : PYTHON_STEP_FRAME,
            };
        }

        AUTO(vec_release) python_interleaved_frames merged = { 0 };
        enum stack_end end = python_interleave(&input, &merged);
        char spelt[32] = "";
        for (size_t i = 0; i < merged.len; i++) {
            struct python_interleaved_frame frame = merged.items[i];
            spelt[i] = (frame.is_python ? example->steps : example->natives)[frame.index];
        }
        assert_string_equal(spelt, example->merged);
        assert_int_equal(end, example->end);
    }
}

static void anchors_place_frames(void **state)
{
    static const struct example examples[] = {
        { "xEiEix", "AB1C3", "xABEiCEix" },
        { "iix", "A0", "Aiix" }, /* an eval loop that is not known as one */
        { "ijiEx", "A1B3", "ijAiBEx" },
        { "EiEx", "A2", "EiAEx" },  /* the inner loop has not begun */
        { "EiEx", "0A2", "EiAEx" }, /* or is done */
        { "EEEx", "A2", "EEAEx", STACK_PYTHON },
        { "EiEx", "A0", "AEiEx", STACK_PYTHON },
        { "iEx", "", "iEx", STACK_PYTHON },
        { "Eix", "A9", "AEix", STACK_PYTHON }, /* the anchor is on no frame */
        { "iEiEx", "AB", "iABEiEx", STACK_PYTHON, .is_broken = true },
        { "xx", "A5B7", "xxAB", STACK_NO_UNWIND_INFO, STACK_NO_UNWIND_INFO },
        { "Eii", "A0B7", "AEiiB", STACK_TOO_DEEP, STACK_TOO_DEEP },
    };
    check(examples, ARRAY_LEN(examples), true);
}

static void each_old_frame_has_its_loop(void **state)
{
    static const struct example examples[] = {
        { "xEiEx", "AB", "xAEiBEx" },
        { "EiEiEx", "AB", "EiAEiBEx" },
        { "EEEEx", "AB", "AEBEEEx", STACK_PYTHON },
        { "Ex", "AB", "AEBx", STACK_PYTHON },
        { "Eix", "ABC", "AEixBC", STACK_UNREADABLE, STACK_UNREADABLE },
        { "EiggiEx", "A", "AEig" },
        { "EiEx", "AB-C-D", "AEiBCDEx" },  /* B and C pass on a throw */
        { "EiEx", "A-B-C", "EiABCEx" },    /* and A is about to take it */
        { "EiEiEx", "AB-C", "AEiBEiCEx" }, /* B calls a trace function */
        { "EiEx", "AB-CD", "AEiBCEDx", STACK_PYTHON },
    };
    check(examples, ARRAY_LEN(examples), false);
}

static void a_greenlet_ends_where_it_was_started(void **state)
{
    static const struct example examples[] = {
        { "EiggiEx", "A0", "AEig" },    { "Eiggxx", "A0", "AEig", STACK_WHOLE, STACK_NO_MAPPING },
        { "ggEiggEx", "A2", "ggAEig" }, { "ggiEx", "A3", "ggiAEx" }, /* the main one, in a switch */
        { "ggxiggEx", "", "ggxigg" }, /* one that runs only compiled code */
        { "giix", "", "giix" },       /* none, as the interpreter shuts down */
    };
    check(examples, ARRAY_LEN(examples), true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(anchors_place_frames),
        cmocka_unit_test(each_old_frame_has_its_loop),
        cmocka_unit_test(a_greenlet_ends_where_it_was_started),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
