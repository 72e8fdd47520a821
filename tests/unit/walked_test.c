/* The pairing of a walker's frames with eval loops, and the spelling of Perl and Ruby. */
#include "runtime/walked_merge.h"

#include <ctype.h>

#include "base/scope.h"
#include "runtime/perl/spelling.h"
#include "runtime/ruby/spelling.h"
#include "runtime/walked.h"
#include "unit.h"

static bool starts_method(void *natives, size_t native, uint64_t function_addr)
{
    return ((const char *)natives)[native] == (char)tolower((int)function_addr);
}

/*
 * All start at the leaf. In `natives`, L is a loop. In `entries`, a digit is a function, "|" ends a
 * run, and "/" is a switch of stacks. A capital is a native method, whose function is the small
 * letter. `expected` ends in "!" where the two contradict each other.
 */
static void assert_merged(const char *natives, const char *entries, bool natives_are_whole,
                          const char *expected)
{
    struct walked_stack stack = { .natives_are_whole = natives_are_whole,
                                  .entries_are_whole = true,
                                  .starts_method = starts_method,
                                  .context = (void *)natives };
    for (const char *c = natives; *c; c++)
        vec_push(&stack.natives, *c == 'L'   ? NATIVE_LOOP
                                 : *c == 'i' ? NATIVE_INTERPRETER
                                             : NATIVE_OTHER);
    for (const char *c = entries; *c; c++) {
        enum walked_kind kind = *c == '|'     ? WALKED_LOOP
                                : *c == '/'   ? WALKED_OTHER_STACK
                                : isupper(*c) ? WALKED_NATIVE_METHOD
                                              : WALKED_FUNCTION;
        vec_push(&stack.entries,
                 { .path = kind == WALKED_FUNCTION, .function_addr = (uint64_t)*c, .kind = kind });
    }
    AUTO(vec_release) vec_merged_frame merged = { 0 };
    bool agree = walked_merge(&stack, &merged);
    AUTO(buffer_free) struct buffer text = { 0 };
    vec_for_each(frame, &merged)
        buffer_add_char(&text, (frame->is_entry ? entries : natives)[frame->index]);
    buffer_add_text(&text, agree ? "" : "!");
    vec_free(&stack.natives);
    vec_free(&stack.entries);
    assert_string_equal(buffer_text(&text), expected);
}

static void each_run_lies_before_its_loop(void **state)
{
    assert_merged("aLbLc", "12|3|", true, "a12Lb3Lc");
    assert_merged("aLbLc", "|3|", true, "aLb3Lc");
}

static void the_counts_may_differ_by_one_at_the_leaf(void **state)
{
    assert_merged("LbLc", "3|", true, "Lb3Lc");
    assert_merged("bLc", "1|3|", true, "b3Lc");
}

static void any_other_difference_is_reported_and_loses_no_frame(void **state)
{
    assert_merged("LaLbLc", "3|", true, "3LaLbLc!");
    assert_merged("bLc", "12|3|", true, "b12Lc3!");
    assert_merged("ab", "1", true, "ab1!");
}

static void frames_go_on_where_the_native_stack_ends(void **state)
{
    assert_merged("aLb", "1|2|3|", false, "a1Lb23");
    assert_merged("aLb", "1|/23|", true, "a1Lb23");
    assert_merged("aLbLc", "1|/23|", true, "a1Lb23Lc");
}

static void a_native_method_lies_before_its_own_frames(void **state)
{
    assert_merged("LcbxaxLz", "1|BA2|", true, "1LcbBxaAx2Lz");
    assert_merged("axaxLz", "AA1|", true, "aAxaAx1Lz");
    /* The innermost has no frame yet, or the outer one has jumped to another function. */
    assert_merged("xaxLz", "AA1|", true, "xAaAx1Lz");
    assert_merged("bxLz", "BA1|", true, "bBxA1Lz");
    /* A fiber begins with them. */
    assert_merged("Lbxiz", "1|BA", true, "1LbBxAiz");
}

