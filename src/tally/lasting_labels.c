/* Lists them. */
#include "tally/lasting_labels.h"

#include <string.h>

#include "profile/label_key.h"

const char *const resource_label_keys[] = { "service.name", "service.version",
                                            "deployment.environment.name", NULL };

static const char *const thread_label_keys[] = { LABEL_PROCESS, LABEL_THREAD, LABEL_CGROUP,
                                                 LABEL_PID,     LABEL_TID,    LABEL_RUN,
                                                 LABEL_SHELL,   NULL };

static bool is_among(const char *key, const char *const *keys)
{
    while (*keys && strcmp(key, *keys) != 0)
        keys++;
    return *keys;
}

void context_keep_lasting_labels(struct context *context)
{
    size_t kept = 0;
    for (size_t i = 0; i < context->label_count; i++)
        if (is_among(context->labels[i].key, thread_label_keys) ||
            is_among(context->labels[i].key, resource_label_keys))
            context->labels[kept++] = context->labels[i];
    context->label_count = kept;
}
