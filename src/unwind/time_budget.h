/* Limits the share of time that one file's slow paths get, since its code can be built to be slow.
 */
#pragma once

#include "binary/binary.h"

struct time_budget {
    int64_t *paid_until_ns; /* NULL if the file has had its share for now */
    int64_t start_ns;
};

/* For `AUTO(time_budget_end) struct time_budget budget = time_budget_begin(binary);` */
struct time_budget time_budget_begin(struct binary *binary);
/* The same for work that belongs to no file. The account starts as 0. */
struct time_budget time_budget_begin_on(int64_t *paid_until_ns);
void time_budget_end(const struct time_budget *budget);

static inline bool time_budget_is_allowed(const struct time_budget *budget)
{
    return budget->paid_until_ns;
}
