/* Ruby: a BPF walker sends its frames, which are put among the native ones. */
#include "runtime/ruby/interpreter.h"
#include "runtime/ruby/machine_code.h"
#include "runtime/ruby/spelling.h"

const struct walked_language ruby_language = {
    .id = RUNTIME_RUBY,
    .frame_kind = FRAME_RUBY,
    .cut_end = STACK_RUBY,
    .library_prefix = "libruby",
    .jit_name = "[Ruby JIT]",
    .plumbing =
        (const char *const[]){ "vm_", "rb_vm_", "invoke_", "call_cfunc", "ractor_safe_call_cfunc",
                               "rb_yield", "rb_funcall", "rb_call", "rb_iseq_eval", "jit_exec",
                               "mjit_exec", "send_internal", "yield_under", "rb_iterate",
                               "rb_block_call", "iterate_method", "builtin_invoker", NULL },
    .file_key = { interpreter_file_free },
    .recognise = ruby_recognise,
    .calls_method = ruby_calls_method,
    .spell = ruby_spell,
};

static void *start(const struct runtime_host *host)
{
    return walked_start(host, &ruby_language);
}

const struct runtime ruby_runtime = {
    .start = start,
    WALKED_MEMBERS,
    .unwind = { .step_generated = yjit_step },
    .cut_end = STACK_RUBY,
    .cut_advice =
        "their Ruby frames could not be followed to the root; see the limits in docs/ruby.md",
    .jit_advice =
        (const struct jit_advice[]){
            { "ruby", JIT_UNFOLLOWED "use a Ruby that docs/ruby.md lists, or run it without YJIT" },
            { 0 } },
};
