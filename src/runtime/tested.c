/* Each architecture lists them in its arch_runtimes.def. */
#include "runtime/tested.h"

#include "base/text.h"
#include "base/vec.h"

static const char *const prefixes[] = {
#define TESTED(prefix) prefix,
#include "arch_runtimes.def"
#undef TESTED
};

bool runtime_is_tested(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    return false;
}
