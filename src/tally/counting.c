/* Reads the patterns. */
#include "tally/counting.h"

#include "base/alloc.h"
#include "base/text.h"

int counting_add_pattern(struct counting *counting, const char *text, struct error *err)
{
    /* With two colons it is a namespace of C++ or Rust. */
    const char *colon = strchrnul(text, ':');
    bool has_prefix = *colon && colon[1] != ':';
    struct count_pattern pattern = { text };
    if (has_prefix && text_starts_with(text, "syscall:"))
        pattern.kind = COUNTED_SYSCALL;
    else if (has_prefix && text_starts_with(text, "usdt:"))
        pattern.kind = COUNTED_USDT;
    const char *expression = pattern.kind == COUNTED_FUNCTION ? text : colon + 1;
    if (pattern.kind == COUNTED_USDT && !strchr(expression, ':'))
        return error_set(err, "'%s' names no probe; write usdt:PROVIDER:NAME", text);
    if (!*expression)
        return error_set(err, "'%s' names nothing; write a function's name, or syscall:NAME", text);
    /* By itself first, so that a fault is told as it was typed. */
    pattern.names = pattern_new(expression, err);
    if (pattern.names && pattern.kind != COUNTED_FUNCTION) {
        AUTO_FREE char *whole = alloc_printf("^(?:%s)$", expression);
        pattern_free(pattern.names);
        pattern.names = pattern_new(whole, err);
    }
    if (!pattern.names)
        return -1;
    vec_push(&counting->patterns, pattern);
    return 0;
}

bool counting_has_kind(const struct counting *counting, enum counted_kind kind)
{
    vec_for_each(pattern, &counting->patterns)
        if (pattern->kind == kind)
            return true;
    return false;
}

void counting_free(struct counting *counting)
{
    vec_for_each(pattern, &counting->patterns)
        pattern_free(pattern->names);
    vec_free(&counting->patterns);
}
