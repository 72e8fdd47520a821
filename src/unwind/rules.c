/* Tries, in order: fixed sequences, Go's tables, call frame information, and the instructions. */
#include "unwind/rules.h"

#include <sys/mman.h>

#include "base/alloc.h"
#include "unwind/cfi.h"
#include "unwind/go.h"
#include "unwind/trace.h"

struct rule_cache *rule_cache_new(void)
{
    /* A mapping is aligned, and costs memory only where it is used. */
    void *cache = mmap(NULL, sizeof(struct rule_cache), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (cache == MAP_FAILED)
        alloc_fail();
    return cache;
}

void rule_cache_free(struct rule_cache *cache)
{
    if (cache)
        munmap(cache, sizeof(*cache));
}

static struct rule rule_from_instructions(const struct code *code, uint64_t vaddr, bool is_return)
{
    struct rule rule, framed;
    uint64_t setup_vaddr;
    bool is_proven =
        trace_to_return(code, vaddr, is_return, &rule) && !(rule.flags & RULE_TENTATIVE);
    if (!is_proven && code_find_frame_setup(code, vaddr, &setup_vaddr) &&
        trace_from_start(code, setup_vaddr, vaddr, &framed))
        rule = framed;
    rule.flags |= RULE_TRACED;
    if (code_is_in_entry(code, vaddr - is_return))
        rule.flags |= RULE_IN_ENTRY;
    if (code_follows_clone(code, vaddr))
        rule.flags |= RULE_AFTER_CLONE;
    return rule;
}

struct rule rule_compile(struct binary *binary, uint64_t vaddr, enum rule_query query)
{
    const struct code code = { .binary = binary };
    bool is_return = query == QUERY_RETURN || query == QUERY_TRACED_RETURN;
    if (query >= QUERY_TRACED_INTERRUPTED)
        return rule_from_instructions(&code, vaddr, is_return);
    if (code_is_signal_return(&code, vaddr, is_return))
        return (struct rule){ .kind = RULE_SIGNAL, .flags = RULE_PLANTED };

    struct rule rule;
    if (go_rule(binary, vaddr, is_return, &rule))
        return rule;

    struct x86_instruction call;
    bool follows_call = is_return && code_call_before(&code, vaddr, &call);
    if (is_return && !follows_call && code_is_coroutine_return(&code, vaddr))
        return (struct rule){ .kind = RULE_ROOT, .flags = RULE_PLANTED };

    /* A call may end its function, so look up the byte before a return address. */
    bool has_entry = cfi_rule(binary, vaddr - is_return, &rule);
    if (is_return && !follows_call &&
        !(has_entry && (rule.kind == RULE_ROOT || rule.flags & RULE_INTERRUPTS)))
        return (struct rule){ .flags = RULE_BAD_RETURN };
    if (!has_entry)
        rule = rule_from_instructions(&code, vaddr, is_return);
    if (follows_call && call.operation == X86_CALL_INDIRECT)
        rule.flags |= RULE_AFTER_INDIRECT_CALL;
    return rule;
}
