/* A class that is made at run time has an address, a counter or a hash in its name. */
#include "runtime/hotspot/names.h"

#include "base/text.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define LETTERS_AND_DIGITS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* Where `before` and `separator` meet in a name, the separator and the run after it are left out.
 */
static const struct {
    const char *before, *separator, *varying;
} varying_parts[] = {
    { "", "+0x", HEX_DIGITS }, /* any hidden class */
    { "$$Lambda", "$", DIGITS },
    { "/$Proxy", "", DIGITS },
    { "jdk/proxy", "", DIGITS },
    { "/GeneratedMethodAccessor", "", DIGITS },
    { "/GeneratedConstructorAccessor", "", DIGITS },
    { "/GeneratedSerializationConstructorAccessor", "", DIGITS },
    { "CGLIB", "$$", HEX_DIGITS },
    { "$ByteBuddy", "$", LETTERS_AND_DIGITS },
    { "$HibernateProxy", "$", LETTERS_AND_DIGITS },
    { "$MockitoMock", "$", LETTERS_AND_DIGITS },
};

/* How many bytes at `offset` to leave out. */
static size_t varying_size(const char *name, size_t offset)
{
    for (size_t i = 0; i < ARRAY_LEN(varying_parts); i++) {
        const char *before = varying_parts[i].before, *separator = varying_parts[i].separator;
        if (!text_starts_with(name + offset, separator) || offset < strlen(before) ||
            !text_starts_with(name + offset - strlen(before), before))
            continue;
        size_t run = strspn(name + offset + strlen(separator), varying_parts[i].varying);
        if (run)
            return strlen(separator) + run;
    }
    return 0;
}

/* The JVM's UTF-8 has a character beyond 16 bits as two surrogates. Returns the bytes used. */
static size_t add_character(struct buffer *out, const char *text)
{
    const uint8_t *bytes = (const uint8_t *)text;
    if (bytes[0] != 0xed || strnlen(text, 6) < 6 || bytes[1] >> 4 != 0xa || bytes[3] != 0xed ||
        bytes[4] >> 4 != 0xb) {
        buffer_add_char(out, *text);
        return 1;
    }
    text_encode(out, 0x10000U + ((bytes[1] & 0xfU) << 16 | (bytes[2] & 0x3fU) << 10 |
                                 (bytes[4] & 0xfU) << 6 | (bytes[5] & 0x3fU)));
    return 6;
}

static void add_text(struct buffer *out, const char *text)
{
    while (*text)
        text += add_character(out, text);
}

static void add_class(struct buffer *out, const char *name, size_t size, const char *separator)
{
    bool may_vary = strpbrk(name, DIGITS "$");
    for (size_t offset = 0; offset < size;) {
        size_t skipped = may_vary ? varying_size(name, offset) : 0;
        offset += skipped ?: add_character(out, name[offset] == '/' ? separator : name + offset);
    }
}

void java_spell_function(struct buffer *out, const char *class_name, const char *method_name)
{
    add_class(out, class_name, strlen(class_name), ".");
    buffer_add_char(out, '.');
    add_text(out, method_name);
}

void java_spell_path(struct buffer *out, const char *class_name, const char *file)
{
    if (!strchr(file, '/'))
        add_class(out, class_name, (size_t)(text_basename(class_name) - class_name), "/");
    add_text(out, file);
}
