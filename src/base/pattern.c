/* Drives PCRE2. */
#include "base/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>

#include "base/alloc.h"

enum {
    MAX_STEPS = 10 * 1000 * 1000,
    MAX_MEMORY_KIB = 64 << 10,
};

struct pattern {
    char *expression;
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
};

static struct pattern *compile(const char *expression, uint32_t options, struct error *err)
{
    int failure;
    PCRE2_SIZE offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)expression, PCRE2_ZERO_TERMINATED, options,
                                     &failure, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR reason[160];
        pcre2_get_error_message(failure, reason, sizeof(reason));
        error_format(err,
                     "'%.200s' is not a valid pattern: %s at offset %zu; put \\ before a character "
                     "that is meant literally",
                     expression, (const char *)reason, (size_t)offset);
        return NULL;
    }
    /* Where the system forbids generated code, PCRE2 interprets the pattern. */
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);

    struct pattern *pattern = alloc_one(struct pattern);
    *pattern = (struct pattern){ .expression = alloc_string(expression),
                                 .code = code,
                                 .match = pcre2_match_data_create(1, NULL),
                                 .limits = pcre2_match_context_create(NULL) };
    if (!pattern->match || !pattern->limits)
        alloc_fail();
    pcre2_set_match_limit(pattern->limits, MAX_STEPS);
    pcre2_set_heap_limit(pattern->limits, MAX_MEMORY_KIB);
    return pattern;
}

struct pattern *pattern_new(const char *expression, struct error *err)
{
    return compile(expression, PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C, err);
}

void pattern_free(struct pattern *pattern)
{
    if (!pattern)
        return;
    pcre2_match_context_free(pattern->limits);
    pcre2_match_data_free(pattern->match);
    pcre2_code_free(pattern->code);
    free(pattern->expression);
    free(pattern);
}

static int refuse_work(const struct pattern *pattern, struct error *err)
{
    return error_set(err,
                     "the pattern '%.200s' takes too much work to match; simplify its repetitions",
                     pattern->expression);
}

int pattern_match(struct pattern *pattern, const char *text, size_t size, struct error *err)
{
    PCRE2_SPTR subject = (PCRE2_SPTR)(size ? text : "");
    int result = pcre2_match(pattern->code, subject, size, 0, 0, pattern->match, pattern->limits);
    if (result == PCRE2_ERROR_JIT_STACKLIMIT)
        result = pcre2_match(pattern->code, subject, size, 0, PCRE2_NO_JIT, pattern->match,
                             pattern->limits);
    if (result >= 0 || result == PCRE2_ERROR_NOMATCH)
        return result >= 0;
    return refuse_work(pattern, err);
}

int pattern_replace(const char *expression, const struct buffer *text, const char *replacement,
                    struct buffer *out, struct error *err)
{
    AUTO(pattern_freep) struct pattern *pattern = compile(expression, 0, err);
    if (!pattern)
        return -1;
    PCRE2_SIZE size = text->len + 1;
    vec_reserve(out, size);
    if (pcre2_substitute(pattern->code, (PCRE2_SPTR)(text->len ? text->items : ""), text->len, 0,
                         PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_LITERAL, pattern->match,
                         pattern->limits, (PCRE2_SPTR)replacement, PCRE2_ZERO_TERMINATED,
                         (PCRE2_UCHAR *)out->items + out->len, &size) < 0)
        return refuse_work(pattern, err);
    out->len += size;
    return 0;
}
