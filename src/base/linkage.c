/* The usual program's side of linkage.h. packaging/static.c takes this file's place. */
#include "base/linkage.h"

#include <dlfcn.h>
#include <stddef.h>

const char *linkage_library_remedy(const char *otherwise)
{
    return otherwise;
}

void *linkage_find(const char *library, const char *function)
{
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    return handle ? dlsym(handle, function) : NULL;
}
