/* Hands text to jansson in parts of a bounded size, and words its complaints. */
#include "formats/json_document.h"

#include <sys/param.h>

#include "base/pattern.h"
#include "base/text.h"
#include "profile/frame_spelling.h"
#include "profile/measure.h"

/* What jansson allocates, roughly: for a container, and for any other value. */
enum {
    CONTAINER_COST = 256,
    VALUE_COST = 64,
};

enum {
    LONG_LIST_BYTES = 1 << 20
};

/* An object with this key stands for a long list, by its index. */
#define LONG_LIST_KEY "hotwalk:list"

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

static size_t cost_of(uint8_t c)
{
    return c == '{' || c == '[' ? CONTAINER_COST : c == ',' || c == ':' ? VALUE_COST : 0;
}

/* From a string's opening quote to its closing one, or else to the end. */
static size_t skip_string(struct cursor text, size_t at)
{
    for (at++; at < text.left && text.next[at] != '"';)
        at += text.next[at] == '\\' ? 2 : 1;
    return MIN(at, text.left);
}

static size_t skip_space(struct cursor text, size_t at)
{
    while (at < text.left && text.next[at] && strchr(" \t\r\n", text.next[at]))
        at++;
    return at;
}

/* Finds the comma or the bracket that ends an item of a list, or else the end of the text. */
static size_t find_item_end(struct cursor text, size_t at, size_t *cost)
{
    *cost = VALUE_COST;
    for (size_t depth = 0; at < text.left; at++) {
        uint8_t c = text.next[at];
        if (!depth && (c == ',' || c == ']' || c == '}'))
            return at;
        *cost += cost_of(c);
        if (c == '"')
            at = skip_string(text, at);
        else if (c == '[' || c == '{')
            depth++;
        else if (c == ']' || c == '}')
            depth--;
    }
    return text.left;
}

static struct long_list scan_list(struct cursor text, size_t start)
{
    struct long_list list = { .start = start };
    for (size_t at = start, cost;; at = list.end + 1) {
        list.end = find_item_end(text, at, &cost);
        bool goes_on = list.end < text.left && text.next[list.end] == ',';
        list.len += goes_on || skip_space(text, at) < list.end;
        if (!goes_on)
            return list;
    }
}

/* The members that every reader takes through a struct json_list. */
static bool may_be_long(struct cursor quoted_key)
{
    static const char *const keys[] = {
        "\"nodes\"",  "\"samples\"", "\"timeDeltas\"", "\"timestamps\"",  "\"values\"",
        "\"frames\"", "\"weights\"", "\"events\"",     "\"traceEvents\"",
    };
    for (size_t i = 0; i < ARRAY_LEN(keys); i++)
        if (cursor_starts_with(quoted_key, keys[i]))
            return true;
    return false;
}

static int refuse_cost(size_t at, struct error *err)
{
    return error_set(err,
                     "byte %zu: the JSON has more values than the limit of %s of memory holds; "
                     "split the profile, or store it as pprof",
                     at, units_bytes(JSON_MAX_COST).text);
}

static int refuse_byte(size_t at, const char *reason, struct error *err)
{
    return error_set(err, "byte %zu: the JSON is cut short or corrupt (%s); get a whole copy", at,
                     reason);
}

