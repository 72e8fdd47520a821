/* The usual program's side of linkage.h. packaging/static.c takes this file's place. */
#include "base/linkage.h"

const char *linkage_library_remedy(const char *otherwise)
{
    return otherwise;
}
