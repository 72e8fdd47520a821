/* The reason is read back from the frame, so the counts cannot differ from what is shown. */
#include "runtime/unnamed.h"

#include <stdio.h>
#include <string.h>

static const char *const endings[NAME_LACK_COUNT] = {
#define NAME_LACK(constant, name, words) [constant] = ": " words "]",
#include "profile/name_lacks.def"
#undef NAME_LACK
};

struct unnamed_text unnamed_spell(const char *subject, enum name_lack lack)
{
    struct unnamed_text name;
    snprintf(name.text, sizeof(name.text), "[%s%s", subject, endings[lack]);
    return name;
}

/* NAME_LACK_COUNT if it has a name, or is no runtime's. */
static enum name_lack lack_of(const struct profile *profile, const struct frame *frame)
{
    if (!(frame->flags & FRAME_UNNAMED))
        return NAME_LACK_COUNT;
    if (frame->kind == FRAME_JIT)
        return UNNAMED_GENERATED;
    const char *ending = strrchr(profile_string(profile, frame->function), ':');
    for (enum name_lack lack = 0; ending && lack < NAME_LACK_COUNT; lack++)
        if (strcmp(ending, endings[lack]) == 0)
            return lack;
    return NAME_LACK_COUNT;
}

void unnamed_count(struct profile *profile, uint32_t stack, uint64_t sample_count)
{
    struct stack frames = profile_stack(profile, stack);
    for (size_t i = frames.len; i-- > 0;) {
        enum name_lack lack = lack_of(profile, profile_frame(profile, frames.frames[i]));
        if (lack < NAME_LACK_COUNT) {
            profile->counts.unnamed_by_lack[lack] += sample_count;
            return;
        }
    }
}
