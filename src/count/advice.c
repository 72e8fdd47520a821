/* Says what a pattern has not counted, and why. */
#include "abi/calls.h"
#include "base/alloc.h"
#include "base/did_you_mean.h"
#include "count/callees.h"
#include "profile/call_counts.h"
#include "profile/notices.h"
#include "unwind/arch_probes.h"

static int refuse_syscall(const struct count_pattern *pattern, struct error *err)
{
    struct did_you_mean spelling = did_you_mean_for(strchr(pattern->text, ':') + 1);
    for (uint32_t number = 0; number < MAX_SYSCALLS; number++)
        if (arch_syscall_name(number))
            did_you_mean_consider(&spelling, arch_syscall_name(number));
    error_format(err, "--count '%s' names no system call", pattern->text);
    if (spelling.nearest)
        return error_remedy(err, "did you mean syscall:%s?", spelling.nearest);
    return error_remedy(err, "'man syscalls' lists them, and a new one goes by its number");
}

int callees_check(const struct callees *callees, struct error *err)
{
    for (size_t i = 0; i < callees->counting->patterns.len; i++) {
        const struct count_pattern *pattern = &callees->counting->patterns.items[i];
        const struct pattern_result *result = &callees->results[i];
        if (pattern->kind == COUNTED_SYSCALL && !result->counted)
            return refuse_syscall(pattern, err);
        if (result->refusal_is_final)
            return error_set(err, "--count '%s' %s", pattern->text, result->refusal);
    }
    return 0;
}

const char *callees_name_hottest(const struct callees *callees)
{
    const struct counted *hottest = NULL;
    vec_for_each(counted, &callees->counted)
        if (!hottest || counted->hits > hottest->hits)
            hottest = counted;
    return hottest ? hottest->name : "";
}

struct inline_search {
    const struct count_pattern *pattern;
    struct pattern_result *result;
};

static void match_inlined(void *context, const struct listed_function *function)
{
    struct inline_search *search = context;
    struct error err;
    if (!search->result->inlined &&
        pattern_match(search->pattern->names, function->name, strlen(function->name), &err) > 0)
        search->result->inlined = alloc_string(function->name);
}

static void seek_inlined(struct callees *callees, struct inline_search search)
{
    struct budget budget = budget_of(2 * NS_PER_SECOND);
    vec_for_each(origin, &callees->with_dwarf)
        if (!search.result->has_sought_inlined && !search.result->inlined)
            functions_visit_inlined(
                &(struct function_request){ (*origin)->binary, .budget = &budget }, match_inlined,
                &search);
    search.result->has_sought_inlined = true;
}

/* From malloc, or NULL if all is well. */
static char *explain(struct callees *callees, const struct count_pattern *pattern,
                     struct pattern_result *result)
{
    if (result->refusal)
        return alloc_printf("was left out of a file: it %s", result->refusal);
    if (result->library_functions && !pattern->is_answered)
        return alloc_printf("fits most names, so the %zu functions that it matches in libraries%s "
                            "were not counted; name those that you want",
                            result->library_functions,
                            callees->has_interpreter ? " and the interpreter" : "");
    if (result->counted || pattern->is_answered)
        return NULL;
    if (pattern->kind == COUNTED_USDT)
        return alloc_string("matches no probe in the files that were mapped; 'readelf -n FILE' "
                            "lists a file's probes");
    seek_inlined(callees, (struct inline_search){ pattern, result });
    if (result->inlined)
        return alloc_printf("matches only inlined functions, such as %s, which are never called; "
                            "count their callers, or build with inlining off",
                            result->inlined);
    return alloc_printf("matches no function; check the name, and that the function is neither "
                        "inlined nor in a stripped file%s",
                        callees->has_interpreter ? ", nor a built-in that C makes after its import"
                                                 : "");
}

/* Likewise, for a pattern that has counted something. */
static char *explain_inlining(struct callees *callees, const struct count_pattern *pattern,
                              struct pattern_result *result)
{
    if (!result->counted || pattern->kind != COUNTED_FUNCTION)
        return NULL;
    seek_inlined(callees, (struct inline_search){ pattern, result });
    return result->inlined ? alloc_printf("lacks the calls that were inlined, such as those of "
                                          "%.300s; count their callers, or build with inlining off",
                                          result->inlined)
                           : NULL;
}

/* Takes the reason, which may be NULL. */
static void tell_lack(struct profile *profile, const struct count_pattern *pattern, char *reason)
{
    if (!reason)
        return;
    AUTO_FREE char *text = alloc_printf("--count '%s' %s", pattern->text, reason);
    free(reason);
    profile_add_notice(profile, text);
    call_counts_note_lack(profile, pattern->text);
}

void callees_add_notices(struct callees *callees, struct profile *profile)
{
    for (size_t i = 0; i < callees->counting->patterns.len; i++) {
        const struct count_pattern *pattern = &callees->counting->patterns.items[i];
        tell_lack(profile, pattern, explain(callees, pattern, &callees->results[i]));
        tell_lack(profile, pattern, explain_inlining(callees, pattern, &callees->results[i]));
    }
    if (callees->unprobed) {
        notices_printf(
            profile, "the calls of %zu function%s, such as %s, are missing: %s",
            callees->unprobed_count, callees->unprobed_count == 1 ? "" : "s", callees->unprobed,
            callees->counted.len >= MAX_COUNTED
                ? "a recording counts up to 65,536 functions; write narrower patterns"
                : "no probe can be set in the vDSO or on some instructions; count their callers");
        call_counts_note_lack(profile, callees->unprobed);
    }
    if (callees->unread_path) {
        notices_printf(profile,
                       "some calls may be missing, as the symbols of %s were "
                       "not all read; raise --symbol-budget",
                       callees->unread_path);
        call_counts_note_lack(profile, "symbols");
    }
}
