/* Keeps the static program from loading the host's libraries, which expect another C library. */
#include <capstone/capstone.h>
#include <nss.h>
#include <stddef.h>
#include <string.h>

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

void *linkage_find(const char *library, const char *function)
{
    static const struct {
        const char *name;
        void *address;
    } built_in[] = {
        { "cs_open", cs_open }, { "cs_option", cs_option }, { "cs_disasm", cs_disasm },
        { "cs_free", cs_free }, { "cs_close", cs_close },
    };
    for (size_t i = 0; i < sizeof(built_in) / sizeof(*built_in); i++)
        if (strcmp(built_in[i].name, function) == 0)
            return built_in[i].address;
    return NULL;
}