/* Copies the text with a stand-in for each long list, and checks the cost of the rest. */
static int shorten(struct json_document *document, struct buffer *out, struct error *err)
{
    struct cursor text = document->text;
    size_t cost = 0, copied = 0, key = text.left, measured = 0;
    size_t first = skip_space(text, 0);
    for (size_t at = first; at < text.left; at++) {
        cost += cost_of(text.next[at]);
        if (cost > JSON_MAX_COST)
            return refuse_cost(at, err);
        if (text.next[at] == '"')
            at = skip_string(text, key = at);
        else if (text.next[at] == '[' && at >= measured &&
                 (at == first || may_be_long(cursor_at(text, key)))) {
            struct long_list list = scan_list(text, at + 1);
            measured = list.end;
            /* A trace that is a bare list may lack its closing bracket, whatever its length. */
            if (at != first && list.end - at < LONG_LIST_BYTES)
                continue;
            if (list.end < text.left ? text.next[list.end] != ']' : at != first)
                return refuse_byte(list.end, "a list is not closed", err);
            buffer_add(out, text.next + copied, at - copied);
            buffer_printf(out, "{\"" LONG_LIST_KEY "\":%zu}", document->long_lists.len);
            list.shortened_end = out->len;
            vec_push(&document->long_lists, list);
            at = list.end;
            copied = MIN(at + 1, text.left);
        }
    }
    buffer_add(out, text.next + copied, text.left - copied);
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

static json_t *load(const char *text, size_t size, json_error_t *failure)
{
    const size_t flags = JSON_ALLOW_NUL | JSON_DECODE_ANY;
    json_t *value = json_loadb(text, size, flags, failure);
    AUTO(buffer_free) struct buffer repaired = { 0 };
    struct error ignored;
    if (value || add_repaired(&repaired, text, size, &ignored) < 0)
        return value;
    return json_loadb(repaired.items, repaired.len, flags, failure);
}

static size_t original_offset(const struct json_document *document, size_t shortened_offset)
{
    size_t offset = shortened_offset;
    vec_for_each(list, &document->long_lists)
        if (list->shortened_end <= shortened_offset)
            offset = shortened_offset - list->shortened_end + list->end + 1;
    return offset;
}

int json_document_parse(struct json_document *document, struct cursor text, struct error *err)
{
    AUTO(buffer_free) struct buffer shortened = { 0 };
    document->text = text;
    if (shorten(document, &shortened, err) < 0)
        return -1;
    json_error_t failure;
    document->root = load(shortened.items, shortened.len, &failure);
    if (document->root)
        return 0;
    if (!*failure.text || json_error_code(&failure) == json_error_out_of_memory)
        return error_set(err, "out of memory for the JSON; raise the memory limit");
    if (document->long_lists.len)
        return refuse_byte(original_offset(document, (size_t)failure.position), failure.text, err);
    if (json_error_code(&failure) == json_error_stack_overflow)
        return error_set(err,
                         "line %d, column %d: the JSON is nested deeper than the limit of %d "
                         "levels; flatten it",
                         failure.line, failure.column, JSON_PARSER_MAX_DEPTH);
    return error_set(err,
                     "line %d, column %d: the JSON is cut short or corrupt (%s); get a whole copy",
                     failure.line, failure.column, failure.text);
}

void json_document_free(struct json_document *document)
{
    json_decref(document->root);
    vec_free(&document->long_lists);
}

struct json_list json_list_open(struct json_document *document, const json_t *value)
{
    int64_t index;
    if (!member_whole(json_object_get(value, LONG_LIST_KEY), &index) ||
        (uint64_t)index >= document->long_lists.len)
        return (struct json_list){ json_is_array(value), json_array_size(value), .array = value };
    const struct long_list *list = &document->long_lists.items[index];
    return (struct json_list){ true, list->len, .document = document, .at = list->start };
}

json_t *json_list_next(struct json_list *list)
{
    struct json_document *document = list->document;
    if (!document)
        return json_array_get(list->array, list->index++);
    json_list_close(list);
    if (list->index++ >= list->len || *document->failure.message)
        return NULL;
    size_t start = list->at, end = find_item_end(document->text, start, &list->item_cost);
    list->at = end + 1;
    if (list->item_cost > JSON_MAX_COST) {
        refuse_cost(start, &document->failure);
        return NULL;
    }
    json_error_t failure;
    list->item = load((const char *)document->text.next + start, end - start, &failure);
    if (!list->item)
        refuse_byte(start + (size_t)failure.position, failure.text, &document->failure);
    return list->item;
}

void json_list_close(struct json_list *list)
{
    json_decref(take_pointer(list->item));
}
