/* Puts the source of hot functions into a page, for view/page/source.js. */
#pragma once

#include "annotate/source_finder.h"

struct page_source_account {
    size_t shown, left_out; /* functions */
    struct error first_refusal;
};

/* `page` holds the whole page of that profile, shaped so. `account` starts zeroed. */
int page_source_add(struct buffer *page, const struct profile *profile,
                    const struct shaping *shaping, struct source_finder *finder,
                    struct page_source_account *account, struct error *err);
