/* Escapes and separates JSON values. */
#include "base/json.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"

static struct buffer *begin_value(struct json *json)
{
    if (json->follows_value)
        buffer_add_char(json->out, ',');
    json->follows_value = true;
    return json->out;
}

void json_open_object(struct json *json)
{
    buffer_add_char(begin_value(json), '{');
    json->follows_value = false;
}

void json_close_object(struct json *json)
{
    buffer_add_char(json->out, '}');
    json->follows_value = true;
}

void json_open_array(struct json *json)
{
    buffer_add_char(begin_value(json), '[');
    json->follows_value = false;
}

void json_close_array(struct json *json)
{
    buffer_add_char(json->out, ']');
    json->follows_value = true;
}

struct json *json_key(struct json *json, const char *key)
{
    json_add_text(json, key);
    buffer_add_char(json->out, ':');
    json->follows_value = false;
    return json;
}

void json_add_text(struct json *json, const char *text)
{
    json_add_bytes(json, text, strlen(text));
}

static bool is_plain(unsigned char c)
{
    return c >= 0x20 && c < 0x7f && c != '"' && c != '\\' && c != '<' && c != '>' && c != '&';
}

/* Returns how many bytes the character took. */
static size_t add_special(struct buffer *out, const char *text, size_t size)
{
    uint32_t c = 0xfffd;
    size_t length = text_decode(text, size, &c);
    if (c == '"' || c == '\\')
        buffer_printf(out, "\\%c", (char)c);
    else if (c < 0xa0 || c == 0x2028 || c == 0x2029)
        buffer_printf(out, "\\u%04x", c);
    else
        text_encode(out, c);
    return length ? length : 1;
}

void json_add_bytes(struct json *json, const char *text, size_t size)
{
    struct buffer *out = begin_value(json);
    buffer_add_char(out, '"');
    for (size_t done = 0; done < size;) {
        size_t start = done;
        while (done < size && is_plain((unsigned char)text[done]))
            done++;
        buffer_add(out, text + start, done - start);
        if (done < size)
            done += add_special(out, text + done, size - done);
    }
    buffer_add_char(out, '"');
}

void json_add_int(struct json *json, int64_t value)
{
    json_add_fixed(json, value, 0);
}

void json_add_fixed(struct json *json, int64_t value, unsigned decimals)
{
    units_add_fixed(begin_value(json), value, decimals);
}

void json_add_double(struct json *json, double value)
{
    if (isfinite(value))
        buffer_printf(begin_value(json), "%.15g", value);
    else
        json_add_null(json);
}

void json_add_bool(struct json *json, bool value)
{
    buffer_add_text(begin_value(json), value ? "true" : "false");
}

void json_add_null(struct json *json)
{
    buffer_add_text(begin_value(json), "null");
}

void json_add_encoded(struct json *json, const char *value)
{
    buffer_add_text(begin_value(json), value);
}
