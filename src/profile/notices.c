/* Gives each notice its topic as it enters a profile, and keeps a sum's notices few. */
#include "profile/notices.h"

#include <stdarg.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "base/text.h"

enum {
    MAX_MERGED = 100,
    MAX_TOPICS = 10,
};

static const char partial_prefix[] = "for a part of the time, ";

/* A notice states an amount if it starts with one. Its topic is its text without the numerals. */
static struct notice classify(struct profile *profile, uint32_t id)
{
    static const char numerals[] = "0123456789.,<";
    const char *text = profile_string(profile, id);
    struct notice notice = { .text = id, .is_partial = text_starts_with(text, partial_prefix) };
    text += notice.is_partial ? strlen(partial_prefix) : 0;
    if (!strspn(text, numerals))
        return notice;
    AUTO(buffer_free) struct buffer topic = { 0 };
    buffer_add_char(&topic, '#');
    for (; *text; text++)
        if (!strchr(numerals, *text))
            buffer_add_char(&topic, *text);
    notice.topic = profile_add_bytes(profile, topic.items, topic.len);
    return notice;
}

static void add_once(struct profile *profile, struct notice notice)
{
    vec_for_each(known, &profile->notices)
        if (known->text == notice.text)
            return;
    vec_push(&profile->notices, notice);
}

void profile_add_notice(struct profile *profile, const char *text)
{
    add_once(profile, classify(profile, profile_add_string(profile, text)));
}

void notices_printf(struct profile *profile, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        alloc_fail();
    va_end(arguments);
    profile_add_notice(profile, text);
}

void notices_add_stored(struct profile *profile, uint32_t text)
{
    vec_push(&profile->notices, classify(profile, text));
}

void notices_merge(struct profile *sum, const struct profile *more)
{
    for (size_t i = 0; i < more->notices.len && sum->notices.len < MAX_MERGED; i++) {
        struct notice notice = more->notices.items[i];
        notice.text = profile_add_string(sum, profile_string(more, notice.text));
        notice.topic = profile_add_string(sum, profile_string(more, notice.topic));
        add_once(sum, notice);
    }
}

static bool has_topic(const struct notice *notices, size_t count, uint32_t topic)
{
    for (size_t i = 0; i < count; i++)
        if (notices[i].topic == topic)
            return true;
    return false;
}

void notices_condense(struct profile *sum)
{
    size_t kept = 0, topics = 0;
    vec_for_each(notice, &sum->notices) {
        if (notice->topic &&
            (has_topic(sum->notices.items, kept, notice->topic) || ++topics > MAX_TOPICS))
            continue;
        if (notice->topic && !notice->is_partial) {
            AUTO_FREE char *text =
                alloc_printf("%s%s", partial_prefix, profile_string(sum, notice->text));
            notice->text = profile_add_string(sum, text);
            notice->is_partial = true;
        }
        sum->notices.items[kept++] = *notice;
    }
    sum->notices.len = kept;
}
