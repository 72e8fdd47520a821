/* Perl: a BPF walker sends its frames, which are put among the native ones. */
#include "runtime/perl/interpreter.h"
#include "runtime/perl/spelling.h"
#include "runtime/walked.h"

static bool has_role(const struct walked_stack *stack, size_t index, enum native_role role)
{
    return index < stack->natives.len && stack->natives.items[index] == role;
}

/*
 * An eval in code that C has called starts a second loop, to catch its errors. That one goes on
 * after the eval, and has no context of its own. Only S_docatch lies between the two.
 */
static void merge_catching_loops(struct walked_stack *stack)
{
    for (size_t i = 0; i < stack->natives.len; i++)
        if (has_role(stack, i, NATIVE_LOOP) && has_role(stack, i + 1, NATIVE_INTERPRETER) &&
            has_role(stack, i + 2, NATIVE_LOOP))
            stack->natives.items[i] = NATIVE_INTERPRETER;
}

/* It is not running during BEGIN and END blocks, in other threads, and in many embedding programs.
 */
static bool runs_main_program(const struct walked_stack *stack)
{
    for (size_t i = 0; i < stack->natives.len; i++)
        if (has_role(stack, i, NATIVE_LOOP) && (has_role(stack, i + 1, NATIVE_MAIN_CALLER) ||
                                                has_role(stack, i + 2, NATIVE_MAIN_CALLER)))
            return true;
    return false;
}

static void adjust(struct walked_stack *stack)
{
    const size_t main_entries = 2; /* its frame and its loop */
    merge_catching_loops(stack);
    if (stack->natives_are_whole && stack->entries_are_whole &&
        stack->entries.len >= main_entries && !runs_main_program(stack))
        stack->entries.len -= main_entries;
}

const struct walked_language perl_language = {
    .id = RUNTIME_PERL,
    .frame_kind = FRAME_PERL,
    .cut_end = STACK_PERL,
    .library_prefix = "libperl",
    .plumbing = (const char *const[]){ "Perl_call_sv", "Perl_pp_entersub", "S_docatch",
                                       "S_run_body", NULL },
    .file_key = { interpreter_file_free },
    .recognise = perl_recognise,
    .spell = perl_spell,
    .adjust = adjust,
};

static void *start(const struct runtime_host *host)
{
    return walked_start(host, &perl_language);
}

const struct runtime perl_runtime = {
    .start = start,
    WALKED_MEMBERS,
    .cut_end = STACK_PERL,
    .cut_advice =
        "their Perl frames could not be followed to the root; see the limits in docs/perl.md",
};
