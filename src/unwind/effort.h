/* Limits the share of time that one file's slow paths get, since its code can be built to be slow.
 */
#pragma once

#include "binary/binary.h"

struct effort {
    int64_t *paid_until_ns; /* NULL if the file has had its share for now */
    int64_t start_ns;
};

/* For `AUTO(effort_end) struct effort effort = effort_begin(binary);` */
struct effort effort_begin(struct binary *binary);
/* The same for work that belongs to no file. The account starts as 0. */
struct effort effort_begin_on(int64_t *paid_until_ns);
void effort_end(const struct effort *effort);

static inline bool effort_is_allowed(const struct effort *effort)
{
    return effort->paid_until_ns;
}
