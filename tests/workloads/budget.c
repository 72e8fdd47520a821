/* Spends fixed CPU times in three functions; -DPARSE_MS and -DBUFFER_MIB make other builds. */
#include <stdlib.h>
#include <string.h>

#include "spin.h"

#ifndef PARSE_MS
#define PARSE_MS 20
#endif
#ifndef BUFFER_MIB
#define BUFFER_MIB 0
#endif

KEEP static void load(void)
{
    spin(0.02);
}

KEEP static void parse(void)
{
    spin(PARSE_MS / 1000.0);
}

KEEP static void emit(void)
{
    spin(0.02);
}

KEEP static char *fill(size_t size)
{
    char *buffer = malloc(size + 1);
    return buffer ? memset(buffer, 1, size) : NULL;
}

int main(void)
{
    char *buffer = fill((size_t)BUFFER_MIB << 20);
    load();
    parse();
    emit();
    free(buffer);
    return 0;
}
