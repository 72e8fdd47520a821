/* Looks a file's first bytes up in foreign.def. */
#include "formats/foreign.h"

#include "base/vec.h"

static const struct {
    const char *start;
    size_t size;
    const char *what, *remedy;
} formats[] = {
#define FOREIGN(start, what, remedy) { start, sizeof(start) - 1, what, remedy },
#include "formats/foreign.def"
#undef FOREIGN
};

void foreign_explain(struct cursor in, struct error *err)
{
    for (size_t i = 0; i < ARRAY_LEN(formats); i++) {
        if (in.left >= formats[i].size && memcmp(in.next, formats[i].start, formats[i].size) == 0) {
            error_format(err, "this is %s; %s", formats[i].what, formats[i].remedy);
            return;
        }
    }
}
