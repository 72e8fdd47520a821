/* A dynamic loader passes over a symbol whose value is 0. */
#include "heap/exports.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>

#include "linkage.h"

#pragma weak dladdr1

/* The linker puts the symbols into the first segment, which holds no code. */
extern char __ehdr_start[] __attribute__((visibility("hidden")));
extern char _etext[] __attribute__((visibility("hidden")));

static size_t writable_size;

static void *find_table(ElfW(Sxword) tag)
{
    const ElfW(Dyn) *entry = _DYNAMIC;
    while (entry->d_tag != tag)
        entry++;
    /* glibc relocates these entries, and musl does not. */
    uintptr_t base = (uintptr_t)__ehdr_start, value = entry->d_un.d_ptr;
    return __ehdr_start + (value >= base ? value - base : value);
}

void exports_withdraw(const char *name)
{
    ElfW(Sym) *symbols = find_table(DT_SYMTAB);
    const char *names = find_table(DT_STRTAB);
    const ElfW(Word) count = ((const ElfW(Word) *)find_table(DT_HASH))[1];
    size_t size = (size_t)((char *)(symbols + count) - __ehdr_start);
    if (!writable_size && mprotect(__ehdr_start, size, PROT_READ | PROT_WRITE) < 0)
        return;
    writable_size = size;
    for (ElfW(Word) i = 0; i < count; i++)
        if (strcmp(names + symbols[i].st_name, name) == 0)
            symbols[i].st_value = 0;
}

void exports_seal(void)
{
    if (writable_size)
        mprotect(__ehdr_start, writable_size, PROT_READ);
}

bool exports_is_overridden(const char *name)
{
    char *function = linkage_is_glibc() ? dlsym(RTLD_DEFAULT, name) : NULL;
    if (!function || (function >= __ehdr_start && function < _etext))
        return false;
    /* A program at a fixed address has a stub for each function whose address it takes. */
    Dl_info info;
    ElfW(Sym) *symbol = NULL;
    return dladdr1 && dladdr1(function, &info, (void **)&symbol, RTLD_DL_SYMENT) &&
           (!symbol || symbol->st_shndx != SHN_UNDEF);
}
