/* Cleans and cuts each value, and bounds their number. */
#include "runtime/python/arguments.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/text.h"
#include "kernel/walkers.h"
#include "profile/notices.h"
#include "runtime/python/counts_abi.h"
#include "tally/label_value.h"

enum {
    MAX_VALUE_SIZE = 1024, /* as Python stores it */
};

_Static_assert((int)MAX_VALUE_SIZE < (int)LABEL_VALUE_ROOM, "a longer value shows as such");
_Static_assert((int)PYTHON_MAX_ARGUMENTS == (int)MAX_ARGUMENTS &&
                   (int)PYTHON_ARGUMENT_NAME_SIZE > (int)MAX_ARGUMENT_NAME_LENGTH,
               "all that the option accepts fits");

void python_arguments_forget_values(struct python_arguments *arguments)
{
    for (size_t i = 0; i < PYTHON_MAX_ARGUMENTS; i++) {
        interner_free(&arguments->values[i].texts);
        arguments->values[i].has_overflowed = false;
    }
}

void python_arguments_free(struct python_arguments *arguments)
{
    python_arguments_forget_values(arguments);
    buffer_free(&arguments->raw);
    buffer_free(&arguments->text);
}

static void set_name(struct python_wanted_name *name, const char *start, const char *end)
{
    name->size = (uint64_t)(end - start);
    memcpy(name->words, start, name->size);
}

void python_arguments_tell_walker(struct python_arguments *arguments)
{
    const struct runtime_host *host = arguments->host;
    if (arguments->has_told_walker || !host->programs || !host->arguments.len)
        return;
    arguments->has_told_walker = true;
    struct python_wanted_arguments wanted = { 0 };
    vec_for_each(text, &host->arguments) {
        const char *colon = strchr(*text, ':'), *dot = memrchr(*text, '.', (size_t)(colon - *text));
        struct python_wanted_argument *one = &wanted.items[wanted.count++];
        set_name(&one->function[0], dot ? dot + 1 : *text, colon);
        set_name(&one->function[1], *text, colon);
        set_name(&one->parameter, colon + 1, colon + strlen(colon));
    }
    programs_inform_walker(host->programs, RUNTIME_PYTHON, "python_arguments", &(uint32_t){ 0 },
                           &wanted);
}

void python_arguments_add_notices(const struct python_arguments *arguments, struct profile *profile)
{
    for (size_t i = 0; i < arguments->host->arguments.len; i++) {
        const char *text = arguments->host->arguments.items[i];

        if (!arguments->values[i].was_seen)
            notices_printf(profile,
                           "--argument %s shows nothing, since no stack had a Python "
                           "function of that name with that parameter; check both names",
                           text);
        else if (arguments->values[i].has_overflowed)
            notices_printf(profile,
                           "--argument %s had over %d values, and the later ones are shown "
                           "as " LABEL_VALUE_OVERFLOW "; choose a parameter that varies less",
                           text, PYTHON_MAX_ARGUMENT_VALUES);
    }
}

/* A query that is laid out over many lines becomes one. */
static void join_lines(struct buffer *text)
{
    size_t kept = 0;
    for (size_t i = 0; i < text->len;) {
        size_t end = i;
        bool is_plain = true;
        for (; end < text->len && isspace((unsigned char)text->items[end]); end++)
            is_plain &= text->items[end] == ' ';
        if (is_plain)
            for (end += end == i; i < end;)
                text->items[kept++] = text->items[i++];
        else if (kept && end < text->len)
            text->items[kept++] = ' ';
        i = end;
    }
    text->len = kept;
}

static const char *admit(struct python_arguments *arguments, struct python_argument_values *values,
                         uint32_t encoding, struct cursor value)
{
    struct buffer *raw = &arguments->raw, *text = &arguments->text;
    raw->len = text->len = 0;
    bool is_cut = value.left > MAX_VALUE_SIZE;
    label_value_decode(raw, encoding, is_cut ? cursor_take(&value, MAX_VALUE_SIZE) : value);
    join_lines(raw);
    text_add_clean(text, buffer_text(raw), raw->len);
    buffer_add_text(text, is_cut ? "…" : "");
    uint32_t id;
    if (interner_count(&values->texts) < PYTHON_MAX_ARGUMENT_VALUES)
        interner_add_text(&values->texts, buffer_text(text));
    return interner_find(&values->texts, buffer_text(text), text->len, &id) ? text->items : NULL;
}

void python_arguments_spell(struct python_arguments *arguments, struct buffer *suffix,
                            uint32_t index, uint32_t encoding, struct cursor value)
{
    if (index >= arguments->host->arguments.len)
        return;
    struct python_argument_values *values = &arguments->values[index];
    const char *text =
        encoding == PYTHON_VALUE_OVERFLOW ? NULL : admit(arguments, values, encoding, value);
    values->was_seen = true;
    values->has_overflowed |= !text;
    buffer_printf(suffix, "%c%s=%s", suffix->len ? '&' : '?',
                  strchr(arguments->host->arguments.items[index], ':') + 1,
                  text ?: LABEL_VALUE_OVERFLOW);
}

void python_arguments_spell_step(struct python_arguments *arguments, struct buffer *suffix,
                                 const struct raw_sample *sample, size_t step)
{
    const size_t head_size = offsetof(struct label_part, value);
    for (size_t i = 0; i < sample->part_count; i++) {
        const struct ring_record *record = &sample->parts[i];
        const struct label_part *part = (const void *)record->header;
        if (record->header->type != RECORD_LABEL_PART || record->size < head_size || part->key_size)
            continue;
        struct python_argument_key key;
        memcpy(&key, part->key, sizeof(key));
        if (key.step == step)
            python_arguments_spell(arguments, suffix, key.index, part->encoding,
                                   cursor_over(part->value, record->size - head_size));
    }
}
