/* Gives commands private copies of the libraries that are built from preload/. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/scope.h"

/* A set of libraries is a sum of these. */
enum preload_library {
    PRELOAD_HEAP = 1 << 0,
    PRELOAD_CALLS = 1 << 1,
};

struct preload;

/* It forks, so call it while hotwalk is small and has loaded nothing into the kernel. */
struct preload *preload_new(unsigned libraries, struct error *err);
/* The copies go once no process is left that could load them. */
void preload_free(struct preload *preload);
DEFINE_FREEP(preload)

/* Anyone may read in it, and only hotwalk's user may write. What is put there goes with it. */
const char *preload_folder(const struct preload *preload);
/* Of a library's copy, or NULL if it was not asked for. */
const char *preload_path(const struct preload *preload, enum preload_library library);
/* Adds a file that all may read to the folder. */
int preload_add_file(struct preload *preload, const char *name, const void *bytes, size_t size,
                     struct error *err);

/* Whether any program that cannot load the libraries deserves a notice, whatever its language. */
bool preload_is_essential(const struct preload *preload);
/* Returns "LD_PRELOAD=...", with our libraries before those of `earlier`, which may be NULL. */
char *preload_variable(const struct preload *preload, const char *earlier);
