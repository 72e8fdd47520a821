/* The input is two profiles with a line of "====" between them, which diff judges and shows. */
#include "cli/gate.h"
#include "formats/read.h"
#include "view/comparison.h"

#define DIVIDER "\n====\n"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void show(const struct trial *trial)
{
    AUTO(changes_free) struct changes changes = { 0 };
    changes_find(&changes, trial->diff, &trial->checks);
    struct comparison comparison = { trial->diff,        &changes,          &trial->checks,
                                     trial->main.inputs, { "base", "new" }, true };
    for (size_t i = 0; i < comparison_formats.len; i++) {
        AUTO(buffer_free) struct buffer out = { 0 };
        comparison_render(&comparison_formats.items[i], &comparison, &out);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *divider = memmem(data, size, DIVIDER, strlen(DIVIDER));
    if (!divider)
        return 0;
    const uint8_t *rest = divider + strlen(DIVIDER);
    struct error err;
    AUTO(profile_freep)
    struct profile *base = profile_read_bytes(data, (size_t)(divider - data), "base", &err);
    AUTO(profile_freep)
    struct profile *new = profile_read_bytes(rest, (size_t)(data + size - rest), "new", &err);
    if (!base || !new)
        return 0;

    const struct gate_settings settings = { .fail_above = { true, DIFF_DEFAULT_THRESHOLD } };
    AUTO(trial_free) struct trial trial = { { "base", "new" } };
    if (trial_judge(&trial, &settings, (struct profile *[]){ base, new }, false,
                    DIFF_FALSE_ALARM_RATE, &err) == 0)
        show(&trial);
    return 0;
}
