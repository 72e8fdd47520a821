/* Joins series into a body, and reads which of them an answer complains of. */
#include "serve/parcel.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "base/text.h"

static const char opening[] = "{\"series\":[", closing[] = "]}";

void parcel_add(struct parcel *parcel, const char *series, size_t size, uint64_t samples)
{
    struct buffer *body = &parcel->body;
    body->len -= parcel->parts.len ? strlen(closing) : 0;
    buffer_add_text(body, parcel->parts.len ? "," : opening);
    vec_push(&parcel->parts, { body->len, size, samples });
    buffer_add(body, series, size);
    buffer_add_text(body, closing);
    parcel->samples += samples;
}

void parcel_free(struct parcel *parcel)
{
    buffer_free(&parcel->body);
    vec_free(&parcel->parts);
    *parcel = (struct parcel){ 0 };
}

struct parcel parcel_of_part(const struct parcel *parcel, size_t index)
{
    const struct parcel_part *part = &parcel->parts.items[index];
    struct parcel single = { .start_unix_ns = parcel->start_unix_ns };
    parcel_add(&single, parcel->body.items + part->offset, part->size, part->samples);
    return single;
}

/* `complaint` reads " and id ID failed: CODE: ...", with a code of the Connect protocol. */
static bool is_passing_failure(const char *complaint, bool otherwise)
{
    static const char *const passing[] = { "resource_exhausted", "unavailable", "deadline_exceeded",
                                           "aborted", "internal" };
    const char *code = strstr(complaint, " failed: ");
    if (!code)
        return otherwise;
    code += strlen(" failed: ");
    for (size_t i = 0; i < ARRAY_LEN(passing); i++)
        if (text_starts_with(code, passing[i]))
            return true;
    return otherwise && !text_starts_with(code, "invalid_argument");
}

bool parcel_split(const struct parcel *parcel, const char *answer, bool retries,
                  struct parcel_split *split)
{
    static const char mention[] = "series with index ";
    *split = (struct parcel_split){ .to_retry.start_unix_ns = parcel->start_unix_ns };
    AUTO_FREE struct parcel **fates = alloc_zeroed(parcel->parts.len, sizeof(struct parcel *));
    bool names_any = false;
    for (const char *at = answer; (at = strstr(at, mention));) {
        at += strlen(mention);
        char *complaint;
        size_t index = strtoul(at, &complaint, 10);
        if (!isdigit((unsigned char)*at) || index >= parcel->parts.len || fates[index])
            continue;
        fates[index] = is_passing_failure(complaint, retries) ? &split->to_retry : &split->rejected;
        names_any = true;
    }
    for (size_t i = 0; names_any && i < parcel->parts.len; i++) {
        const struct parcel_part *part = &parcel->parts.items[i];
        parcel_add(fates[i] ?: &split->accepted, parcel->body.items + part->offset, part->size,
                   part->samples);
    }
    return names_any;
}
