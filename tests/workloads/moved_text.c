/*
 * moved_text HOW SECONDS [sleep]: replaces the pages of `work` with a copy, makes the file `ready`,
 * and runs it. HOW is over, mremap or memfd; or elsewhere, to run a copy of `churn` at another
 * address. With -DLIBRARY, `work` alone is built, for a program that is built with -DUSES_LIBRARY.
 */
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

void churn(void);
void work(double seconds, int sleeps);

#ifndef USES_LIBRARY
KEEP void churn(void)
{
    for (volatile int i = 0; i < 1000000; i++)
        continue;
}

KEEP void work(double seconds, int sleeps)
{
    if (sleeps)
        usleep((useconds_t)(seconds * 1e6));
    for (struct countdown left = { seconds, 0 }; !sleeps && countdown_goes_on(&left);)
        churn();
    __asm__ volatile("");
}
#endif

#ifndef LIBRARY
static char *text;
static size_t size;

static int find_text(struct dl_phdr_info *info, size_t unused, void *wanted)
{
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        uintptr_t start = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (uintptr_t)wanted - start < segment->p_memsz) {
            text = (char *)(start & ~4095UL);
            size = (start + segment->p_memsz - (uintptr_t)text + 4095) & ~4095UL;
        }
    }
    return 0;
}

/* Each way replaces the pages in one step, as they may hold this very function. */
static void *move_text(const char *how)
{
    const int code = PROT_READ | PROT_EXEC;
    if (strcmp(how, "memfd") == 0) {
        int fd = memfd_create("text", 0);
        return write(fd, text, size) < 0 ? MAP_FAILED
                                         : mmap(text, size, code, MAP_PRIVATE | MAP_FIXED, fd, 0);
    }
    void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, text, size);
    mprotect(copy, size, code);
    void *moved = mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text);
    /* Unlike mremap, this is reported, just as mapping over the text is. */
    if (strcmp(how, "over") == 0)
        mprotect(text, size, code | PROT_WRITE);
    return moved;
}

KEEP static void run_elsewhere(double seconds)
{
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, text, size);
    mprotect(copy, size, PROT_READ | PROT_EXEC);
    for (struct countdown left = { seconds, 0 }; countdown_goes_on(&left);)
        ((void (*)(void))(copy + ((char *)churn - text)))();
}

KEEP int main(int argc, char **argv)
{
    dl_iterate_phdr(find_text, work);
    if (strcmp(argv[1], "elsewhere") == 0) {
        run_elsewhere(strtod(argv[2], NULL));
        return 0;
    }
    if (move_text(argv[1]) == MAP_FAILED)
        return 1;
    fclose(fopen("ready", "w"));
    work(strtod(argv[2], NULL), argc > 3);
    return 0;
}
#endif
