/* Parses a JSON document within a bound on memory, and hands it to the reader of its layout. */
#include "formats/json_read.h"

#include "base/text.h"
#include "profile/display.h"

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

/* The code unit of a "\uD83D" at `text`, or 0. */
static unsigned long escaped_unit(const char *text, size_t size)
{
    char digits[5] = { 0 };
    if (size < 6 || text[0] != '\\' || text[1] != 'u')
        return 0;
    memcpy(digits, text + 2, 4);
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtoul(digits, NULL, 16) : 0;
}

/* Copies one character or escape, and returns its size. Names can be cut inside a character. */
static size_t copy_repaired(struct buffer *out, const char *text, size_t size)
{
    uint32_t code_point;
    size_t length = text_decode(text, size, &code_point);
    unsigned long unit = escaped_unit(text, size);
    if ((unit & 0xfc00) == 0xd800 && (escaped_unit(text + 6, size - 6) & 0xfc00) == 0xdc00) {
        length = 12;
    } else if ((unit & 0xf800) == 0xd800 || !length) {
        text_encode(out, 0xfffd);
        return length ? 6 : 1;
    } else if (*text == '\\' && size > 1) {
        length = 2;
    }
    buffer_add(out, text, length);
    return length;
}

/* Copies the text without what jansson refuses in names, and counts the cost of parsing it. */
static int prepare(struct buffer *out, const char *text, size_t size, struct error *err)
{
    size_t cost = 0;
    bool in_string = false;
    for (size_t at = 0; at < size;) {
        char c = text[at];
        if (c == '\\' || (c & 0x80)) {
            at += copy_repaired(out, text + at, size - at);
            continue;
        }
        buffer_add_char(out, text[at++]);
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

static json_t *parse(const char *text, size_t size, struct error *err)
{
    AUTO(buffer_free) struct buffer prepared = { 0 };
    if (prepare(&prepared, text, size, err) < 0)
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

int json_profile_read(struct profile_builder *builder, const char *text, size_t size)
{
    json_auto_t *root = parse(text, size, builder->err);
    if (!root)
        return -1;
    if (json_object_get(root, "nodes") || json_object_get(root, "head"))
        return cpuprofile_read(builder, root);
    if (json_object_get(root, "profiles"))
        return speedscope_read(builder, root);
    return error_set(builder->err,
                     "the JSON has neither the \"nodes\" of a .cpuprofile nor the "
                     "\"profiles\" of speedscope; give one of those, pprof or folded text");
}
