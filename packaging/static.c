/* Keeps the static program from loading the host's libraries, which expect another C library. */
#include <nss.h>
#include <stddef.h>

#include "base/linkage.h"

/* The linker's --wrap chooses the symbol's name. */
void *refuse_dlopen(const char *path, int flags) __asm__("__wrap_dlopen");

void *refuse_dlopen(const char *path, int flags)
{
    return NULL;
}

/* Whatever else nsswitch.conf names would be a library. */
__attribute__((constructor)) static void use_built_in_name_services(void)
{
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("group", "files");
    __nss_configure_lookup("initgroups", "files");
    __nss_configure_lookup("hosts", "files dns");
}

const char *linkage_library_remedy(const char *otherwise)
{
    return "the static build loads no libraries, so use the package or 'make install'";
}
