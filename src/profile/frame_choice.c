/* Offers four choices of its own, and one each for the kernel and for every runtime. */
#include "profile/frame_choice.h"

#include "base/scope.h"
#include "base/text.h"

static const struct {
    const char *word, *title;
} own_choices[FRAMES_OF_KIND] = {
    [FRAMES_ALL] = { "all", "All" },
    [FRAMES_USER] = { "user", "User" },
    [FRAMES_NATIVE] = { "native", "Native" },
    [FRAMES_RUNTIME] = { "runtime", "Runtime" },
};

bool frame_choice_keeps(enum frame_choice choice, uint32_t kind)
{
    switch (choice) {
    case FRAMES_ALL:
        return true;
    case FRAMES_USER:
        return kind != FRAME_KERNEL;
    case FRAMES_NATIVE:
        return !kind_is_runtime(kind);
    case FRAMES_RUNTIME:
        return kind_is_runtime(kind);
    default:
        return kind == choice - FRAMES_OF_KIND;
    }
}

const char *frame_choice_title(enum frame_choice choice)
{
    return choice < FRAMES_OF_KIND ? own_choices[choice].title
                                   : language_of(choice - FRAMES_OF_KIND)->title;
}

/* NULL for a kind that cannot be chosen alone. */
static const char *word_of(enum frame_choice choice)
{
    if (choice < FRAMES_OF_KIND)
        return own_choices[choice].word;
    uint32_t kind = choice - FRAMES_OF_KIND;
    return kind == FRAME_KERNEL || kind_is_runtime(kind) ? language_of(kind)->name : NULL;
}

int frame_choice_parse(const char *word, enum frame_choice *choice, struct error *err)
{
    for (enum frame_choice each = 0; each < frames_of_kind(FRAME_KIND_COUNT); each++) {
        if (word_of(each) && strcmp(word_of(each), word) == 0) {
            *choice = each;
            return 0;
        }
    }
    AUTO(buffer_free) struct buffer words = { 0 };
    frame_choice_list(&words);
    return error_set(err, "'%s' is no kind of frame; choose %s", word, buffer_text(&words));
}

void frame_choice_list(struct buffer *out)
{
    AUTO(vec_release) vec_text words = { 0 };
    for (enum frame_choice each = 0; each < frames_of_kind(FRAME_KIND_COUNT); each++)
        if (word_of(each) && each != FRAMES_NATIVE)
            vec_push(&words, word_of(each));
    vec_push(&words, word_of(FRAMES_NATIVE));
    text_add_list(out, &words, "or");
}
