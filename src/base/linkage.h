/* Tells `make static`'s program from the usual one. */
#pragma once

/* The static program cannot load libraries, so installing one would not help it. */
const char *linkage_library_remedy(const char *otherwise);
/* Loads a library for good, and gives its function, or NULL. The static program has a few built in.
 */
void *linkage_find(const char *library, const char *function);
