/*
 * Pairs by counting. A group is the frames up to a WALKED_LOOP. Only at the leaf may the counts
 * differ, and by one: a frame is pushed before its loop is entered, and popped before that returns.
 */
#include "runtime/walked_merge.h"

#include "base/reverse.h"

#include <stddef.h>

enum {
    MAX_METHOD_DISTANCE = 64, /* in native frames, from one method to the next */
};

struct merge {
    const struct walked_stack *stack;
    vec_merged_frame *merged;
    size_t native, entry;
};

size_t walked_count_loops(const struct walked_stack *stack)
{
    size_t count = 0;
    vec_for_each(role, &stack->natives)
        count += *role == NATIVE_LOOP;
    return count;
}

static size_t distance(size_t a, size_t b)
{
    return a > b ? a - b : b - a;
}

/* The groups whose loops the native stack has. It may or may not go on past a switch of stacks. */
static size_t count_groups(const struct walked_stack *stack, size_t loops, bool *is_all)
{
    size_t count = 0, nearest = SIZE_MAX;
    vec_for_each(entry, &stack->entries) {
        count += entry->kind == WALKED_LOOP;
        if (entry->kind == WALKED_OTHER_STACK && distance(count, loops) < distance(nearest, loops))
            nearest = count;
    }
    *is_all = distance(count, loops) < distance(nearest, loops);
    return *is_all ? count : nearest;
}

static size_t next_loop(const struct merge *merge)
{
    size_t native = merge->native;
    while (native < merge->stack->natives.len && merge->stack->natives.items[native] != NATIVE_LOOP)
        native++;
    return native;
}

static size_t end_of_group(const struct merge *merge)
{
    size_t entry = merge->entry;
    while (entry < merge->stack->entries.len &&
           merge->stack->entries.items[entry++].kind != WALKED_LOOP)
        continue;
    return entry;
}

static void take_natives(struct merge *merge, size_t end)
{
    for (; merge->native < end; merge->native++)
        vec_push(merge->merged, { (uint32_t)merge->native, false });
}

static void take_entries(struct merge *merge, size_t end)
{
    for (; merge->entry < end; merge->entry++)
        if (merge->stack->entries.items[merge->entry].kind >= WALKED_FUNCTION)
            vec_push(merge->merged, { (uint32_t)merge->entry, true });
}

/* The outermost native frame before `end` with which the entry begins, plus 1; or 0. */
static size_t find_method(const struct merge *merge, const struct walked_entry *entry, size_t end)
{
    const struct walked_stack *stack = merge->stack;
    if (entry->kind != WALKED_NATIVE_METHOD || !stack->starts_method)
        return 0;
    for (size_t native = end; native > merge->native && end - native < MAX_METHOD_DISTANCE;
         native--)
        if (stack->starts_method(stack->context, native - 1, entry->function_addr))
            return native;
    return 0;
}

/*
 * Takes the natives and the entries up to these ends. The entries go to the root's side, except
 * that a native method goes just before its own frames. It works from the root, since the innermost
 * method may have no frame yet.
 */
static void take_group(struct merge *merge, size_t native_end, size_t entry_end)
{
    size_t start = merge->merged->len, native = native_end, unsought = native_end;
    for (size_t entry = entry_end; entry-- > merge->entry;) {
        if (merge->stack->entries.items[entry].kind < WALKED_FUNCTION)
            continue;
        size_t found = find_method(merge, &merge->stack->entries.items[entry], unsought);
        while (native > (found ?: unsought))
            vec_push(merge->merged, { (uint32_t)--native, false });
        vec_push(merge->merged, { (uint32_t)entry, true });
        unsought = found ? found - 1 : unsought;
    }
    while (native > merge->native)
        vec_push(merge->merged, { (uint32_t)--native, false });
    if (merge->merged->len > start)
        array_reverse(merge->merged->items + start, merge->merged->len - start);
    merge->native = native_end;
    merge->entry = entry_end;
}

/* A thread or a fiber may begin with native methods, which need no loop. */
static void take_first_methods(struct merge *merge)
{
    const struct walked_stack *stack = merge->stack;
    size_t entry_end = merge->entry, native_end = stack->natives.len;
    while (entry_end < stack->entries.len &&
           stack->entries.items[entry_end].kind == WALKED_NATIVE_METHOD)
        entry_end++;
    while (native_end > merge->native && stack->natives.items[--native_end] == NATIVE_OTHER)
        continue;
    take_group(merge, stack->natives_are_whole ? native_end : stack->natives.len, entry_end);
}

/* Leaves out a function that is ready but not running, as between a sort's comparisons. */
static bool skip_idle_group(struct merge *merge)
{
    size_t end = end_of_group(merge), functions = 0;
    for (size_t i = merge->entry; i < end; i++) {
        uint32_t kind = merge->stack->entries.items[i].kind;
        functions += kind == WALKED_FUNCTION || kind == WALKED_TOP_LEVEL;
    }
    if (functions <= 1)
        merge->entry = end;
    return functions <= 1;
}

/* Whether source code is among the rest. A built-in function can be called without any loop. */
static bool rest_has_source(const struct merge *merge)
{
    for (size_t i = merge->entry; i < merge->stack->entries.len; i++)
        if (merge->stack->entries.items[i].path &&
            merge->stack->entries.items[i].kind != WALKED_BLOCK)
            return true;
    return false;
}

bool walked_merge(const struct walked_stack *stack, vec_merged_frame *merged)
{
    struct merge merge = { stack, merged };
    merged->len = 0;
    bool has_all_loops, agree = true;
    size_t loops = walked_count_loops(stack), groups = count_groups(stack, loops, &has_all_loops);
    bool can_count = stack->natives_are_whole && stack->entries_are_whole;
    if (can_count && loops == groups + 1)
        take_natives(&merge, next_loop(&merge) + 1);
    else if (can_count && groups == loops + 1 && skip_idle_group(&merge))
        groups--;
    else if (can_count)
        agree = loops == groups;

    for (; (groups || !can_count) && next_loop(&merge) < stack->natives.len; groups--) {
        size_t loop = next_loop(&merge);
        take_group(&merge, loop, end_of_group(&merge));
        take_natives(&merge, loop + 1);
    }
    take_first_methods(&merge);
    take_natives(&merge, stack->natives.len);
    if (can_count && agree && has_all_loops && !rest_has_source(&merge))
        return true;
    take_entries(&merge, stack->entries.len);
    return !can_count || (agree && !has_all_loops);
}
