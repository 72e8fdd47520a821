/* The steps out of a stub that rest on its code, and are the same on every architecture. */
#include "base/alloc.h"
#include "runtime/hotspot/step.h"
#include "unwind/time_budget.h"

enum {
    RULE_FOOTPRINT = 96,
};

/* NULL if there is none. */
static const struct rule *find_rule(struct step *step)
{
    static int64_t paid_until_ns;
    bool after_call = !step->callee->registers.interrupted;
    uint64_t key = frame_ip(step->callee) * 2 + after_call;
    const struct rule *known = map_pointer(&step->blob->rules, key);
    if (known)
        return known;
    AUTO(time_budget_end) struct time_budget budget = time_budget_begin_on(&paid_until_ns);
    if (!time_budget_is_allowed(&budget) || !jvm_keep(step->jvm, RULE_FOOTPRINT)) {
        step->doubt = STACK_OVER_BUDGET;
        return NULL;
    }
    step->blob->kept_bytes += RULE_FOOTPRINT;
    const struct code code = step_code(step);
    struct rule rule;
    arch_emulate_to_return(&code, frame_ip(step->callee), after_call, &rule);
    return map_insert(&step->blob->rules, key, NULL)->pointer = alloc_copy(&rule, sizeof(rule));
}

bool step_by_instructions(struct step *step)
{
    const struct rule *rule = find_rule(step);
    struct way_out way;
    if (!rule || rule->kind != RULE_OFFSETS || !way_by_rule(step, rule, &way))
        return false;
    return rule->flags & RULE_TENTATIVE ? step_take_only(step, &way, 1) : step_take(step, way);
}

bool step_follows_call_of_stub(struct step *step, uint64_t ip)
{
    const struct blob *caller = code_cache_find(step->jvm, ip - 1);
    struct call call;
    return caller && find_call_before(caller, ip, &call) && call.is_direct &&
           blob_code_at(step->blob, call.target_addr).left;
}
