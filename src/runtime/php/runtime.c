/* PHP: a BPF walker sends its frames, which are put among the native ones. */
#include "base/text.h"
#include "runtime/php/abi.h"
#include "runtime/php/interpreter.h"
#include "runtime/walked.h"
#include "unwind/walk.h"

#define CLOSURE "{closure"

static void spell(const struct walked_texts *texts, struct walked_spelling *spelling)
{
    const char *name = texts->kind == WALKED_TOP_LEVEL ? "{main}" : texts->name;
    /* From 8.4 a closure's name holds its path and line, which would differ from run to run. */
    if (strstr(name, CLOSURE))
        name = CLOSURE "}";
    buffer_printf(&spelling->function, "%s%s%s", texts->scope, *texts->scope ? "::" : "", name);
    spelling->file = text_basename(texts->path);
}

const struct walked_language php_language = {
    .id = RUNTIME_PHP,
    .frame_kind = FRAME_PHP,
    .cut_end = STACK_PHP,
    .library_prefix = "libphp",
    .jit_name = "[PHP JIT]",
    .jit_replaces_loop = true,
    .plumbing = (const char *const[]){ "ZEND_", "zend_call_", "zend_execute",
                                       "zend_generator_resume", "execute_internal", NULL },
    .file_key = { interpreter_file_free },
    .recognise = php_recognise,
    .spell = spell,
};

static void *start(const struct runtime_host *host)
{
    return walked_start(host, &php_language);
}

/* All handlers have one rule. The larger of two passes over one that happens to be returning. */
static struct rule rule_of_handlers(struct walk *walk, struct binary *binary, struct fde_range loop)
{
    uint64_t third = (loop.end_vaddr - loop.start_vaddr) / 3;
    struct rule rules[2];
    for (size_t i = 0; i < ARRAY_LEN(rules); i++)
        rules[i] = rule_cache_find(walk->rules, binary, binary_id(binary),
                                   loop.start_vaddr + (i + 1) * third, QUERY_INTERRUPTED);
    return rules[rules[1].cfa_offset > rules[0].cfa_offset];
}

/* Whether the rule leads to a call through zend_execute_ex. */
static bool leaves_loop(struct walk *walk, const struct rule *rule, const struct binary *binary,
                        const struct frame_state *callee, struct frame_state *caller)
{
    return rule->kind == RULE_OFFSETS && walk_try_rule(walk, rule, callee, caller) &&
           caller->range->binary == binary && caller->rule.flags & RULE_AFTER_INDIRECT_CALL;
}

/*
 * In gcc's builds execute_ex jumps to compiled code, which goes on in its frame. A stub that such
 * code calls has a frame of its own, and is left to the unwinder's guesses.
 */
static bool step_generated(void *state, struct walk *walk, const struct frame_state *callee,
                           struct frame_state *caller)
{
    struct walked *walked = state;
    if (walked->last_part.end == WALKED_GOES_ON)
        return false;
    /* It lies in opcache's shared memory, unlike that of regular expressions. */
    const struct origin *origin =
        origins_find(&walked->host->processes->origins, callee->range->tag);
    if (!origin || !origin->is_shared)
        return false;
    walked_claim_jit_frame(walked);
    const struct code_range *range = walk_find_range(walk, walked->last_part.loop_addr);
    const struct interpreter_file *file =
        range ? readable_file_of(&php_language, range->binary) : NULL;
    if (!file)
        return false;
    struct binary *binary = range->binary;
    struct rule rule = rule_of_handlers(walk, binary, file->loops[0]);
    bool found = leaves_loop(walk, &rule, binary, callee, caller);
    if (!found && !callee->registers.interrupted && rule.cfa_register == REGISTER_SP) {
        rule.cfa_offset += PHP_TRACE_EXIT_SIZE;
        found = leaves_loop(walk, &rule, binary, callee, caller);
    }
    return found && !interpreter_file_is_loop(file, frame_ip(caller) - caller->range->bias);
}

const struct runtime php_runtime = {
    .start = start,
    WALKED_MEMBERS,
    .unwind = { .step_generated = step_generated },
    .cut_end = STACK_PHP,
    .cut_advice =
        "their PHP frames could not be followed to the root; see the limits in docs/php.md",
    .jit_advice =
        (const struct jit_advice[]){
            { "php", JIT_UNFOLLOWED "run PHP with -d opcache.jit=disable",
              "it is most likely that of regular expressions, which -d pcre.jit=0 turns off" },
            { 0 } },
};
