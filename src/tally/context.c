/* A sample has few labels, so a search finds the key. */
#include "tally/context.h"

const struct context_label *context_find(const struct context *context, const char *key)
{
    for (size_t i = 0; i < context->label_count; i++)
        if (context->labels[i].key == key)
            return &context->labels[i];
    return NULL;
}

static void set_label(struct context *context, struct context_label label)
{
    size_t i = 0;
    while (i < context->label_count && context->labels[i].key != label.key)
        i++;
    if (i == MAX_CONTEXT_LABELS)
        return;
    context->labels[i] = label;
    context->label_count += i == context->label_count;
}

void context_set_text(struct context *context, const char *key, const char *text)
{
    set_label(context, (struct context_label){ key, text });
}

void context_set_number(struct context *context, const char *key, uint64_t number)
{
    set_label(context, (struct context_label){ key, .number = number });
}
