/* Puts the source of hot functions into a page, for view/page/source.js. */
#pragma once

#include "annotate/source_finder.h"

/* What a page shows. */
struct page_profiles {
    const struct profile *main; /* of a comparison, the new one */
    const struct profile *base; /* NULL outside a comparison */
};

struct page_source_outcome {
    size_t shown, left_out; /* functions */
    struct error first_refusal;
};

/* The start of the earliest recording, or 0 if none says. */
int64_t page_profiles_start_unix_ns(struct page_profiles profiles);

/* `page` holds the whole page of those profiles, shaped so. `outcome` starts zeroed. */
int page_source_add(struct buffer *page, struct page_profiles profiles,
                    const struct shaping *shaping, struct source_finder *finder,
                    struct page_source_outcome *outcome, struct error *err);
