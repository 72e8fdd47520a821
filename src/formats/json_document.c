/* Prepares text for jansson, and words its complaints. */
#include "formats/json_document.h"

#include "base/pattern.h"
#include "base/text.h"
#include "profile/frame_spelling.h"
#include "profile/measure.h"

/* What jansson allocates, roughly: for a container, and for any other value. */
enum {
    CONTAINER_COST = 256,
    VALUE_COST = 64,
    MAX_COST = 1 << 30,
};

const char *member_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

bool member_whole(const json_t *number, int64_t *value)
{
    *value =
        json_is_integer(number) ? json_integer_value(number) : value_round(json_real_value(number));
    return json_is_integer(number) ||
           (json_is_real(number) && (double)*value == json_real_value(number));
}

int64_t member_whole_or_zero(const json_t *object, const char *key)
{
    int64_t value;
    return member_whole(json_object_get(object, key), &value) ? value : 0;
}

struct frame member_frame(struct profile *profile, const json_t *name, const char *path,
                          double line)
{
    struct frame frame = frame_from_spelling(
        profile, json_is_string(name) ? json_string_value(name) : "", json_string_length(name));
    if (*path)
        frame.path = profile_add_string(profile, path);
    if (!frame.file)
        frame.file = profile_add_string(profile, text_basename(path));
    if (!frame.line && line >= 1 && line <= UINT32_MAX)
        frame.line = frame.start_line = (uint32_t)line;
    return frame;
}

static int check_cost(const char *text, size_t size, struct error *err)
{
    size_t cost = 0;
    bool in_string = false;
    for (size_t at = 0; at < size;) {
        char c = text[at];
        at += c == '\\' ? 2 : 1;
        in_string ^= c == '"';
        if (!in_string)
            cost += c == '{' || c == '[' ? CONTAINER_COST : c == ',' || c == ':' ? VALUE_COST : 0;
        if (cost > MAX_COST)
            return error_set(err,
                             "byte %zu: the JSON has more values than the limit of %s of memory "
                             "holds; split the profile, or store it as pprof",
                             at, units_bytes(MAX_COST).text);
    }
    return 0;
}

/* Profilers cut long names inside a character, and jansson would refuse the whole file for it. */
static int add_repaired(struct buffer *out, const char *text, size_t size, struct error *err)
{
    /* Passes over an escaped backslash and a whole pair of surrogates, and matches a lone one. */
    static const char lone_surrogate[] =
        "\\\\(?:(?:\\\\|u[dD][89abAB][[:xdigit:]]{2}\\\\u[dD][c-fC-F])(*SKIP)(*FAIL)"
        "|u[dD][89a-fA-F][[:xdigit:]]{2})";
    AUTO(buffer_free) struct buffer valid = { 0 };
    text_add_valid(&valid, text, size);
    return pattern_replace(lone_surrogate, &valid, "\\ufffd", out, err);
}

json_t *json_document_parse(const char *text, size_t size, struct error *err)
{
    AUTO(buffer_free) struct buffer prepared = { 0 };
    if (check_cost(text, size, err) < 0 || add_repaired(&prepared, text, size, err) < 0)
        return NULL;
    json_error_t failure;
    json_t *root = json_loadb(prepared.items, prepared.len, JSON_ALLOW_NUL, &failure);
    if (root)
        return root;
    if (!*failure.text || json_error_code(&failure) == json_error_out_of_memory)
        error_format(err, "out of memory for the JSON; raise the memory limit");
    else if (json_error_code(&failure) == json_error_stack_overflow)
        error_format(err,
                     "line %d, column %d: the JSON is nested deeper than the limit of %d "
                     "levels; flatten it",
                     failure.line, failure.column, JSON_PARSER_MAX_DEPTH);
    else
        error_format(err,
                     "line %d, column %d: the JSON is cut short or corrupt (%s); get a whole copy",
                     failure.line, failure.column, failure.text);
    return NULL;
}
