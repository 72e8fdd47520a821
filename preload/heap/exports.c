/* A dynamic loader passes over a symbol whose value is 0. */
#include "heap/exports.h"

#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

/* The linker puts the symbols into the first segment, which holds no code. */
extern char __ehdr_start[] __attribute__((visibility("hidden")));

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