/* As under PHP's JIT, where no frame of the eval loop itself is left. */
static void a_broken_walk_cuts_a_stack_whose_loop_is_compiled_code(void **state)
{
    const struct walked_language language = { .cut_end = STACK_PHP, .jit_replaces_loop = true };
    const struct runtime_host host = { 0 };
    const struct code_range compiled = { .is_jit = true };
    AUTO(vec_release) vec_unwound_frame frames = { 0 };
    AUTO(vec_release) vec_u32 sites = { 0 };
    vec_push(&frames, { .range = &compiled });
    vec_push(&sites, 0);

    struct walked *walked = walked_start(&host, &language);
    walked->is_seen = true;
    walked_begin_sample(walked, &(struct raw_sample){ 0 }, &frames);
    walked->last_part.end = WALKED_BROKEN;
    walked_claim_jit_frame(walked);
    struct process process = { .lists_its_code = true };
    struct user_stack stack = { &process, &frames, STACK_WHOLE, &sites };
    walked_interleave(walked, &stack);
    walked_stop(walked);
    assert_int_equal(stack.end, STACK_PHP);
}

static void assert_ruby(const char *scope, const char *name, const char *path, const char *expected)
{
    struct walked_spelling spelling = { .path = path };
    ruby_spell(&(struct walked_texts){ WALKED_FUNCTION, name, scope, path }, &spelling);
    buffer_printf(&spelling.function, " %s", spelling.file);
    AUTO(buffer_free) struct buffer text = spelling.function;
    buffer_free(&spelling.made_path);
    assert_string_equal(buffer_text(&text), expected);
}

static void ruby_names_hold_nothing_that_differs_between_runs(void **state)
{
    assert_ruby("A::B", "rescue in block (2 levels) in <", "/x/a.rb",
                "rescue in block (2 levels) in A::B#< a.rb");
    assert_ruby("#<Module:0x00007f>::B", "f", "(eval at /tmp/x1/a.rb:3)", "f <eval>");
    assert_ruby("Made<up>", "f", "<internal:kernel>", "f <internal:kernel>");
    assert_ruby("Kernel", "require", "<internal:/usr/lib/kernel_require.rb>",
                "Kernel#require kernel_require.rb");
    assert_ruby("", "block in _app_views_a_html_erb___4114937410395870245_9160", "a.html.erb",
                "block in _app_views_a_html_erb a.html.erb");
    assert_ruby("", "__tilt_1240", "a.erb", "__tilt a.erb");
    assert_ruby("", "_reduce_12", "a.y", "_reduce_12 a.y");
    assert_ruby("", "__send__", "", "__send__ ");
}

static void assert_perl_file(enum walked_kind kind, const char *scope, const char *path,
                             const char *expected)
{
    struct walked_spelling spelling = { .path = path };
    perl_spell(&(struct walked_texts){ kind, "f", scope, path }, &spelling);
    buffer_free(&spelling.function);
    assert_string_equal(spelling.file, expected);
}

static void perl_files_are_named_as_require_names_them(void **state)
{
    assert_perl_file(WALKED_FUNCTION, "Shop::Cart", "/srv/app/Shop/Cart.pm", "Shop/Cart.pm");
    assert_perl_file(WALKED_FUNCTION, "Shop::Cart::Item", "Shop/Cart.pm", "Shop/Cart.pm");
    assert_perl_file(WALKED_FUNCTION, "Cart", "/srv/MyCart.pm", "MyCart.pm");
    assert_perl_file(WALKED_BLOCK, "", "/usr/share/perl/5.36/Pod/Man.pm", "Pod/Man.pm");
    assert_perl_file(WALKED_BLOCK, "", "/opt/lib/perl5/5.44/core_perl/Pod/Man.pm", "Pod/Man.pm");
    assert_perl_file(WALKED_TOP_LEVEL, "Pod/Man.pm", "/usr/share/perl/5.36/strict.pm",
                     "Pod/Man.pm");
    assert_perl_file(WALKED_TOP_LEVEL, "/tmp/x1/config.pl", "/tmp/x1/config.pl", "config.pl");
    assert_perl_file(WALKED_FUNCTION, "main", "(eval 17)[a.pl:3]", "<eval>");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_run_lies_before_its_loop),
        cmocka_unit_test(the_counts_may_differ_by_one_at_the_leaf),
        cmocka_unit_test(any_other_difference_is_reported_and_loses_no_frame),
        cmocka_unit_test(frames_go_on_where_the_native_stack_ends),
        cmocka_unit_test(a_native_method_lies_before_its_own_frames),
        cmocka_unit_test(a_broken_walk_cuts_a_stack_whose_loop_is_compiled_code),
        cmocka_unit_test(ruby_names_hold_nothing_that_differs_between_runs),
        cmocka_unit_test(perl_files_are_named_as_require_names_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
