/* BPF compares names as CPython stores them, with one, two or four bytes for each character. */
#include "runtime/python/variables.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "profile/notices.h"

_Static_assert((int)PYTHON_MAX_WANTED_VARIABLES == (int)MAX_CONTEXT_VARIABLES, "all of them fit");

static void describe(struct python_wanted_variable *wanted, const char *name)
{
    uint32_t points[LABEL_MAX_KEY_SIZE], bits = 0;
    size_t count = 0, size = strnlen(name, sizeof(wanted->key));
    for (size_t at = 0, length; (length = text_decode(name + at, size - at, &points[count]));) {
        bits |= points[count++];
        if ((at += length) == size)
            break;
    }
    wanted->char_size = bits <= UINT8_MAX ? 1 : bits <= UINT16_MAX ? 2 : 4;
    wanted->size = (uint16_t)(count * wanted->char_size);
    for (size_t i = 0; i < MIN(count, sizeof(wanted->name) / wanted->char_size); i++)
        memcpy((char *)wanted->name + i * wanted->char_size, &points[i], wanted->char_size);
    memcpy(wanted->key, name, size);
    wanted->key_size = (uint32_t)size;
}

void python_variables_tell_walker(struct python_variables *variables,
                                  const struct runtime_host *host)
{
    if (variables->has_told_walker || !host->programs || !host->context_variables.len)
        return;
    variables->has_told_walker = true;
    struct python_wanted_variables wanted = { 0 };
    vec_for_each(name, &host->context_variables)
        describe(&wanted.items[wanted.count++], *name);
    programs_inform_walker(host->programs, RUNTIME_PYTHON, "python_wanted", &(uint32_t){ 0 },
                           &wanted);
}

static void explain_absence(const struct python_variables *variables, const char *name,
                            struct profile *profile)
{
    if (!variables->has_met_python)
        notices_printf(profile,
                       "--context-var %s labels nothing, since no sample had Python frames", name);
    else
        notices_printf(profile,
                       "--context-var %s labels nothing, since no ContextVar of that name was set "
                       "at any sample; give the name that is passed to ContextVar(), and note "
                       "that a default does not count",
                       name);
}

void python_variables_add_notices(struct python_variables *variables,
                                  const struct runtime_host *host, struct profile *profile)
{
    for (size_t i = 0; i < host->context_variables.len; i++) {
        const char *name = host->context_variables.items[i];
        AUTO(buffer_free) struct buffer key = { 0 };
        target_labels_spell_key(&key, cursor_over(name, strlen(name)));
        if (target_labels_have_key(&host->tally->target_labels, buffer_text(&key)))
            variables->seen |= 1U << i;

        if (!(variables->seen & 1U << i))
            explain_absence(variables, name, profile);
        else if (strcmp(buffer_text(&key), name) != 0)
            notices_printf(profile,
                           "--context-var %s is the label '%s', since hotwalk has a use of "
                           "its own for that name",
                           name, buffer_text(&key));
    }
}
