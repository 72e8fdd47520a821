/* Binds to what only some programs have, and keeps AddressSanitizer from refusing us. */
#include "linkage.h"

#include <stddef.h>

OPTIONAL_IMPORT const char *gnu_get_libc_version(void);
OPTIONAL_IMPORT int __register_atfork(void (*prepare)(void), void (*in_parent)(void),
                                      void (*in_child)(void), void *library);
OPTIONAL_IMPORT int pthread_atfork(void (*prepare)(void), void (*in_parent)(void),
                                   void (*in_child)(void));
EXPORT const char *__asan_default_options(void);

bool linkage_is_glibc(void)
{
    return gnu_get_libc_version != NULL;
}

bool linkage_at_fork(void (*prepare)(void), void (*in_parent)(void), void (*in_child)(void))
{
    if (__register_atfork)
        return __register_atfork(prepare, in_parent, in_child, NULL) == 0;
    return pthread_atfork && pthread_atfork(prepare, in_parent, in_child) == 0;
}

/* Otherwise a sanitized program ends at once when any library is loaded before its runtime. */
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
