/* What a request for /flame asks for. */
#pragma once

#include "profile/shape.h"
#include "serve/http.h"

/* As they were written; NULL for no limit. */
struct range_text {
    const char *from, *to;
};

/* It holds copies of all its texts, so it can outlast the exchange. */
struct page_request {
    struct range_text range, base; /* with a base, the two are compared */
    struct shaping shaping;
    const char *format;
    bool is_from_browser;

    const char *minutes;
    struct buffer other_parameters; /* all but the times, each after an "&" */
    struct interner texts;
};

/* `request` starts zeroed. `groups` are the keys for a request that names none. */
int page_request_read(struct page_request *request, const struct exchange *exchange,
                      const vec_text *groups, struct error *err);
void page_request_free(struct page_request *request);

static inline bool page_request_compares(const struct page_request *request)
{
    return request->base.from || request->base.to;
}

/* Whether it would show other times if it were made again later. */
bool page_request_slides(const struct page_request *request);
/* Appends a query that asks for the same, with these times in place of its own. */
void page_request_spell_fixed(const struct page_request *request, struct stretch range,
                              struct stretch base, struct buffer *out);
